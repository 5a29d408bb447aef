import type { RequestOptions as Options } from '../http.js';
import type { Page, Paging } from '../records.js';
import { Service, segment } from './service.js';
import type { Transaction } from './transactions.js';

type Participant<Urls> = (Urls & { payload?: unknown }) | { transaction: Transaction };

export type Plan = { timeout?: number } & (
  | { pattern: 'saga'; recovery?: 'compensate' | 'retry'; steps: Participant<{ action: string; compensate?: string }>[] }
  | { pattern: 'two-phase'; steps: Participant<{ prepare: string; commit: string; abort: string } | { try: string; confirm: string; cancel: string }>[] }
);

export type Progress = 'running' | 'committing' | 'aborting' | 'committed' | 'aborted';

export interface Coordinated {
  id: string;
  pattern: Plan['pattern'];
  state: Progress;
  user: string;
  time: number;
  reason?: string;
  steps: { state: Progress | 'pending' | 'prepared' | 'skipped'; attempts?: number; error?: string }[];
}

export interface Destination {
  url: string;
  secret?: string;
  ca?: string;
  timeout?: number;
  concurrency?: number;
  /** With false, it is for webhooks instead. */
  participants?: boolean;
}

/** `wait` holds the answer back until the transaction has ended, for up to that many milliseconds. */
export type Patience = Options & { wait?: number };

export class Coordinator extends Service {
  #ask(method: string, path: string, json: object | undefined, { wait, ...options }: Patience = {}): Promise<Coordinated> {
    return this.call(method, `coordinated${path}`, { ...options, json, query: { wait }, waitMs: wait });
  }

  /** Without an id, one is drawn. It resolves also if the transaction has aborted: look at `state`. */
  submit({ id, ...plan }: Plan & { id?: string }, options?: Patience): Promise<Coordinated> {
    return id === undefined ? this.#ask('POST', '', plan, options) : this.#ask('PUT', `/${segment(id)}`, plan, options);
  }

  get(id: string, options?: Patience): Promise<Coordinated> {
    return this.#ask('GET', `/${segment(id)}`, undefined, options);
  }

  retry(id: string, options?: Patience): Promise<Coordinated> {
    return this.#ask('POST', `/${segment(id)}/retry`, undefined, options);
  }

  abort(id: string, options?: Patience): Promise<Coordinated> {
    return this.#ask('POST', `/${segment(id)}/abort`, undefined, options);
  }

  /** Counts that step's commit or undo as done. */
  resolve(id: string, step: number, options?: Patience): Promise<Coordinated> {
    return this.#ask('POST', `/${segment(id)}/resolve`, { step }, options);
  }

  /** The unfinished ones, or `all`. */
  list(listing?: Paging & { all?: boolean }, options?: Options): Promise<Page<'transactions', Coordinated>> {
    return this.call('GET', 'coordinated', { ...options, query: listing });
  }

  setDestination(name: string, destination: Destination, options?: Options): Promise<Destination & { name: string; secret: string }> {
    return this.call('PUT', `destinations/${segment(name)}`, { ...options, json: destination });
  }

  async destinations(options?: Options): Promise<(Destination & { name: string })[]> {
    return (await this.call<{ destinations: (Destination & { name: string })[] }>('GET', 'destinations', options)).destinations;
  }

  async deleteDestination(name: string, options?: Options): Promise<void> {
    await this.call('DELETE', `destinations/${segment(name)}`, options);
  }
}
