// In strict mode an edit needs the lock on its rows. This takes the lock on the cursor's row, and
// frees it when the cursor has left. Keys that come before a lock show at once,
// and the client sends them after the request for it.
import type Delta from 'quill-delta';
import type { LiveDocument, Lock } from 'rowlock-client';

import type { Editor } from './editor';
import type { LockedRows } from './locking';
import type { Span } from './model/content';
import { untilAborted } from './signal';

/** A cursor that only passes through a row does not lock it. */
const REST_MS = 150;
/** Nor does one that was left in a row keep it for ever. */
const IDLE_MS = 60_000;

type Rows = [first: number, last: number];

export class StrictMode {
  readonly #live: LiveDocument<unknown, unknown>;
  readonly #editor: Editor;
  readonly #locks: () => LockedRows[];
  readonly #signal: AbortSignal;
  /** The locks taken here, which the user did not ask for. */
  readonly #taken = new WeakSet<Lock>();
  /** From the start of the first row asked for to the start of the last. */
  readonly #asked = new Set<Span>();
  #isActive = false;
  #isReviewDue = false;
  #idleTimer: number | undefined;

  constructor(live: LiveDocument<unknown, unknown>, editor: Editor, locks: () => LockedRows[], signal: AbortSignal) {
    [this.#live, this.#editor, this.#locks, this.#signal] = [live, editor, locks, signal];
    const review = () => this.#reviewSoon();
    editor.changed.on((change) => this.#follow(change));
    editor.moved.on(review);
    for (const type of ['focus', 'keydown', 'pointerdown', 'input']) editor.view.quill.root.addEventListener(type, () => this.#wake());
    editor.view.quill.root.addEventListener('blur', review);
    const stopWhenBroken = live.on('lost', (_lock, reason) => reason === 'broken' && (this.#isActive = false));
    untilAborted(signal, live.on('mode', review), live.on('locks', review), live.on('save', review), stopWhenBroken, () => {
      clearTimeout(this.#idleTimer);
      for (const lock of live.held) if (this.owns(lock)) void lock.release();
    });
  }

  owns(lock: Lock): boolean {
    return this.#taken.has(lock);
  }

  disown(lock: Lock): void {
    this.#taken.delete(lock);
  }

  /** Call this just before an edit of these rows is submitted. */
  cover(needed: Rows[]): void {
    // Formatting a selection makes a piece for each row, and one lock will do for neighbours.
    const runs: Rows[] = [];
    for (const [first, last] of needed) {
      const previous = runs.at(-1);
      if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
      else runs.push([first, last]);
    }
    for (const rows of runs) if (!this.#holding(rows)) this.#ask(rows);
  }

  #spanOf([first, last]: Rows): Span {
    const index = this.#editor.content.startOf(first);
    return { index, length: this.#editor.content.startOf(last) - index };
  }

  #contains({ index, length }: Span, [first, last]: Rows): boolean {
    return this.#editor.content.rowAt(index) <= first && this.#editor.content.rowAt(index + length) >= last;
  }

  #holding([first, last]: Rows): LockedRows | undefined {
    const isKept = (fence: number) => this.#live.held.some((lock) => lock.fence === fence);
    const covering = this.#locks().filter((lock) => lock.first <= first && lock.last >= last && isKept(lock.fence));
    return covering.sort((a, b) => a.length - b.length)[0];
  }

  /** If the lock is refused, the edits go all the same: the server takes them back, and the user is offered the text. */
  #ask(rows: Rows): void {
    if ([...this.#asked].some((span) => this.#contains(span, rows))) return;
    const span = this.#spanOf(rows);
    const length = Math.min(span.length + 1, this.#editor.content.length - span.index);
    const heldBefore = new Set(this.#live.held);
    this.#asked.add(span);
    const onGranted = (lock: Lock) => {
      if (!heldBefore.has(lock)) this.#taken.add(lock);
      if (this.#signal.aborted && this.owns(lock)) void lock.release();
    };
    const onRefused = () => (this.#isActive = false);
    void this.#live.lock(this.#editor.toPositions({ index: span.index, length })).then(onGranted, onRefused).then(() => {
      this.#asked.delete(span);
      this.#reviewSoon();
    });
  }

  #follow(change: Delta): void {
    for (const span of this.#asked) {
      const end = change.transformPosition(span.index + span.length, true);
      span.index = change.transformPosition(span.index, true);
      span.length = end - span.index;
    }
  }

  #wake(): void {
    this.#isActive = true;
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => {
      this.#isActive = false;
      this.#review();
    }, IDLE_MS);
    this.#reviewSoon();
  }

  /** The timer is not set back, or steady typing would put the review off for ever. */
  #reviewSoon(): void {
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    setTimeout(() => {
      this.#isReviewDue = false;
      this.#review();
    }, REST_MS);
  }

  #review(): void {
    const live = this.#live;
    if (this.#signal.aborted || this.#asked.size || live.saveState !== 'saved') return;
    const { quill } = this.#editor.view;
    const row = this.#editor.content.rowAt(this.#editor.selection.index);
    const isTaken = this.#locks().some(({ mine, first, last }) => !mine && first <= row && last >= row);
    const isWanted = live.mode === 'strict' && this.#isActive && quill.hasFocus() && quill.isEnabled() && !isTaken;
    const holding = isWanted ? this.#holding([row, row]) : undefined;
    const kept = live.held.find(({ fence }) => fence === holding?.fence);
    // New rows join a lock, so it is swapped for one on the cursor's row alone.
    if (isWanted && (!kept || (this.owns(kept) && holding!.first !== holding!.last))) return this.#ask([row, row]);
    for (const lock of live.held) if (lock !== kept && this.owns(lock)) void lock.release();
  }
}

/** For a write of the whole document, which in strict mode needs all of it locked. */
export async function writeWhole(live: LiveDocument<unknown, unknown>, write: () => Promise<unknown>): Promise<void> {
  const lock = live.mode === 'strict' ? await live.lock({ whole: true }) : undefined;
  try {
    await write();
  } finally {
    await lock?.release();
  }
}
