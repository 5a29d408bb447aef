// The public surface of the stock `sharedb` client, which ships no types.

export type Callback = (error?: Error & { code?: string }) => void;

export interface DeltaOp {
  insert?: string | Record<string, unknown>;
  retain?: number | Record<string, unknown>;
  delete?: number;
  attributes?: Record<string, unknown>;
}

/** The content of a `rich-text` document, or a change to it. Quill takes and gives this shape. */
export interface RichText {
  ops: DeltaOp[];
}

export type TypeName = 'rich-text' | 'text' | 'text-unicode' | 'json0';

export interface StockEmitter<Events extends Record<keyof Events, unknown[]>> {
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
  once<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
  off<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
}

export interface SharedDocEvents<Data, Op> {
  /** All of `data` was replaced, with no `op`: show it anew. */
  load: [];
  /** `source` is false for others' ops, and for your own that are taken back. */
  op: [op: Op, source: unknown, clientId?: string];
  'before op': [op: Op, source: unknown, clientId?: string];
  create: [source: unknown];
  del: [data: Data, source: unknown];
  'no write pending': [];
  'nothing pending': [];
  error: [error: Error & { code?: string }];
}

export interface SharedDoc<Data = RichText, Op = Data> extends StockEmitter<SharedDocEvents<Data, Op>> {
  readonly collection: string;
  readonly id: string;
  /** `type` is null and `data` undefined if the document does not exist, and while it is loaded anew. */
  readonly type: { name: string; uri: string } | null;
  readonly data: Data | undefined;
  readonly version: number | null;
  readonly subscribed: boolean;
  submitOp(op: Op, options?: { source?: unknown }, callback?: Callback): void;
  create(data: unknown, type: TypeName, callback?: Callback): void;
  del(callback?: Callback): void;
  hasWritePending(): boolean;
  whenNothingPending(callback: () => void): void;
  pause(): void;
  resume(): void;
}

export interface LocalPresence<Value> {
  readonly presenceId: string;
  submit(value: Value | null, callback?: Callback): void;
  destroy(callback?: Callback): void;
}

export interface Presence<Value> extends StockEmitter<{ receive: [id: string, value: Value | null]; error: [error: Error] }> {
  readonly remotePresences: Record<string, Value>;
  subscribe(callback?: Callback): void;
  unsubscribe(callback?: Callback): void;
  create(id?: string): LocalPresence<Value>;
  destroy(callback?: Callback): void;
}

export interface SharedSnapshot<Data> {
  v: number;
  type: string | null;
  data: Data | undefined;
}

export interface SharedQuery<Data> extends StockEmitter<{ ready: []; changed: [results: SharedDoc<Data>[]]; error: [error: Error] }> {
  readonly results: SharedDoc<Data>[] | null;
  destroy(callback?: Callback): void;
}

type Found<Result> = (error: Error | null | undefined, result: Result) => void;

export interface SharedConnection
  extends StockEmitter<{ receive: [request: { data: Record<string, unknown> | null }]; send: [message: Record<string, unknown>] }> {
  readonly id: string | null;
  readonly canSend: boolean;
  get<Data = RichText, Op = Data>(collection: string, id: string): SharedDoc<Data, Op>;
  getPresence<Value>(channel: string): Presence<Value>;
  getDocPresence<Value extends { index: number; length: number }>(collection: string, id: string): Presence<Value>;
  fetchSnapshot<Data = RichText>(collection: string, id: string, version: number | null, callback: Found<SharedSnapshot<Data>>): void;
  fetchSnapshotByTimestamp<Data = RichText>(collection: string, id: string, time: number | null, callback: Found<SharedSnapshot<Data>>): void;
  createFetchQuery<Data>(collection: string, query: unknown, options?: object, callback?: Found<SharedDoc<Data>[]>): SharedQuery<Data>;
  createSubscribeQuery<Data>(collection: string, query: unknown, options?: object, callback?: Found<SharedDoc<Data>[]>): SharedQuery<Data>;
}
