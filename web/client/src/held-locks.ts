// The locks that this client holds or asks for in one document.
//
// A lock or unlock leaves after the edits that were made before the call and before those made after
// it, so that each edit is judged under the locks that its author had asked for by then.
import type { Emitter } from './emitter.js';
import { abortedError, errorFrom, RowlockError } from './errors.js';
import type { DocumentEvents, Lock, LockOptions, LossReason } from './interface.js';
import type { LockTarget } from './records.js';
import type { Requests } from './requests.js';
import type { Session, SessionFields } from './session.js';
import { pendingOf, type Message, type StockDoc } from './stock.js';
import { changesOf, followPath, followSelection, hasRows, reversed } from './text.js';

// After an election, a session has this long left.
const ELECTION_GRACE_MS = 3000;

interface LockAnswer extends Message, SessionFields {
  fence: number;
  ticket: number;
}

export interface LockContext {
  doc: StockDoc;
  requests: Requests;
  session: Session;
  events: Pick<Emitter<DocumentEvents>, 'emit'>;
  afterPending(callback: (error?: RowlockError) => void): void;
  /** False if `user` is surely somebody else. */
  mayBeSelf(user: string | undefined): boolean;
  changed(): void;
}

/** Moves `target` over `op`, or back over it. Null if it is gone. */
function moveTarget(doc: StockDoc, target: LockTarget, op: unknown, isBack: boolean): LockTarget | null {
  const { type } = doc;
  if (!type) return null;
  if ('path' in target && !hasRows(type)) {
    const path = followPath(type, target.path, isBack ? type.invert?.(op) : op);
    return path && { path };
  }
  if (!('index' in target) || !hasRows(type)) return target;
  const changes = changesOf(type, op);
  const { start, end } = followSelection(isBack ? reversed(changes) : changes, { start: target.index, end: target.index + (target.length ?? 0) });
  return { index: start, length: end - start };
}

export class HeldLocks {
  readonly #context: LockContext;
  readonly #held = new Map<number, Lock>();
  readonly #wishes = new Set<AbortController>();
  /** Requests that the cluster has yet to settle, and locks whose release waits for edits. */
  #unsettled = 0;

  constructor(context: LockContext) {
    this.#context = context;
  }

  get all(): Lock[] {
    return [...this.#held.values()];
  }

  get needsSession(): boolean {
    return this.#held.size > 0 || this.#unsettled > 0;
  }

  get isOpeningSession(): boolean {
    return this.#unsettled > 0 && !this.#context.session.key;
  }

  lose(fence: number, reason: LossReason): void {
    const lock = this.#held.get(fence);
    if (!lock) return;
    // It may still be ours, and would then be renewed along with later locks.
    if (reason === 'uncertain') void this.#release(fence);
    this.#held.delete(fence);
    this.#context.events.emit('lost', lock, reason);
  }

  releaseAll(): void {
    for (const wish of this.#wishes) wish.abort();
    for (const lock of this.all) {
      void lock.release();
      this.#context.events.emit('lost', lock, 'closed');
    }
  }

  async acquire(target: LockTarget, options: LockOptions): Promise<Lock> {
    const wish = new AbortController();
    const abort = () => wish.abort();
    if (options.signal?.aborted) throw abortedError();
    options.signal?.addEventListener('abort', abort);
    this.#wishes.add(wish);
    try {
      return await new Promise<Lock>((resolve, reject) => {
        wish.signal.addEventListener('abort', () => reject(abortedError()));
        this.#inTurn(target, reject, (fields) => wish.signal.aborted || this.#ask(fields, { ...options, signal: wish.signal }, resolve, reject));
      });
    } finally {
      this.#wishes.delete(wish);
      options.signal?.removeEventListener('abort', abort);
    }
  }

  /** Waits for the pending edits, and then names `target` in terms of a committed version. */
  #inTurn(target: LockTarget, fail: (error: RowlockError) => void, ready: (fields: object) => void): void {
    const { doc } = this.#context;
    let moved: LockTarget | null = target;
    const follow = (op: unknown) => (moved &&= moveTarget(doc, moved, op, false));
    doc.on('op', follow);
    this.#context.afterPending((error) => {
      doc.off('op', follow);
      if (error) return fail(error);
      for (const { op } of pendingOf(doc).toReversed()) if (op) moved &&= moveTarget(doc, moved, op, true);
      if (!moved || doc.version === null) return fail(new RowlockError('ERR_NOT_FOUND', 'what was to be locked is gone'));
      ready({ ...moved, a: 'lock', c: doc.collection, d: doc.id, v: doc.version });
    });
  }

  #ask(fields: object, options: LockOptions & { signal: AbortSignal }, resolve: (lock: Lock) => void, reject: (error: RowlockError) => void): void {
    const { requests, session } = this.#context;
    const { wait, signal } = options;
    const askedAt = performance.now();
    let sentAt = askedAt;
    let ticket: number | undefined;
    let mayHaveOrphan = false;
    const leaveQueue = () => ticket && void this.#unlock(ticket);

    this.#unsettled++;
    session.prepareForLock();
    const withdraw = requests.start<LockAnswer>({
      message: (isResend) => {
        sentAt = performance.now();
        mayHaveOrphan ||= isResend && !session.key;
        return { ...fields, wait: wait && isResend ? Math.max(1, Math.round(askedAt + wait - sentAt)) : wait };
      },
      answered: (answer) => {
        session.noteGrant(answer, sentAt);
        this.#context.changed();
        if (answer.a === 'waiting') {
          const isNews = !ticket;
          ticket = answer.ticket;
          if (signal.aborted) leaveQueue();
          else if (isNews) options.onWaiting?.();
          return;
        }
        ticket = undefined;
        this.#unsettled--;
        const { error } = answer;
        if (!error) {
          if (!signal.aborted) resolve(this.#grant(answer.fence));
          else if (!this.#held.has(answer.fence)) void this.#unlock(answer.fence);
        } else if (mayHaveOrphan && !signal.aborted && error.code === 'ERR_ROW_LOCKED' && this.#context.mayBeSelf(error.holder)) {
          // The lost answer had the secret of a new session, which now holds the lock until it expires.
          this.#ask(fields, { ...options, wait: Math.min(session.ttlMs + 2 * ELECTION_GRACE_MS, 3_600_000) }, resolve, reject);
        } else {
          reject(errorFrom(error));
        }
      },
      failed: reject,
    });
    signal.addEventListener('abort', () => (withdraw() ? this.#unsettled-- : leaveQueue()));
  }

  #grant(fence: number): Lock {
    const held = this.#held;
    const known = held.get(fence);
    if (known) return known;
    const lock: Lock = {
      fence,
      get held() {
        return held.get(fence) === lock;
      },
      release: () => (lock.held ? this.#release(fence) : Promise.resolve()),
    };
    held.set(fence, lock);
    this.#context.events.emit('granted', lock);
    return lock;
  }

  #release(fence: number): Promise<void> {
    this.#held.delete(fence);
    this.#unsettled++;
    return new Promise<void>((resolve) => this.#context.afterPending(() => resolve(this.#unlock(fence)))).finally(() => {
      this.#unsettled--;
      this.#context.changed();
    });
  }

  /** Any refusal means that it is not ours. */
  #unlock(fence: number): Promise<void> {
    return this.#context.requests.call({ a: 'unlock', fence }).catch(() => undefined);
  }
}
