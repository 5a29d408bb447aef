// What a check returns, and helpers for reading a history.

const PROBLEMS_KEPT = 20;

/**
 * Invalid if there are `problems`. Otherwise unknown if there are `doubts`, or if one of the counts
 * in `seen` is 0: a check that had nothing to judge has shown nothing.
 */
export function conclude({ problems, doubts = [], seen, pictures }) {
  const allDoubts = [...doubts, ...Object.keys(seen).filter((what) => !seen[what]).map((what) => `saw no ${what}`)];
  return {
    verdict: problems.length ? 'invalid' : allDoubts.length ? 'unknown' : 'valid',
    problemCount: problems.length,
    problems: problems.slice(0, PROBLEMS_KEPT),
    doubts: allDoubts.slice(0, PROBLEMS_KEPT),
    seen,
    pictures,
  };
}

export const worstOf = (verdicts) => ['invalid', 'unknown'].find((verdict) => verdicts.includes(verdict)) ?? 'valid';

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

export const byKey = (items) => groupBy(items, ({ key }) => key);

export const notesOf = ({ notes }, kind) => notes.filter((note) => note.kind === kind);

export const only = (ops, ...names) => ops.filter(({ f }) => names.includes(f));

export const succeeded = (ops, f) => ops.filter((op) => op.f === f && op.type === 'ok');

export const earliest = (ops, edge) => ops.reduce((time, op) => Math.min(time, op[edge]), Infinity);

/** Of `{rank, asked, known}`, yields `[lower, higher]` where the lower rank was asked for after the higher was known. */
export function* falls(items) {
  let firstKnownAbove = { known: Infinity };
  for (const item of [...items].sort((a, b) => (a.rank < b.rank) - (a.rank > b.rank))) {
    if (firstKnownAbove.known < item.asked) yield [item.rank, firstKnownAbove.rank];
    if (item.known < firstKnownAbove.known) firstKnownAbove = item;
  }
}
