// One open document: the stock Doc, with its locks, its stored edits and the news about it.
import { DocumentApi, type Api } from './api.js';
import { Emitter } from './emitter.js';
import { errorFrom, RowlockError } from './errors.js';
import { HeldLocks } from './held-locks.js';
import type { ClientState, DocumentEvents, LiveDocument, Lock, LockOptions, LockView, LossReason, RowNotice, SaveState, Unsent } from './interface.js';
import { Keeper } from './keeper.js';
import { areAlike, LockTable, type LocksMessage } from './lock-table.js';
import type { LockTarget, Mode } from './records.js';
import type { Requests } from './requests.js';
import type { Session, SessionKey } from './session.js';
import type { Shelf, Slot, UnsentRecord } from './shelf.js';
import { afterPending, pendingOf, type Message, type OpMessage, type PendingOp, type StockConnection, type StockDoc, type StockError } from './stock.js';
import { changesOf, deletedText, hasRows, insertedText, plainText } from './text.js';

/** After these the document's version is of no use, and an earlier send of the op may have committed. */
const VERSION_IS_VOID = new Set<unknown>(['ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND', 'ERR_HISTORY_TRIMMED', 'ERR_CLUSTER_RESTORED', 'ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT']);

/** What a document needs of its client. */
export interface Host {
  readonly state: ClientState;
  readonly api: Api;
  readonly connection: StockConnection;
  readonly requests: Requests;
  readonly session: Session;
  mayBeSelf(user: string | undefined): boolean;
  inheritSession(key: SessionKey): void;
  dropSocket(): void;
  forget(document: Document): void;
}

const sortKeys = (_: string, value: unknown) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);

export class Document extends Emitter<DocumentEvents> implements LiveDocument<unknown, unknown> {
  readonly collection: string;
  readonly id: string;
  readonly shared: StockDoc;
  readonly api: DocumentApi;
  readonly keeper: Keeper;
  readonly shelf: Shelf | null;
  mode: Mode = 'open';
  title: string | null = null;

  readonly #host: Host;
  readonly #table: LockTable;
  readonly #held: HeldLocks;
  readonly #waiters = new Set<(error?: RowlockError) => void>();
  readonly #cleanUps: (() => void)[] = [];
  /** Errors that an `unsent` event has told of, or that the client has dealt with. */
  readonly #settled = new WeakSet<Error>();
  #view: readonly LockView[] | undefined;
  readonly #doubtfulFences = new Set<number>();
  #announcedLocks: readonly LockView[] | undefined;
  #announcedSave = '';
  #isAnnouncing = false;
  #refusal: OpMessage['refused'];
  #titleReads = 0;
  #isClosing = false;
  #failure: RowlockError | undefined;

  constructor(host: Host, collection: string, id: string, shelf: Shelf | null) {
    super();
    const { connection, requests, session } = host;
    const doc = connection.get(collection, id) as unknown as StockDoc;
    const changed = () => this.changed();
    this.#host = host;
    this.collection = collection;
    this.id = id;
    this.shared = doc;
    this.shelf = shelf;
    this.api = new DocumentApi(host.api, collection, id, () => (this.held.length ? session.key?.secret : undefined));
    this.keeper = new Keeper({ doc, connection, shelf, changed, sessionKey: () => session.key, handedBack: (unsent) => this.emit('unsent', unsent) });
    this.#table = new LockTable(doc, () => session.key?.session);
    this.#held = new HeldLocks({
      ...{ doc, requests, session, changed, events: this },
      afterPending: (callback) => this.#afterPending(callback),
      mayBeSelf: (user) => host.mayBeSelf(user),
    });
    this.#watchStock();
    this.#cleanUps.push(session.on('lost', (reason) => this.#loseAll(reason)));
  }

  get saveState(): SaveState {
    return this.#host.state !== 'online' ? 'offline' : this.hasPendingEdits ? 'saving' : 'saved';
  }

  get hasPendingEdits(): boolean {
    return this.shared.hasWritePending();
  }

  get storageError(): Error | null {
    return this.keeper.error;
  }

  get unsent(): readonly Unsent[] {
    return this.keeper.unsent;
  }

  get locks(): readonly LockView[] {
    return (this.#view ??= this.#table.view().filter(({ fence }) => !(this.#doubtfulFences.has(fence) && this.#mayMistakeOwn)));
  }

  /** A first lock is pushed just before the answer that tells that its session is ours. */
  get #mayMistakeOwn(): boolean {
    return this.#held.isOpeningSession && this.#host.state === 'online';
  }

  override on<Name extends keyof DocumentEvents>(name: Name, listener: (...args: DocumentEvents[Name]) => void): () => void {
    if (name === 'locks' && !this.isHeard(name)) this.#announcedLocks = this.#isAnnouncing ? undefined : this.locks;
    return super.on(name, listener);
  }

  get held(): readonly Lock[] {
    return this.#held.all;
  }

  get needsSession(): boolean {
    return this.#held.needsSession;
  }

  lock(target: LockTarget, options: LockOptions = {}): Promise<Lock> {
    return this.#isClosing ? Promise.reject(closedError()) : this.#held.acquire(target, options);
  }

  breakLock(fence: number): Promise<void> {
    return this.#host.requests.call({ a: 'break', c: this.collection, d: this.id, fence }, 'ERR_STALE_FENCE');
  }

  setMode(mode: Mode): Promise<void> {
    const send = () => this.#host.requests.call({ a: 'mode', c: this.collection, d: this.id, mode });
    return new Promise((resolve) => this.#afterPending(() => resolve(send())));
  }

  async setTitle(title: string): Promise<void> {
    await this.api.setMeta({ title });
    await this.readTitle();
  }

  saved(): Promise<void> {
    return new Promise((resolve, reject) => this.#afterPending((error) => (error ? reject(error) : resolve())));
  }

  close(): void {
    if (this.#isClosing) return;
    this.#isClosing = true;
    this.#held.releaseAll();
    const finish = () => {
      if (!this.#isClosing || this.#failure) return;
      if (this.hasPendingEdits) return this.#afterPending(() => queueMicrotask(finish));
      this.end(closedError());
      this.#host.forget(this);
    };
    finish();
  }

  /** Takes back a `close` that still waits for edits. */
  reopen(): void {
    this.#isClosing = false;
  }

  /** Resolves once there is content to show. */
  async load(orphan: Slot | null): Promise<void> {
    const doc = this.shared;
    const starting = this.keeper.start(orphan);
    // Until here nothing was sent, so the restored ops leave first, and under their own session.
    const restored = orphan && (await starting);
    if (restored) {
      if (restored.session) this.#host.inheritSession(restored.session);
      this.#afterPending(() => this.#host.session.endInheritance());
      doc.once('no write pending', () => this.#compareWithCluster());
      doc.flush();
      doc.subscribe();
    } else {
      const subscribed = new Promise<void>((resolve, reject) => {
        const done = this.#waiter((error) => (error ? reject(error) : resolve()));
        doc.subscribe(done);
      });
      await Promise.all([starting, subscribed]);
    }
    this.changed();
  }

  /** Takes the messages that the stock client does not know. */
  receive(message: Message): void {
    if (message.a === 'locks') this.#receiveLocks(message as LocksMessage);
    if (message.a === 'title') this.#setTitle((message as Message & { title: string }).title);
    if (message.a === 'rows') {
      const { v, user, changes, all } = message as Message & RowNotice;
      this.emit('rows', { v, user, ...(all ? { all } : { changes: changes ?? [] }) });
    }
  }

  /** Stores the edits and tells the listeners, once the current op has been applied everywhere. */
  changed(): void {
    this.#view = undefined;
    if (this.#isAnnouncing) return;
    this.#isAnnouncing = true;
    queueMicrotask(() => {
      this.keeper.save();
      this.#isAnnouncing = false;
      if (!this.#mayMistakeOwn) this.#doubtfulFences.clear();
      this.#announceSave();
      this.#announceLocks();
    });
  }

  async readTitle(): Promise<void> {
    const read = ++this.#titleReads;
    const meta = await this.api.meta({ timeoutMs: 0 }).catch(() => null);
    if (meta && read === this.#titleReads) this.#setTitle(meta.title);
  }

  /** The client has reached a final state, or the document is closed. */
  end(error: RowlockError): void {
    if (this.#failure) return;
    this.#failure = error;
    this.shared._submit = (_op, _source, callback) => (callback ? callback(error) : this.emit('error', error));
    const isVoid = VERSION_IS_VOID.has(error.code);
    const record = this.hasPendingEdits && this.#recordOf(error, pendingOf(this.shared));
    if (record && isVoid) this.keeper.handBack(record, this.#content());
    this.keeper.stop({ erase: isVoid });
    const isStored = this.shelf && !this.storageError;
    if (record && !isVoid && !(isStored && error.code === 'ERR_CLOSED')) this.keeper.offerBack(record, this.#content());
    this.#loseAll(error.code === 'ERR_UNAUTHORIZED' ? 'revoked' : 'closed');
    for (const waiter of [...this.#waiters]) waiter(error);
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  #announceSave(): void {
    const before = this.#announcedSave;
    this.#announcedSave = JSON.stringify([this.saveState, this.hasPendingEdits, Boolean(this.storageError)]);
    if (before !== this.#announcedSave) this.emit('save', this.saveState);
  }

  /** Listing them goes through all locks and the text, so it is done only for a listener. */
  #announceLocks(): void {
    if (!this.isHeard('locks')) return;
    const before = this.#announcedLocks;
    this.#announcedLocks = this.locks;
    if (!before || !areAlike(before, this.#announcedLocks)) this.emit('locks', this.#announcedLocks);
  }

  /** Wraps `callback` so that it is called once, and at the latest when the document ends. */
  #waiter(callback: (error?: RowlockError) => void): (error?: StockError) => void {
    const waiter = (error?: StockError) => this.#waiters.delete(waiter) && callback(error ? errorFrom(error) : undefined);
    this.#waiters.add(waiter);
    if (this.#failure) waiter(this.#failure);
    return waiter;
  }

  #afterPending(callback: (error?: RowlockError) => void): void {
    afterPending(this.shared, this.#waiter(callback));
  }

  #watchStock(): void {
    const doc = this.shared;
    const replaced = () => {
      this.keeper.noteReplaced();
      this.changed();
    };
    const listeners = {
      'before op': (op: unknown, source: unknown) => this.#beforeOp(op, source),
      op: () => this.changed(),
      load: replaced,
      create: () => (replaced(), this.#afterPending(() => void this.readTitle())),
      del: () => (replaced(), this.#setMode('open')),
      'no write pending': () => this.changed(),
    };
    for (const [name, listener] of Object.entries(listeners) as ['op', typeof replaced][]) {
      doc.on(name, listener);
      this.#cleanUps.push(() => doc.off(name, listener));
    }
    // This one stays, because an `error` without a listener throws.
    doc.on('error', (error) => this.#onError(error));

    const submit = doc._submit.bind(doc);
    const handleOp = doc._handleOp.bind(doc);
    const hardRollback = doc._hardRollback.bind(doc);
    doc._submit = (op, source, callback) => {
      this.keeper.checkOwnership();
      submit(op, source, callback);
    };
    doc._handleOp = (error, message) => (error ? this.#onOpRefused(error, () => handleOp(error, message)) : this.#onOp(message, () => handleOp(null, message)));
    doc._hardRollback = (error) => {
      const report = this.#prepareHandBack(error, pendingOf(doc));
      hardRollback(error);
      report();
      replaced();
    };
  }

  #beforeOp(op: unknown, source: unknown): void {
    const { type, data } = this.shared;
    this.keeper.noteOp(op);
    this.#view = undefined;
    if (!this.#refusal || source || !type) return;
    const { code, holder, rows = [] } = this.#refusal;
    const refusal = { code, holder, rows, text: deletedText(type, data, op), index: changesOf(type, op)[0]?.position ?? 0 };
    queueMicrotask(() => this.emit('refused', refusal));
  }

  #onOp(message: OpMessage, handle: () => void): void {
    const { inflightOp, type, version } = this.shared;
    const isAck = inflightOp !== null && inflightOp.src === message.src && inflightOp.seq === message.seq && message.v === version;
    const ops = isAck ? [inflightOp.op, ...(message.fixup ?? []).map(({ op }) => op)] : [message.op];
    const isSure = this.#table.follow(message.v, type, ops.filter(Boolean), isAck) && type !== null;
    this.#refusal = isAck ? message.refused : undefined;
    handle();
    this.#refusal = undefined;
    // Subscribing again brings all locks anew.
    if (!isSure && !this.#table.isEmpty && this.shared.subscribed) this.shared.subscribe();
    this.changed();
  }

  #onOpRefused(error: StockError, handle: () => void): void {
    const doc = this.shared;
    const { inflightOp } = doc;
    // Without an op in flight, it is about one that a rollback has handed back already.
    if (!inflightOp) return;
    if (VERSION_IS_VOID.has(error.code)) {
      doc._hardRollback(error);
      // A subscribe from the void version is on its way, and may wait for that version for ever.
      if (!doc.subscribed && error.code !== 'ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND') this.#host.dropSocket();
      return;
    }
    const report = this.#prepareHandBack(error, [inflightOp]);
    handle();
    // A type that can invert the op keeps the rest of the queue. Any other has reported all of it.
    if (doc.version !== null) report();
    this.changed();
  }

  #onError(error: StockError): void {
    if (this.#settled.has(error) || this.#failure) return;
    if (error.code !== 'ERR_HISTORY_TRIMMED') return this.emit('error', errorFrom(error));
    if (this.shared.version !== null) this.shared._hardRollback(error);
    this.shared.subscribe();
  }

  /** The text has to be read before the rollback, and told of after it. */
  #prepareHandBack(error: StockError, ops: PendingOp[]): () => void {
    this.#settled.add(error);
    if (!ops.length) return () => undefined;
    const record = this.#recordOf(error, ops);
    const content = this.#content();
    return () => this.keeper.handBack(record, content);
  }

  #recordOf(error: StockError, ops: PendingOp[]): UnsentRecord {
    const wasSent = ops[0]?.retries !== undefined;
    // A refusal of rights comes before the cluster looks for an earlier send.
    const isVerdict = error.data?.a === 'op' && !VERSION_IS_VOID.has(error.code) && !(error.code === 'ERR_FORBIDDEN' && ops[0]?.retries);
    let text: string;
    try {
      text = insertedText(ops);
    } catch {
      text = JSON.stringify(ops.map(({ op }) => op)); // one of them is malformed
    }
    return { code: error.code ?? 'ERR_CLIENT', message: error.message, text, maybeSaved: wasSent && !isVerdict };
  }

  #content(): string | undefined {
    const { type, data } = this.shared;
    return type ? (hasRows(type) ? plainText(type, data) : JSON.stringify(data)) : undefined;
  }

  /** After a crash, a stored op can be an earlier state of the one that committed under its name. The content is then wrong. */
  #compareWithCluster(): void {
    const { type, version, data } = this.shared;
    if (!type || version === null) return;
    const digest = (content: unknown) => (hasRows(type) ? plainText(type, content) : JSON.stringify(content, sortKeys));
    const expected = digest(data);
    this.#host.connection.fetchSnapshot(this.collection, this.id, version, (error, snapshot) => {
      if (error || this.#failure || digest(snapshot.data) === expected) return;
      this.shared._hardRollback(new RowlockError('ERR_DRAFT_DAMAGED', 'the stored edits were older than those that had been saved'));
    });
  }

  #receiveLocks(message: LocksMessage): void {
    for (const { fence, holder } of this.#mayMistakeOwn ? (message.held ?? []) : []) {
      if (!this.#table.has(fence) && this.#host.mayBeSelf(holder)) this.#doubtfulFences.add(fence);
    }
    this.#table.receive(message);
    this.changed();
    for (const { fence, reason } of message.freed ?? []) this.#held.lose(fence, reason);
    // Its session has been resumed, so somebody took it away while we were gone.
    for (const { fence } of message.all ? this.held : []) if (!this.#table.has(fence)) this.#held.lose(fence, this.shared.type ? 'broken' : 'deleted');
    if (message.mode) this.#setMode(message.mode);
  }

  #loseAll(reason: LossReason): void {
    for (const { fence } of this.held) this.#table.remove(fence);
    this.changed();
    for (const { fence } of this.held) this.#held.lose(fence, reason);
  }

  #setMode(mode: Mode): void {
    if (mode !== this.mode) this.emit('mode', (this.mode = mode));
  }

  #setTitle(title: string): void {
    this.#titleReads++;
    if (title !== this.title) this.emit('title', (this.title = title));
  }
}

export const closedError = () => new RowlockError('ERR_CLOSED', 'it has been closed');
