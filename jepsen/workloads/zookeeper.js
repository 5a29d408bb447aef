// Lockers follow ZooKeeper's lock recipe, each turn in a session of its own. Some change nodes while they
// hold the lock, and some vanish. Writers replace a node's data by its version, and read it after a sync.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { EPHEMERAL, SEQUENTIAL } from '../../tests/zookeeper/wire.js';
import { checkFencesRise } from '../checks/fences.js';
import { checkLeasedLocks, checkLeasesLast, checkNothingForTheExpired } from '../checks/leases.js';
import { checkVersionedRegisters } from '../checks/linearizable.js';
import { checkSessionOrder, checkWatches, checkZxidsRise } from '../checks/zookeeper.js';
import { Keys } from '../generator.js';
import { Refusal } from '../history.js';
import { Caller, insist } from './caller.js';
import { PORT, ZooKeeperSession } from './zookeeper-session.js';

const LOCKERS = 3;
const WRITERS = 2;
const TURNS_PER_KEY = 60;
const OPS_PER_KEY = 200;
const MAX_HOLD_MS = 40;
const WAIT_MS = 10_000;
const PROBE_MS = 300;
const EXPIRY_MARGIN_MS = 1500;
const ROOT = '/jepsen';

const pathOf = (key) => `${ROOT}/${key}`;
const unless = (...codes) => (error) => (codes.includes(error.message) ? null : Promise.reject(error));

/** Children are named `SESSION_NUMBER`. */
const inQueueOrder = (children) => children.map((name) => ({ name, session: name.split('_')[0] })).sort((a, b) => a.name.slice(-10) - b.name.slice(-10));

class Tree {
  #made = new Set();
  #origin;

  async plant(caller) {
    const session = new ZooKeeperSession(caller);
    await insist('a session', () => session.connect());
    this.#origin = (await session.send('create', ROOT, { stat: true })).stat.czxid;
    await session.end();
  }

  /** A zxid may be too large for a number, so the history has how far it is past the first. */
  since(zxid) {
    return Number(zxid - this.#origin);
  }

  /** Returns whether the node is known to exist. */
  async make(session, key) {
    const create = () => session.send('create', pathOf(key)).catch(unless('ERR_DOC_ALREADY_CREATED')).then(() => void this.#made.add(key));
    return this.#made.has(key) || (await session.perform({ f: 'arrange' }, create)).type === 'ok';
  }
}

class Locker extends Caller {
  constructor(context, process, tree, keys) {
    super(context, process);
    Object.assign(this, { tree, keys });
  }

  /** Returns when the node has gone, or after a while. A reply that shows it gone must follow the event. */
  async #watch(session, path) {
    const { eventsBefore } = await session.send('getData', path, true).catch(unless('ERR_NOT_FOUND')) ?? {};
    if (eventsBefore === undefined) return;
    const { wire } = session;
    const hasFired = () => wire.events.slice(eventsBefore).some((event) => event.path === path && event.type === 'deleted');
    if (!hasFired()) await once(wire, 'event', { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => {});
    const isThere = await session.send('exists', path).catch(unless('ERR_NOT_FOUND'));
    if (!isThere && wire === session.wire) this.history.note('watch', { process: this.process, path, hasFired: hasFired() });
  }

  /** Returns whether it is first now. */
  async #advance(session, key) {
    const queue = inQueueOrder((await session.send('getChildren', pathOf(key))).children);
    const place = queue.findIndex((child) => child.session === session.id);
    if (place < 0) throw new Refusal({ code: 'ERR_SESSION_EXPIRED' });
    if (place) await this.#watch(session, `${pathOf(key)}/${queue[place - 1].name}`);
    return !place;
  }

  async #acquire(session, key) {
    const { path, stat } = await session.send('create', `${pathOf(key)}/${session.id}_`, { flags: EPHEMERAL | SEQUENTIAL, stat: true });
    const fence = this.tree.since(stat.czxid);
    const orAgain = (error) => (error.message === 'ERR_SESSION_EXPIRED' ? Promise.reject(error) : sleep(PROBE_MS, false));
    const deadline = performance.now() + WAIT_MS;
    for (let ticket; performance.now() < deadline; ticket = fence) {
      if (await this.#advance(session, key).catch(orAgain)) return { path, fence, ticket, zxid: fence };
    }
    throw new Error('it gave up, and its node stays until the session ends');
  }

  #inspect(session, key) {
    return session.perform({ f: 'inspect', key }, async () => {
      const queue = inQueueOrder((await session.sendAfterSync('getChildren', pathOf(key))).children).map(({ session: id }) => ({ session: id, owner: id }));
      return { holders: queue.slice(0, 1), waiters: queue.slice(1) };
    });
  }

  #release(session, key, { path, fence }) {
    const orStale = (reply) => (reply ? undefined : Promise.reject(new Refusal({ code: 'ERR_STALE_FENCE' })));
    return session.perform({ f: 'release', key, fence }, () => session.send('delete', path).catch(unless('ERR_NOT_FOUND')).then(orStale));
  }

  async vanish(session) {
    this.keys.moveOn();
    session.hangUp();
    await sleep(session.ttl + EXPIRY_MARGIN_MS);
  }

  /** Calls `use` with the session if it gets the lock. */
  async takeTurn(key, use) {
    const session = new ZooKeeperSession(this);
    if ((await session.connect()).type !== 'ok') return;
    const acquire = () => session.perform({ f: 'acquire', key, wait: WAIT_MS }, () => this.#acquire(session, key));
    const { result: grant } = (await this.tree.make(session, key)) ? this.keys.count(await acquire()) : {};
    if (grant) await use(session);
    if (grant && !this.random.oneIn(5)) await this.#release(session, key, grant);
    await this.#inspect(session, key);
    await session.end();
    if (session.hasExpired || this.random.oneIn(10)) await session.connect();
    session.hangUp();
  }

  step() {
    return this.takeTurn(this.keys.draw(), (session) => {
      if (this.random.oneIn(40)) return this.vanish(session);
      return this.random.oneIn(5) ? session.connect() : sleep(this.random.below(MAX_HOLD_MS));
    });
  }
}

class Writer extends Caller {
  session = new ZooKeeperSession(this);
  #count = 0;

  constructor(context, process, tree, keys) {
    super(context, process);
    Object.assign(this, { tree, keys });
  }

  #describe({ zxid, data, stat }) {
    return { value: data ?? '', version: stat.version, horizon: this.tree.since(zxid) };
  }

  async #isReady() {
    if (this.session.hasExpired) this.session = new ZooKeeperSession(this);
    return (this.session.id && !this.random.oneIn(20)) || (await this.session.connect()).type === 'ok';
  }

  /** Without a sync it is a `glance`, which may be stale. */
  async read(key, f = 'read') {
    if (!(await this.#isReady()) || !(await this.tree.make(this.session, key))) return { type: 'fail' };
    return this.session.perform({ f, key }, async () => this.#describe(await this.session[f === 'read' ? 'sendAfterSync' : 'send']('getData', pathOf(key))));
  }

  async swap(key, version) {
    const value = `${this.process}.${++this.#count}`;
    this.keys.count(await this.session.perform({ f: 'swap', key, value, version }, async () => {
      const reply = await this.session.send('setData', pathOf(key), value, version);
      return { ...this.#describe(reply), zxid: this.tree.since(reply.stat.mzxid) };
    }));
  }

  async step() {
    const key = this.keys.draw();
    const { result } = await this.read(key, this.random.pick(['read', 'read', 'glance']));
    for (let count = result ? this.random.pick([0, 1, 1, 1, 2]) : 0; count > 0; count--) await this.swap(key, result.version);
  }
}

async function start(context) {
  const tree = new Tree();
  await tree.plant(new Caller(context, 'zk-planter'));
  const [locks, registers] = [new Keys('zk-lock', TURNS_PER_KEY), new Keys('zk-register', OPS_PER_KEY)];
  const lockers = Array.from({ length: LOCKERS }, (_, index) => new Locker(context, `zk-locker${index + 1}`, tree, locks));
  const writers = Array.from({ length: WRITERS }, (_, index) => new Writer(context, `zk-writer${index + 1}`, tree, registers));
  for (const client of [...lockers, ...writers]) context.generator.spawn(client.process, () => client.step());
  return async () => {
    // Even a short run is to see a holder's session expire, and the next one be woken.
    const [holder, next] = lockers;
    await holder.takeTurn('zk-lock-last', (session) => Promise.all([holder.vanish(session), next.takeTurn('zk-lock-last', () => {})]));
    for (const key of registers.used) await insist(`the data of ${key}`, () => writers[0].read(key));
    for (const { session } of writers) session.hangUp();
  };
}

export const zookeeper = {
  prepare: ({ nodes }) => nodes.forEach(({ args, host }) => args.push('--zookeeper-listen', `${host.address}:${PORT}`)),
  start,
  essentials: ['acquire', 'swap'],
  checks: {
    'locks are linearizable': checkLeasedLocks,
    'fences rise': checkFencesRise,
    'sessions last': checkLeasesLast,
    'nothing for the expired': checkNothingForTheExpired,
    watches: checkWatches,
    'versions are linearizable': checkVersionedRegisters,
    'zxids rise': checkZxidsRise,
    'no session goes back': checkSessionOrder,
  },
};
