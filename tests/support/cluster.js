// A cluster of real processes, and the two ways to give one to tests.
//
// `dev` founds it. Each node then runs under a `serve` of our own, so that we see how it ends.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach, before, describe, test } from 'node:test';

import { Client } from './client.js';
import { COLLECTION, Node } from './node.js';
import { HOST, reservePorts } from './ports.js';
import { Child, SANITIZED } from './program.js';
import { Proxy } from './proxy.js';
import { RawSocket } from './raw-socket.js';
import { until } from './wait.js';

const LOG_LINES_SHOWN = 60;

export class Cluster {
  nodes = [];
  #devs = [];
  #cleanUps = [];
  #connections = [];
  #documentCount = 0;

  /** `settings` are options of `dev`. With `started: false`, the test calls `startDev` itself. */
  constructor({ size = 3, program = SANITIZED, settings = [], started = true } = {}) {
    Object.assign(this, { size, program, settings, started });
  }

  async setUp() {
    this.directory = mkdtempSync(join(tmpdir(), 'rowlock-test-'));
    this.ports = await reservePorts();
    for (let id = 1; id <= this.size; id++) {
      this.addNode({ id, directory: join(this.directory, `node${id}`), port: this.ports.first + id - 1 });
    }
    if (!this.started) return;
    const dev = await this.startDev();
    assert.equal(await dev.stop(), 0, dev.stderr);
    await this.startNodes();
  }

  /** Makes a node part of the teardown and its checks. It is not started. */
  addNode(options) {
    const node = new Node({ program: this.program, token: this.token, ...options });
    this.nodes.push(node);
    return node;
  }

  /** Returns the `dev` process once it has said that it is ready. */
  async startDev(args = ['--nodes', this.size, '--port', this.ports.first, ...this.settings]) {
    const dev = new Child(this.program, ['dev', '--data', this.directory, ...args]);
    this.#devs.push(dev);
    await until('dev to be ready', () => {
      assert.ok(dev.isRunning, `dev ended: ${dev.stderr}`);
      return /^ready/m.test(dev.stdout);
    });
    this.token = readFileSync(join(this.directory, 'admin.token'), 'utf8').trim();
    for (const node of this.nodes) node.token = this.token;
    return dev;
  }

  /** Starts every node that is down, and waits until all follow one leader. */
  async startNodes() {
    await Promise.all(this.nodes.filter((node) => !node.isStarted).map((node) => node.start()));
    await this.leader();
  }

  get startedNodes() {
    return this.nodes.filter((node) => node.isStarted);
  }

  /** What the command line and the examples need to reach this cluster. */
  get environment() {
    return { ROWLOCK_URL: this.nodes.map((node) => node.url).join(), ROWLOCK_TOKEN: this.token };
  }

  /** Waits until all of `nodes` follow one of them, and returns it. */
  leader(nodes = this.startedNodes) {
    return until('the nodes to agree on a leader', async () => {
      const statuses = await Promise.all(nodes.map((node) => node.status()));
      const leader = nodes.find((_, i) => statuses[i]?.role === 'leader');
      return leader && statuses.every((status) => status?.ready && status.leader === leader.id) && leader;
    });
  }

  /** Kills the leader, lets the others elect one, and starts it again. */
  async replaceLeader() {
    const leader = await this.leader();
    await leader.kill();
    await this.leader();
    await leader.start();
  }

  async replaceLeaderUntil(isWanted) {
    while (!isWanted(await this.leader())) await this.replaceLeader();
  }

  /** Members dial those with lower ids, so the returned proxy carries all of node 1's links. */
  async proxyFirstNode() {
    const [node] = this.nodes;
    const hiddenPort = this.ports.spare();
    await node.stop();
    const proxy = await Proxy.listen(node.peerPort, hiddenPort);
    this.atTearDown(() => proxy.close());
    node.args.push('--peer-listen', `${HOST}:${hiddenPort}`);
    await this.startNodes();
    return proxy;
  }

  /** Waits until each started node's store holds all that has committed. */
  async allMerged() {
    const { commit } = await (await this.leader()).status();
    for (const node of this.startedNodes) await until(`node ${node.id} to merge`, async () => (await node.status()).merged >= commit);
  }

  /** Has `cleanUp` called once the nodes have stopped. */
  atTearDown(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  newDocumentId() {
    return `document-${++this.#documentCount}`;
  }

  /** Returns the id of a new document, at version 1. */
  async createDocument(text) {
    const id = this.newDocumentId();
    await (this.startedNodes[0] ?? this.nodes[0]).putText(id, text);
    return id;
  }

  tokenFor(user, role = 'editor') {
    return this.nodes[0].createToken({ sub: user, grants: { [COLLECTION]: role } });
  }

  /** A stock client that starts at `nodes[first]`, and moves on to the next whenever it reconnects. */
  client({ first = 0, nodes = this.nodes, token } = {}) {
    const client = new Client(() => nodes.map((_, i) => nodes[(first + i) % nodes.length].socketUrl(token)), { ca: nodes[0].ca });
    this.#connections.push(client);
    return client;
  }

  /** A raw socket that has shaken hands. Other options go into its `hs`. */
  async socket({ node = this.nodes[0], token, msgpack, ...handshake } = {}) {
    const socket = new RawSocket(node.socketUrl(token), { msgpack });
    this.#connections.push(socket);
    await socket.shakeHands(handshake);
    return socket;
  }

  closeConnections() {
    for (const connection of this.#connections.splice(0)) connection.close();
  }

  /** Stops and removes everything, and throws if a node misbehaved. */
  async tearDown() {
    this.closeConnections();
    await Promise.allSettled([...this.#devs, ...this.nodes].map((process) => process.stop()));
    await Promise.all(this.#cleanUps.map((cleanUp) => cleanUp()));
    const reports = [
      ...this.#devs.filter((dev) => dev.status !== 0).map((dev) => `dev ended with ${dev.status}: ${dev.stderr}`),
      ...this.nodes.filter((node) => node.faults.length).map((node) => `node ${node.id}: ${node.faults.join('; ')}\n${logTail(node)}`),
    ];
    rmSync(this.directory, { recursive: true, force: true });
    await this.ports?.release();
    if (reports.length) throw new Error(reports.join('\n'));
  }
}

const logTail = (node) => node.log.split('\n').slice(-LOG_LINES_SHOWN).join('\n');

/** A test with a cluster of its own. `options` are those of `Cluster`, and `skip`. */
export function testWithCluster(name, options, body) {
  test(name, { skip: options.skip }, async (t) => {
    const cluster = new Cluster(options);
    try {
      await cluster.setUp();
      await body(cluster, t);
    } catch (error) {
      for (const node of cluster.nodes) t.diagnostic(logTail(node));
      throw error;
    } finally {
      // A node's crash is the likelier cause, so its report replaces the test's own failure.
      await cluster.tearDown();
    }
  });
}

/** A suite whose tests share a cluster, one after the other. Each must leave all nodes running. */
export function describeWithCluster(name, options, body) {
  describe(name, { skip: options.skip }, () => {
    const cluster = new Cluster(options);
    before(() => cluster.setUp());
    afterEach(() => cluster.closeConnections());
    after(() => cluster.tearDown());
    body(cluster);
  });
}
