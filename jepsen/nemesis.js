// Injects faults in rounds: a few at a time, then none until the cluster has recovered.
import { setTimeout as sleep } from 'node:timers/promises';

import { until } from '../tests/support/wait.js';
import { FAULTS } from './faults/index.js';
import { shuffled } from './faults/victims.js';

const QUIET_MS = [500, 1500];
const STAGGER_MS = [0, 700];
const HOLD_MS = [800, 3000];
// Longer than a node waits for a quorum, or a link for a sign of life.
const LONG_HOLD_MS = [4000, 7000];
// On a busy machine, the workloads may need more time to get enough done.
const MAX_EXTRA_ROUNDS = 4;

export class Nemesis {
  #deck = [];
  #cluster;
  #history;
  #random;

  constructor(cluster, history, random) {
    this.#cluster = cluster;
    this.#history = history;
    this.#random = random;
  }

  async run({ faults, overlap, time }, afterHealing, isEnough) {
    const deadline = this.#history.now() + time * 1000;
    const untried = new Set(faults);
    await this.#wait(faults.length ? QUIET_MS : [time * 1000, time * 1000]);
    let extraRounds = 0;
    while (faults.length && (untried.size || this.#history.now() < deadline || (extraRounds++ < MAX_EXTRA_ROUNDS && !isEnough()))) {
      const names = this.#deal(faults, this.#random.between(1, overlap));
      for (const name of names) untried.delete(name);
      await this.#disturb(names);
      await this.#recover();
      await afterHealing();
      await this.#wait(QUIET_MS);
    }
  }

  #wait(range) {
    return sleep(this.#random.between(...range));
  }

  /** From a shuffled deck, so that every fault comes up equally often. */
  #deal(faults, count) {
    if (!this.#deck.length) this.#deck = shuffled(faults, this.#random);
    const hand = this.#deck.splice(0, count);
    // Two members gone at once could cost the quorum for good.
    const putBack = hand.filter((name) => FAULTS[name].takesAMember).slice(1);
    this.#deck.push(...putBack);
    return hand.filter((name) => !putBack.includes(name));
  }

  async #disturb(names) {
    const injected = [];
    for (const name of names) {
      const nodes = await this.#cluster.leaderFirst();
      const start = this.#history.now();
      const { detail, heal } = await FAULTS[name].inject({ cluster: this.#cluster, nodes, random: this.#random.fork() });
      this.#history.note('inject', { name, detail });
      injected.push({ name, detail, start, heal });
      await this.#wait(STAGGER_MS);
    }
    await this.#wait(this.#random.oneIn(5) ? LONG_HOLD_MS : HOLD_MS);
    for (const { heal, ...fault } of injected) {
      await heal?.();
      this.#history.note('fault', fault);
    }
  }

  async #recover() {
    const cluster = this.#cluster;
    const healed = this.#history.now();
    const progress = await this.#history.perform({ workload: 'nemesis', process: 'nemesis', f: 'recover', start: healed }, () => this.#writeSomewhere());
    if (progress.type !== 'ok') throw new Error('the cluster did not recover');
    await cluster.members.whole();
  }

  async #writeSomewhere() {
    let isWritten = false;
    const keepTrying = (node) => until('a write to be acknowledged', async () => {
      await node.api.write('progress', String(this.#history.now())).then(() => (isWritten = true), () => sleep(50));
      return isWritten;
    });
    await Promise.any(this.#cluster.nodes.map(keepTrying));
  }
}
