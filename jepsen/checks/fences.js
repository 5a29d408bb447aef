// A fence is granted once, and is above every fence that was known before it was asked for.
import { conclude, groupBy, succeeded } from './verdict.js';

const claimOf = ({ process, key }) => `${process} on ${key}`;

export function checkFencesRise({ ops }) {
  const problems = [];
  const lostAttempts = groupBy(ops.filter(({ f, type }) => f === 'acquire' && type === 'info'), claimOf);
  const grants = [...groupBy(succeeded(ops, 'acquire'), ({ result }) => result.fence)].map(([fence, answers]) => {
    const claims = [...new Set(answers.map(claimOf))];
    if (claims.length > 1) problems.push(`fence ${fence} went to ${claims.join(' and to ')}`);
    // An attempt whose answer was lost may have got the grant, and a later one only repeated it.
    const attempts = [...answers, ...(lostAttempts.get(claims[0]) ?? [])];
    return { fence, asked: Math.min(...attempts.map(({ start }) => start)), known: Math.min(...answers.map(({ end }) => end)) };
  });

  let firstKnownAbove = { known: Infinity };
  for (const grant of grants.sort((a, b) => b.fence - a.fence)) {
    if (firstKnownAbove.known < grant.asked) problems.push(`fence ${grant.fence} was granted after ${firstKnownAbove.fence}`);
    if (grant.known < firstKnownAbove.known) firstKnownAbove = grant;
  }
  return conclude({ problems, seen: { 'successive fences': Math.max(grants.length - 1, 0) } });
}
