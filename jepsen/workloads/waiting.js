// Clients queue for one row, each turn in a session of its own. They name the row by its index, by its
// id, or as the whole document. One gives up soon, and one lets its session expire while it waits.
import { setTimeout as sleep } from 'node:timers/promises';

import { documentPath } from '../../tests/support/node.js';
import { Session } from '../../tests/support/session.js';
import { until } from '../../tests/support/wait.js';
import { checkExclusion, checkFirstCome, checkGrantsRise, checkNoGrantToTheDead, checkNoIdleWait } from '../checks/queue.js';
import { Editor, answered, asRefusal } from './editor.js';
import { FIRST_ROW } from './holder.js';

const KEY = 'queue';
const TEXT = 'a row\nanother';
const TTL_MS = 500;
const RENEWAL_MS = 120;
const MAX_HOLD_MS = 40;
const ENDLESS_WAIT_MS = 3_600_000;
const MAX_SHORT_WAIT_MS = 150;
const ABOUT_LOCKS = new Set(['hs', 'waiting', 'lock', 'locks', 'renew', 'session']);

const ignoreRefusal = (error) => error.code || Promise.reject(error);

class Waiter extends Editor {
  /** The last `waiting` of this turn. */
  #place;
  #session;
  #history;

  /** `habits` may have `isImpatient` or `neverRenews`. */
  constructor(name, client, history, habits) {
    super(name, client, history);
    this.habits = habits;
    this.#history = history;
    client.connection.on('receive', ({ data }) => ABOUT_LOCKS.has(data?.a) && this.#hear(data));
    this.#session = new Session(client, { ttl: TTL_MS });
    client.connection.on('receive', (request) => {
      if (request.data?.a === 'waiting') request.data = null;
    });
  }

  #hear({ secret, ...message }) {
    this.#history.note('heard', { process: this.name, message });
    if (message.a !== 'waiting') return;
    if (secret) this.#session.credentials = { session: message.session, secret };
    this.#place = { ticket: message.ticket, session: message.session };
  }

  #send(message) {
    return this.#session.request(message).catch(ignoreRefusal);
  }

  async #perform(fields, message, resultOf) {
    return answered(await this.#history.perform({ process: this.name, key: KEY, ...fields }, () => this.#session.request(message).then(resultOf, asRefusal)));
  }

  async #acquire(target, random) {
    const { isImpatient } = this.habits;
    const { collection } = await this.open(KEY, TEXT);
    const wait = isImpatient ? random.between(1, MAX_SHORT_WAIT_MS) : ENDLESS_WAIT_MS;
    this.#place = undefined;
    const acquired = this.#perform({ f: 'acquire', isImpatient }, { a: 'lock', c: collection, d: KEY, wait, ...target }, ({ fence, session }) => (
      { fence, session, ticket: this.#place?.session === session ? this.#place.ticket : undefined }
    ));
    const givenUp = isImpatient && sleep(random.below(MAX_SHORT_WAIT_MS)).then(() => this.#place && this.#send({ a: 'unlock', fence: this.#place.ticket }));
    return (await Promise.all([acquired, givenUp]))[0].result;
  }

  async #renewUntil(isOver) {
    while (!this.habits.neverRenews && !(await Promise.race([isOver, sleep(RENEWAL_MS)]))) await this.#send({ a: 'renew' });
  }

  async #hold(target, random, use) {
    const grant = await this.#acquire(target, random);
    if (grant) await use();
    if (grant && !random.oneIn(4)) await this.#perform({ f: 'release', fence: grant.fence }, { a: 'unlock', fence: grant.fence }, () => {});
    return true;
  }

  /** Calls `use` if it gets the lock. */
  async takeTurn(target, random, use = () => sleep(random.oneIn(25) ? 2 * TTL_MS : random.below(MAX_HOLD_MS))) {
    const isOver = this.#hold(target, random, use);
    await Promise.all([isOver, this.#renewUntil(isOver)]);
    await this.#send({ a: 'end' });
  }
}

async function start({ cluster, generator, history, random }) {
  const waiters = [];
  for (const [index, habits] of [{}, {}, {}, { isImpatient: true }, { neverRenews: true }].entries()) {
    const name = `waiter${index + 1}`;
    waiters.push(new Waiter(name, await cluster.connect(name, index), history, habits));
  }
  await waiters[0].open(KEY, TEXT);
  const { rows } = await until('the ids of the rows', () => cluster.members.ask('GET', documentPath(KEY, '/rows')));
  const targets = [FIRST_ROW, { row: rows[0].id }, { whole: true }];
  for (const [index, waiter] of waiters.entries()) generator.spawn(waiter.name, (own) => waiter.takeTurn(targets[index % targets.length], own));

  // Even a short run is to see a session expire in the queue, and somebody wait behind it.
  const [holder, next, sleeper] = [waiters[0], waiters[1], waiters.at(-1)];
  return async () => {
    let nextTurn;
    await holder.takeTurn(FIRST_ROW, random, () => {
      nextTurn = next.takeTurn(FIRST_ROW, random.fork(), () => {});
      return sleeper.takeTurn(FIRST_ROW, random.fork(), () => {});
    });
    await nextTurn;
  };
}

export const waiting = {
  start,
  checks: {
    'mutual exclusion': checkExclusion,
    'fences rise': checkGrantsRise,
    'first come': checkFirstCome,
    'no grant to the dead': checkNoGrantToTheDead,
    'no idle wait': checkNoIdleWait,
  },
};
