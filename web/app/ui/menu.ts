// Menus that drop from a button, with the keys that ARIA's menu pattern asks for.
import { Check, type IconNode } from 'lucide';

import { icon } from './controls';
import { h } from './dom';
import { toastError } from './toast';
import './overlays.css';

export interface MenuAction {
  label: string;
  icon?: IconNode;
  /** Makes it one choice among its neighbours. */
  isChecked?: boolean;
  isDangerous?: boolean;
  /** A failure is shown as a toast. */
  run: () => unknown;
}

/** Items that are false are left out, and so are separators with nothing to separate. */
export type MenuItem = MenuAction | { heading: string } | 'separator' | false;

const MARGIN = 8;

function itemElement(item: Exclude<MenuItem, false>, close: () => void): HTMLElement {
  if (item === 'separator') return h('hr');
  if ('heading' in item) return h('div', { class: 'menu-heading', role: 'presentation' }, item.heading);
  const onclick = () => {
    close();
    Promise.resolve().then(item.run).catch(toastError);
  };
  const role = item.isChecked === undefined ? 'menuitem' : 'menuitemradio';
  return h(
    'button',
    { type: 'button', role, tabindex: -1, class: item.isDangerous ? 'danger' : null, 'aria-checked': item.isChecked, onclick },
    item.icon && icon(item.icon),
    h('span', {}, item.label),
    item.isChecked && icon(Check),
  );
}

function place(menu: HTMLElement, anchor: HTMLElement): void {
  const { left, right, top, bottom } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const x = left + width + MARGIN <= innerWidth ? left : right - width;
  const y = bottom + height + MARGIN <= innerHeight ? bottom + 4 : top - height - 4;
  menu.style.left = `${Math.max(MARGIN, x)}px`;
  menu.style.top = `${Math.max(MARGIN, y)}px`;
}

function moveFocus(menu: HTMLElement, event: KeyboardEvent): void {
  const buttons = [...menu.querySelectorAll('button')];
  const at = buttons.findIndex((button) => button === document.activeElement);
  const target = { ArrowDown: (at + 1) % buttons.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (target === undefined) return;
  event.preventDefault();
  buttons.at(target)?.focus();
}

function openMenu(anchor: HTMLElement, items: MenuItem[]): void {
  const listening = new AbortController();
  const close = (refocus = true) => {
    listening.abort();
    menu.remove();
    anchor.ariaExpanded = 'false';
    if (refocus) anchor.focus();
  };
  const onkeydown = (event: KeyboardEvent) => {
    if (event.key === 'Escape') event.preventDefault(); // or a dialog below would close too
    if (event.key === 'Escape' || event.key === 'Tab') close();
    else moveFocus(menu, event);
  };
  const shown = items
    .filter((item) => item !== false)
    .filter((item, i, all) => item !== 'separator' || (i > 0 && i < all.length - 1 && all[i + 1] !== 'separator'));
  const menu = h('div', { class: 'menu', role: 'menu', 'aria-label': anchor.ariaLabel ?? anchor.textContent, onkeydown }, shown.map((item) => itemElement(item, close)));
  (anchor.closest('dialog, main, header, nav') ?? document.body).append(menu);
  place(menu, anchor);
  anchor.ariaExpanded = 'true';
  menu.querySelector('button')?.focus({ preventScroll: true });

  const options = { signal: listening.signal, capture: true };
  const isIn = (element: Element, event: Event) => event.composedPath().includes(element);
  addEventListener('pointerdown', (event) => isIn(menu, event) || isIn(anchor, event) || close(false), options);
  addEventListener('click', (event) => isIn(anchor, event) && (event.stopPropagation(), close()), options);
  addEventListener('hashchange', () => close(false), options);
  for (const type of ['resize', 'scroll']) addEventListener(type, () => place(menu, anchor), options);
}

/** Makes `anchor` open a menu. `items` is called each time. */
export function withMenu<Anchor extends HTMLElement>(anchor: Anchor, items: () => MenuItem[]): Anchor {
  anchor.ariaHasPopup = 'menu';
  anchor.ariaExpanded = 'false';
  anchor.addEventListener('click', () => openMenu(anchor, items()));
  return anchor;
}
