// Sees to it that no edit of one document is lost in silence: each is saved, stored, or handed back.
import { Draft } from './draft.js';
import type { Unsent } from './interface.js';
import type { SessionKey } from './session.js';
import type { Shelf, Slot, UnsentRecord } from './shelf.js';
import { pendingOf, seal, type StockConnection, type StockDoc } from './stock.js';
import type { Timer } from './timing.js';

const RETRY_MS = 1000;

export interface KeeperContext {
  doc: StockDoc;
  connection: StockConnection;
  shelf: Shelf | null;
  sessionKey(): SessionKey | undefined;
  changed(): void;
  handedBack(unsent: Unsent): void;
}

export class Keeper {
  error: Error | null = null;
  unsent: readonly Unsent[] = [];
  readonly #context: KeeperContext;
  #draft: Draft | undefined;
  #isClaiming = false;
  #isStopped = false;
  #retry: Timer;
  #lastError: Error | null = null;

  constructor(context: KeeperContext) {
    this.#context = context;
  }

  /** Continues the dead tab's draft in `orphan`, or begins a new one. Returns that tab's session if its edits are now pending. */
  async start(orphan: Slot | null): Promise<{ session: SessionKey | undefined } | null> {
    const { doc, connection } = this.#context;
    if (!orphan) return this.#claim().then(() => null);
    this.#draft = new Draft(orphan, doc, connection);
    const restored = this.#draft.restore();
    if ('session' in restored) return restored;
    this.handBack(restored.damaged);
    this.save();
    return null;
  }

  recallUnsent(): void {
    for (const { record, remove } of this.#context.shelf?.keptUnsent() ?? []) this.list({ ...record, content: undefined, dismiss: remove });
  }

  noteOp(op: unknown): void {
    this.#draft?.noteOp(op);
  }

  noteReplaced(): void {
    this.#draft?.noteReplaced();
  }

  save(): void {
    const { doc, shelf } = this.#context;
    const isPending = doc.hasWritePending();
    if (this.#isStopped || !shelf) return;
    this.checkOwnership();
    // A full storage is not offered the whole content at every keystroke.
    if (isPending && this.#retry) return this.#setError(this.#lastError);
    try {
      if (this.#draft) this.#draft.save(this.#context.sessionKey());
      else if (isPending) void this.#claim();
      if (this.#draft || !isPending) this.#setError(null);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** The last chance to store anything. */
  saveBeforeLeaving(): void {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.save();
    this.#draft?.shrink();
  }

  /** If another tab took this one for dead, it sends the stored ops as they were, so later edits must stay out of them. */
  checkOwnership(): void {
    if (this.#isStopped || !this.#draft?.wasTaken) return;
    pendingOf(this.#context.doc).forEach(seal);
    this.#draft.release();
    this.#draft = undefined;
    void this.#claim();
  }

  handBack(record: UnsentRecord, content?: string): void {
    let dismiss: () => void = () => undefined;
    try {
      dismiss = this.#context.shelf?.keepUnsent(record) ?? dismiss;
    } catch {
      // The storage is full, so it is only in memory.
    }
    this.list({ ...record, content, dismiss });
  }

  /** Hands back edits that stay stored, because a later token of the same user could still save them. */
  offerBack(record: UnsentRecord, content: string | undefined): void {
    const draft = this.#draft;
    this.list({ ...record, content, dismiss: () => draft?.erase() });
  }

  list(unsent: Unsent): void {
    const listed: Unsent = {
      ...unsent,
      dismiss: () => {
        this.unsent = this.unsent.filter((other) => other !== listed);
        unsent.dismiss();
      },
    };
    this.unsent = [...this.unsent, listed];
    this.#context.handedBack(listed);
  }

  stop({ erase = false } = {}): void {
    if (this.#isStopped) return;
    if (erase) this.#draft?.erase();
    else this.saveBeforeLeaving();
    this.#isStopped = true;
    clearTimeout(this.#retry);
    this.#draft?.release();
  }

  async #claim(): Promise<void> {
    const { doc, connection, shelf } = this.#context;
    if (!shelf || this.#isClaiming) return;
    this.#isClaiming = true;
    try {
      const slot = await shelf.newSlot();
      if (this.#isStopped) return slot.release();
      this.#draft = new Draft(slot, doc, connection);
      this.save();
    } catch (error) {
      if (doc.hasWritePending()) this.#fail(error);
    } finally {
      this.#isClaiming = false;
    }
  }

  #fail(error: unknown): void {
    clearTimeout(this.#retry);
    if (this.#isStopped) return;
    this.#retry = setTimeout(() => {
      this.#retry = undefined;
      this.save();
    }, RETRY_MS);
    this.#lastError = error instanceof Error ? error : new Error(String(error));
    this.#setError(this.#lastError);
  }

  #setError(error: Error | null): void {
    if (error === this.error) return;
    this.error = error;
    this.#context.changed();
  }
}
