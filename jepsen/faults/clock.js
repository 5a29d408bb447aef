// Wall clocks that jump. Monotonic clocks do not, as on a real machine.
import { join } from 'node:path';

import { shiftClock } from '../../tests/support/shifted-clock.js';
import { helperProgram } from '../paths.js';
import { some } from './victims.js';

const JUMPS_SECONDS = [1, 10, 600, 3600, 86_400, 100 * 86_400];

function setOffset(node, seconds) {
  shiftClock(node.environment.TEST_CLOCK_SHIFT, seconds);
  return `${node.name} ${seconds < 0 ? '' : '+'}${seconds} s`;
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
