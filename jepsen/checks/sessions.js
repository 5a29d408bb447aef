// No lock ends before its session's time to live is up, whatever elections and clocks do.
import { conclude, groupBy } from './verdict.js';

// Cluster time counts whole milliseconds, and is rounded anew by each leader.
export const ROUNDING_MS = 5;

export function checkSessionsLast({ ops }) {
  const problems = [];
  let covered = 0;
  for (const [process, own] of groupBy(ops, (op) => op.process)) {
    let held = null;
    for (const { f, type, error, fence, start, end, result } of own) {
      if (f === 'acquire' && type === 'ok') held = { ...result, until: -Infinity };
      if (f === 'release') held = null;
      if (f === 'renew' && type === 'ok' && result.session === held?.session) held.until = start + result.ttl - ROUNDING_MS;
      if (f !== 'insert' || !held || fence !== held.fence || end >= held.until) continue;
      covered++;
      if (error === 'ERR_STALE_FENCE') problems.push(`${process} lost fence ${fence} at least ${Math.round(held.until - end)} ms early`);
    }
  }
  return conclude({ problems, seen: { 'writes within a time to live': covered } });
}
