// The client's source as a module, a storage that several tabs share, and tabs that can crash.
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { afterEach } from 'node:test';
import { fileURLToPath } from 'node:url';
import WebSocket from 'ws';

import { COLLECTION } from '../support/node.js';
import { until, within } from '../support/wait.js';

export const WEB = fileURLToPath(new URL('../../web/', import.meta.url));

async function load() {
  const outfile = `${WEB}node_modules/.cache/client-${process.pid}.mjs`;
  const { buildSync } = createRequire(WEB)('esbuild');
  buildSync({ entryPoints: [`${WEB}client/src/index.ts`], outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return import(outfile).finally(() => rmSync(outfile));
}

export const rowlock = await load();

/** What one browser profile is to its tabs. */
export class Profile {
  values = new Map();
  capacity = Infinity;
  written = 0;
  claims = new Map();

  get size() {
    return [...this.values.values()].reduce((sum, value) => sum + value.length, 0);
  }

  /** Once `isAlive` says no, nothing that the tab does reaches the profile. */
  storageOf(tab) {
    return {
      get: (key) => this.values.get(key) ?? null,
      keys: () => [...this.values.keys()],
      remove: (key) => tab.isAlive && this.values.delete(key),
      set: (key, value) => {
        if (!tab.isAlive) return;
        if (this.size - (this.values.get(key)?.length ?? 0) + value.length > this.capacity) throw new DOMException('full', 'QuotaExceededError');
        this.written += value.length;
        this.values.set(key, value);
      },
      claim: async (name) => {
        if (this.claims.get(name)?.isAlive) return null;
        this.claims.set(name, tab);
        return () => this.claims.get(name) === tab && this.claims.delete(name);
      },
    };
  }
}

const tabs = [];
afterEach(() => tabs.splice(0).forEach((tab) => tab.client.close()));

/** A client whose sockets can lose messages. `options` are those of `connect`. */
export class Tab {
  isAlive = true;
  isOffline = false;
  losesSent = () => false;
  losesReceived = () => false;
  sent = [];
  states = [];
  errors = [];
  socketCount = 0;
  #socket;

  constructor(cluster, { nodes = cluster.nodes, profile, offline = false, ...options } = {}) {
    this.isOffline = offline;
    this.options = { nodes, profile, ...options };
    this.client = rowlock.connect({
      endpoints: nodes.map((node) => node.url),
      token: cluster.token,
      storage: profile?.storageOf(this),
      createSocket: (url) => this.#createSocket(url),
      fetch: (url, init) => (this.isOffline ? Promise.reject(new TypeError('offline')) : fetch(url, init)),
      ...options,
    });
    this.client.on('state', (state) => this.states.push(state));
    this.client.on('error', (error) => this.errors.push(error));
    tabs.push(this);
  }

  #createSocket(url) {
    if (this.isOffline) throw new Error('offline');
    const socket = (this.#socket = new WebSocket(url));
    const [send, emit] = [socket.send.bind(socket), socket.emit.bind(socket)];
    this.socketCount++;
    socket.send = (text) => {
      this.sent.push(JSON.parse(text));
      if (this.isAlive && !this.losesSent(this.sent.at(-1))) send(text);
    };
    socket.emit = (name, data, ...rest) => (name === 'message' && this.losesReceived(JSON.parse(data))) || emit(name, data, ...rest);
    return socket;
  }

  /** The document, with the arguments of its events so far in `seen`. */
  async open(id, collection = COLLECTION) {
    const document = await within(`${id} to open`, this.client.open(collection, id));
    if (document.seen) return document;
    document.seen = {};
    for (const name of ['save', 'locks', 'granted', 'lost', 'refused', 'unsent', 'mode', 'title', 'rows', 'error']) {
      document.seen[name] = [];
      document.on(name, (...args) => document.seen[name].push(args.length > 1 ? args : args[0]));
    }
    return document;
  }

  reaches(state) {
    return until(`the client to be ${state}`, () => this.client.state === state);
  }

  /** Also ends any loss of messages. */
  breakSocket() {
    this.#socket?.removeAllListeners('message').terminate();
    this.losesSent = this.losesReceived = () => false;
  }

  goOffline() {
    this.isOffline = true;
    this.breakSocket();
    return this.reaches('offline');
  }

  goOnline() {
    this.isOffline = false;
    this.client.reconnect();
  }

  /** Neither the storage nor the cluster hears another word from it. */
  crash() {
    this.isAlive = false;
    this.client.close();
  }
}

export function textOf({ shared: { data } }) {
  return typeof data === 'string' ? data : data?.ops.map((op) => op.insert).join('');
}

export function edit(document, index, text, removed = 0, callback = undefined) {
  const isRich = document.shared.type.name === 'rich-text';
  const parts = isRich ? [index && { retain: index }, text && { insert: text }, removed && { delete: removed }] : [index, text, removed && { d: removed }];
  document.shared.submitOp(isRich ? { ops: parts.filter(Boolean) } : parts.filter(Boolean), {}, callback);
}

export const saved = (document) => within('the edits to be saved', document.saved());
export const shows = (document, text) => until(`the document to show ${JSON.stringify(text)}`, () => textOf(document) === text);
export const first = (document, event) => until(`a ${event} event`, () => document.seen[event][0]);
export const lockedTexts = (document) => document.locks.map(({ index, length }) => textOf(document).slice(index, index + length));
