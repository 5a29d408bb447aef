// Stock clients that type at random into one document, and the check that nothing was lost.
//
// Every character but the newline is typed once only. So the final text must hold exactly those
// that were typed and that nobody deleted, and an op applied twice or never cannot hide.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { assertConverged, at, textOf } from './client.js';
import { until } from './wait.js';

const FORMATS = [{ bold: true }, { bold: null }, { italic: true }, { color: 'red' }, { color: 'blue' }];
const FIRST_IDEOGRAPH = 0x4e00;
const LAST_SINGLE_UNIT = 0xd7ff;
const FIRST_EMOJI = 0x1f300;
const MAX_PAUSE_MS = 80;

export class Typists {
  clients = [];
  docs = [];
  #acknowledged = [];
  #surviving = new Set();
  #sentOps = new Set();
  #nextIdeograph = FIRST_IDEOGRAPH;
  #nextEmoji = FIRST_EMOJI;
  #loops = [];
  #isTyping = true;

  static async start(cluster, count, random) {
    const typists = new Typists();
    const id = await cluster.createDocument('');
    typists.clients = Array.from({ length: count }, (_, first) => cluster.client({ first }));
    typists.docs = await Promise.all(typists.clients.map((client) => client.subscribe(id)));
    typists.#loops = typists.clients.map((_, index) => typists.#type(index, random.fork()));
    return typists;
  }

  async #type(index, random) {
    const { connection, errors } = this.clients[index];
    const doc = this.docs[index];
    this.#acknowledged[index] = 0;
    connection.on('send', ({ a, seq }) => a === 'op' && this.#sentOps.add(`${index}:${seq}`));
    while (this.#isTyping && !errors.length) {
      doc.submitOp(this.#randomOp(doc, random), (error) => (error ? errors.push(error) : this.#acknowledged[index]++));
      // Unreferenced, so that typing cannot keep a failed test alive.
      await sleep(random.below(MAX_PAUSE_MS), null, { ref: false });
    }
  }

  #newCharacter(random) {
    const isEmoji = random.oneIn(4) || this.#nextIdeograph > LAST_SINGLE_UNIT;
    const character = String.fromCodePoint(isEmoji ? this.#nextEmoji++ : this.#nextIdeograph++);
    this.#surviving.add(character);
    return character;
  }

  #randomOp(doc, random) {
    const characters = [...textOf(doc.data)];
    const start = random.between(0, characters.length);
    const index = characters.slice(0, start).join('').length;
    const selected = characters.slice(start, start + random.between(1, 3));
    const { length } = selected.join('');
    if (length && random.oneIn(4)) {
      for (const character of selected) this.#surviving.delete(character);
      return at(index, { delete: length });
    }
    if (length && random.oneIn(8)) return at(index, { retain: length, attributes: random.pick(FORMATS) });
    return at(index, { insert: this.#newCharacter(random) + (random.oneIn(10) ? '\n' : '') });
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
    assert.deepEqual([...textOf(snapshot.data).replaceAll('\n', '')].sort(), [...this.#surviving].sort());
    assert.equal(snapshot.v, 1 + this.#sentOps.size, 'each op takes exactly one version');
    return snapshot;
  }
}
