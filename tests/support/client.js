// The unmodified ShareDB client on a reconnecting socket. Faults are injected below it.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

import text from 'ot-text';
import textUnicode from 'ot-text-unicode';
import ReconnectingWebSocket from 'reconnecting-websocket';
import richText from 'rich-text';
import WebSocket from 'ws';

import { overMsgpack, SUBPROTOCOL, unpack } from '../../examples/msgpack-socket.js';
import { COLLECTION } from './node.js';
import { until, within } from './wait.js';

const NEWEST_CLIENT = 7;
export const CLIENT_VERSIONS = [3, 4, 5, 6, NEWEST_CLIENT];

/** The npm client of that major version. Each has its own registry of types. */
export function clientLibrary(version = NEWEST_CLIENT) {
  const library = createRequire(import.meta.url)(`sharedb${version === NEWEST_CLIENT ? '' : `-${version}`}/lib/client`);
  for (const { type } of [richText, text, textUnicode]) library.types.register(type);
  return library;
}

// All versions share one json0.
clientLibrary().types.defaultType.registerSubtype(richText.type);

const RECONNECTION = { minReconnectionDelay: 20, maxReconnectionDelay: 100, connectionTimeout: 10_000, maxEnqueuedMessages: 0 };

/** Calls a method of a document that takes a callback last. */
export function call(doc, method, ...args) {
  const done = new Promise((resolve, reject) => doc[method](...args, (error) => (error ? reject(error) : resolve())));
  return within(`${method} of ${doc.id}`, done);
}

export const textOf = (delta) => delta.ops.map(({ insert }) => (typeof insert === 'string' ? insert : '\ufffc')).join('');

/** An op with `components` at `index`. A retain of 0 would be refused. */
export const at = (index, ...components) => (index ? [{ retain: index }, ...components] : components);

/** Equal documents may be split into runs differently. */
export function mergedRuns(delta) {
  return delta.ops.reduce((merged, component) => merged.push(component), new richText.Delta()).ops;
}

/** The data of a document of `type`, in a form that is the same for equal documents. */
export const contentOf = (type, data) => (type === richText.type.uri ? mergedRuns(data) : JSON.parse(JSON.stringify(data)));

/** Waits for the edits of `docs`, and checks that they and `nodes` all hold the same. Returns it. */
export async function assertConverged(docs, nodes) {
  await until('every edit to be acknowledged', () => docs.every((doc) => !doc.hasWritePending()));
  const [snapshot, ...others] = await Promise.all(nodes.map((node) => node.snapshot(docs[0].id)));
  for (const other of others) assert.deepEqual(other, snapshot);
  await until(`every client to reach version ${snapshot.v}`, () => docs.every((doc) => doc.version === snapshot.v));
  for (const doc of docs) assert.deepEqual(contentOf(doc.type.uri, doc.data), contentOf(snapshot.type, snapshot.data));
  return snapshot;
}

export class Client {
  /** What the connection and its documents have emitted as `error`. */
  errors = [];
  /** The acks, and catch-up copies, that said that part of an op was taken back. */
  refusals = [];
  /** Messages for which these say true are lost on the way. */
  losesIncoming = null;
  losesOutgoing = null;
  #socket;
  #webSocket;
  #online = Promise.resolve();
  #comeOnline;

  /** `urls` are tried in turn; a function may give others each time. `ca` is trusted for wss. `version` is one of CLIENT_VERSIONS. */
  constructor(urls, { ca, version, msgpack = false } = {}) {
    let attempts = 0;
    const pick = (list) => list[attempts++ % list.length];
    const nextUrl = () => this.#online.then(() => pick(Array.isArray(urls) ? urls : urls()));
    const options = { WebSocket: this.#lossyWebSocket(ca, msgpack ? unpack : JSON.parse), ...RECONNECTION };
    this.#socket = new ReconnectingWebSocket(nextUrl, msgpack ? [SUBPROTOCOL] : [], options);
    this.connection = new (clientLibrary(version).Connection)(msgpack ? overMsgpack(this.#socket) : this.#socket);
    this.connection.on('error', (error) => this.errors.push(error));
    this.connection.on('receive', ({ data }) => data?.refused && this.refusals.push(data));
  }

  #lossyWebSocket(ca, parse) {
    const client = this;
    return class extends WebSocket {
      constructor(url, protocols) {
        super(url, protocols, { ca });
        client.#webSocket = this;
        // The reconnecting socket stops listening before it closes one that is still connecting.
        this.on('error', () => {});
      }

      emit(event, ...args) {
        return (event === 'message' && client.losesIncoming?.(parse(args[0]))) || super.emit(event, ...args);
      }

      send(message) {
        if (!client.losesOutgoing?.(parse(message))) super.send(message);
      }
    };
  }

  get(id) {
    const isNew = !this.connection.getExisting(COLLECTION, id);
    const doc = this.connection.get(COLLECTION, id);
    if (isNew) doc.on('error', (error) => this.errors.push(error));
    return doc;
  }

  async subscribe(id) {
    const doc = this.get(id);
    await call(doc, 'subscribe');
    return doc;
  }

  connected() {
    return until('the client to connect', () => this.connection.canSend);
  }

  /** Breaks the connection without a goodbye, and stays away until `goOnline`. */
  async goOffline() {
    await this.connected();
    this.#online = new Promise((resolve) => (this.#comeOnline = resolve));
    this.#webSocket.terminate();
    await until('the client to disconnect', () => this.connection.state === 'disconnected');
  }

  goOnline() {
    this.#comeOnline();
    return this.connected();
  }

  close() {
    this.#socket.close();
  }
}

/** Like `cluster.client`, with the options of `Client`. It is closed when the test `t` ends. */
export function clientFor(t, { nodes }, { first = 0, token, ...options } = {}) {
  const client = new Client(() => nodes.map((_, i) => nodes[(first + i) % nodes.length].socketUrl(token)), options);
  t.after(() => client.close());
  return client;
}
