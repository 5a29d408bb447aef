// One token in use: its requests, its socket, and the moment when the cluster stops taking it.
import { type Api, type Client, connect, createApi, type Me } from 'rowlock-client';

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

export class Session {
  readonly api: Api;
  isRefused = false;
  readonly #onRefused: () => void;
  #client: Client | undefined;

  constructor(readonly token: string, public me: Me, onRefused: () => void) {
    this.#onRefused = onRefused;
    this.api = createApi({ endpoints: endpoints(), token, fetch: this.#fetch });
    void rememberMembers(token);
  }

  /** It connects when first asked for, and outlasts pages, so that their last edits are still sent. */
  get client(): Client {
    if (!this.#client) {
      this.#client = connect({ endpoints: endpoints(), token: this.token, fetch: this.#fetch, rowNotices: true });
      this.#client.on('state', (state) => state === 'unauthorized' && this.#refuse());
    }
    return this.#client;
  }

  close(): void {
    this.#client?.close();
  }

  readonly #fetch: typeof fetch = async (url, options) => {
    const response = await fetch(url, options);
    if (response.status === 401) this.#refuse();
    return response;
  };

  #refuse(): void {
    if (this.isRefused) return;
    this.isRefused = true;
    this.#onRefused();
  }
}
