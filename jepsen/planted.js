// Shows that the checks can fail: each bug of src/base/planted.h, with a run that should expose it.
//
// ACK_BEFORE_SYNC is left to the simulator. Its window is too small for real faults to hit.
import { join } from 'node:path';

import { runInSandbox } from './sandbox.js';

// Real faults meet a bug's window only by chance.
const ATTEMPTS = 4;

export const PLANTED_BUGS = {
  // With many small segments the nodes would notice the loss, and refuse to start.
  SKIP_SYNC: { checks: ['register: linearizable'], faults: ['power-loss'], time: 10, retention: '64MiB' },
  ACK_BEFORE_COMMIT: { checks: ['register: linearizable'], faults: ['partition-majority'], time: 12 },
  READ_UNCONFIRMED: { checks: ['rare-writes: linearizable'], faults: ['stale-leader'], time: 20 },
  NO_RESEND_DETECTION: { checks: ['edits: exactly once'], faults: ['disconnect'], time: 3 },
  FENCE_UNCHECKED: { checks: ['fencing: guarded row', 'json0: guarded path'], faults: [], time: 4 },
  LOCKS_UNCHECKED: { checks: ['fencing: guarded row', 'json0: guarded path'], faults: [], time: 3 },
  WRONG_TIE_BREAK: { checks: ['edits: convergence'], faults: [], time: 3 },
  QUEUE_JUMPED: { checks: ['named-locks: first come'], faults: [], time: 8 },
  KEY_EXPIRES_EARLY: { checks: ['redis: no early expiry', 'redis: locks are linearizable'], faults: [], time: 8 },
  SYNC_IS_STALE: { checks: ['zookeeper: versions are linearizable'], faults: ['delay'], time: 15 },
  WATCH_DROPPED: { checks: ['zookeeper: watches'], faults: [], time: 2 },
  ID_LEASE_FORGOTTEN: { checks: ['ids: no id twice', 'ids: ids rise'], faults: ['clock-jump'], time: 30 },
  HALF_COMMITTED: { checks: ['transfers: total', 'feed: whole commits'], faults: [], time: 3 },
  UNANSWERED_NOT_UNDONE: { checks: ['coordinated: all or nothing'], faults: [], time: 10 },
  FEED_SKIPS_ON_RESUME: { checks: ['feed: no gaps or extras', 'feed: outbox'], faults: [], time: 3 },
};

/** Returns the checks that failed, of those that are meant to catch the bug. */
async function hunt(bug, options) {
  const { checks: meant, ...recipe } = PLANTED_BUGS[bug];
  const caught = new Map();
  for (let attempt = 1; attempt <= ATTEMPTS && caught.size < meant.length; attempt++) {
    const wanted = meant.filter((name) => !caught.has(name));
    const workloads = [...new Set(wanted.map((name) => name.split(':')[0]))];
    const out = join(options.out, `${bug}-${attempt}`);
    const { checks } = await runInSandbox({ ...options, ...recipe, workloads, bug, out, seed: `${options.seed}-${attempt}` });
    for (const check of checks) if (wanted.includes(check.name) && check.verdict === 'invalid') caught.set(check.name, { ...check, out });
  }
  return caught;
}

export async function catchPlantedBugs(options) {
  let isEachCaught = true;
  for (const bug of options.planted) {
    const caught = await hunt(bug, options);
    for (const name of PLANTED_BUGS[bug].checks) {
      const failed = caught.get(name);
      console.log(failed ? `caught ${bug} by '${name}': ${failed.problems[0]}\n  ${failed.out}/report.html` : `MISSED ${bug} by '${name}', in ${ATTEMPTS} runs`);
      isEachCaught &&= Boolean(failed);
    }
  }
  return isEachCaught;
}
