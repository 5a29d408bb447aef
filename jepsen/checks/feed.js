// The change feed, as its readers got it, against the documents and what their writers were told.
//
// Readers note `events`. Only a consumer's notes, which have the cursor that it had `stored`, and a webhook's,
// which have the id of their `delivery`, may repeat any. The last note of a whole run lists the `readers`.
import { idsIn } from './transfers.js';
import { conclude, earliest, falls, groupBy, notesOf, only, succeeded } from './verdict.js';

const LOST_PLACE = ['ERR_CURSOR_EXPIRED', 'ERR_CLUSTER_RESTORED', 'ERR_MESSAGE_BADLY_FORMED'];

const notesByReader = (history) => groupBy(notesOf(history, 'events'), ({ process }) => process);
const finalReads = ({ ops }) => succeeded(ops, 'read').filter(({ isFinal }) => isFinal).map(({ result }) => result);
const byTransfer = (items) => groupBy(items.filter(({ transfer }) => transfer), ({ transfer }) => transfer);
const acknowledgements = (ops) => only(ops, 'transact', 'commit').filter(({ type }) => type === 'ok');

/** By reader, its events without repeats. Empty if the run did not reach its end. */
function feedsOf(history) {
  const notes = notesByReader(history);
  const eventsOf = (process) => (notes.get(process) ?? []).flatMap(({ events }) => events);
  const distinct = (events) => [...new Map(events.map((event) => [event.cursor, event])).values()];
  return notesOf(history, 'readers').flatMap(({ processes }) => processes.map((process) => [process, distinct(eventsOf(process))]));
}

function* faultsOfOrder(notes) {
  const deliveries = new Map();
  let highest = '';
  for (const { events, stored, delivery } of notes) {
    for (const { cursor } of events) {
      if (cursor <= stored) yield `got ${cursor}, though it had stored ${stored}`;
      if (!deliveries.has(cursor)) {
        if (cursor < highest) yield `got ${cursor} after ${highest}`;
        else highest = cursor;
        deliveries.set(cursor, delivery);
      } else if (stored === undefined && (!delivery || delivery !== deliveries.get(cursor))) {
        yield `got ${cursor} twice`;
      }
    }
  }
}

/** Each reader gets events once and in order, all get the same, and none loses its place. */
export function checkFeedOrder(history) {
  const problems = history.ops.filter(({ f, error }) => f === 'follow' && LOST_PLACE.includes(error)).map(({ process, error }) => `${process} could not resume: ${error}`);
  const spellings = new Map();
  for (const [process, notes] of notesByReader(history)) {
    for (const fault of faultsOfOrder(notes)) problems.push(`${process} ${fault}`);
    for (const event of notes.flatMap(({ events }) => events)) {
      const spelling = JSON.stringify(event);
      if ((spellings.get(event.cursor) ?? spelling) !== spelling) problems.push(`${process} got another event at ${event.cursor} than somebody before`);
      spellings.set(event.cursor, spelling);
    }
  }
  return conclude({ problems, seen: { events: spellings.size } });
}

/** Each reader gets exactly the versions that each document has had, from 1 to the last. */
export function checkFeedIsWhole(history) {
  const versions = new Map(finalReads(history).flatMap(Object.entries).filter(([, { v }]) => v).map(([d, { v }]) => [d, v]));
  const feeds = feedsOf(history);
  const problems = [];
  for (const [process, events] of feeds) {
    const reached = new Map();
    for (const { d, v } of events.filter(({ kind }) => kind !== 'message')) {
      const due = (reached.get(d) ?? 0) + 1;
      if (v !== due) problems.push(`${process} got version ${v} of ${d} when ${due} was due`);
      reached.set(d, v);
    }
    for (const d of new Set([...versions.keys(), ...reached.keys()])) {
      if (reached.get(d) !== versions.get(d)) problems.push(`${process} got ${d} up to version ${reached.get(d) ?? 0}, and it is at ${versions.get(d) ?? 0}`);
    }
  }
  return conclude({ problems, seen: { readers: feeds.length, documents: versions.size } });
}

function* faultsOfCommits(events, transfers) {
  for (const [index, { commit, last, cursor }] of events.entries()) {
    const next = events[index + 1];
    if (next?.commit < commit) yield `got commit ${next.commit} after ${commit}`;
    if (last !== (next?.commit !== commit)) yield `got last: ${last} at ${cursor}`;
  }
  const commits = groupBy(events, ({ commit }) => commit);
  const timings = [];
  for (const { transfer, commit } of events.filter((event) => transfers.has(event.transfer))) {
    const own = transfers.get(transfer);
    const wanted = Object.keys(own[0].legs).filter((account) => !account.endsWith('.counter'));
    const edits = commits.get(commit).filter(({ kind }) => kind !== 'message');
    const edited = edits.map(({ d, op }) => (op?.includes(transfer) ? d : `something else in ${d}`));
    if (edited.sort().join() !== wanted.sort().join()) yield `got ${transfer} in one commit with [${edited}], and should with [${wanted}]`;
    timings.push({ rank: commit, asked: earliest(only(own, 'transact', 'commit'), 'start'), known: earliest(acknowledgements(own), 'end') });
  }
  for (const [late, early] of falls(timings)) yield `got commit ${late} before ${early}, which was acknowledged before that was sent`;
}

/** A transaction's events come together under one commit, and commits in the order that they happened. */
export function checkFeedCommits(history) {
  const transfers = byTransfer(history.ops);
  const feeds = feedsOf(history);
  const problems = feeds.flatMap(([process, events]) => [...faultsOfCommits(events, transfers)].map((fault) => `${process} ${fault}`));
  return conclude({ problems, seen: { 'transactions read': feeds.flatMap(([, events]) => events.filter(({ transfer }) => transfer)).length } });
}

/** A message is published once if its transaction committed, and otherwise never. */
export function checkOutbox(history) {
  const committed = new Set([...byTransfer(acknowledgements(history.ops)).keys(), ...finalReads(history).flatMap((accounts) => [...idsIn(accounts)])]);
  const feeds = feedsOf(history);
  const problems = feeds.flatMap(([process, events]) => {
    const messages = byTransfer(events);
    return [...new Set([...committed, ...messages.keys()])]
      .filter((id) => messages.get(id)?.length !== (committed.has(id) ? 1 : undefined))
      .map((id) => `${process} got ${messages.get(id)?.length ?? 0} messages of ${id}, which ${committed.has(id) ? 'committed' : 'did not commit'}`);
  });
  const uncommitted = [...byTransfer(history.ops).keys()].filter((id) => !committed.has(id));
  return conclude({ problems, seen: { readers: feeds.length, 'committed transactions': committed.size, 'other transactions': uncommitted.length } });
}
