// The system's commands.
import { spawnSync } from 'node:child_process';

/** A failure names `purpose`, since the usual cause is a kernel or machine that lacks something. */
export function system(purpose, [program, ...args], input) {
  const { status, stderr, error } = spawnSync(program, args.map(String), { input, encoding: 'utf8' });
  if (status !== 0) throw new Error(`cannot ${purpose}: ${[program, ...args].join(' ')}: ${error?.message ?? stderr.trim()}`);
}
