// Stock clients that type at random into one document, and the check that nothing was lost.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { assertConverged } from './client.js';
import { RichTextKeyboard } from './keyboards.js';
import { until } from './wait.js';

const MAX_PAUSE_MS = 80;

export class Typists {
  clients = [];
  docs = [];
  #keyboard;
  #acknowledged = [];
  #sentOps = new Set();
  #loops = [];
  #isTyping = true;

  static async start(cluster, count, random) {
    const id = await cluster.createDocument('');
    return Typists.startWith(Array.from({ length: count }, (_, first) => cluster.client({ first })), id, new RichTextKeyboard(), random);
  }

  /** Document `id` must be at version 1, and hold what `keyboard` starts from. */
  static async startWith(clients, id, keyboard, random) {
    const typists = new Typists();
    typists.#keyboard = keyboard;
    typists.clients = clients;
    typists.docs = await Promise.all(clients.map((client) => client.subscribe(id)));
    typists.#loops = clients.map((_, index) => typists.#type(index, random.fork()));
    return typists;
  }

  async #type(index, random) {
    const { connection, errors } = this.clients[index];
    const doc = this.docs[index];
    this.#acknowledged[index] = 0;
    connection.on('send', ({ a, seq }) => a === 'op' && this.#sentOps.add(`${index}:${seq}`));
    while (this.#isTyping && !errors.length) {
      doc.submitOp(this.#keyboard.randomOp(doc.data, random), (error) => (error ? errors.push(error) : this.#acknowledged[index]++));
      // Unreferenced, so that typing cannot keep a failed test alive.
      await sleep(random.below(MAX_PAUSE_MS), null, { ref: false });
    }
  }

  #assertNoErrors() {
    assert.deepEqual(this.clients.flatMap((client) => client.errors), []);
  }

  /** Waits until every typist has had another edit acknowledged. */
  progress() {
    const before = [...this.#acknowledged];
    return until('every typist to get an ack', () => {
      this.#assertNoErrors();
      return this.#acknowledged.every((count, index) => count > before[index]);
    });
  }

  /** Stops typing, and checks the clients and `nodes`. Returns the final snapshot. */
  async finish(nodes) {
    this.#isTyping = false;
    await Promise.all(this.#loops);
    const snapshot = await assertConverged(this.docs, nodes);
    this.#assertNoErrors();
    this.#keyboard.assertComplete(snapshot.data);
    assert.equal(snapshot.v, 1 + this.#sentOps.size, 'each op takes exactly one version');
    return snapshot;
  }
}
