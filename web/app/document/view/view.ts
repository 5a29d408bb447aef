// A Quill that shows a `Content`. It knows nothing of the server; the history uses one too.
import Delta, { type AttributeMap } from 'quill-delta';
import { bubbleFormats } from 'quill/blots/block';
import Quill, { Module, type QuillOptions, Range } from 'quill/core';

import { h } from '../../ui/dom';
import { Content, type Row } from '../model/content';
import { inlineFormats } from '../model/formats';
import type { Mark } from '../model/marks';
import { showRow } from '../model/projection';
import { createRegistry } from './blots';
import { type Line, Lines } from './lines';
import { speedUpLists } from './section';
import './text.css';

/** Undo works on the document, in model/undo.ts. Quill only gets to say where a step ends. */
class NoHistory extends Module {
  clear(): void {}
  cutoff(): void {}
}
Quill.register('modules/history', NoHistory, true);

export interface ViewOptions {
  isRich: boolean;
  label: string;
  /** For the history: who changed a run. */
  markOf?: (attributes: AttributeMap) => Mark | undefined;
  modules?: QuillOptions['modules'];
}

export class View {
  readonly element = h('div', { class: 'text' });
  readonly quill: Quill;
  readonly isRich: boolean;
  content = Content.EMPTY;
  /** Whether the last line shows the document's last row, whose newline is then only Quill's. */
  hasFalseEnd = true;
  /** Where the selection was before Quill began the change that it is making. */
  selectionBeforeChange = new Range(0, 0);
  readonly #lines: Lines;
  readonly #showRow: (row: Row) => Delta['ops'];

  constructor({ isRich, label, markOf, modules = {} }: ViewOptions) {
    this.isRich = isRich;
    const formatsOfRun = (attributes?: AttributeMap) => {
      const mark = attributes && markOf?.(attributes);
      return mark ? { ...inlineFormats(attributes), mark } : inlineFormats(attributes);
    };
    this.#showRow = (row) => showRow(row, formatsOfRun);
    this.quill = new Quill(this.element, { registry: createRegistry({ isRich, hasMarks: Boolean(markOf) }), readOnly: true, modules });
    speedUpLists(this.quill.scroll);
    this.quill.editor = this.#lines = new Lines(this.quill.scroll);
    this.element.classList.toggle('plain', !isRich);
    Object.assign(this.quill.root, { role: 'textbox', ariaMultiLine: 'true', ariaLabel: label, tabIndex: 0, translate: false });
    this.setEditable(false);

    // Quill learns of a move through a timer, which a quick key can overtake.
    const catchUp = () => this.quill.composition.isComposing || this.quill.selection.update(Quill.sources.USER);
    for (const type of ['keydown', 'beforeinput', 'paste', 'copy', 'cut']) this.element.addEventListener(type, catchUp, { capture: true });
    // A word composed after Ctrl+B then gets its caret at once. Quill's timer would put it in a line that may be gone by then.
    this.quill.on(Quill.events.COMPOSITION_BEFORE_END, () => (this.quill.selection.composing = false));
    for (const type of ['compositionstart', 'compositionend']) this.element.addEventListener(type, () => this.element.classList.toggle('composing', type === 'compositionstart'));
    this.quill.on(Quill.events.SELECTION_CHANGE, () => (this.selectionBeforeChange = this.quill.selection.savedRange));
  }

  setEditable(isEditable: boolean): void {
    this.quill.enable(isEditable);
    this.quill.root.ariaReadOnly = String(!isEditable);
  }

  /** The line of a row. The empty last row of rich text has none, and gets the one before. */
  lineOf(rowNumber: number): Line {
    return this.#lines.all[rowNumber] ?? this.#lines.all.at(-1)!;
  }

  /** Shows another document. */
  load(content: Content): void {
    this.hasFalseEnd = !this.isRich;
    this.show(content, (index) => index);
  }

  /** `move` says where a place in the view has gone, for the selection. */
  show(content: Content, move: (shownIndex: number) => number): void {
    const { quill } = this;
    const { selection, scroll } = quill;
    // What is being composed must reach Quill's batch, and not be dropped with our own changes.
    if (scroll.batch) scroll.update(scroll.observer.takeRecords());
    const caret = scroll.batch ? undefined : this.#noteSelection();

    this.content = content;
    this.hasFalseEnd ||= content.rows.length === 1 || content.rows.at(-1)!.shownLength > 0;
    this.#lines.draw(this.hasFalseEnd ? content.rows : content.rows.slice(0, -1), this.#showRow);
    quill.root.classList.toggle('ql-blank', quill.editor.isBlank());

    const moved = ({ index, length }: Range) => new Range(move(index), Math.max(move(index + length) - move(index), 0));
    selection.savedRange = moved(selection.savedRange);
    selection.lastRange &&= moved(selection.lastRange);
    caret?.(moved);
    this.selectionBeforeChange = selection.savedRange;
  }

  /** Returns what puts the selection back, if its lines get replaced or moved. */
  #noteSelection(): ((moved: (range: Range) => Range) => void) | undefined {
    const { selection, root } = this.quill;
    // Selecting in an editor would take the focus from wherever it is.
    if (!selection.hasFocus()) return undefined;
    const [range] = selection.getRange();
    const native = document.getSelection();
    if (!range || !native) return undefined;
    const { anchorNode, focusNode } = native;
    const { startContainer, startOffset } = native.getRangeAt(0);
    const isBackward = anchorNode !== startContainer || native.anchorOffset !== startOffset;
    const pendingFormats = root.contains(selection.cursor.domNode) ? bubbleFormats(selection.cursor) : {};
    return (moved) => {
      if (native.anchorNode === anchorNode && native.focusNode === focusNode && anchorNode instanceof Text && focusNode instanceof Text) return;
      const [start, end] = this.#points(moved(range));
      native.setBaseAndExtent(...(isBackward ? end : start), ...(isBackward ? start : end));
      if (!root.contains(selection.cursor.domNode)) for (const [name, value] of Object.entries(pendingFormats)) selection.format(name, value);
    };
  }

  #points(range: Range): [[Node, number], [Node, number]] {
    const [startNode, startOffset, endNode, endOffset] = this.quill.selection.rangeToNative(range);
    return [
      [startNode ?? this.quill.root, Math.max(startOffset, 0)],
      [endNode ?? this.quill.root, Math.max(endOffset, 0)],
    ];
  }

  /** The part of the page between two places in the document. */
  rangeBetween(from: number, to: number): globalThis.Range {
    const index = this.content.toShown(from);
    const [start, end] = this.#points(new Range(index, this.content.toShown(to) - index));
    const range = new globalThis.Range();
    range.setStart(...start);
    range.setEnd(...end);
    return range;
  }

  /** Whether the browser has laid the row out. Measuring another would make it do so. */
  isLaidOut(rowNumber: number): boolean {
    return this.lineOf(rowNumber).domNode.checkVisibility?.({ contentVisibilityAuto: true }) ?? true;
  }

  /** Where a row is in the window, or if it is far from there, its section. */
  boundsOf(rowNumber: number): DOMRect {
    const line = this.lineOf(rowNumber);
    return (this.isLaidOut(rowNumber) ? line : line.parent).domNode.getBoundingClientRect();
  }

  /** The first and last row of the sections that are in the window, or may be before the browser next tells of one. */
  rowsNearWindow(): [number, number] {
    const firstRowWhere = (holds: (section: DOMRect) => boolean) => {
      let [low, high] = [0, this.#lines.all.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (holds(this.lineOf(middle).parent.domNode.getBoundingClientRect())) high = middle;
        else low = middle + 1;
      }
      return low;
    };
    return [firstRowWhere(({ bottom }) => bottom > -2 * innerHeight), firstRowWhere(({ top }) => top > 3 * innerHeight)];
  }

  /** How far down the window the middle of a row's first line is. */
  firstLineMiddle(rowNumber: number): number {
    const { domNode } = this.lineOf(rowNumber);
    const { paddingTop, lineHeight } = getComputedStyle(domNode);
    return domNode.getBoundingClientRect().top + parseFloat(paddingTop) + parseFloat(lineHeight) / 2;
  }

  scrollToRow(rowNumber: number): void {
    this.lineOf(rowNumber).domNode.scrollIntoView({ block: 'center' });
  }
}
