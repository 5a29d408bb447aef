// Each subscriber hears a document's ops in order and without gaps, and all hear the same ops.
//
// A stream holds ops, `{v, op}`, and snapshots, `{v}`. The protocol repeats an op at times, for
// example as catch-up and then as the ack of its resend.
import { byKey, conclude, notesOf } from './verdict.js';

export function checkStreams(history) {
  const problems = [];
  let heard = 0;
  for (const [key, streams] of byKey(notesOf(history, 'stream'))) {
    const opAt = new Map();
    const versionOf = new Map();
    for (const { process, messages } of streams) {
      let next = 0;
      for (const { v, op } of messages) {
        if (op && v > next) problems.push(`${key}: ${process} heard version ${v} when ${next} was due`);
        next = Math.max(next, op ? v + 1 : v);
        if (!op) continue;
        heard++;
        if ((opAt.get(v) ?? op) !== op) problems.push(`${key}: version ${v} is both ${opAt.get(v)} and ${op}`);
        if ((versionOf.get(op) ?? v) !== v) problems.push(`${key}: ${op} is both version ${versionOf.get(op)} and ${v}`);
        opAt.set(v, op);
        versionOf.set(op, v);
      }
    }
  }
  return conclude({ problems, seen: { 'ops in streams': heard } });
}
