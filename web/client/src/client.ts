// The live client: one stock Connection over a failover socket, and the documents that are open on it.
import { Api } from './api.js';
import { Credentials } from './credentials.js';
import { closedError, Document, type Host } from './document.js';
import { Emitter } from './emitter.js';
import { Endpoints } from './endpoints.js';
import { errorFrom, RowlockError } from './errors.js';
import { Http } from './http.js';
import type { Client, ClientEvents, ClientOptions, ClientState, DraftStorage, LiveDocument, LossReason } from './interface.js';
import { Requests } from './requests.js';
import { Session, type SessionFields, type SessionKey } from './session.js';
import { Shelf, sweep, type Slot } from './shelf.js';
import { FailoverSocket } from './socket.js';
import { Connection, type Message, type StockConnection } from './stock.js';
import { browserStorage } from './storage.js';
import type { Timer } from './timing.js';
import { claimsOf, userKeyOf } from './tokens.js';

const CLOSE_TOKEN_ENDED = 1008;
const CLOSE_TOO_LARGE = 1009;
const ORPHAN_TRIES_AT_OPEN = 4;
const PUSHED = new Set(['locks', 'rows', 'title']);

const keyOf = (collection: unknown, id: unknown) => JSON.stringify([collection, id]);

function checkRange(name: string, value: number, low: number, high: number): number {
  if (!Number.isInteger(value) || value < low || value > high) throw new RangeError(`${name} must be a whole number from ${low} to ${high}`);
  return value;
}

/** Returns at once, and connects in the background. */
export const connect = (options: ClientOptions): Client => new LiveClient(options);

class LiveClient extends Emitter<ClientEvents> implements Client, Host {
  state: ClientState = 'connecting';
  readonly api: Api;
  readonly connection: StockConnection;
  readonly requests: Requests;
  readonly session: Session;

  readonly #options: ClientOptions;
  readonly #credentials: Credentials;
  readonly #http: Http;
  readonly #socket: FailoverSocket;
  readonly #storage: DraftStorage | null;
  readonly #documents = new Map<string, Document>();
  readonly #opened = new Map<string, Promise<Document>>();
  /** Documents whose unsubscribe is unanswered: the stock client would take the answer for a new subscribe's. */
  readonly #leaving = new Map<string, { left: Promise<void>; done: () => void }>();
  readonly #presenceUsers = new Map<unknown, string>();
  readonly #couriers = new Map<Document, LiveClient>();
  readonly #life = new AbortController();
  /** Never resolves, and rejects in a final state. */
  readonly #ended: Promise<never>;
  readonly #firstToken: Promise<string>;
  readonly #patrol: ReturnType<typeof setInterval>;
  #token: string | undefined;
  #refresh: Timer;
  #isCheckingToken = false;

  /** With `parent`, it is a courier: it delivers a dead tab's edits beside a document that has its own. */
  constructor(options: ClientOptions, parent?: LiveClient) {
    super();
    const heartbeatMs = checkRange('heartbeatMs', options.heartbeatMs ?? 1500, 10, 20_000);
    const ttlMs = checkRange('sessionTtlMs', options.sessionTtlMs ?? 10_000, 500, 3_600_000);
    const { signal } = this.#life;
    this.#options = options;
    this.#credentials = parent ? parent.#credentials : new Credentials(options.token);
    this.#http = parent ? parent.#http : new Http(new Endpoints(options.endpoints), this.#credentials, options);
    this.#storage = options.storage === undefined && 'document' in globalThis ? browserStorage() : (options.storage ?? null);
    this.#ended = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason as RowlockError)));
    this.#ended.catch(() => undefined);
    this.#firstToken = new Promise((resolve) => signal.addEventListener('abort', this.#credentials.on('token', (token) => (resolve(token), this.#onToken(token)))));
    this.#socket = new FailoverSocket(this.#http.endpoints, this.#credentials, heartbeatMs, options.createSocket);
    this.api = new Api(this.#http);
    this.connection = new Connection(this.#socket);
    this.requests = new Requests(this.connection);
    this.session = new Session(this.requests, ttlMs, () => this.#all.some((document) => document.needsSession));

    this.#socket.on('down', ({ code, hadOpened }) => this.#onDown(code, hadOpened));
    this.#socket.on('no token', (error) => this.#onTokenError(error));
    this.connection.on('send', (message) => this.#onSend(message, ttlMs));
    this.connection.on('receive', (request) => request.data && this.#takes(request.data as unknown as Message) && (request.data = null));
    this.connection.on('connected', () => this.#onConnected());
    this.connection.on('error', (error) => this.emit('error', errorFrom(error)));
    this.#patrol = setInterval(() => parent ?? this.#all.forEach((document) => void this.#lookAfterDrafts(document)), heartbeatMs);
    if (this.#storage && !parent) sweep(this.#storage).catch(() => undefined);
    if ('document' in globalThis) {
      globalThis.addEventListener('online', () => this.reconnect(), { signal });
      globalThis.addEventListener('pagehide', () => this.#leave(), { signal });
    }
  }

  get endpoint(): string | null {
    return this.state === 'online' ? this.#socket.endpoint : null;
  }

  get #all(): Document[] {
    return [...this.#documents.values()];
  }

  async open<Data, Op>(collection: string, id: string): Promise<LiveDocument<Data, Op>> {
    this.#life.signal.throwIfAborted();
    const key = keyOf(collection, id);
    this.#documents.get(key)?.reopen();
    if (!this.#opened.has(key)) this.#opened.set(key, this.#open(collection, id));
    return (await this.#opened.get(key)) as unknown as LiveDocument<Data, Op>;
  }

  presenceUser(presenceId: string): string | undefined {
    return this.#presenceUsers.get(presenceId);
  }

  reconnect(): void {
    this.#socket.hurry();
  }

  close(): void {
    if (!this.#life.signal.aborted) this.#leave();
    this.#finish('closed', closedError());
  }

  mayBeSelf(user: string | undefined): boolean {
    return (claimsOf(this.#socket.token ?? '').sub ?? user) === user;
  }

  inheritSession(key: SessionKey): void {
    if (this.session.inherit(key) && this.#socket.readyState === 1) this.connection._initializeHandshake();
  }

  dropSocket(): void {
    this.#socket.drop();
  }

  forget({ collection, id, shared }: Document): void {
    const key = keyOf(collection, id);
    this.#documents.delete(key);
    this.#opened.delete(key);
    // Doc.destroy would wait for the connection, and then unsubscribe whoever has opened it meanwhile.
    shared._wantsDestroy = true;
    this.connection._destroyDoc(shared);
    if (!this.connection.canSend) return;
    let done: () => void = () => undefined;
    const left = new Promise<void>((resolve) => (done = resolve));
    this.#leaving.set(key, { left, done });
    this.connection.send({ a: 'u', c: collection, d: id });
  }

  async #open(collection: string, id: string): Promise<Document> {
    const key = keyOf(collection, id);
    let document: Document | undefined;
    try {
      await this.#leaving.get(key)?.left;
      const shelf = this.#storage && new Shelf(this.#storage, await this.#userKey(), collection, id);
      // A query may have loaded it, and a courier then sees to any draft.
      const isFresh = () => this.connection.get(collection, id).version === null;
      let orphan = (isFresh() && (await shelf?.orphan(ORPHAN_TRIES_AT_OPEN).catch(() => null))) || null;
      if (orphan && (!isFresh() || this.#life.signal.aborted)) orphan = (orphan.release(), null);
      this.#life.signal.throwIfAborted();
      document = this.#add(collection, id, shelf);
      document.keeper.recallUnsent();
      if (this.state === 'online') void document.readTitle();
      await document.load(orphan);
      return document;
    } catch (error) {
      this.#opened.delete(key);
      document?.close();
      throw error;
    }
  }

  #add(collection: string, id: string, shelf: Shelf | null): Document {
    const document = new Document(this, collection, id, shelf);
    this.#documents.set(keyOf(collection, id), document);
    return document;
  }

  async #userKey(): Promise<string> {
    const { user } = this.#options;
    return user === undefined ? userKeyOf(await Promise.race([this.#firstToken, this.#ended])) : `user:${user}`;
  }

  async #lookAfterDrafts(document: Document): Promise<void> {
    document.keeper.checkOwnership();
    if (this.state !== 'online' || this.#couriers.has(document)) return;
    const orphan = await document.shelf?.orphan().catch(() => null);
    if (orphan && (this.state !== 'online' || this.#couriers.has(document))) orphan.release();
    else if (orphan) await this.#deliver(document, orphan);
  }

  /** A connection has one Doc for each document, and a Doc one line of edits, so another line needs another connection. */
  async #deliver(document: Document, orphan: Slot): Promise<void> {
    const courier = new LiveClient({ ...this.#options, rowNotices: false }, this);
    this.#couriers.set(document, courier);
    const copy = courier.#add(document.collection, document.id, document.shelf);
    copy.on('unsent', (unsent) => document.keeper.list(unsent));
    copy.on('refused', (refusal) => document.emit('refused', refusal));
    try {
      await copy.load(orphan);
      await copy.saved();
    } catch {
      // The edits have been handed back, or are still stored.
    }
    courier.close();
    this.#couriers.delete(document);
  }

  /** The page is left, or the client closed. Edits that stay behind need the session's locks when they are resumed. */
  #leave(): void {
    for (const document of this.#all) document.keeper.saveBeforeLeaving();
    if (!this.#storage || !this.#all.some((document) => document.hasPendingEdits)) this.session.close();
  }

  #onSend(message: Record<string, unknown>, ttl: number): void {
    if (message.a === 'hs') message.rowlock = { ttl, ...(this.#options.rowNotices && { rows: true }), ...this.session.key };
    // What is stored under an op's src and seq must be what is sent under them.
    if (message.a === 'op') this.#documents.get(keyOf(message.c, message.d))?.keeper.save();
  }

  /** Whether `message` is to be kept from the stock client. */
  #takes(message: Message): boolean {
    this.#socket.relaxIf(() => this.connection.canSend && !this.#all.some(({ shared }) => shared.hasPending()));
    if (PUSHED.has(message.a)) {
      this.#documents.get(keyOf(message.c, message.d))?.receive(message);
      return true;
    }
    switch (message.a) {
      case 'init': // it would answer with a second handshake
        return true;
      case 'hs':
        return this.#onHandshake(message);
      case 'u':
        return this.#left(keyOf(message.c, message.d));
      case 'p': {
        const { id, user, p } = message as Message & { user?: string; p: unknown };
        if (user !== undefined && p !== null) this.#presenceUsers.set(id, user);
        else this.#presenceUsers.delete(id);
        return false;
      }
      case 'session': {
        const { session, reason } = message as Message & { session: string; reason: LossReason };
        this.session.noteEnd(session, reason);
        return true;
      }
      default:
        return this.requests.receive(message);
    }
  }

  #left(key: string): boolean {
    this.#leaving.get(key)?.done();
    return this.#leaving.delete(key);
  }

  #onHandshake({ error, rowlock = {} }: Message & { rowlock?: SessionFields }): boolean {
    if (error?.code === 'ERR_CLUSTER_RESTORED') this.#finish('restored', errorFrom(error));
    else if (error) this.emit('error', errorFrom(error));
    if (error) {
      this.#socket.drop();
      return true;
    }
    this.session.noteHandshake(rowlock);
    // Before the stock client resends its ops, which may need the locks that were asked for.
    if (!this.connection.canSend) this.requests.online();
    return false;
  }

  #onConnected(): void {
    this.#setState('online');
    this.#offerToken();
    void this.#http.discover({ signal: this.#life.signal });
    for (const document of this.#all) void document.readTitle();
  }

  #onDown(code: number | undefined, hadOpened: boolean): void {
    this.requests.offline();
    for (const key of [...this.#leaving.keys()]) this.#left(key);
    if (code === CLOSE_TOO_LARGE) this.#giveUpLargestOp();
    this.#setState('offline');
    if (!hadOpened || code === CLOSE_TOKEN_ENDED) void this.#checkToken();
  }

  /** Each resend would close the next socket too. */
  #giveUpLargestOp(): void {
    const sized = this.#all.flatMap(({ shared }) => (shared.inflightOp ? [{ shared, size: JSON.stringify(shared.inflightOp.op ?? shared.inflightOp.create ?? 0).length }] : []));
    const [largest] = sized.sort((a, b) => b.size - a.size);
    largest?.shared._hardRollback(new RowlockError('ERR_LIMIT_EXCEEDED', 'the edit is too large for one message'));
  }

  /** A browser does not say why a socket failed to open. HTTP does, and gets a new token if there is one. */
  async #checkToken(): Promise<void> {
    if (this.#isCheckingToken || this.#socket.token === undefined) return;
    this.#isCheckingToken = true;
    try {
      await this.api.me({ timeoutMs: 0, signal: this.#life.signal });
    } catch (error) {
      this.#onTokenError(error as RowlockError);
    }
    this.#isCheckingToken = false;
  }

  #onTokenError(error: RowlockError): void {
    if (error.code === 'ERR_UNAUTHORIZED') this.#finish('unauthorized', error);
    else if (error.code === 'ERR_NO_TOKEN') this.emit('error', error);
  }

  #onToken(token: string): void {
    this.#token = token;
    this.#offerToken();
    this.#scheduleRefresh();
  }

  #offerToken(): void {
    const token = this.#token;
    if (this.state !== 'online' || token === undefined || token === this.#socket.token) return;
    this.#socket.token = token;
    this.requests.start({
      message: () => ({ a: 'token', token: this.#token }),
      answered: ({ error }) => error && this.emit('error', errorFrom(error)),
      failed: () => undefined,
    });
  }

  #scheduleRefresh(): void {
    clearTimeout(this.#refresh);
    const delayMs = this.#credentials.msUntilRefresh();
    if (delayMs === null || this.#life.signal.aborted) return;
    this.#refresh = setTimeout(() => {
      const refreshed = this.#credentials.refresh().catch((error: RowlockError) => this.#onTokenError(error));
      void refreshed.then(() => this.#scheduleRefresh());
    }, delayMs);
  }

  #finish(state: ClientState, error: RowlockError): void {
    if (this.#life.signal.aborted) return;
    this.#life.abort(error);
    this.state = state;
    clearTimeout(this.#refresh);
    clearInterval(this.#patrol);
    for (const courier of this.#couriers.values()) courier.close();
    for (const key of [...this.#leaving.keys()]) this.#left(key);
    this.#socket.close();
    this.requests.end(error);
    for (const document of this.#all) document.end(error);
    this.session.abandon();
    this.emit('state', state);
  }

  #setState(state: 'online' | 'offline'): void {
    if (state === this.state || this.#life.signal.aborted) return;
    this.state = state;
    for (const document of this.#all) document.changed();
    this.emit('state', state);
  }
}
