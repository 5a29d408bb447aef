// Wall clocks that jump. Monotonic clocks do not, as on a real machine.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { helperProgram } from '../paths.js';
import { some } from './victims.js';

const JUMPS_SECONDS = [1, 10, 600, 3600, 86_400, 100 * 86_400];

/** By renaming, since the node reads the file at any moment. */
function setOffset(node, seconds) {
  const path = node.environment.TEST_CLOCK_SHIFT;
  const offset = seconds < 0 ? `${seconds}` : `+${seconds}`;
  writeFileSync(`${path}.new`, `${offset}\n`);
  renameSync(`${path}.new`, path);
  return `${node.name} ${offset} s`;
}

export const clockJump = {
  prepare({ nodes, directory }) {
    for (const node of nodes) {
      node.libraries.push(helperProgram('shifted_clock.so'));
      Object.assign(node.environment, { TEST_CLOCK_SHIFT: join(directory, `clock-${node.name}`), ASAN_OPTIONS: 'verify_asan_link_order=0' });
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
