// Seeded random numbers. SEED in the environment replaces every test's own seed.
import { createHash } from 'node:crypto';

export class Random {
  #draws = 0;

  constructor(seed) {
    this.seed = process.env.SEED ?? seed;
  }

  /** An independent sequence, so that the order in which concurrent users draw does not matter. */
  fork() {
    return Object.assign(new Random(), { seed: `${this.seed}/${this.#draws++}` });
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit) {
    return createHash('sha256').update(`${this.seed}:${this.#draws++}`).digest().readUInt32BE() % limit;
  }

  /** Both ends are included. */
  between(low, high) {
    return low + this.below(high - low + 1);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(items) {
    return items[this.below(items.length)];
  }
}
