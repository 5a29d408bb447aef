// Text that could not be saved is never just dropped: it is shown here until the user has dealt with it.
import { Copy, TextCursorInput, X } from 'lucide';

import { button, iconButton } from '../ui/controls';
import { h } from '../ui/dom';
import { toast } from '../ui/toast';
import { t } from './messages';

/** Refusals this close together are of one run of typing. */
const JOIN_MS = 3000;

export class Offers {
  readonly element = h('div', { class: 'offers' });
  readonly #insert: (text: string) => boolean;
  readonly #canInsert: () => boolean;
  #latest: { reason: string; field: HTMLTextAreaElement; at: number } | undefined;

  /** `insert` puts text at the cursor, and says whether it could. */
  constructor(insert: (text: string) => boolean, canInsert: () => boolean) {
    [this.#insert, this.#canInsert] = [insert, canInsert];
  }

  get isEmpty(): boolean {
    return !this.element.firstChild;
  }

  update(): void {
    this.element.classList.toggle('can-insert', this.#canInsert());
  }

  /** For text that a lock has refused. */
  addRefused(reason: string, text: string): void {
    const latest = this.#latest;
    const goesOn = latest?.reason === reason && latest.field.isConnected && performance.now() - latest.at < JOIN_MS;
    if (goesOn) latest.field.value += text;
    this.#latest = { reason, field: goesOn ? latest.field : this.add(reason, text), at: performance.now() };
  }

  add(reason: string, text: string, onDone?: () => void): HTMLTextAreaElement {
    const field = h('textarea', { class: 'input', readonly: true, rows: 1, dir: 'auto', 'aria-label': t.unsavedText });
    field.value = text;
    const done = () => {
      offer.remove();
      onDone?.();
    };
    const copy = async () => {
      field.select();
      // Only pages on HTTPS or loopback have the newer way.
      const isCopied = await (navigator.clipboard?.writeText(field.value).then(() => true, () => false) ?? document.execCommand('copy'));
      if (isCopied) toast(t.copied);
    };
    const actions = [
      button(t.insertAtCursor, { icon: TextCursorInput, class: 'insert', onmousedown: (event) => event.preventDefault(), onclick: () => this.#insert(field.value) && done() }),
      button(t.copy, { icon: Copy, onclick: copy }),
      iconButton(X, t.discard, { onclick: done }),
    ];
    const offer = h('div', { class: 'offer' }, h('p', { role: 'alert' }, reason), text && field, h('div', { class: 'actions' }, text ? actions : actions.at(-1)));
    this.element.append(offer);
    this.update();
    return field;
  }
}
