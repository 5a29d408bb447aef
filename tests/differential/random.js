// Seeded cases. Each has a seed of its own, so that SEED=n CASES=1 replays it alone.
import { Random } from '../support/random.js';

// These tests draw millions of numbers, for which a hash each is too slow.
class QuickRandom extends Random {
  #state;

  constructor(seed) {
    super();
    this.seed = seed;
    this.#state = super.below(2 ** 32);
  }

  below(limit) {
    let mixed = (this.#state = (this.#state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % limit;
  }

  chance(percent) {
    return this.below(100) < percent;
  }

  list(fewest, most, make) {
    return Array.from({ length: this.between(fewest, most) }, make);
  }

  shuffled(items) {
    const result = [];
    for (const item of items) result.splice(this.below(result.length + 1), 0, item);
    return result;
  }
}

// Bounds the memory of a long run.
const BATCH_CASES = 1000;

export function* generateBatches(purpose, usualCount, make) {
  const first = Number(process.env.SEED ?? 1);
  const end = first + Number(process.env.CASES ?? usualCount);
  for (let start = first; start < end; start += BATCH_CASES) {
    const seeds = Array.from({ length: Math.min(BATCH_CASES, end - start) }, (_, index) => start + index);
    yield seeds.map((seed) => ({ seed, ...make(new QuickRandom(`${purpose} ${seed}`), seed) }));
  }
}

export const generateCases = (...how) => [...generateBatches(...how)].flat();
