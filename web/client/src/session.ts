// The session that holds this client's locks. It is renewed only while some lock needs it.
import { Emitter } from './emitter.js';
import type { WireError } from './errors.js';
import type { LossReason } from './interface.js';
import type { Requests } from './requests.js';
import type { Message } from './stock.js';
import type { Timer } from './timing.js';

const RENEWALS_PER_TTL = 4;

export interface SessionKey {
  session: string;
  secret: string;
}

export interface SessionFields {
  session?: string;
  secret?: string;
  ttl?: number;
  error?: WireError;
}

export class Session extends Emitter<{ lost: [reason: LossReason] }> {
  key: SessionKey | undefined;
  ttlMs: number;
  readonly #requests: Requests;
  readonly #isNeeded: () => boolean;
  #isInherited = false;
  #isRenewing = false;
  /** When the last renewal that was answered had left. The cluster counts from later, so it never expires sooner than we think. */
  #renewedAt = -Infinity;
  #renewal: Timer;
  #expiry: Timer;

  constructor(requests: Requests, ttlMs: number, isNeeded: () => boolean) {
    super();
    this.#requests = requests;
    this.ttlMs = ttlMs;
    this.#isNeeded = isNeeded;
  }

  /** Takes the answer to a lock request that left at `sentAt`. */
  noteGrant({ session, secret, ttl }: SessionFields, sentAt: number): void {
    if (!session) return;
    if (secret) {
      if (this.key) this.#end('expired');
      this.key = { session, secret };
      this.#renewedAt = sentAt;
    }
    this.ttlMs = ttl ?? this.ttlMs;
    this.#schedule();
  }

  noteHandshake({ error }: SessionFields): void {
    if (error && this.key) this.#end('expired');
    else if (this.#isNeeded()) this.#renew();
  }

  noteEnd(session: string, reason: LossReason): void {
    if (session === this.key?.session) this.#end(reason);
  }

  /** A lock does not renew its session, which may have been idle until now. */
  prepareForLock(): void {
    this.endInheritance();
    if (performance.now() - this.#renewedAt > this.ttlMs / RENEWALS_PER_TTL) this.#renew();
  }

  /** Borrows a dead tab's session, whose locks would otherwise refuse that tab's own edits. A handshake must follow. */
  inherit(key: SessionKey): boolean {
    if (this.key || this.#isNeeded()) return false;
    this.key = key;
    this.#isInherited = true;
    return true;
  }

  endInheritance(): void {
    if (this.#isInherited) this.close();
  }

  /** Frees all of its locks, if the cluster can be told. */
  close(): void {
    if (this.key) this.#requests.call({ a: 'end' }).catch(() => undefined);
    this.#end('closed');
  }

  /** Lets it run out by itself. */
  abandon(): void {
    this.#end('closed');
  }

  #end(reason: LossReason): void {
    clearTimeout(this.#renewal);
    clearTimeout(this.#expiry);
    this.key = undefined;
    this.#isInherited = false;
    this.emit('lost', reason);
  }

  #schedule(): void {
    clearTimeout(this.#renewal);
    clearTimeout(this.#expiry);
    const ageMs = performance.now() - this.#renewedAt;
    this.#renewal = setTimeout(() => this.#isNeeded() && this.#renew(), Math.max(0, this.ttlMs / RENEWALS_PER_TTL - ageMs));
    // The key stays: if the session has lasted, the edits made under its locks are still its own.
    this.#expiry = setTimeout(() => this.emit('lost', 'uncertain'), Math.max(0, this.ttlMs - ageMs));
  }

  #renew(): void {
    const { key } = this;
    if (!key || this.#isRenewing || this.#isInherited) return;
    this.#isRenewing = true;
    let sentAt = 0;
    this.#requests.start<Message & SessionFields>({
      message: () => ((sentAt = performance.now()), { a: 'renew' }),
      answered: ({ error }) => {
        this.#isRenewing = false;
        if (key !== this.key) return;
        if (error) return this.#end(error.code === 'ERR_SESSION_EXPIRED' ? 'expired' : 'revoked');
        this.#renewedAt = sentAt;
        this.#schedule();
      },
      failed: () => undefined,
    });
  }
}
