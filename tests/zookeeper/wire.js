// A small client of ZooKeeper's wire protocol: one connection, no retries, and nothing hidden.
//
//   const zk = await ZooKeeperWire.connect({ port, token });
//   const { error, path } = await zk.create('/locks/n-', { flags: EPHEMERAL | SEQUENTIAL });
//
// A call resolves to its reply, whose `error` is null or a name such as 'NoNode'. It rejects with
// ConnectionLoss if no reply comes, and its outcome is then unknown. Longs are BigInts.
import { EventEmitter, once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';

export const EPHEMERAL = 1;
export const SEQUENTIAL = 2;
export const CONTAINER = 4;
export const OPEN_ACL = [{ perms: 31, scheme: 'world', id: 'anyone' }];

const XID = { event: -1, ping: -2, auth: -4, setWatches: -8 };
const EVENTS = { 1: 'created', 2: 'deleted', 3: 'changed', 4: 'children' };
const ERRORS = {
  0: null, 1: 'SystemError', 2: 'RuntimeInconsistency', 5: 'MarshallingError', 6: 'Unimplemented', 8: 'BadArguments',
  101: 'NoNode', 102: 'NoAuth', 103: 'BadVersion', 108: 'NoChildrenForEphemerals', 110: 'NodeExists', 111: 'NotEmpty',
  112: 'SessionExpired', 114: 'InvalidACL', 115: 'AuthFailed', 118: 'SessionMoved', 121: 'NoWatcher',
};
const errorName = (code) => (Math.abs(code) in ERRORS ? ERRORS[Math.abs(code)] : `error ${code}`);

export class ConnectionLoss extends Error {}
export class SessionExpired extends Error {}
export class AuthFailed extends Error {}

function fixed(size, method, number) {
  const bytes = Buffer.alloc(size);
  bytes[method](number);
  return bytes;
}

export const int = (number) => fixed(4, 'writeInt32BE', number);
export const long = (number) => fixed(8, 'writeBigInt64BE', BigInt(number));
export const bool = (truth) => Buffer.from([truth ? 1 : 0]);
export const sized = (data) => (data === null ? int(-1) : Buffer.concat([int(Buffer.byteLength(data)), Buffer.from(data)]));
export const frame = (...parts) => sized(Buffer.concat(parts));
const list = (items, encode) => Buffer.concat([int(items.length), ...items.flatMap(encode)]);
const acls = (entries) => list(entries, ({ perms, scheme, id }) => [int(perms), sized(scheme), sized(id)]);

class Reader {
  constructor(bytes) {
    this.rest = bytes;
  }

  take(size) {
    if (size > this.rest.length) throw new Error('a reply is too short');
    const taken = this.rest.subarray(0, size);
    this.rest = this.rest.subarray(size);
    return taken;
  }

  int = () => this.take(4).readInt32BE();
  long = () => this.take(8).readBigInt64BE();
  bool = () => this.take(1)[0] !== 0;
  string = () => this.buffer()?.toString() ?? null;
  list = (read) => Array.from({ length: this.int() }, read);

  buffer() {
    const size = this.int();
    return size < 0 ? null : this.take(size);
  }

  stat() {
    return {
      czxid: this.long(), mzxid: this.long(), ctime: this.long(), mtime: this.long(),
      version: this.int(), cversion: this.int(), aversion: this.int(), ephemeralOwner: this.long(),
      dataLength: this.int(), numChildren: this.int(), pzxid: this.long(),
    };
  }
}

function readMulti(reader) {
  const results = [];
  for (;;) {
    const [type, isDone] = [reader.int(), reader.bool(), reader.int()];
    if (isDone) return { results, failure: results.find(({ error }) => error)?.error ?? null };
    results.push(type === -1 ? { error: errorName(reader.int()) } : { type, ...REPLIES[type]?.(reader) });
  }
}

const withStat = (read) => (reader) => ({ ...read(reader), stat: reader.stat() });
const readPath = (reader) => ({ path: reader.string() });
const readChildren = (reader) => ({ children: reader.list(reader.string) });
const readStat = withStat(() => ({}));
const REPLIES = {
  1: readPath,
  3: readStat,
  4: withStat((reader) => ({ data: reader.string() })),
  5: readStat,
  6: withStat((reader) => ({ acl: reader.list(() => ({ perms: reader.int(), scheme: reader.string(), id: reader.string() })) })),
  7: readStat,
  8: readChildren,
  9: readPath,
  12: withStat(readChildren),
  14: readMulti,
  15: withStat(readPath),
  19: withStat(readPath),
};

/** Each makes `[opcode, ...body]`, and is also a method of the client, which sends it. */
export const requests = {
  create: (path, { data = '', flags = 0, acl = OPEN_ACL, stat = false } = {}) =>
    [flags === CONTAINER ? 19 : stat ? 15 : 1, sized(path), sized(data), acls(acl), int(flags)],
  delete: (path, version = -1) => [2, sized(path), int(version)],
  exists: (path, watch = false) => [3, sized(path), bool(watch)],
  getData: (path, watch = false) => [4, sized(path), bool(watch)],
  setData: (path, data, version = -1) => [5, sized(path), sized(data), int(version)],
  getAcl: (path) => [6, sized(path)],
  setAcl: (path, acl, version = -1) => [7, sized(path), acls(acl), int(version)],
  getChildren: (path, watch = false) => [8, sized(path), bool(watch)],
  sync: (path = '/') => [9, sized(path)],
  ping: () => [11],
  getChildren2: (path, watch = false) => [12, sized(path), bool(watch)],
  check: (path, version) => [13, sized(path), int(version)],
  /** Takes other requests. The reply has `results`, and in `failure` the error that undid them, or null. */
  multi: (steps) => [14, ...steps.flatMap(([type, ...body]) => [int(type), bool(false), int(-1), ...body]), int(-1), bool(true), int(-1)],
  checkWatches: (path, type) => [17, sized(path), int(type)],
  removeWatches: (path, type) => [18, sized(path), int(type)],
  auth: (credentials, scheme = 'digest') => [100, int(0), sized(scheme), sized(credentials)],
  setWatches: (zxid, { data = [], exists = [], children = [] }) => [101, long(zxid), ...[data, exists, children].map((paths) => list(paths, sized))],
  closeSession: () => [-11],
};

const RESERVED_XIDS = { 11: XID.ping, 100: XID.auth, 101: XID.setWatches };

/** Emits 'event' with `{type, path}` when a watch fires, and 'close'. */
export class ZooKeeperWire extends EventEmitter {
  /** `{id, password}`, with which another connection can resume it. */
  session = null;
  /** The highest that a reply has shown. */
  zxid = 0n;
  /** Every event so far. A reply's `eventsBefore` says how many had come before it. */
  events = [];
  isClosed = false;
  #socket;
  #input = Buffer.alloc(0);
  #pending = [];
  #lastXid = 0;
  #pinger;

  /**
   * Rejects with SessionExpired, AuthFailed or ConnectionLoss. Unless `pings` is false, it pings
   * like a stock client, and hangs up after two thirds of the timeout without a word.
   */
  static async connect({ host = '127.0.0.1', port, ca, token, timeout = 10_000, session, zxid = 0n, pings = true }) {
    const client = new ZooKeeperWire((ca ? connectTls : connect)({ host, port, ca, noDelay: true }));
    if (pings) client.#keepAlive(timeout);
    const { id = 0n, password = Buffer.alloc(16) } = session ?? {};
    await client.#exchange(frame(int(0), long(zxid), int(timeout), long(id), sized(password), bool(false)), {});
    if (!client.session.id) throw client.#giveUp(new SessionExpired('the session has expired'));
    if (pings) client.#keepAlive(client.timeout);
    const { error } = token ? await client.auth(`anyone:${token}`) : {};
    if (error) throw client.#giveUp(new AuthFailed(error));
    return client;
  }

  constructor(socket) {
    super();
    this.#socket = socket;
    socket.on('data', (data) => this.#receive(data));
    socket.on('error', () => {}); // `close` follows
    socket.on('close', () => {
      this.isClosed = true;
      clearInterval(this.#pinger);
      for (const { reject } of this.#pending.splice(0)) reject(new ConnectionLoss('the connection was lost'));
      this.emit('close');
    });
  }

  #keepAlive(timeoutMs) {
    clearInterval(this.#pinger);
    if (this.isClosed) return;
    this.heardMs = performance.now();
    this.#pinger = setInterval(() => {
      if (performance.now() - this.heardMs > (timeoutMs * 2) / 3) this.close();
      else if (this.session) this.ping().catch(() => {});
    }, timeoutMs / 4).unref();
  }

  #giveUp(error) {
    this.close();
    return error;
  }

  #exchange(bytes, expected) {
    if (this.isClosed) return Promise.reject(new ConnectionLoss('the connection is closed'));
    this.write(bytes);
    return new Promise((resolve, reject) => this.#pending.push({ ...expected, resolve, reject }));
  }

  #receive(data) {
    this.heardMs = performance.now();
    this.#input = Buffer.concat([this.#input, data]);
    while (this.#input.length >= 4 && this.#input.length >= 4 + this.#input.readInt32BE()) {
      const input = new Reader(this.#input);
      const reader = new Reader(input.buffer());
      this.#input = input.rest;
      if (this.session) this.#takeMessage(reader);
      else this.#takeGreeting(reader);
    }
  }

  #takeGreeting(reader) {
    reader.int();
    this.timeout = reader.int();
    this.session = { id: reader.long(), password: Buffer.from(reader.buffer()) };
    this.#pending.shift().resolve();
  }

  #takeMessage(reader) {
    const [xid, zxid, error] = [reader.int(), reader.long(), errorName(reader.int())];
    if (xid === XID.event) {
      const [type, , path] = [EVENTS[reader.int()], reader.int(), reader.string()];
      this.events.push({ type, path });
      this.emit('event', { type, path });
      return;
    }
    // Only those with reserved xids may overtake others, or fall behind.
    const place = this.#pending.findIndex((call) => (xid < 0 ? call.xid === xid : call.xid > 0));
    if (this.#pending[place]?.xid !== xid) throw new Error(`the reply to request ${xid} is out of order`);
    const [{ opcode, resolve }] = this.#pending.splice(place, 1);
    const body = error ? {} : REPLIES[opcode]?.(reader);
    if (reader.rest.length) throw new Error(`the reply to request ${xid} is too long`);
    if (zxid > this.zxid) this.zxid = zxid;
    resolve({ error, zxid, eventsBefore: this.events.length, ...body });
  }

  /** Sends one of `requests`. Calls may overlap. */
  send([opcode, ...body]) {
    const xid = RESERVED_XIDS[opcode] ?? ++this.#lastXid;
    return this.#exchange(frame(int(xid), int(opcode), ...body), { xid, opcode });
  }

  write(bytes) {
    this.#socket.write(bytes);
  }

  /** The first event about `path` from now on. Ask before the request that sets the watch. */
  nextEvent(path) {
    const promise = new Promise((resolve, reject) => {
      const end = (settle, value) => {
        this.off('event', hear).off('close', lose);
        settle(value);
      };
      const hear = (event) => event.path === path && end(resolve, event);
      const lose = () => end(reject, new ConnectionLoss('the connection was lost'));
      this.on('event', hear).on('close', lose);
      if (this.isClosed) lose();
    });
    promise.catch(() => {}); // the caller may find that it need not wait
    return promise;
  }

  async closed() {
    if (!this.isClosed) await once(this, 'close');
  }

  /** Hangs up. The session lives on until it expires. */
  close() {
    this.#socket.destroy();
  }

  static {
    for (const [name, make] of Object.entries(requests)) {
      this.prototype[name] = function (...args) {
        return this.send(make(...args));
      };
    }
  }
}
