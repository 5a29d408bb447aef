// A past version, read on any node, is what a subscriber saw at that version. So is a restored one.
import { conclude, notesOf, succeeded } from './verdict.js';

// These say nothing about the version.
const UNAVAILABLE = ['ERR_NO_QUORUM', 'ECONNREFUSED'];

export function checkPast(history) {
  const digests = new Map(notesOf(history, 'version').map(({ key, v, digest }) => [`${key} ${v}`, digest]));
  const problems = [];
  const seen = { 'reads by version': 0, 'reads by name or time': 0 };
  for (const { process, key, v, name, ts, type, error, result } of history.ops.filter(({ f }) => f === 'read')) {
    if (type === 'fail' && !UNAVAILABLE.includes(error)) problems.push(`${key}: ${process} got ${error} for ${name ?? ts ?? `version ${v}`}`);
    if (type !== 'ok') continue;
    if (v !== undefined && result.v !== v) problems.push(`${key}: ${process} asked for version ${v}, and got ${result.v}`);
    const digest = digests.get(`${key} ${result.v}`);
    if (!digest) continue;
    seen[name || ts ? 'reads by name or time' : 'reads by version']++;
    if (digest !== result.digest) problems.push(`${key}: what ${process} read at version ${result.v} is not what the subscriber saw`);
  }
  for (const { key, v, result } of succeeded(history.ops, 'restore')) {
    const digest = digests.get(`${key} ${result.v}`);
    if (digest && digest !== digests.get(`${key} ${v}`)) problems.push(`${key}: version ${result.v} is not version ${v}, which it restored`);
  }
  return conclude({ problems, seen });
}
