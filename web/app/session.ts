// One token in use, and the members that it is sent to.
import { type Client, connect, createApi, type Me } from 'rowlock-client';

import { stored } from './storage';

/** Without them, a reload would be stuck while the node that served the page is down. */
const members = stored<readonly string[]>('members');
const endpoints = () => [location.origin, ...(members.get() ?? [])];

async function rememberMembers(token: string): Promise<void> {
  const found = await createApi({ endpoints: [location.origin], token }).discover();
  if (found.length > 1) members.set(found);
}

export function whoIs(token: string): Promise<Me> {
  return createApi({ endpoints: endpoints(), token, discover: false }).me({ timeoutMs: 5000 });
}

export interface Session {
  token: string;
  me: Me;
  /** It outlasts pages, so that their last edits are still sent. */
  client: Client;
}

export function startSession(token: string, me: Me): Session {
  void rememberMembers(token);
  return { token, me, client: connect({ endpoints: endpoints(), token }) };
}
