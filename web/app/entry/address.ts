// Tokens and links arrive in the fragment, which browsers send nowhere.
import { isLinkToken } from 'rowlock-client';

import { HOME, href, parseRoute, type Route } from '../routes';
import { keepLink } from './credentials';

/** Takes a whole address, or a token alone. */
export function secretIn(text: string): string {
  return /[#&](?:token|link)=([^&\s]*)/.exec(text)?.[1] ?? text.trim();
}

/** A guest's own ending is dropped: each browser adds its own. */
export function routeOfLink(link: string): Route {
  return { page: 'guest', handle: keepLink(link.replace(/\..*/, '')) };
}

/** Puts a plain route in place of `#token=` or `#link=`, in the history too. Returns the user's token, if one came. */
export function takeSecretFromAddress(): string | null {
  const fields = new URLSearchParams(location.hash.slice(1));
  const secret = fields.get('token') ?? fields.get('link');
  if (secret === null) return null;
  const isLink = fields.has('link') || isLinkToken(secret);
  history.replaceState(null, '', href(isLink ? routeOfLink(secret) : (parseRoute(fields.get('next') ?? '') ?? HOME)));
  return isLink ? null : secret;
}
