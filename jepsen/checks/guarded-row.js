// Nothing is written into a locked row but by its holder, and nothing under a fence that has ended.
//
// Grants and writes both name a version of the document, which orders them without any clock.
import { byKey, conclude, succeeded } from './verdict.js';

function* staleWrites(writes, grants, releases) {
  for (const { value, fence, start, result } of writes.filter((write) => write.fence)) {
    const successor = grants.find((grant) => grant.result.fence > fence && grant.result.v <= result.v);
    if (successor) yield `${value} was written under fence ${fence}, after ${successor.result.fence} was granted`;
    else if (releases.some((release) => release.fence === fence && release.end < start)) yield `${value} was written under fence ${fence}, after its release`;
  }
}

/** A lock was certainly held from its grant to the last write under its fence. */
function* intrusions(writes, grants) {
  for (const { process: holder, result: { fence, v: from } } of grants) {
    const to = Math.max(...writes.filter((write) => write.fence === fence).map(({ result }) => result.v));
    for (const { process, value, result: { v } } of writes) {
      if (process !== holder && v >= from && v < to) yield `${value} was written at version ${v}, while ${holder} held the row from ${from} to ${to}`;
    }
  }
}

export function checkGuardedRow({ ops }) {
  const problems = [...byKey(ops)].flatMap(([key, ofKey]) => {
    const [writes, grants, releases] = ['insert', 'acquire', 'release'].map((f) => succeeded(ofKey, f));
    return [...staleWrites(writes, grants, releases), ...intrusions(writes, grants)].map((problem) => `${key}: ${problem}`);
  });
  const inserts = ops.filter(({ f }) => f === 'insert');
  const seen = {
    'fenced writes': inserts.filter(({ type, fence }) => type === 'ok' && fence).length,
    'stale fences refused': inserts.filter(({ error }) => error === 'ERR_STALE_FENCE').length,
    'intrusions refused': inserts.filter(({ error }) => error === 'ERR_ROW_LOCKED').length,
  };
  return conclude({ problems, seen });
}
