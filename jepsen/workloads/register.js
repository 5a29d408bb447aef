// A document as a register, whose whole text is written and read. At each node one process reads over
// HTTP, and one fetches with the stock client. The two workloads differ in who writes.
import { setTimeout as sleep } from 'node:timers/promises';

import { call, textOf } from '../../tests/support/client.js';
import { within } from '../../tests/support/wait.js';
import { checkRegisters } from '../checks/linearizable.js';
import { Keys } from '../generator.js';

const OPS_PER_KEY = 400;
// Short, so that fresh requests keep coming to a node that has been cut off or frozen.
const IMPATIENT = { timeoutMs: 700 };
const LONE_WRITER_PAUSE_MS = 150;
const BUSY_PAUSE_MS = 20;

const textIn = (snapshot) => (snapshot?.data ? textOf(snapshot.data) : '');

class Register {
  #writeCount = 0;

  constructor(name, history) {
    this.keys = new Keys(name, OPS_PER_KEY);
    this.history = history;
  }

  read(process, { api }, key = this.keys.draw(), options = IMPATIENT) {
    return this.history.perform({ process, f: 'read', key }, async () => textIn(await api.read(key, options)));
  }

  write(process, { api }) {
    const [key, value] = [this.keys.draw(), String(++this.#writeCount)];
    return this.history.perform({ process, f: 'write', key, value }, () => api.write(key, value, IMPATIENT));
  }

  async fetch(process, client) {
    const doc = client.get(this.keys.draw());
    // The stock client would answer this fetch with the reply to the one that was given up.
    if (doc.hasPending()) return sleep(BUSY_PAUSE_MS);
    await this.history.perform({ process, f: 'read', key: doc.id }, async () => {
      await within('a fetch', call(doc, 'fetch'), IMPATIENT.timeoutMs);
      return textIn(doc);
    });
    return doc.hasPending() || call(doc, 'destroy');
  }
}

const registerWorkload = (name, spawnWriters) => ({
  checks: { linearizable: checkRegisters },
  async start(context) {
    const { cluster, generator, history } = context;
    const register = new Register(name, history);
    for (const [index, node] of cluster.nodes.entries()) {
      const [reader, fetcher] = [`reader${index + 1}`, `fetcher${index + 1}`];
      const client = await cluster.connect(`${name}-${fetcher}`, index);
      generator.spawn(reader, () => register.read(reader, node));
      generator.spawn(fetcher, () => register.fetch(fetcher, client));
    }
    spawnWriters(register, context);
    return async () => {
      for (const key of register.keys.used) await Promise.all(cluster.nodes.map((node) => register.read(`last-${node.name}`, node, key, {})));
    };
  },
});

export const register = registerWorkload('register', (shared, { cluster, generator }) => {
  for (const [index, node] of cluster.nodes.entries()) {
    const writer = `writer${index + 1}`;
    generator.spawn(writer, (random) => (random.oneIn(3) ? shared.read(writer, node) : shared.write(writer, node)));
  }
});

/** A deposed leader holds reads back behind its uncommitted writes. With few writes, it may have none. */
export const rareWrites = registerWorkload('rare-writes', (shared, { cluster, generator }) => {
  let turn = 0;
  generator.spawn('writer', async () => {
    const { type } = await shared.write('writer', cluster.nodes[turn % cluster.nodes.length]);
    if (type !== 'ok') turn++;
    await sleep(LONE_WRITER_PAUSE_MS);
  });
});
