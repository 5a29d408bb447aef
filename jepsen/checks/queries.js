// At rest, a live query has the result that follows from a fresh read of every card.
import { isDeepStrictEqual } from 'node:util';

import { conclude, notesOf } from './verdict.js';

const byScore = (a, b) => b.score - a.score || (a.id < b.id ? -1 : 1);

export const QUERIES = {
  best: {
    query: { score: { $gte: 2 }, $sort: { score: -1 }, $limit: 3 },
    answer: (cards) => cards.filter(({ score }) => score >= 2).sort(byScore).slice(0, 3),
  },
  poor: {
    query: { score: { $lt: 5 }, $count: true },
    answer: (cards) => cards.filter(({ score }) => score < 5).length,
  },
};

/** `results` is by client, and then by query. */
export function resultFaults(results, cards) {
  return Object.entries(results).flatMap(([client, own]) => Object.entries(QUERIES)
    .filter(([name, { answer }]) => !isDeepStrictEqual(own[name], answer(cards)))
    .map(([name, { answer }]) => `${client} has ${JSON.stringify(own[name])} for '${name}', not ${JSON.stringify(answer(cards))}`));
}

export function checkLiveQueries(history) {
  const rests = notesOf(history, 'results');
  return conclude({
    problems: rests.flatMap(({ time, waitedMs, results, cards }) => (
      resultFaults(results, cards).map((fault) => `at ${Math.round(time / 1000)} s, after ${waitedMs} ms of rest, ${fault}`)
    )),
    seen: { 'rests with cards': rests.filter(({ cards }) => cards.length).length },
  });
}
