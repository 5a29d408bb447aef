// A document as a register. At each node, one process writes and reads its whole text over HTTP, one
// only reads, so that it is never stuck behind a write, and one fetches with the stock client.
import { call, textOf } from '../../tests/support/client.js';
import { within } from '../../tests/support/wait.js';
import { checkRegisters } from '../checks/linearizable.js';
import { Keys } from '../generator.js';

const OPS_PER_KEY = 400;
// Short, so that fresh requests keep coming to a node that has been cut off or frozen.
const IMPATIENT = { timeoutMs: 700 };

const textIn = (snapshot) => (snapshot?.data ? textOf(snapshot.data) : '');

async function start({ cluster, generator, history }) {
  const keys = new Keys('register', OPS_PER_KEY);
  let writeCount = 0;
  const read = (process, { api }, key, options) => history.perform({ process, f: 'read', key }, async () => textIn(await api.read(key, options)));

  function write(process, { api }, key) {
    const value = String(++writeCount);
    return history.perform({ process, f: 'write', key, value }, () => api.write(key, value, IMPATIENT));
  }

  async function fetch(process, client, key) {
    const doc = client.get(key);
    await history.perform({ process, f: 'read', key }, async () => {
      await within('a fetch', call(doc, 'fetch'), IMPATIENT.timeoutMs);
      return textIn(doc);
    });
    if (!doc.hasPending()) await call(doc, 'destroy');
  }

  for (const [index, node] of cluster.nodes.entries()) {
    const [writer, reader, fetcher] = ['writer', 'reader', 'fetcher'].map((role) => `${role}${index + 1}`);
    const client = await cluster.connect(fetcher, index);
    generator.spawn(writer, (random) => (random.oneIn(3) ? read(writer, node, keys.draw(), IMPATIENT) : write(writer, node, keys.draw())));
    generator.spawn(reader, () => read(reader, node, keys.draw(), IMPATIENT));
    generator.spawn(fetcher, () => fetch(fetcher, client, keys.draw()));
  }

  return async () => {
    for (const key of keys.used) await Promise.all(cluster.nodes.map((node) => read(`last-${node.name}`, node, key)));
  };
}

export const register = { start, checks: { linearizable: checkRegisters } };
