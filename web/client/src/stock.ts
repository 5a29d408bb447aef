// The stock client, and every one of its internals that this package relies on. Because of those,
// package.json names one exact version of it.
// eslint-disable-next-line @typescript-eslint/triple-slash-reference -- no import can bring in ambient modules
/// <reference path="./untyped.d.ts" />
import plainText from 'ot-text/lib/text.js';
import { type as unicodeText } from 'ot-text-unicode';
import richText from 'rich-text/lib/type.js';
import sharedb from 'sharedb/lib/client/index.js';

import type { WireError } from './errors.js';
import type { Callback, SharedConnection, SharedDoc } from './sharedb.js';

export interface OtType {
  name: string;
  uri: string;
  apply(data: unknown, op: unknown): unknown;
  compose(first: unknown, second: unknown): unknown;
  transform(op: unknown, other: unknown, side: 'left' | 'right'): unknown;
  invert?(op: unknown): unknown;
  deserialize?(data: unknown): unknown;
}

export interface OpBody {
  op?: unknown;
  create?: { type: string; data: unknown };
  del?: boolean;
}

export interface PendingOp extends OpBody {
  type: OtType | null;
  callbacks: (Callback | undefined)[];
  source?: unknown;
  /** Set at the first send, unless they are set already. */
  src?: string;
  seq?: number;
  retries?: number;
  /** While it is unset, later edits are composed into this one. */
  sentAt?: number;
}

export interface Message {
  a: string;
  id?: unknown;
  c?: string;
  d?: string;
  error?: WireError;
}

export interface OpMessage extends Message, OpBody {
  v: number;
  src?: string;
  seq?: number;
  fixup?: { op: unknown }[];
  refused?: { code: string; holder?: string; rows?: string[] };
}

export type StockError = Error & { code?: string; data?: Message };

export interface StockDoc extends SharedDoc<unknown, unknown> {
  readonly type: OtType | null;
  /** On a disconnect it goes back to the front of `pendingOps`. */
  readonly inflightOp: PendingOp | null;
  pendingOps: PendingOp[];
  _wantsDestroy: boolean;
  ingestSnapshot(snapshot: { v: number; type: string | null; data: unknown }): void;
  subscribe(callback?: Callback): void;
  flush(): void;
  hasPending(): boolean;
  /** Behind `submitOp`, `create` and `del`. */
  _submit(op: OpBody, source: unknown, callback?: Callback): void;
  _handleOp(error: StockError | null, message: OpMessage): void;
  /** Drops all pending ops, and loads the document anew. */
  _hardRollback(error: StockError): void;
}

export type StockConnection = SharedConnection & {
  seq: number;
  on(name: 'error', listener: (error: StockError) => void): void;
  on(name: 'connected', listener: () => void): void;
  send(message: object): void;
  _initializeHandshake(): void;
  _destroyDoc(doc: StockDoc): void;
};

const stock = sharedb as {
  Connection: new (socket: object) => StockConnection;
  types: { map: Record<string, OtType | undefined>; register(type: unknown): void };
};

for (const type of [(richText as { type: OtType }).type, plainText as OtType, unicodeText]) {
  if (!stock.types.map[type.uri]) stock.types.register(type);
}

export const Connection = stock.Connection;

export function typeNamed(name: string): OtType {
  const type = stock.types.map[name];
  if (!type) throw new TypeError(`unknown type of document: ${name}`);
  return type;
}

/** In the order in which they will commit. */
export const pendingOf = (doc: StockDoc): PendingOp[] => (doc.inflightOp ? [doc.inflightOp, ...doc.pendingOps] : doc.pendingOps);

/** Keeps later edits out of `op`. */
export function seal(op: PendingOp): void {
  op.sentAt ??= Date.now();
}

/** Calls back between the answer to the edits made so far and the sending of any later one. */
export function afterPending(doc: StockDoc, callback: Callback): void {
  const last = pendingOf(doc).at(-1);
  if (!last) return callback();
  seal(last);
  last.callbacks.push(callback);
}
