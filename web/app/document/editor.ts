// Joins a view to a shared document.
//
// `content` mirrors the document, and the view follows it. Whatever Quill has done to the page is
// only a proposal: it is translated, judged, and then the view is drawn from the content again.
// So the two cannot drift apart, and an edit that is refused just disappears.
import type { SharedDoc } from 'rowlock-client';
import Delta from 'quill-delta';
import Quill from 'quill/core';

import { Content, type Span, TooLarge } from './model/content';
import { changeOfDocument } from './model/projection';
import type { TextType } from './model/types';
import { type Direction, UndoStacks } from './model/undo';
import { Signal } from './signal';
import type { Line } from './view/lines';
import { View } from './view/view';

/** Well below a node's limit for a message, past which an edit is handed back unsent. */
const MAX_CHANGE_BYTES = 8 << 20;

/** Tab leaves the text, as everywhere else on a page, except where it indents a list or code. */
const KEYBOARD = { bindings: { tab: null, 'remove tab': null } };

export class Editor {
  readonly view: View;
  content: Content;
  /** Is asked before each edit of the user's, and tells the user if it says no. */
  permits: (change: Delta) => boolean = () => true;
  /** After any change of `content`. */
  readonly changed = new Signal<[change: Delta, isOwn: boolean]>();
  /** After the view or the selection in it has changed. */
  readonly moved = new Signal();
  /** The user's edit was dropped for its size. */
  readonly overflowed = new Signal();
  /** The view cannot follow the document any more. */
  readonly failed = new Signal<[error: unknown]>();

  readonly #shared: SharedDoc<unknown, unknown>;
  readonly #type: TextType;
  readonly #undo = new UndoStacks();
  /** The document's data that `content` stands for. */
  #data: unknown;
  /** From the view's content to `content`, while drawing would disturb an input method. */
  #undrawn: Delta | undefined;
  #isDrawDue = false;
  #isRefusing = false;
  #isStopped = false;

  /** Throws `TooLarge`. */
  constructor(shared: SharedDoc<unknown, unknown>, type: TextType, label: string) {
    this.#shared = shared;
    this.#type = type;
    this.#data = shared.data;
    this.content = Content.EMPTY.apply(type.contents(shared.data));
    this.view = new View({ isRich: type.isRich, label, modules: { keyboard: KEYBOARD } });
    this.view.load(this.content);

    const { quill } = this.view;
    quill.history.cutoff = () => this.#undo.endStep();
    quill.on(Quill.events.TEXT_CHANGE, (shownChange) => this.#takeFromQuill(shownChange));
    quill.on(Quill.events.COMPOSITION_END, () => this.#drawSoon());
    quill.on(Quill.events.EDITOR_CHANGE, (kind) => kind === Quill.events.SELECTION_CHANGE && this.moved.emit());
    shared.on('op', this.#receive);
  }

  stop(): void {
    this.#isStopped = true;
    this.view.setEditable(false);
    this.#shared.off('op', this.#receive);
  }

  get isComposing(): boolean {
    return this.view.quill.composition.isComposing;
  }

  /** Whether places in `content` are also those of the view. */
  get isDrawn(): boolean {
    return !this.#undrawn;
  }

  /** Where the user is, or was before the focus left. */
  get selection(): Span {
    const { index, length } = this.view.quill.selection.savedRange;
    const [from, to] = [this.#fromView(index), this.#fromView(index + length)];
    return { index: from, length: to - from };
  }

  select({ index, length }: Span): void {
    const from = this.content.toShown(index);
    this.view.quill.setSelection(from, this.content.toShown(index + length) - from, Quill.sources.USER);
  }

  /** A span in the document's own positions, as locks have them, and back. */
  fromPositions({ index, length }: Span): Span {
    const from = this.#type.toIndex(index, this.#data);
    return { index: from, length: this.#type.toIndex(index + length, this.#data) - from };
  }

  toPositions({ index, length }: Span): Span {
    const from = this.#type.toPosition(index, this.#data);
    return { index: from, length: this.#type.toPosition(index + length, this.#data) - from };
  }

  /** Puts `inserted`, which is in the view's terms, in place of the selection. Much faster than Quill for many rows. */
  replaceSelection(inserted: Delta): boolean {
    const { index, length } = this.view.quill.selection.savedRange;
    if (!this.view.quill.isEnabled() || this.isComposing) return false;
    const lengthBefore = this.content.shownLength + Number(this.view.hasFalseEnd);
    this.#undo.endStep();
    if (!this.#propose(new Delta().retain(index).concat(inserted).delete(length))) return false;
    this.#undo.endStep();
    this.#draw();
    this.view.quill.setSelection(index + length + this.view.quill.getLength() - lengthBefore, 0, Quill.sources.USER);
    return true;
  }

  canStep(direction: Direction): boolean {
    return this.#undo.next(direction) !== undefined;
  }

  /** Undoes or redoes. A step that is refused stays, for when the rows are free again. */
  step(direction: Direction): void {
    const change = this.#undo.next(direction);
    if (!change || !this.view.quill.isEnabled() || this.isComposing) return;
    const inverse = this.content.invert(change);
    if (!this.#submit(change)) return;
    this.#undo.took(direction, inverse);
    this.#undrawn = change;
    this.#draw();
    const end = change.reduce((index, op) => (op.delete ? index : index + Delta.Op.length(op)), 0);
    this.select({ index: change.ops.at(-1)?.retain ? Math.max(end - 1, 0) : end, length: 0 });
  }

  #fromView(shownIndex: number): number {
    const index = this.view.content.fromShown(shownIndex);
    return this.#undrawn?.transformPosition(index, true) ?? index;
  }

  #takeFromQuill(shownChange: Delta): void {
    if (this.#isRefusing || this.#isStopped) return;
    const selection = this.view.selectionBeforeChange;
    if (this.view.quill.isEnabled() && this.#propose(shownChange)) return this.#drawSoon();
    // One command can be several changes, and the later ones make no sense without the first.
    this.#isRefusing = true;
    queueMicrotask(() => {
      this.view.quill.scroll.update();
      this.#isRefusing = false;
      this.view.quill.selection.savedRange = selection;
      const { index, length } = this.selection;
      this.#draw();
      if (this.view.quill.hasFocus()) this.select({ index, length: this.isComposing ? 0 : length });
    });
  }

  #propose(shownChange: Delta): boolean {
    const { view } = this;
    try {
      const { change, hasFalseEnd } = changeOfDocument(view.content, shownChange, view);
      const sent = this.#undrawn?.transform(change, true) ?? change;
      if (sent.ops.length) {
        const inverse = this.content.invert(sent);
        if (!this.#submit(sent)) return false;
        this.#undo.record(inverse);
      }
      view.content = this.#undrawn ? view.content.apply(change) : this.content;
      view.hasFalseEnd = hasFalseEnd;
      this.#undrawn &&= change.transform(this.#undrawn, false);
      return true;
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      this.overflowed.emit();
      return false;
    }
  }

  #submit(change: Delta): boolean {
    if (new TextEncoder().encode(JSON.stringify(change)).length > MAX_CHANGE_BYTES) throw new TooLarge();
    const content = this.content.apply(change);
    // After an error ShareDB drops its data, and tells of that only once it has loaded it anew.
    if (this.#shared.data !== this.#data || !this.permits(change)) return false;
    this.content = content;
    this.#shared.submitOp(this.#type.fromDelta(change, this.#data), { source: this });
    this.#data = this.#shared.data;
    this.changed.emit(change, true);
    return true;
  }

  // An exception in here would make ShareDB drop all unsent edits.
  readonly #receive = (op: unknown, source: unknown): void => {
    if (source === this) return;
    try {
      const change = this.#type.toDelta(op, this.#data);
      this.#data = this.#shared.data;
      this.content = this.content.apply(change);
      this.#undo.follow(change);
      this.#undrawn = this.#undrawn?.compose(change) ?? change;
      this.#draw();
      this.changed.emit(change, false);
    } catch (error) {
      this.stop();
      queueMicrotask(() => this.failed.emit(error));
    }
  };

  /** Quill is in the middle of a command when it tells of a change. */
  #drawSoon(): void {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    queueMicrotask(() => {
      this.view.quill.scroll.update();
      this.#isDrawDue = false;
      if (!this.#isRefusing && !this.#isStopped) this.#draw();
    });
  }

  #draw(): void {
    if (this.#undrawn && this.#wouldDisturbComposition()) return;
    const [before, undrawn] = [this.view.content, this.#undrawn];
    this.#undrawn = undefined;
    this.view.show(this.content, (index) => (undrawn ? this.content.toShown(undrawn.transformPosition(before.fromShown(index), true)) : index));
    this.moved.emit();
  }

  #wouldDisturbComposition(): boolean {
    if (!this.isComposing) return false;
    const element = document.getSelection()?.anchorNode;
    const line = (element instanceof Element ? element : element?.parentElement)?.closest('.rows > *');
    const row = (this.view.quill.scroll.find(line ?? null) as Line | null)?.row;
    return !row || !this.content.rows.includes(row);
  }
}
