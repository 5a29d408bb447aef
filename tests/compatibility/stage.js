// Plays a conversation against one server, in lockstep, and keeps what the applications saw.
//
// Messages move only in `settle`: first each party's requests, in the order in which the parties
// arrived, and only then the answers. So edits made between two settles are concurrent, and the
// earlier party's commits first.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';

import { until, within } from '../support/wait.js';
import { Person, Stranger } from './person.js';

const NEWS_PATIENCE_MS = 20_000;

let stageCount = 0;

export class Stage {
  collection = `stage-${++stageCount}-`;
  /** For each settle, the events of each subject in order. Nothing orders different subjects. */
  steps = [];
  owners = new Map();
  #step = {};
  #latest = new Map();
  #parties = [];
  #patienceMs = NEWS_PATIENCE_MS;

  /** `expected` are the steps that ShareDB gave. */
  constructor({ urls, version = 7, msgpack = false, expected = [] }) {
    Object.assign(this, { urls, version, msgpack, expected });
  }

  async play(script) {
    try {
      await within('the conversation to end', script(this));
      await this.settle();
    } finally {
      for (const { wire } of this.#parties) wire.close();
    }
  }

  async #arrive(Kind, names) {
    const parties = names.map((name, index) => new Kind(this, name, this.#parties.length + index));
    this.#parties.push(...parties);
    await Promise.all(parties.map((party) => party.connect()));
    await this.settle();
    return parties;
  }

  people = (...names) => this.#arrive(Person, names);

  stranger = async () => (await this.#arrive(Stranger, ['stranger']))[0];

  /** Calls a method that takes a callback last, and records how that is called. */
  start = (target, method, ...args) => {
    target[method](...args, (error) => this.owners.get(target)(`${method} done`, error ? { error: error.code ?? null } : 'ok'));
  };

  run = (...call) => {
    this.start(...call);
    return this.settle();
  };

  /** Like `run`, for a call that causes news. */
  act = (...call) => {
    this.start(...call);
    return this.settleNews();
  };

  reconnect = async (party) => {
    party.wire.close();
    await party.connect();
    await this.settle();
  };

  /** A copy, with names for the ids of clients and for the collection. */
  #plain(value) {
    let text = JSON.stringify(value).replaceAll(this.collection, 'collection');
    for (const { id, name } of this.#parties) if (id) text = text.replaceAll(id, `id of ${name}`);
    return JSON.parse(text);
  }

  note(subject, event) {
    (this.#step[subject] ??= []).push(this.#plain(event));
  }

  noteChange(subject, event, value, initial) {
    const key = `${subject} ${event}`;
    const now = this.#plain(value);
    if (!isDeepStrictEqual(now, this.#latest.has(key) ? this.#latest.get(key) : initial)) this.note(subject, [event, now]);
    this.#latest.set(key, now);
  }

  async #exchange() {
    const wires = this.#parties.map(({ wire }) => wire);
    await nextTurn();
    do {
      for (const wire of wires) if (wire.hasOutgoing) await wire.sendOutgoing();
      await Promise.all(wires.map((wire) => wire.synchronize()));
      for (const wire of wires) {
        while (wire.hasIncoming) {
          wire.deliverOne();
          await nextTurn();
        }
      }
    } while (wires.some((wire) => wire.hasOutgoing));
  }

  settle = async () => {
    await this.#exchange();
    this.#endStep();
  };

  #endStep() {
    for (const party of this.#parties) party.noteStates();
    this.steps.push(this.#step);
    this.#step = {};
  }

  /** For presence and live queries, whose news no read waits for. It gives up quietly: the caller's comparison says more. */
  settleUntil = async (condition) => {
    const deadline = performance.now() + this.#patienceMs;
    await until('news', async () => {
      await this.#exchange();
      return condition() || performance.now() > deadline;
    });
    // The conversation has failed already.
    if (!condition()) this.#patienceMs = 0;
    await this.settle();
  };

  /** Until as much has happened as did with ShareDB. Anything beyond that shows in this step or a later one. */
  settleNews = () => {
    const expected = Object.entries(this.expected[this.steps.length] ?? {});
    const count = (events = []) => events.filter(([kind]) => kind !== 'state').length;
    return this.settleUntil(() => expected.every(([subject, events]) => count(this.#step[subject]) >= count(events)));
  };

  /** The error codes that anyone has seen. */
  get errorCodes() {
    return [...new Set(JSON.stringify(this.steps).match(/(?<="error":)(null|"\w+")/g))].map((code) => JSON.parse(code)).sort();
  }
}
