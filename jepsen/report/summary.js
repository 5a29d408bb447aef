// The verdict, for a terminal.
const PROBLEMS_SHOWN = 3;

export const describeSeen = (seen) => Object.entries(seen).map(([what, count]) => `${what}: ${count}`).join(', ');

export function summarize({ verdict, checks, options }) {
  const lines = checks.flatMap((check) => [
    `${check.verdict.padEnd(8)}${check.name} (${describeSeen(check.seen)})`,
    ...[...check.problems, ...check.doubts].slice(0, PROBLEMS_SHOWN).map((line) => `          ${line}`),
  ]);
  return [...lines, `${verdict.toUpperCase()}: ${options.out}/report.html`].join('\n');
}
