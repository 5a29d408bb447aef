// ioredis, with its resends turned off, locks by SET NX PX and compare-and-delete, counts, and uses a key as
// a register. Some holders sleep until about when their key expires.
import { setTimeout as sleep } from 'node:timers/promises';

import { Redis } from 'ioredis';

import { within } from '../../tests/support/wait.js';
import { checkLeasedLocks, checkLeasesLast, checkNothingForTheExpired } from '../checks/leases.js';
import { checkCounters, checkRegisters } from '../checks/linearizable.js';
import { IMPATIENT_MS } from '../cluster/socket.js';
import { Keys } from '../generator.js';
import { Refusal } from '../history.js';
import { Caller, insist } from './caller.js';

const PORT = 6379;
const CLIENTS_PER_KIND = 2;
const OPS_PER_KEY = 200;
const COMMANDS_PER_CONNECTION = 40;
const TTL_MS = 400;
// For those who mean to release it, even on a busy machine.
const LONG_TTL_MS = 1500;
const MAX_HOLD_MS = 40;
const ONE_ATTEMPT = { lazyConnect: true, enableOfflineQueue: false, autoResendUnfulfilledCommands: false, maxRetriesPerRequest: 0, retryStrategy: null };
/** Stock clients retry on these, so they must mean that the command did not run. */
const DID_NOT_RUN = /^(LOADING|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|NOREPLICAS|READONLY|OOM|NOSCRIPT)\b/;

const ifHolder = (command) => `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call(${command}) else return 0 end`;
const RELEASE = ifHolder("'del', KEYS[1]");
const EXTEND = ifHolder("'pexpire', KEYS[1], ARGV[2]");

const orRefuse = (code) => (reply) => reply || Promise.reject(new Refusal({ code }));

class RedisCaller extends Caller {
  #redis;
  #count = 0;

  async #connect() {
    this.close();
    const { host, api } = this.pickNode();
    this.#redis = new Redis({ host: host.address, port: PORT, password: api.token, ...ONE_ATTEMPT }).on('error', () => {}); // the command fails too
    await within('a connection', this.#redis.connect(), IMPATIENT_MS).catch(() => Promise.reject(new Refusal({ code: 'ERR_UNREACHABLE' })));
  }

  async command(...words) {
    try {
      if (this.#redis?.status !== 'ready' || this.random.oneIn(COMMANDS_PER_CONNECTION)) await this.#connect();
      return await within('a reply', this.#redis.call(...words), IMPATIENT_MS);
    } catch (error) {
      this.close();
      throw DID_NOT_RUN.test(error.message) ? new Refusal({ code: error.message }) : error;
    }
  }

  close() {
    this.#redis?.disconnect();
    this.#redis = undefined;
  }

  unique() {
    return `${this.process}.${++this.#count}`;
  }

  read(key) {
    return this.perform({ f: 'read', key }, async () => (await this.command('GET', key)) ?? '');
  }

  write(key, value = this.unique()) {
    return this.perform({ f: 'write', key, value }, () => this.command('SET', key, value));
  }

  peek(key) {
    return this.perform({ f: 'peek', key }, async () => ({ value: await this.command('GET', key) }));
  }

  increment(key) {
    return this.perform({ f: 'add', key, by: 1 }, async () => ({ value: await this.command('INCR', key) }));
  }

  inspect(key) {
    return this.perform({ f: 'inspect', key }, async () => {
      const token = await this.command('GET', key);
      return { holders: token ? [{ owner: token, session: token }] : [] };
    });
  }
}

/** The token stands for the lease. `key` is held for `holdMs`, if it is free. */
async function takeTurn(caller, keys, holdMs, key = keys.draw()) {
  const token = caller.unique();
  const oversleeps = holdMs > MAX_HOLD_MS;
  const ttl = oversleeps ? TTL_MS : LONG_TTL_MS;
  const perform = async (f, refusal, ...words) => keys.count(
    await caller.perform({ f, key, session: token, owner: token, ttl }, () => caller.command(...words).then(orRefuse(refusal))),
  );
  const extend = () => perform('renew', 'ERR_SESSION_EXPIRED', 'EVAL', EXTEND, 1, key, token, ttl);
  if ((await perform('acquire', 'ERR_LOCKED', 'SET', key, token, 'NX', 'PX', ttl)).type !== 'ok') return caller.inspect(key);
  await sleep(holdMs);
  if (oversleeps) {
    await extend();
    await sleep(caller.random.below(TTL_MS));
    await extend();
  }
  return perform('release', 'ERR_STALE_FENCE', 'EVAL', RELEASE, 1, key, token);
}

function start(context) {
  const [locks, counters, registers] = ['lock', 'counter', 'register'].map((kind) => new Keys(`redis-${kind}`, OPS_PER_KEY));
  const steps = {
    locker: (caller, random) => takeTurn(caller, locks, random.oneIn(12) ? random.between(TTL_MS / 2, 1.5 * TTL_MS) : random.below(MAX_HOLD_MS)),
    counter: async (caller, random) => counters.count(await (random.oneIn(3) ? caller.peek(counters.draw()) : caller.increment(counters.draw()))),
    writer: (caller, random) => (random.oneIn(2) ? caller.read(registers.draw()) : caller.write(registers.draw())),
  };
  const callers = Object.entries(steps).flatMap(([kind, step]) => Array.from({ length: CLIENTS_PER_KIND }, (_, index) => {
    const caller = new RedisCaller(context, `redis-${kind}${index + 1}`);
    context.generator.spawn(caller.process, (random) => step(caller, random));
    return caller;
  }));
  return async () => {
    const [first, second] = callers;
    // Even a short run is to see a key expire while another client wants it.
    await Promise.all([first, second].map((caller) => takeTurn(caller, locks, 2 * TTL_MS, `${locks.prefix}-last`)));
    for (const key of counters.used) await insist(`the value of ${key}`, () => first.peek(key));
    for (const key of registers.used) await insist(`the value of ${key}`, () => first.read(key));
    for (const caller of callers) caller.close();
  };
}

export const redis = {
  prepare: ({ nodes }) => nodes.forEach(({ args, host }) => args.push('--redis-listen', `${host.address}:${PORT}`)),
  start,
  essentials: ['acquire', 'add', 'write'],
  checks: {
    'locks are linearizable': checkLeasedLocks,
    'no early expiry': checkLeasesLast,
    'nothing for the expired': checkNothingForTheExpired,
    'counters are linearizable': checkCounters,
    'registers are linearizable': checkRegisters,
  },
};
