import type { RequestOptions as Options } from '../http.js';
import type { Page, Paging } from '../records.js';
import type { TypeName } from '../sharedb.js';
import type { Amount, Counter } from './ids.js';
import { Service, segment } from './service.js';

export interface Address {
  c: string;
  d: string;
}

export type Condition = (Address & ({ version: number } | { exists: boolean })) | { fence: number } | { counter: string; value: Amount };

export type Step =
  | (Address & ({ op: unknown; v?: number } | { create: { type: TypeName; data?: unknown } } | { del: true } | { text: string; row?: string }))
  | { counter: string; by?: Amount }
  | { unlock: number }
  | { c: string; message: unknown; topic?: string };

export interface Transaction {
  if?: Condition[];
  do: Step[];
}

export interface Decided {
  id: string;
  state: 'prepared' | 'committed' | 'aborted' | 'reverted';
  /** One for each step, once it has committed. */
  results?: Partial<Address & { v: number; counter: string; value: string }>[];
}

export interface TransactionRecord extends Decided {
  user: string;
  time: number;
  reason?: string;
  left?: number;
}

export interface Instant<Data> {
  /** An absent document has the type null. */
  documents: (Address & { v: number; type: string | null; data?: Data })[];
  counters: Counter[];
}

export class Transactions extends Service {
  /** All or nothing. A refusal has the index of its `condition` or `step`. */
  run(transaction: Transaction, options?: Options): Promise<Required<Decided>> {
    return this.call('POST', 'transactions', { ...options, json: transaction });
  }

  /** At one instant. */
  read<Data = unknown>(what: { documents?: Address[]; counters?: string[] }, options?: Options): Promise<Instant<Data>> {
    return this.call('POST', 'read', { ...options, json: what, isRead: true });
  }

  #say(id: string, verb: string, json: object | undefined, options: Options | undefined): Promise<Decided> {
    return this.call('POST', `transactions/${segment(id)}/${verb}`, { ...options, json });
  }

  prepare(id: string, transaction: Transaction & { timeout?: number }, options?: Options): Promise<Decided> {
    return this.#say(id, 'prepare', transaction, options);
  }

  /** With a transaction, it commits that in one phase. */
  commit(id: string, transaction?: Transaction, options?: Options): Promise<Decided> {
    return this.#say(id, 'commit', transaction, options);
  }

  abort(id: string, options?: Options): Promise<Decided> {
    return this.#say(id, 'abort', undefined, options);
  }

  revert(id: string, options?: Options): Promise<Decided> {
    return this.#say(id, 'revert', undefined, options);
  }

  get(id: string, options?: Options): Promise<TransactionRecord> {
    return this.call('GET', `transactions/${segment(id)}`, options);
  }

  inDoubt(paging?: Paging, options?: Options): Promise<Page<'transactions', TransactionRecord>> {
    return this.call('GET', 'transactions', { ...options, query: paging });
  }
}
