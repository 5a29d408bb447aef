// Waiting on conditions. Every wait has a deadline, so a hang fails and says what it waited for.
import { setTimeout as sleep } from 'node:timers/promises';

// Far above what anything needs, because the machine may be busy.
const PATIENCE_MS = 45_000;
const POLL_MS = 10;
// A poll often costs a request to each node, so a long wait polls less often.
const SLOWEST_POLL_MS = 40;
const SLOWING = 1.05;

/** Polls `condition` until it gives something truthy, and returns that. */
export async function until(what, condition, timeoutMs = PATIENCE_MS) {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = POLL_MS; ; pauseMs = Math.min(pauseMs * SLOWING, SLOWEST_POLL_MS)) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(pauseMs);
  }
}

export function within(what, promise, timeoutMs = PATIENCE_MS) {
  const error = new Error(`timed out waiting for ${what}`);
  let timer;
  const timeout = new Promise((_, reject) => {
    timer = setTimeout(reject, timeoutMs, error);
  });
  return Promise.race([promise, timeout]).finally(() => clearTimeout(timer));
}

/** For what expires by the wall clock. */
export const clockToPass = (timeMs) => until(`the clock to pass ${new Date(timeMs).toISOString()}`, () => Date.now() > timeMs);
