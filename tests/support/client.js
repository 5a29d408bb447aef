// The unmodified ShareDB client on a reconnecting socket. Faults are injected below it.
import assert from 'node:assert/strict';

import text from 'ot-text';
import textUnicode from 'ot-text-unicode';
import ReconnectingWebSocket from 'reconnecting-websocket';
import richText from 'rich-text';
import ShareDB from 'sharedb/lib/client/index.js';
import WebSocket from 'ws';

import { COLLECTION } from './node.js';
import { until, within } from './wait.js';

for (const { type } of [richText, text, textUnicode]) ShareDB.types.register(type);
ShareDB.types.defaultType.registerSubtype(richText.type);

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

/** Waits for the edits of `docs`, and checks that they and `nodes` all hold the same. Returns it. */
export async function assertConverged(docs, nodes) {
  await until('every edit to be acknowledged', () => docs.every((doc) => !doc.hasWritePending()));
  const [snapshot, ...others] = await Promise.all(nodes.map((node) => node.snapshot(docs[0].id)));
  for (const other of others) assert.deepEqual(other, snapshot);
  await until(`every client to reach version ${snapshot.v}`, () => docs.every((doc) => doc.version === snapshot.v));
  for (const doc of docs) assert.deepEqual(mergedRuns(doc.data), mergedRuns(snapshot.data));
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

  /** `urls` are tried in turn; a function may give others each time. `ca` is trusted for wss. */
  constructor(urls, { ca } = {}) {
    let attempts = 0;
    const pick = (list) => list[attempts++ % list.length];
    const nextUrl = () => this.#online.then(() => pick(Array.isArray(urls) ? urls : urls()));
    this.#socket = new ReconnectingWebSocket(nextUrl, [], { WebSocket: this.#lossyWebSocket(ca), ...RECONNECTION });
    this.connection = new ShareDB.Connection(this.#socket);
    this.connection.on('error', (error) => this.errors.push(error));
    this.connection.on('receive', ({ data }) => data?.refused && this.refusals.push(data));
  }

  #lossyWebSocket(ca) {
    const client = this;
    return class extends WebSocket {
      constructor(url) {
        super(url, { ca });
        client.#webSocket = this;
        // The reconnecting socket stops listening before it closes one that is still connecting.
        this.on('error', () => {});
      }

      emit(event, ...args) {
        return (event === 'message' && client.losesIncoming?.(JSON.parse(args[0]))) || super.emit(event, ...args);
      }

      send(message) {
        if (!client.losesOutgoing?.(JSON.parse(message))) super.send(message);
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
