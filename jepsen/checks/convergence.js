// At the end all nodes hold the same, and so does each client that has got as far.
import { byKey, conclude, notesOf } from './verdict.js';

export function checkConvergence(history) {
  const problems = [];
  const seen = { 'copies on nodes': 0, 'copies on clients': 0 };
  for (const [key, copies] of byKey(notesOf(history, 'copy'))) {
    const reference = copies.find(({ node }) => node);
    if (!reference) continue;
    // A client may have left before the last edit.
    for (const { node, client, v, text } of copies.filter((copy) => copy !== reference && (copy.node || copy.v >= reference.v))) {
      seen[node ? 'copies on nodes' : 'copies on clients']++;
      if (v !== reference.v) problems.push(`${key}: ${node ?? client} is at version ${v}, and ${reference.node} at ${reference.v}`);
      else if (text !== reference.text) problems.push(`${key}: ${node ?? client} and ${reference.node} differ at version ${v}`);
    }
  }
  return conclude({ problems, seen });
}
