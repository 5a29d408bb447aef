import { RowlockError } from '../errors.js';
import type { RequestOptions as Options } from '../http.js';
import { Service, segment } from './service.js';

const POLL_MS = 5000;
const FOLLOWED_EVENTS = 1000;

export type Change = { cursor: string; commit: number; last: boolean; time: number; c: string; user?: string } & (
  | { kind: 'create' | 'op' | 'delete'; d: string; v: number; op?: unknown; create?: { type: string; data: unknown }; omitted?: 'large' | 'trimmed' }
  | { kind: 'message'; message: unknown; topic?: string }
);

export interface FeedStart {
  collections?: string[];
  /** A cursor, `start`, or by default `now`. */
  after?: string;
  consumer?: string;
}

export interface ChangePage {
  events: Change[];
  cursor: string;
  more: boolean;
}

export interface Consumer {
  name: string;
  cursor: string;
  expired: boolean;
}

export interface WebhookSettings {
  url: string;
  collections?: string[];
  after?: string;
  limit?: number;
}

export interface Webhook extends Omit<WebhookSettings, 'after'> {
  name: string;
  cursor: string;
  behind: number;
  state: 'active' | 'failing' | 'expired';
  failures: number;
  error?: string;
}

export class Feed extends Service {
  page({ collections, ...rest }: FeedStart & { limit?: number; wait?: number } = {}, options?: Options): Promise<ChangePage> {
    return this.call('GET', 'changes', { ...options, query: { ...rest, collection: collections }, waitMs: rest.wait });
  }

  /**
   * Every change in order, through any outage, until the loop is left or `signal` aborts. A consumer's
   * cursor is stored once the loop has come back for more after a page.
   */
  async *follow({ consumer, ...start }: FeedStart = {}, signal?: AbortSignal): AsyncGenerator<Change, void> {
    const options = { timeoutMs: Infinity, ...(signal && { signal }) };
    try {
      // Without a wait, so that `now` is settled before anything can be missed.
      let page = await this.page({ ...start, ...(consumer && { consumer }), limit: FOLLOWED_EVENTS }, options);
      for (let stored: string | undefined; ; page = await this.page({ ...start, after: page.cursor, limit: FOLLOWED_EVENTS, wait: POLL_MS }, options)) {
        yield* page.events;
        if (consumer && page.cursor !== stored) await this.setConsumer(consumer, { cursor: (stored = page.cursor) }, options);
      }
    } catch (error) {
      if (!(signal?.aborted && error instanceof RowlockError)) throw error;
    }
  }

  setConsumer(name: string, place: { cursor: string; rewind?: boolean }, options?: Options): Promise<Consumer> {
    return this.call('PUT', `consumers/${segment(name)}`, { ...options, json: place });
  }

  consumer(name: string, options?: Options): Promise<Consumer> {
    return this.call('GET', `consumers/${segment(name)}`, options);
  }

  async consumers(options?: Options): Promise<Consumer[]> {
    return (await this.call<{ consumers: Consumer[] }>('GET', 'consumers', options)).consumers;
  }

  async deleteConsumer(name: string, options?: Options): Promise<void> {
    await this.call('DELETE', `consumers/${segment(name)}`, options);
  }

  setWebhook(name: string, settings: WebhookSettings, options?: Options): Promise<Webhook> {
    return this.call('PUT', `webhooks/${segment(name)}`, { ...options, json: settings });
  }

  webhook(name: string, options?: Options): Promise<Webhook> {
    return this.call('GET', `webhooks/${segment(name)}`, options);
  }

  async webhooks(options?: Options): Promise<Webhook[]> {
    return (await this.call<{ webhooks: Webhook[] }>('GET', 'webhooks', options)).webhooks;
  }

  async deleteWebhook(name: string, options?: Options): Promise<void> {
    await this.call('DELETE', `webhooks/${segment(name)}`, options);
  }
}
