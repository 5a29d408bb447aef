// ZooKeeper's promises about order. A write answers with its own `zxid`, and `horizon` is that of a reply's header.
import { conclude, falls, groupBy, notesOf } from './verdict.js';

/** Each write has a zxid of its own, above those of all that were acknowledged before it was sent. */
export function checkZxidsRise({ ops }) {
  const writes = ops.filter(({ result }) => result?.zxid !== undefined).map(({ start, end, result }) => ({ rank: result.zxid, asked: start, known: end }));
  const problems = [
    ...[...groupBy(writes, ({ rank }) => rank)].filter(([, same]) => same.length > 1).map(([zxid]) => `two writes have the zxid ${zxid}`),
    ...[...falls(writes)].map(([late, early]) => `the zxid ${late} was given after ${early}`),
  ];
  return conclude({ problems, seen: { 'successive zxids': Math.max(writes.length - 1, 0) } });
}

/** A read without a sync may be stale, but never older than what its session has seen, on any node. */
export function checkSessionOrder({ ops }) {
  const problems = [];
  const replies = ops.filter(({ result }) => result?.horizon !== undefined);
  for (const own of groupBy(replies, ({ session }) => session).values()) {
    const versions = new Map();
    let last = -Infinity;
    for (const { process, key, result: { horizon, version } } of own) {
      if (horizon < last) problems.push(`${process} saw the zxid ${horizon} after ${last}`);
      if (version < versions.get(key)) problems.push(`${process} saw version ${version} of ${key} after ${versions.get(key)}`);
      last = horizon;
      versions.set(key, version);
    }
  }
  return conclude({ problems, seen: { 'reads without a sync': replies.filter(({ f }) => f === 'glance').length } });
}

/** A watch has fired by the time that a reply on its connection shows the change. */
export function checkWatches(history) {
  const watches = notesOf(history, 'watch');
  const problems = watches.filter(({ hasFired }) => !hasFired).map(({ process, path }) => `${process} saw that ${path} was gone before its watch had fired`);
  return conclude({ problems, seen: { 'watched deletions': watches.length } });
}
