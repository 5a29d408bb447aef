// Everybody's locks in one document. They are kept as the cluster has them, each at a version, and
// moved over the pending edits when somebody looks.
import type { LockView, LossReason } from './interface.js';
import type { Extent, LockHolder, Mode } from './records.js';
import { pendingOf, type Message, type OtType, type StockDoc } from './stock.js';
import { changesOf, followPath, hasRows, inUnits, plainText, rowsUnder, shift, type Change, type Span } from './text.js';

export interface LocksMessage extends Message {
  v: number;
  all?: boolean;
  mode?: Mode;
  held?: (LockHolder & Extent)[];
  freed?: (LockHolder & { reason: LossReason })[];
}

interface Entry extends LockHolder, Extent {
  v: number;
  /** It may stop short of the ends of its rows, since only the text can tell where those are. */
  span: Span;
}

/** What the holder adds at the start joins the run. */
const followHolder = (changes: Change[], { start, end }: Span): Span => ({ start: shift(changes, start, false), end: shift(changes, end, false) });

/** What others add at the start, or before the last newline, is rows of its own. */
function followOthers(changes: Change[], span: Span): Span {
  const start = shift(changes, span.start, true);
  return { start, end: span.end > span.start ? Math.max(start, shift(changes, span.end - 1, false)) + 1 : start };
}

const reachesInto = (changes: Change[], { start, end }: Span) => changes.some(({ position, oldLength }) => position < end && position + oldLength > start);
const touches = (changes: Change[], { start, end }: Span) => reachesInto(changes, { start: start - 1, end: end + 1 });

/** A fence settles a lock's holder, session and kind. */
const isAlike = (a: LockView, b: LockView | undefined) =>
  a.fence === b?.fence && a.index === b.index && a.length === b.length && a.mine === b.mine && (!a.path || JSON.stringify(a.path) === JSON.stringify(b.path));

export const areAlike = (a: readonly LockView[], b: readonly LockView[]): boolean => a.length === b.length && a.every((lock, place) => isAlike(lock, b[place]));

export class LockTable {
  readonly #doc: StockDoc;
  readonly #ownSession: () => string | undefined;
  readonly #entries = new Map<number, Entry>();

  constructor(doc: StockDoc, ownSession: () => string | undefined) {
    this.#doc = doc;
    this.#ownSession = ownSession;
  }

  get isEmpty(): boolean {
    return !this.#entries.size;
  }

  has(fence: number): boolean {
    return this.#entries.has(fence);
  }

  remove(fence: number): void {
    this.#entries.delete(fence);
  }

  receive({ v, all, held = [], freed = [] }: LocksMessage): void {
    if (all) this.#entries.clear();
    for (const lock of held) this.#entries.set(lock.fence, { ...lock, v, span: { start: lock.index ?? 0, end: (lock.index ?? 0) + (lock.length ?? 0) } });
    for (const { fence } of freed) this.remove(fence);
  }

  /**
   * Takes the edit that was committed at version `v`, as a run of ops. Returns false if the result is a guess:
   * the cluster rewrites an edit of ours that touches another's lock, and does not say how.
   */
  follow(v: number, type: OtType | null, ops: unknown[], isOwn: boolean): boolean {
    const entries = [...this.#entries.values()].filter((entry) => entry.v === v);
    let isSure = true;
    for (const changes of entries.length && type && hasRows(type) ? ops.map((op) => changesOf(type, op)) : []) {
      for (const entry of entries) {
        // Others' committed changes never reach into a lock, so one that does is its holder's.
        const byHolder = isOwn ? entry.session === this.#ownSession() : reachesInto(changes, entry.span);
        if (isOwn && !byHolder && touches(changes, entry.span)) isSure = false;
        entry.span = (byHolder ? followHolder : followOthers)(changes, entry.span);
      }
    }
    for (const entry of entries) entry.v++;
    return isSure && !(entries.length && ops.length > 1);
  }

  view(): LockView[] {
    const { type, data } = this.#doc;
    if (!this.#entries.size || !type) return [];
    const ops = pendingOf(this.#doc).flatMap(({ op }) => (op ? [op] : []));
    const text = hasRows(type) ? inUnits(type, plainText(type, data)) : '';
    const pending = hasRows(type) ? ops.map((op) => changesOf(type, op)) : [];

    const views: LockView[] = [];
    for (const { fence, holder, session, path, whole = false, span } of this.#entries.values()) {
      const view: LockView = { fence, holder, session, mine: session === this.#ownSession(), whole, index: 0, length: 0 };
      if (path) view.path = ops.reduce<typeof path>((at, op) => followPath(type, at, op) ?? at, path);
      else if (whole) view.length = text.length;
      else {
        const moved = pending.reduce((at, changes) => (view.mine ? followHolder : followOthers)(changes, at), span);
        if (moved.end <= moved.start && span.end > span.start && moved.start < text.length) continue; // a pending edit deletes it
        const { start, end } = rowsUnder(text, moved);
        view.index = start;
        view.length = end - start;
      }
      views.push(view);
    }
    return views.sort((a, b) => a.index - b.index || a.fence - b.fence);
  }
}
