// Named locks. Each has a session of its own, so two tasks of one program exclude each other too.
import { RowlockError } from '../errors.js';
import type { RequestOptions as Options } from '../http.js';
import type { Page, Paging } from '../records.js';
import { backOffMs, sleep, type Timer } from '../timing.js';
import { Service, segment, type Requester } from './service.js';

const RENEWALS_PER_TTL = 4;
const LONGEST_WAIT_MS = 3_600_000;

export interface LockSettings {
  /** Milliseconds to wait in the queue, or `Infinity`. By default it is only tried. */
  wait?: number;
  shared?: boolean;
  /** How long the lock outlives a holder that has died. */
  ttl?: number;
  /** Gives up the wait. */
  signal?: AbortSignal;
}

export interface NamedLock {
  readonly name: string;
  readonly fence: number;
  /** False from the moment at which the session could have expired. It does not show a broken lock. */
  readonly held: boolean;
  /** Aborts when the lock is released or lost. Pass it to the work that the lock guards. */
  readonly signal: AbortSignal;
  /** Takes it once more, so that it needs one more `release`. Fails if it has been lost or broken. */
  reenter(): Promise<void>;
  release(): Promise<void>;
}

interface Party {
  user: string;
  session: string;
  owner: string;
  shared: boolean;
}

export interface LockRecord {
  name: string;
  holders: (Party & { fence: number; holds: number })[];
  waiters: (Party & { ticket: number; left: number })[];
}

interface Opened {
  session: string;
  secret: string;
  ttl: number;
}

const isPassing = (error: unknown) =>
  error instanceof RowlockError && ['ERR_OUTCOME_UNKNOWN', 'ERR_NO_QUORUM', 'ERR_UNREACHABLE', 'ERR_HTTP'].includes(error.code);

class Holder extends Service implements NamedLock {
  readonly name: string;
  fence = 0;
  readonly #shared: boolean;
  readonly #opened: Opened;
  readonly #end = new AbortController();
  #holds = 0;
  #unanswered = 0;
  #lastChange: Promise<unknown> = Promise.resolve();
  /** By both clocks: the monotonic one stands still while a machine sleeps. */
  #safeUntil = [0, 0];
  #renewal: Timer;
  #expiry: Timer;

  constructor(api: Requester, name: string, shared: boolean, opened: Opened, sentAt: number[]) {
    super(api);
    this.name = name;
    this.#shared = shared;
    this.#opened = opened;
    this.#noteRenewed(sentAt);
  }

  static now = () => [performance.now(), Date.now()];

  get signal(): AbortSignal {
    return this.#end.signal;
  }

  get #leftMs(): number {
    return Math.min(...Holder.now().map((now, i) => (this.#safeUntil[i] ?? 0) - now));
  }

  get held(): boolean {
    return !this.signal.aborted && this.#leftMs > 0;
  }

  /** The cluster counts from later than the request left, so it never expires sooner than we think. */
  #noteRenewed(sentAt: number[]): void {
    if (this.signal.aborted) return;
    this.#safeUntil = sentAt.map((time) => time + this.#opened.ttl);
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#stop(new RowlockError('ERR_SESSION_EXPIRED', 'no renewal was answered in time')), this.#leftMs);
    this.#renewal ??= setInterval(() => void this.#renew(), this.#opened.ttl / RENEWALS_PER_TTL);
  }

  /** While earlier renewals are unanswered, each asks a member further on. */
  async #renew(): Promise<void> {
    const sentAt = Holder.now();
    try {
      const request = { session: this.#opened.secret, signal: this.signal, timeoutMs: 0, turn: this.#unanswered++ };
      await this.call('POST', `sessions/${this.#opened.session}/renew`, request);
      this.#unanswered = 0;
      if (this.held && (sentAt[0] ?? 0) + this.#opened.ttl > (this.#safeUntil[0] ?? 0)) this.#noteRenewed(sentAt);
    } catch (error) {
      if (error instanceof RowlockError && ['ERR_SESSION_EXPIRED', 'ERR_UNAUTHORIZED'].includes(error.code)) this.#stop(error);
    }
  }

  #stop(reason: unknown): void {
    clearInterval(this.#renewal);
    clearTimeout(this.#expiry);
    this.#end.abort(reason);
  }

  async #ask(wait: number, signal: AbortSignal): Promise<void> {
    const json = { shared: this.#shared, holds: this.#holds + 1, ...(wait > 0 && { wait }) };
    const request = { json, session: this.#opened.secret, waitMs: wait, signal };
    this.fence = (await this.call<{ fence: number }>('POST', `locks/${segment(this.name)}`, request)).fence;
    this.#holds++;
  }

  /** Asking again keeps the place in the queue. */
  async acquire(waitMs: number, given: AbortSignal | undefined): Promise<void> {
    const deadline = performance.now() + waitMs;
    const signal = given ? AbortSignal.any([given, this.signal]) : this.signal;
    for (let round = 0; ; round++) {
      const leftMs = Math.ceil(deadline - performance.now());
      try {
        await this.#ask(waitMs && Math.min(Math.max(leftMs, 1), LONGEST_WAIT_MS), signal);
        if (this.held) return;
        throw new RowlockError('ERR_SESSION_EXPIRED', 'the lock was granted too late to be relied on');
      } catch (error) {
        const goesOn = isPassing(error) || (error instanceof RowlockError && error.code === 'ERR_LOCKED' && leftMs > LONGEST_WAIT_MS);
        if (!goesOn || signal.aborted || performance.now() >= deadline) throw this.signal.aborted ? this.signal.reason : error;
      }
      await sleep(backOffMs(Math.min(round, 3)));
    }
  }

  /** Each change says how many holds there are afterwards, so they go one at a time. */
  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#lastChange.then(change);
    this.#lastChange = done.catch(() => undefined);
    return done;
  }

  reenter(): Promise<void> {
    return this.#inTurn(async () => {
      this.signal.throwIfAborted();
      await this.#ask(0, this.signal);
    });
  }

  release(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#holds > 1 && this.held) {
        await this.call('DELETE', `locks/${segment(this.name)}/${this.fence}`, { session: this.#opened.secret, query: { holds: --this.#holds } });
      } else if (this.#holds >= 0) {
        this.#holds = -1;
        this.#stop(new RowlockError('ERR_CLOSED', 'the lock was released'));
        await this.call('DELETE', `sessions/${this.#opened.session}`, { session: this.#opened.secret });
      }
    });
  }
}

export class Locks extends Service {
  readonly #api: Requester;

  constructor(api: Requester) {
    super(api);
    this.#api = api;
  }

  /** Rejects with `ERR_LOCKED` if somebody else has it. It renews itself until it is released. */
  async acquire(name: string, { wait = 0, shared = false, ttl, signal }: LockSettings = {}): Promise<NamedLock> {
    const sentAt = Holder.now();
    const opened = await this.call<Opened>('POST', 'sessions', { json: { ttl }, ...(signal && { signal }) });
    const holder = new Holder(this.#api, name, shared, opened, sentAt);
    try {
      await holder.acquire(wait, signal);
      return holder;
    } catch (error) {
      await holder.release().catch(() => undefined);
      throw error;
    }
  }

  /** Runs `work` under the lock. If the lock was lost meanwhile, it rejects, even though the work has been done. */
  async run<Result>(name: string, settings: LockSettings, work: (lock: NamedLock) => Result | Promise<Result>): Promise<Result> {
    const lock = await this.acquire(name, settings);
    try {
      const result = await work(lock);
      if (!lock.held) throw new RowlockError('ERR_SESSION_EXPIRED', 'the lock ended before its work did', { outcome: 'unknown', cause: lock.signal.reason });
      return result;
    } finally {
      // If the cluster cannot be told, the session runs out.
      await lock.release().catch(() => undefined);
    }
  }

  get(name: string, options?: Options): Promise<LockRecord> {
    return this.call('GET', `locks/${segment(name)}`, options);
  }

  list(listing?: Paging & { prefix?: string }, options?: Options): Promise<Page<'locks', LockRecord>> {
    return this.call('GET', 'locks', { ...options, query: listing });
  }

  async break(name: string, fence: number, options?: Options): Promise<void> {
    await this.call('DELETE', `locks/${segment(name)}/${fence}`, { ...options, query: { break: true } });
  }
}
