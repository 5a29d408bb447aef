// How a user is shown: the same name and colour on every page and in every browser.
import { describeUser } from 'rowlock-client';

import { h } from './dom';
import { t } from './messages';

/** White text is readable on each. */
const COLOURS = ['#c2410c', '#0f766e', '#7c3aed', '#be185d', '#15803d', '#1d4ed8', '#a16207', '#0e7490', '#b91c1c', '#a21caf'] as const;

/** A guest chooses any name, so it must not pass for a member's. */
export function displayName(user: string): string {
  const { kind, name } = describeUser(user);
  return { user: name, guest: t.guestNamed(name), link: t.guest }[kind];
}

export function colourOf(user: string): string {
  let hash = 0;
  for (const character of user) hash = (Math.imul(hash, 31) + (character.codePointAt(0) ?? 0)) >>> 0;
  return COLOURS[hash % COLOURS.length] ?? COLOURS[0];
}

/** A decoration: put the name beside it, or on the element around it. */
export function avatar(user: string): HTMLElement {
  const [initial = '?'] = displayName(user).trim();
  return h('span', { class: 'avatar', 'aria-hidden': true, 'data-initial': initial.toUpperCase(), style: { background: colourOf(user) } });
}
