// Adding a link, and the card that shows where the link under the cursor leads.
import { Pencil, Unlink } from 'lucide';
import Delta from 'quill-delta';
import Quill from 'quill/core';
import Link from 'quill/formats/link';

import { iconButton } from '../ui/controls';
import { promptDialog } from '../ui/dialog';
import { h } from '../ui/dom';
import type { Editor } from './editor';
import { t } from './messages';
import { safeLink } from './model/formats';

function completed(address: string): string {
  const scheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(address) ? '' : /^[^/\s]+@/.test(address) ? 'mailto:' : 'https://';
  const link = safeLink(scheme + address);
  if (!link) throw new Error(t.badLink);
  return link;
}

function linkAtCursor(quill: Quill): Link | undefined {
  const { index, length } = quill.selection.savedRange;
  if (length) return undefined;
  return quill.scroll.descendant(Link, index)[0] ?? quill.scroll.descendant(Link, Math.max(index - 1, 0))[0] ?? undefined;
}

/** The text is found only now, because others may have typed while the dialog was open. */
function setLink(editor: Editor, address: string | false): void {
  const { quill } = editor.view;
  const link = linkAtCursor(quill);
  const { index, length } = link ? { index: quill.getIndex(link), length: link.length() } : quill.selection.savedRange;
  if (length) quill.formatText(index, length, 'link', address, Quill.sources.USER);
  else if (address) editor.replaceSelection(new Delta().insert(address, { link: address }));
}

export async function askForLink(editor: Editor): Promise<void> {
  const { quill } = editor.view;
  const present = safeLink(linkAtCursor(quill)?.domNode.getAttribute('href') ?? quill.getFormat(quill.selection.savedRange).link);
  let address: string | undefined;
  await promptDialog({ title: t.link, label: t.linkAddress, action: t.apply, value: present }, (text) => (address = completed(text)));
  quill.selection.setRange(quill.selection.savedRange);
  if (address) setLink(editor, address);
}

export class LinkCard {
  readonly element: HTMLElement;
  readonly #address = h('a', { class: 'truncate', target: '_blank', rel: 'noopener noreferrer' });

  constructor(editor: Editor) {
    const edit = iconButton(Pencil, t.editLink, { onclick: () => askForLink(editor) });
    const remove = iconButton(Unlink, t.removeLink, { onclick: () => setLink(editor, false) });
    this.element = h('div', { class: 'link-card', role: 'group', 'aria-label': t.link, hidden: true, onmousedown: (event) => event.preventDefault() }, this.#address, edit, remove);
  }

  /** Measures, and returns what draws. */
  measure({ view: { quill } }: Editor, origin: DOMRect): () => void {
    const isInUse = quill.isEnabled() && (quill.hasFocus() || this.element.matches(':focus-within'));
    const link = isInUse ? linkAtCursor(quill)?.domNode : undefined;
    const [address, bounds] = [safeLink(link?.getAttribute('href')), link?.getBoundingClientRect()];
    return () => {
      this.element.hidden = !address;
      if (!address || !bounds) return;
      this.#address.href = this.#address.textContent = address;
      this.element.style.top = `${bounds.bottom - origin.top + 6}px`;
      this.element.style.setProperty('--left', `${bounds.left - origin.left}px`);
    };
  }
}
