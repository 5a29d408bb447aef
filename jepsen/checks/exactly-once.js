// Every acknowledged edit is in each node's final copy exactly once, and no refused one is.
import { byKey, conclude, groupBy, notesOf, succeeded } from './verdict.js';

/** What is wrong with finding a token `count` times, given the operations on it. */
function faultOf(count, ops = []) {
  const insert = ops.find(({ f }) => f === 'insert');
  const deletions = ops.filter(({ f }) => f === 'delete').map(({ type }) => type);
  if (count > 1) return `is there ${count} times`;
  if (!count) return insert?.type === 'ok' && deletions.every((type) => type === 'fail') && 'was acknowledged, and is lost';
  if (!insert) return 'is there, but nobody inserted it';
  if (insert.type === 'fail') return 'was refused, but is there';
  return deletions.includes('ok') && 'was deleted, but is there';
}

export function checkExactlyOnce(history, tokenPattern = /[^;]+(?=;)/g) {
  const edits = byKey(history.ops.filter(({ f }) => f === 'insert' || f === 'delete'));
  const copies = byKey(notesOf(history, 'copy').filter(({ node }) => node));
  const problems = new Set();
  for (const [key, ofKey] of copies) {
    const opsByToken = groupBy(edits.get(key) ?? [], ({ value }) => value);
    for (const { text } of ofKey) {
      const found = groupBy(text.match(tokenPattern) ?? [], (token) => token);
      for (const token of new Set([...opsByToken.keys(), ...found.keys()])) {
        const fault = faultOf(found.get(token)?.length ?? 0, opsByToken.get(token));
        if (fault) problems.add(`${key}: ${token} ${fault}`);
      }
    }
  }
  return conclude({
    problems: [...problems],
    doubts: [...edits.keys()].filter((key) => !copies.has(key)).map((key) => `${key} was not read at the end`),
    seen: { 'acknowledged inserts': succeeded(history.ops, 'insert').length },
  });
}
