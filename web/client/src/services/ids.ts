// Counters and ids. Their values can exceed what a number holds, so they are strings; BigInt() reads them.
import type { RequestOptions as Options } from '../http.js';
import type { Page, Paging } from '../records.js';
import { Service, segment } from './service.js';

/** A whole number of 64 bits. */
export type Amount = number | string | bigint;
export type IdKind = 'snowflake' | 'uuid4' | 'uuid7';

export interface Counter {
  name: string;
  value: string;
}

export class Ids extends Service {
  /** From 1 to 10,000 at a time. */
  async take(kind: IdKind, count = 1, options?: Options): Promise<string[]> {
    return (await this.call<{ ids: string[] }>('POST', 'ids', { ...options, json: { kind, count } })).ids;
  }

  async #value(method: string, name: string, json: object | undefined, options: Options | undefined): Promise<string> {
    return (await this.call<{ value: string }>(method, `counters/${segment(name)}`, { ...options, json })).value;
  }

  /** Returns the value after it. */
  increment(name: string, by: Amount = 1, options?: Options): Promise<string> {
    return this.#value('POST', name, { by }, options);
  }

  /** That many numbers of the counter, for the caller alone. */
  reserve(name: string, count: Amount, options?: Options): Promise<{ first: string; last: string }> {
    return this.call('POST', `counters/${segment(name)}`, { ...options, json: { count } });
  }

  counter(name: string, options?: Options): Promise<string> {
    return this.#value('GET', name, undefined, options);
  }

  async setCounter(name: string, value: Amount, options?: Options): Promise<void> {
    await this.#value('PUT', name, { value }, options);
  }

  async deleteCounter(name: string, options?: Options): Promise<void> {
    await this.#value('DELETE', name, undefined, options);
  }

  counters(paging?: Paging, options?: Options): Promise<Page<'counters', Counter>> {
    return this.call('GET', 'counters', { ...options, query: paging });
  }
}
