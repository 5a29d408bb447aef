// A text document on its paper, with all that belongs to it. It is made anew when the document is.
import type { LiveDocument } from 'rowlock-client';

import { h } from '../ui/dom';
import { toast } from '../ui/toast';
import { handleClipboard } from './clipboard';
import { handleOtherInput } from './commands';
import { Cursors, cursorsToShow } from './cursors';
import { Editor } from './editor';
import { Gutter } from './gutter';
import { LinkCard } from './links';
import { Locking } from './locking';
import { t } from './messages';
import type { TextType } from './model/types';
import type { People } from './people';
import { perFrame, untilAborted } from './signal';
import { Toolbar } from './toolbar';

interface Parts {
  live: LiveDocument<unknown, unknown>;
  type: TextType;
  people: People;
  isOwner: () => boolean;
  signal: AbortSignal;
}

export class Sheet {
  readonly element: HTMLElement;
  readonly editor: Editor;
  readonly locking: Locking;
  readonly toolbar: Toolbar;
  /** Draws the cursors, the gutter and the toolbar again before the next paint. */
  readonly refresh: () => void;
  readonly #people: People;
  readonly #cursors: Cursors;
  readonly #gutter: Gutter;
  readonly #linkCard: LinkCard;
  readonly #spoken = h('div', { class: 'visually-hidden', 'aria-live': 'polite' });

  /** Throws `TooLarge`. */
  constructor({ live, type, people, isOwner, signal }: Parts) {
    const editor = (this.editor = new Editor(live.shared, type, t.documentText));
    this.#people = people;
    this.locking = new Locking(live, editor, isOwner, signal);
    this.toolbar = new Toolbar(editor, this.locking, live);
    this.#cursors = new Cursors(signal);
    this.#gutter = new Gutter(this.locking);
    this.#linkCard = new LinkCard(editor);
    this.element = h('div', { class: 'paper' }, editor.view.element, this.#gutter.element, this.#cursors.element, this.#linkCard.element, this.#spoken);
    handleClipboard(editor);
    handleOtherInput(editor);
    editor.view.quill.root.dataset.placeholder = t.startTyping;
    editor.overflowed.on(() => toast(t.editTooLarge, { isError: true }));

    this.refresh = perFrame(() => this.#draw(), signal);
    const resizes = new ResizeObserver(this.refresh);
    resizes.observe(this.element);
    this.element.addEventListener('contentvisibilityautostatechange', this.refresh, { capture: true });
    this.element.addEventListener('focusout', this.refresh);
    editor.moved.on(this.refresh);
    untilAborted(signal, live.on('locks', this.refresh), live.on('mode', this.refresh), () => resizes.disconnect(), () => editor.stop());
    this.#shareCursor();
  }

  #shareCursor(): void {
    const { quill } = this.editor.view;
    let hasCursor = false;
    const tell = () => this.#people.tell(() => (hasCursor ? this.editor.selection : undefined));
    // Others' edits move the cursor too, but everybody knows how.
    quill.on('selection-change', (range) => {
      hasCursor ||= range !== null && quill.isEnabled();
      tell();
    });
    this.editor.changed.on((change, isOwn) => {
      this.#people.follow(change);
      if (isOwn) tell();
    });
  }

  #draw(): void {
    const { editor } = this;
    if (!editor.isDrawn || !this.element.offsetParent) return;
    const origin = this.element.getBoundingClientRect();
    const cursors = cursorsToShow(editor, this.#people);
    const draws = [this.#cursors.measure(editor, cursors, origin), this.#gutter.measure(editor, cursors, origin), this.#linkCard.measure(editor, origin)];
    for (const draw of draws) draw();
    this.toolbar.update();
    const obstacle = editor.view.quill.hasFocus() ? this.locking.obstacle : undefined;
    const warning = obstacle ? this.locking.describe(obstacle) : '';
    if (this.#spoken.textContent !== warning) this.#spoken.textContent = warning;
  }
}
