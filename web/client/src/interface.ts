// The live client, as its users see it.
import type { Api, DocumentApi } from './api.js';
import type { Listenable } from './emitter.js';
import type { RowlockError } from './errors.js';
import type { LockHolder, LockTarget, Mode, Path } from './records.js';
import type { RichText, SharedConnection, SharedDoc } from './sharedb.js';

/** A JWT or a link's token; or a function, which is asked again before the token expires and when it is refused. */
export type TokenSource = string | (() => string | Promise<string>);

export interface ApiOptions {
  /** One or more members, such as `https://host1:7700`. In a page that a node served: `[location.origin]`. */
  endpoints: readonly string[];
  token: TokenSource;
  /** Whether to learn the other members from the cluster. True by default. */
  discover?: boolean;
  fetch?: typeof fetch;
}

export interface ClientOptions extends ApiOptions {
  /** Where unsent edits are kept. By default the browser's storage, and none in Node. Null keeps none. */
  storage?: DraftStorage | null;
  /** The token's `sub`. With it, stored edits are found even while the token callback fails, as it may offline. */
  user?: string;
  /** How long locks outlast this client's silence: 10,000 by default. */
  sessionTtlMs?: number;
  /** After this much silence the node is pinged, and after twice as much more it is given up: 1,500 by default. */
  heartbeatMs?: number;
  /** Asks for the `rows` event of documents. */
  rowNotices?: boolean;
  /** Opens a WebSocket, for those who need their own certificates or agent. */
  createSocket?: (url: string) => unknown;
}

/** Synchronous, so that an edit is stored before it is sent. All tabs or processes that share it see the same keys. */
export interface DraftStorage {
  get(key: string): string | null;
  /** Throws if it is full. */
  set(key: string, value: string): void;
  remove(key: string): void;
  keys(): string[];
  /** Holds `name` until the returned function is called or the caller dies. Null, without waiting, if another holds it. */
  claim(name: string): Promise<(() => void) | null>;
}

/**
 * `connecting` lasts until the first attempt has succeeded or failed; `offline` means that it keeps trying.
 * The rest are final, and need a new client: `unauthorized` (the token was refused, or the link revoked),
 * `restored` (the cluster was restored, so this client's versions mean nothing) and `closed`.
 */
export type ClientState = 'connecting' | 'online' | 'offline' | 'unauthorized' | 'restored' | 'closed';

export interface ClientEvents {
  state: [state: ClientState];
  /** Trouble that no call can report, such as a token callback that threw. The client carries on. */
  error: [error: RowlockError];
}

export interface Client extends Listenable<ClientEvents> {
  readonly state: ClientState;
  /** The member that it is connected to. */
  readonly endpoint: string | null;
  /** The HTTP routes, with the same members and token. */
  readonly api: Api;
  /** The stock connection, for presence, queries and snapshots. It lasts through reconnects. */
  readonly connection: SharedConnection;
  /**
   * Subscribes to a document, which need not exist. If unsent edits were stored for it, this resolves
   * with them applied, even offline; otherwise once it has loaded. Until it is closed, the same
   * arguments give the same object.
   */
  open<Data = RichText, Op = Data>(collection: string, id: string): Promise<LiveDocument<Data, Op>>;
  /** Who set a presence id, by the name in their token. Known by the time of its `receive` event. */
  presenceUser(presenceId: string): string | undefined;
  /** Skips the rest of the back-off. */
  reconnect(): void;
  /** Frees its locks and disconnects. Unsent edits stay in the storage. */
  close(): void;
}

/** `offline` whenever the client is not online; `hasPendingEdits` then tells whether anything waits. */
export type SaveState = 'saved' | 'saving' | 'offline';

/** Anybody's lock. The range refers to `shared.data` as it is now, unsent edits included. */
export interface LockView extends LockHolder {
  /** Whether this client holds it. The same user in another tab is somebody else. */
  mine: boolean;
  /** Whole rows, with the last one's newline. Both are 0 for a path lock. */
  index: number;
  length: number;
  path?: Path;
  whole: boolean;
}

/**
 * `uncertain`: no renewal was answered for the session's time to live, so it may have expired.
 * `closed`: the document or the client has ended.
 */
export type LossReason = 'unlocked' | 'broken' | 'deleted' | 'ended' | 'expired' | 'revoked' | 'uncertain' | 'closed';

export interface Lock {
  readonly fence: number;
  /** False once it is released or lost, for good. */
  readonly held: boolean;
  /** Frees it once the edits made so far are saved. There is no `lost` event. Never rejects. */
  release(): Promise<void>;
}

export interface LockOptions {
  /** How many milliseconds to queue if it is taken. By default it is refused at once. */
  wait?: number;
  /** Called if it had to join the queue. */
  onWaiting?: () => void;
  /** Gives up, with `ERR_ABORTED`. */
  signal?: AbortSignal;
}

/** Part of an edit met a lock. It has been undone, through an `op` event, and the rest is saved. */
export interface Refusal {
  /** `ERR_ROW_LOCKED`, or in strict mode `ERR_LOCK_REQUIRED`. */
  code: string;
  holder: string | undefined;
  rows: string[];
  /** What was typed and taken back; empty if only deletions or formats were. Separate places are joined by newlines. */
  text: string;
  /** Where the first change was undone. */
  index: number;
}

/** Edits that cannot be saved: rights were lost, the document was deleted, history was cut, the cluster was restored. */
export interface Unsent {
  /** The error's code, such as `ERR_FORBIDDEN` or `ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND`. */
  code: string;
  message: string;
  /** What the edits inserted. Separate places are joined by newlines. For `json0`, the ops as JSON. */
  text: string;
  /** The whole text as it looked with the edits. It is not kept over a reload. */
  content: string | undefined;
  /** Whether the first of the edits may be in the document after all. */
  maybeSaved: boolean;
  /** Call this once the user has dealt with it. Until then it is in `unsent`, also after a reload. */
  dismiss(): void;
}

export interface RowNotice {
  v: number;
  user: string;
  /** Missing if `all` is set. */
  changes?: { id: string; kind: 'inserted' | 'changed' | 'deleted' }[];
  all?: true;
}

export interface DocumentEvents {
  /** `saveState`, `hasPendingEdits` or `storageError` has changed. */
  save: [state: SaveState];
  /** A lock came, went or moved. After an op it follows in a microtask, so editors have applied that op. */
  locks: [locks: readonly LockView[]];
  granted: [lock: Lock];
  lost: [lock: Lock, reason: LossReason];
  refused: [refusal: Refusal];
  unsent: [unsent: Unsent];
  mode: [mode: Mode];
  title: [title: string];
  rows: [notice: RowNotice];
  /** Such as `ERR_FORBIDDEN` when the right to view has ended. */
  error: [error: RowlockError];
}

export interface LiveDocument<Data = RichText, Op = Data> extends Listenable<DocumentEvents> {
  readonly collection: string;
  readonly id: string;
  /** The stock document. Read `data`, call `submitOp`, and listen to `op`, `load`, `del` and `create`. */
  readonly shared: SharedDoc<Data, Op>;
  /**
   * The HTTP routes of this document. While locks are `held`, its writes count as their holder's. So in
   * strict mode, `restore` and `delete` work after `lock({whole: true})`.
   */
  readonly api: DocumentApi;
  readonly saveState: SaveState;
  readonly hasPendingEdits: boolean;
  /** Set while pending edits could not be stored, so that a reload would lose them. */
  readonly storageError: Error | null;
  /** Look here after `open`, and listen to the `unsent` event for more. */
  readonly unsent: readonly Unsent[];
  /** All locks, by position. Offline, they are the last known. */
  readonly locks: readonly LockView[];
  /** The locks that this client holds. */
  readonly held: readonly Lock[];
  readonly mode: Mode;
  /** Null until it has been read, which begins at `open`. The `title` event follows. */
  readonly title: string | null;
  /**
   * An `index` refers to `shared.data` as it is now. The request takes its turn among the edits, so in
   * strict mode, call this before `submitOp`; there is no need to wait. Offline, it waits with them.
   * Asking again for what is held gives the same lock. Rejects with `ERR_ROW_LOCKED` and its `holder`.
   */
  lock(target: LockTarget, options?: LockOptions): Promise<Lock>;
  /** An owner frees anybody's lock. */
  breakLock(fence: number): Promise<void>;
  setMode(mode: Mode): Promise<void>;
  setTitle(title: string): Promise<void>;
  /** Resolves once the edits made so far are acknowledged, and rejects if they became `unsent`. */
  saved(): Promise<void>;
  /** Frees its locks and unsubscribes once pending edits are saved, which goes on in the background. */
  close(): void;
}
