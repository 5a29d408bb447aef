// Holders contend for a name, exclusively or shared, over HTTP or WebSocket, each turn in a short session
// of its own. They try or wait, re-enter, and write a document under their fence. Some hold on for long,
// and some never renew and carry on as if they had.
import { setTimeout as sleep } from 'node:timers/promises';

import { documentPath } from '../../tests/support/node.js';
import { checkFencedWrites, checkFencesRise } from '../checks/fences.js';
import { checkLeasedLocks, checkLeasesLast, checkNothingForTheExpired } from '../checks/leases.js';
import { checkFirstCome } from '../checks/queue.js';
import { IMPATIENT_MS, Socket } from '../cluster/socket.js';
import { Keys } from '../generator.js';
import { Caller, insist } from './caller.js';

const HOLDERS = 4;
const TURNS_PER_KEY = 60;
const TTL_MS = 800;
// For those who are to outlast a busy machine.
const LONG_TTL_MS = 3000;
const RENEWAL_MS = 250;
const MAX_HOLD_MS = 40;
const WAITS_MS = [undefined, 30, 5000, 5000];

class Turn {
  #caller;
  #keys;
  #socket;
  #writeCount = 0;

  /** `habits` has a `ttl`, and may have `shared`, `wait`, `usesSocket` and `neverRenews`. */
  constructor(caller, keys, habits, key = keys.draw()) {
    this.#caller = caller;
    this.#keys = keys;
    Object.assign(this, { key, habits });
  }

  async #perform(fields, action) {
    const { key, session, owner } = this;
    return this.#keys.count(await this.#caller.perform({ key, session, owner, ttl: this.habits.ttl, ...fields }, action));
  }

  #send(method, path, body, timeoutMs = IMPATIENT_MS) {
    return this.#caller.send(method, path, body, { timeoutMs, headers: { 'rowlock-session': this.secret } });
  }

  #renew() {
    return this.#perform({ f: 'renew' }, () => this.#send('POST', `/v1/sessions/${this.session}/renew`));
  }

  async #renewUntil(isOver) {
    while (!this.habits.neverRenews && !(await Promise.race([isOver, sleep(RENEWAL_MS)]))) await this.#renew();
  }

  /** Runs `use` in a new session, and tries to end that. */
  async inSession(use) {
    const { result } = await this.#perform({ f: 'open' }, () => this.#caller.send('POST', '/v1/sessions', { ttl: this.habits.ttl }));
    if (!result) return;
    const { session, secret } = result;
    Object.assign(this, { session, secret, owner: `${this.#caller.process}.${session}` });
    if (this.habits.usesSocket) this.#socket = new Socket(this.#caller.pickNode, { session, secret, ttl: this.habits.ttl });
    const isOver = use().then(() => true);
    await Promise.all([isOver, this.#renewUntil(isOver)]);
    this.#socket?.close();
    await this.#perform({ f: 'end' }, () => this.#send('DELETE', `/v1/sessions/${session}`));
  }

  /** `socket` is null for HTTP. */
  async acquire(changes, socket = this.#socket) {
    const request = { owner: this.owner, shared: this.habits.shared, holds: 1, ...changes };
    const timeoutMs = IMPATIENT_MS + (request.wait ?? 0);
    const op = await this.#perform({ f: 'acquire', ...request }, async () => {
      const { fence, session, ticket } = await (socket?.request({ a: 'lock', name: this.key, ...request }, timeoutMs) ?? this.#send('POST', `/v1/locks/${this.key}`, request, timeoutMs));
      return { fence, session, ticket };
    });
    if (socket && (op.type === 'info' || op.error === 'ERR_SESSION_EXPIRED')) {
      const unseen = { f: 'acquire', ...request, session: `after-${op.id}`, start: op.start };
      await this.#perform(unseen, () => Promise.reject(new Error('it may have opened a new session')));
    }
    return op;
  }

  /** Returns the fence, if it gets the lock in this session. */
  async contend() {
    const { wait } = this.habits;
    let op = await this.acquire({ wait });
    this.isUnsure = op.type === 'info';
    if (this.isUnsure || op.error === 'ERR_SESSION_EXPIRED') op = await this.acquire({ wait }, null);
    return op.result?.session === this.session ? op.result.fence : undefined;
  }

  release(fence, holds) {
    const send = () => this.#socket?.request({ a: 'unlock', fence, holds }) ?? this.#send('DELETE', `/v1/locks/${this.key}/${fence}?holds=${holds}`);
    return this.#perform({ f: 'release', fence, holds }, () => send().then(() => {}));
  }

  write(fence) {
    const body = { text: `${this.owner} ${++this.#writeCount}` };
    const send = () => this.#caller.send('PUT', documentPath(this.key), body, { headers: { 'rowlock-fence': fence } });
    return this.#perform({ f: 'guard', fence, shared: this.habits.shared }, send);
  }
}

function inspect(caller, key) {
  return caller.call({ f: 'inspect', key }, 'GET', `/v1/locks/${key}`);
}

async function holdAndRelease(turn, random) {
  const fence = await turn.contend();
  if (!fence) return;
  await turn.write(fence);
  if (random.oneIn(6)) await turn.acquire({ owner: `${turn.owner}.twin` }, null);
  // The first request may yet arrive, and must not meet a second hold.
  if (!turn.isUnsure && random.oneIn(3) && (await turn.acquire({ holds: 2 })).type === 'ok') {
    if (random.oneIn(2)) await turn.acquire({ holds: 2 });
    await turn.release(fence, 1);
  }
  await sleep(random.oneIn(turn.habits.neverRenews ? 4 : 30) ? 1.5 * TTL_MS : random.below(MAX_HOLD_MS));
  await turn.write(fence);
  if (random.oneIn(5)) return;
  await turn.release(fence, 0);
  if (random.oneIn(4)) await random.pick([() => turn.write(fence), () => turn.release(fence, 0)])();
}

/** Even a short run is to see a session expire in the queue, somebody wait behind it, and a stale fence. */
async function expireInTheQueue(context, keys) {
  const caller = new Caller(context, 'last-holder');
  const key = `${keys.prefix}-last`;
  const wait = WAITS_MS.at(-1);
  const [holder, next, sleeper] = [{}, { wait, usesSocket: true }, { wait, neverRenews: true, ttl: TTL_MS }]
    .map((habits) => new Turn(caller, keys, { ttl: LONG_TTL_MS, ...habits }, key));
  let nextTurn;
  await holder.inSession(async () => {
    const fence = await holder.contend();
    if (!fence) return;
    nextTurn = next.inSession(() => next.contend());
    await holder.write(fence);
    await sleeper.inSession(() => sleeper.contend());
    await holder.release(fence, 0);
    await holder.write(fence);
  });
  await nextTurn;
  await insist('the last holders', () => inspect(caller, key));
}

function start(context) {
  const keys = new Keys('named', TURNS_PER_KEY);
  for (let index = 1; index <= HOLDERS; index++) {
    const caller = new Caller(context, `name-holder${index}`);
    context.generator.spawn(caller.process, async (random) => {
      const lease = random.pick([{ ttl: TTL_MS, neverRenews: true }, { ttl: TTL_MS }, { ttl: LONG_TTL_MS }, { ttl: LONG_TTL_MS }]);
      const habits = { ...lease, shared: random.oneIn(2), wait: random.pick(WAITS_MS), usesSocket: random.oneIn(2) };
      const turn = new Turn(caller, keys, habits);
      await turn.inSession(() => holdAndRelease(turn, random));
      await inspect(caller, turn.key);
    });
  }
  return () => expireInTheQueue(context, keys);
}

export const namedLocks = {
  start,
  essentials: ['acquire', 'guard'],
  checks: {
    linearizable: checkLeasedLocks,
    'fences rise': checkFencesRise,
    'first come': checkFirstCome,
    'nothing for the expired': checkNothingForTheExpired,
    'sessions last': checkLeasesLast,
    'fenced writes': checkFencedWrites,
  },
};
