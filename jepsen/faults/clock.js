// Wall clocks that jump, by libfaketime. Monotonic clocks do not, as on a real machine.
import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { some } from './victims.js';

const JUMPS_SECONDS = [1, 10, 600, 3600, 86_400, 100 * 86_400];

function findLibrary() {
  const library = readdirSync('/usr/lib').map((name) => `/usr/lib/${name}/faketime/libfaketimeMT.so.1`).find(existsSync);
  if (!library) throw new Error('cannot make clocks jump: libfaketime is not installed');
  return library;
}

/** By renaming, since the node reads the file at any moment. */
function setOffset(node, seconds) {
  const path = node.environment.FAKETIME_TIMESTAMP_FILE;
  const offset = seconds < 0 ? `${seconds}` : `+${seconds}`;
  writeFileSync(`${path}.new`, `${offset}\n`);
  renameSync(`${path}.new`, path);
  return `${node.name} ${offset} s`;
}

export const clockJump = {
  prepare({ nodes, directory }) {
    for (const node of nodes) {
      node.libraries.push(findLibrary());
      Object.assign(node.environment, {
        FAKETIME_TIMESTAMP_FILE: join(directory, `clock-${node.name}`),
        FAKETIME_NO_CACHE: 1,
        FAKETIME_DONT_FAKE_MONOTONIC: 1,
        NO_FAKE_STAT: 1,
        ASAN_OPTIONS: 'verify_asan_link_order=0',
      });
      setOffset(node, 0);
    }
  },

  inject({ nodes, random }) {
    const victims = some(nodes, random);
    return {
      detail: victims.map((node) => setOffset(node, random.pick([-1, 1]) * random.pick(JUMPS_SECONDS))).join(', '),
      heal: () => victims.forEach((node) => setOffset(node, 0)),
    };
  },
};
