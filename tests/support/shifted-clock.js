import { renameSync, writeFileSync } from 'node:fs';

/** Writes the file that shifted_clock.c reads. By renaming, since a node reads it at any moment. */
export function shiftClock(path, seconds) {
  writeFileSync(`${path}.new`, `${seconds}\n`);
  renameSync(`${path}.new`, path);
}
