// A fence is granted once, and is above every fence that was known before it was asked for.
import { byKey, conclude, falls, groupBy, succeeded } from './verdict.js';

const claimOf = ({ process, key }) => `${process} on ${key}`;

export function checkFencesRise({ ops }) {
  const problems = [];
  const lostAttempts = groupBy(ops.filter(({ f, type }) => f === 'acquire' && type === 'info'), claimOf);
  const grants = [...groupBy(succeeded(ops, 'acquire'), ({ result }) => result.fence)].map(([fence, answers]) => {
    const claims = [...new Set(answers.map(claimOf))];
    if (claims.length > 1) problems.push(`fence ${fence} went to ${claims.join(' and to ')}`);
    // An attempt whose answer was lost may have got the grant, and a later one only repeated it.
    const attempts = [...answers, ...(lostAttempts.get(claims[0]) ?? [])];
    return { rank: fence, asked: Math.min(...attempts.map(({ start }) => start)), known: Math.min(...answers.map(({ end }) => end)) };
  });
  for (const [late, early] of falls(grants)) problems.push(`fence ${late} was granted after ${early}`);
  return conclude({ problems, seen: { 'successive fences': Math.max(grants.length - 1, 0) } });
}

/** In the order of a document's versions, no write has a fence that an earlier write's had replaced. */
export function checkFencedWrites({ ops }) {
  const writes = succeeded(ops, 'guard');
  const problems = [];
  for (const [key, ofKey] of byKey(writes)) {
    const highest = { any: 0, exclusive: 0 };
    for (const { fence, shared, result: { v } } of ofKey.sort((a, b) => a.result.v - b.result.v)) {
      const successor = shared ? highest.exclusive : highest.any;
      if (successor > fence) problems.push(`${key}: version ${v} was written under fence ${fence}, after a write under ${successor}`);
      highest.any = Math.max(highest.any, fence);
      if (!shared) highest.exclusive = Math.max(highest.exclusive, fence);
    }
  }
  const refusals = ops.filter(({ f, error }) => f === 'guard' && error === 'ERR_STALE_FENCE');
  return conclude({ problems, seen: { 'fenced writes': writes.length, 'stale fences refused': refusals.length } });
}
