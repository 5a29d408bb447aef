// Shows that the checks can fail: each bug of src/base/planted.h, with a run that should expose it.
//
// ACK_BEFORE_SYNC is left to the simulator. Its window is too small for real faults to hit.
import { join } from 'node:path';

import { runInSandbox } from './sandbox.js';

// Real faults meet a bug's window only by chance.
const ATTEMPTS = 4;

export const PLANTED_BUGS = {
  // With many small segments the nodes would notice the loss, and refuse to start.
  SKIP_SYNC: { check: 'register: linearizable', workloads: ['register'], faults: ['power-loss'], time: 10, retention: '64MiB' },
  ACK_BEFORE_COMMIT: { check: 'register: linearizable', workloads: ['register'], faults: ['partition-majority'], time: 12 },
  READ_UNCONFIRMED: { check: 'rare-writes: linearizable', workloads: ['rare-writes'], faults: ['stale-leader'], time: 20 },
  NO_RESEND_DETECTION: { check: 'edits: exactly once', workloads: ['edits'], faults: ['disconnect'], time: 3 },
  FENCE_UNCHECKED: { check: 'fencing: guarded row', workloads: ['fencing'], faults: [], time: 4 },
  LOCKS_UNCHECKED: { check: 'fencing: guarded row', workloads: ['fencing'], faults: [], time: 3 },
  WRONG_TIE_BREAK: { check: 'edits: convergence', workloads: ['edits'], faults: [], time: 3 },
};

/** Returns the failed check, or nothing. Only the check that is meant to catch the bug counts. */
async function hunt(bug, options) {
  const { check, ...recipe } = PLANTED_BUGS[bug];
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const out = join(options.out, `${bug}-${attempt}`);
    const { checks } = await runInSandbox({ ...options, ...recipe, bug, out, seed: `${options.seed}-${attempt}` });
    const failed = checks.find(({ name, verdict }) => name === check && verdict === 'invalid');
    if (failed) return { ...failed, out };
  }
}

export async function catchPlantedBugs(options) {
  let isEachCaught = true;
  for (const bug of options.planted) {
    const failed = await hunt(bug, options);
    console.log(failed ? `caught ${bug} by '${failed.name}': ${failed.problems[0]}\n  ${failed.out}/report.html` : `MISSED ${bug}, in ${ATTEMPTS} runs`);
    isEachCaught &&= Boolean(failed);
  }
  return isEachCaught;
}
