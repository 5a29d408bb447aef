// Runs the workloads' processes, each a loop of random steps, and hands out their keys.
import { setTimeout as sleep } from 'node:timers/promises';

import { until, within } from '../tests/support/wait.js';

const MAX_PAUSE_MS = 60;
const UNKNOWNS_PER_KEY = 6;
const SETTLING_LIMIT_MS = 10_000;

export class Generator {
  #isRunning = true;
  #loops = [];
  #observers = [];
  #history;
  #random;

  constructor(history, random) {
    this.#history = history;
    this.#random = random;
  }

  /** Calls `step(random)` again and again. A step that throws ends its process, and fails the run. */
  spawn(process, step) {
    this.#loops.push(this.#loop(process, step, this.#random.fork()));
  }

  async #loop(process, step, random) {
    try {
      while (this.#isRunning) {
        await step(random);
        await sleep(random.below(MAX_PAUSE_MS));
      }
    } catch (error) {
      this.#history.note('client-error', { process, message: error.message });
    }
  }

  /** After each healing, the next faults wait for `observe()`. */
  afterHealing(observe) {
    this.#observers.push(observe);
  }

  healed() {
    return Promise.all(this.#observers.map((observe) => observe()));
  }

  stop() {
    this.#isRunning = false;
    this.#history.note('stop');
    return within('the clients to finish their operations', Promise.all(this.#loops));
  }
}

/** Returns what `look()` gives once that has no `faults`, or once settling has taken too long. */
export async function settle(look, faults) {
  const began = performance.now();
  const seen = await until('the clients to settle', () => {
    const now = look();
    return !faults(now).length && now;
  }, SETTLING_LIMIT_MS).catch(look);
  return { seen, waitedMs: Math.round(performance.now() - began) };
}

/** Lets a workload bring its processes to rest, to look at what they have come to. */
export class Rest {
  #over = null;
  #steps = new Set();

  /** Wraps the step of a process. */
  between(step) {
    return async (random) => {
      while (this.#over) await this.#over;
      const running = step(random);
      this.#steps.add(running);
      await running.finally(() => this.#steps.delete(running));
    };
  }

  during(look) {
    const looked = Promise.allSettled(this.#steps).then(look);
    this.#over = Promise.allSettled([looked]).then(() => (this.#over = null));
    return looked;
  }
}

/** Moves on to a fresh key now and then, so that each key's history stays short enough to check. */
export class Keys {
  used = [];
  #drawsLeft = 0;

  constructor(prefix, drawsPerKey) {
    Object.assign(this, { prefix, drawsPerKey });
  }

  draw() {
    if (this.#drawsLeft <= 0) {
      this.used.push(`${this.prefix}-${this.used.length}`);
      this.#drawsLeft = this.drawsPerKey;
    }
    this.#drawsLeft--;
    return this.used.at(-1);
  }

  moveOn() {
    this.#drawsLeft = 0;
  }

  /** Unknown outcomes multiply Porcupine's search, so each brings the next key nearer. Returns `op`. */
  count(op) {
    if (op.type === 'info' && op.key === this.used.at(-1)) this.#drawsLeft -= this.drawsPerKey / UNKNOWNS_PER_KEY;
    return op;
  }
}
