// Locks as the user meets them: taking and freeing them, and being kept out of other people's rows.
import { Hammer, LockOpen, TextCursor } from 'lucide';
import type Delta from 'quill-delta';
import type { LiveDocument, Lock, LockView, LossReason } from 'rowlock-client';

import { confirmDialog } from '../ui/dialog';
import type { MenuItem } from '../ui/menu';
import { displayName } from '../ui/people';
import { toast, toastError } from '../ui/toast';
import type { Editor } from './editor';
import { t } from './messages';
import type { Span } from './model/content';
import { firstDisturbed, rowsNeeded } from './model/edits';
import { Signal, untilAborted } from './signal';
import { StrictMode } from './strict';

/** In UTF-16 units, with the numbers of its first and last row. */
export interface LockedRows extends LockView {
  first: number;
  last: number;
}

export class Locking {
  /** An edit has run into this lock. */
  readonly blocked = new Signal<[lock: LockedRows, change: Delta]>();
  readonly #live: LiveDocument<unknown, unknown>;
  readonly #editor: Editor;
  readonly #isOwner: () => boolean;
  readonly #strict: StrictMode;
  #known: { locks: readonly LockView[]; content: unknown; all: LockedRows[] } | undefined;
  /** Until the client has told of a lock, it may not know that it is ours. */
  #announced: Set<number>;
  #dismissNotice: (() => void) | undefined;

  constructor(live: LiveDocument<unknown, unknown>, editor: Editor, isOwner: () => boolean, signal: AbortSignal) {
    [this.#live, this.#editor, this.#isOwner] = [live, editor, isOwner];
    this.#announced = new Set(live.locks.map(({ fence }) => fence));
    const announce = (locks: readonly LockView[]) => {
      this.#announced = new Set(locks.map(({ fence }) => fence));
      this.#known = undefined;
    };
    untilAborted(signal, live.on('locks', announce));
    this.#strict = new StrictMode(live, editor, () => this.all, signal);
    editor.permits = (change) => this.#permits(change);
    untilAborted(signal, live.on('lost', (lock, reason) => this.#tellOfLoss(lock, reason)), () => this.#dismissNotice?.());
  }

  get all(): LockedRows[] {
    const [{ locks }, { content }] = [this.#live, this.#editor];
    if (this.#known?.locks !== locks || this.#known.content !== content) {
      const all = locks.filter(({ fence }) => this.#announced.has(fence)).map((lock) => {
        const span = lock.whole ? { index: 0, length: content.length } : this.#editor.fromPositions(lock);
        const [first, last] = content.rowsUnder(span);
        return { ...lock, ...span, first, last };
      });
      this.#known = { locks, content, all };
    }
    return this.#known.all;
  }

  #underSelection(): LockedRows[] {
    const [first, last] = this.#editor.content.rowsUnder(this.#editor.selection);
    return this.all.filter((lock) => lock.first <= last && lock.last >= first);
  }

  /** Somebody else's lock on the selection. */
  get obstacle(): LockedRows | undefined {
    return this.#underSelection().find(({ mine }) => !mine);
  }

  /** The locks on the selection that the user asked for. */
  get chosen(): Lock[] {
    const fences = this.#underSelection().map(({ fence }) => fence);
    return this.#live.held.filter((lock) => fences.includes(lock.fence) && !this.#strict.owns(lock));
  }

  async toggle(): Promise<void> {
    const { chosen } = this;
    if (chosen.length) return void (await Promise.all(chosen.map((lock) => lock.release())));
    if (this.#live.saveState === 'offline') return this.#tell(t.noLocksOffline);
    const { obstacle } = this;
    if (obstacle) return this.#tell(this.describe(obstacle));
    await this.#live.lock(this.#editor.toPositions(this.#editor.selection)).then((lock) => this.#strict.disown(lock), toastError);
  }

  describe({ first, last, holder, mine, whole }: LockedRows): string {
    const rows = whole ? t.wholeDocument : t.rows(first + 1, last + 1);
    return mine ? t.lockedByYou(rows) : t.lockedBy(rows, displayName(holder));
  }

  menuOf(fence: number): MenuItem[] {
    const lock = this.all.find((candidate) => candidate.fence === fence);
    if (!lock) return [];
    const own = this.#live.held.find((candidate) => candidate.fence === fence);
    const question = { title: t.breakTitle, text: t.breakText(displayName(lock.holder)), action: t.breakLock, isDangerous: true };
    return [
      { heading: this.describe(lock) },
      { label: t.selectRows, icon: TextCursor, run: () => this.#select(lock) },
      own !== undefined && { label: t.unlock, icon: LockOpen, run: () => own.release() },
      !lock.mine && this.#isOwner() && { label: t.breakLock, icon: Hammer, isDangerous: true, run: () => confirmDialog(question, () => this.#live.breakLock(fence)) },
    ];
  }

  goTo({ index }: Span): void {
    this.#editor.view.scrollToRow(this.#editor.content.rowAt(index));
    this.#editor.select({ index, length: 0 });
  }

  #select({ index, length, last }: LockedRows): void {
    this.#editor.select({ index, length: this.#editor.content.rows[last]?.end ? length - 1 : length });
  }

  #permits(change: Delta): boolean {
    const { content } = this.#editor;
    const others = this.all.filter(({ mine }) => !mine);
    const needed = this.#live.mode === 'strict' ? rowsNeeded(content, change) : [];
    const isInTheWay = (lock: LockedRows) => lock.whole || needed.some(([first, last]) => lock.first <= last && lock.last >= first);
    const obstacle = others.find(isInTheWay) ?? firstDisturbed(content, change, others);
    if (obstacle) {
      this.#tell(this.describe(obstacle));
      this.blocked.emit(obstacle, change);
    } else {
      this.#strict.cover(needed);
    }
    return !obstacle;
  }

  /** One notice at a time, however many keys are pressed. */
  #tell(text: string): void {
    this.#dismissNotice?.();
    this.#dismissNotice = toast(text);
  }

  #tellOfLoss(lock: Lock, reason: LossReason): void {
    if (reason === 'broken') this.#tell(t.lockBroken);
    else if (['expired', 'uncertain', 'ended'].includes(reason) && !this.#strict.owns(lock)) this.#tell(t.lockExpired);
  }
}
