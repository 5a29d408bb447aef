// The one page that is showing.
import type { Unmount } from './context';
import { closeDialogs } from './ui/dialog';
import { h } from './ui/dom';

let root: HTMLElement | undefined;
let unmount: Unmount | undefined;

/** Each page gets a new root, so that late work of the one before cannot show. */
function clear(name?: string): HTMLElement {
  unmount?.();
  unmount = undefined;
  closeDialogs();
  root?.remove();
  root = h('div', { class: 'page', 'data-page': name });
  document.body.prepend(root);
  return root;
}

export function mountPage(name: string, mount: (root: HTMLElement) => Unmount): void {
  unmount = mount(clear(name));
}

export function showPage(content: HTMLElement): void {
  clear().append(content);
  const first = content.querySelector<HTMLElement>('[autofocus]') ?? content.querySelector('h1');
  if (first?.matches('h1')) first.tabIndex = -1;
  first?.focus();
}
