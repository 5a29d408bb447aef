// The token and the share links that this browser keeps. `me` is kept too, for starting offline.
import { type Me, randomSecret } from 'rowlock-client';

import { stored } from '../storage';

export interface Credential {
  token: string;
  me: Me;
}

const MAX_LINKS = 200;

export const account = stored<Credential>('account');

/** The secret makes a guest the same user each time. */
export const guest = stored<{ name: string; secret: string }>('guest');

/** `credential` is missing until the guest has given a name. */
export interface KeptLink {
  handle: string;
  link: string;
  credential?: Credential;
}

const links = stored<KeptLink[]>('links');
const linksBut = (handle: string) => (links.get() ?? []).filter((kept) => kept.handle !== handle);

export const findLink = (handle: string): KeptLink | undefined => links.get()?.find((kept) => kept.handle === handle);

export function saveLink(kept: KeptLink): void {
  links.set([kept, ...linksBut(kept.handle)].slice(0, MAX_LINKS));
}

export function forgetLink(handle: string): void {
  links.set(linksBut(handle));
}

/** Returns the handle that stands for it in the address bar. */
export function keepLink(link: string): string {
  const kept = links.get()?.find((other) => other.link === link) ?? { handle: randomSecret().slice(0, 8), link };
  saveLink(kept);
  return kept.handle;
}
