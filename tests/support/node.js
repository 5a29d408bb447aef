// One node: its `serve` process, through any number of restarts, and its HTTP routes.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { httpRequest } from './http.js';
import { HOST, PEER_OFFSET } from './ports.js';
import { Child } from './program.js';
import { until } from './wait.js';

export const FAULT_REPORT = /Sanitizer|runtime error:|bug at/;

export const COLLECTION = 'notes';

export const documentPath = (id, view = '') => `/v1/docs/${COLLECTION}/${encodeURIComponent(id)}${view}`;

export class Node {
  #child = null;
  #children = [];
  #faults = [];

  /**
   * `args` and `environment` go to each `serve`. `token` is the one that requests carry unless told
   * otherwise. With `ca`, the certificate to trust, they go over TLS.
   */
  constructor({ id, program, directory, port, token, ca, args = [], environment = {} }) {
    Object.assign(this, { id, program, directory, port, token, ca, args, environment });
    this.peerPort = port + PEER_OFFSET;
    this.url = `${ca ? 'https' : 'http'}://${HOST}:${port}`;
  }

  socketUrl(token = this.token) {
    return `${this.url.replace('http', 'ws')}/ws?token=${token}`;
  }

  /** Starts it without waiting. `args` are for this run alone. */
  launch(args = []) {
    assert.equal(this.#child, null, `node ${this.id} runs already`);
    const child = new Child(this.program, ['serve', '--data', this.directory, ...this.args, ...args], this.environment);
    this.#children.push((this.#child = child));
    return child;
  }

  /** Returns once it listens; it may have no leader yet. */
  async start(args) {
    const child = this.launch(args);
    await until(`node ${this.id} to listen`, () => {
      assert.ok(child.isRunning, `node ${this.id} did not start: ${child.stderr}`);
      return this.status();
    });
  }

  /** Whether the test has started it and not stopped it. */
  get isStarted() {
    return this.#child !== null;
  }

  async #end(signal, expected) {
    const child = this.#child;
    if (!child) return;
    this.#child = null;
    const wasRunning = child.isRunning;
    const status = await child.stop(signal).catch((error) => error.message);
    if (!wasRunning) this.#faults.push(`ended by itself, with ${status}`);
    else if (status !== expected) this.#faults.push(`ended with ${status} on ${signal}`);
  }

  stop() {
    return this.#end('SIGTERM', 0);
  }

  kill() {
    return this.#end('SIGKILL', 'SIGKILL');
  }

  signal(name) {
    process.kill(this.#child.pid, name);
  }

  /** Waits for it to end by itself, for its `status` and `stderr`. */
  async ended() {
    const child = this.#child;
    this.#child = null;
    await child.ended();
    return child;
  }

  /** For a start that should fail. */
  runToEnd(args) {
    this.launch(args);
    return this.ended();
  }

  readFile(name) {
    return readFileSync(join(this.directory, name), 'utf8');
  }

  logged(pattern) {
    return until(`node ${this.id} to log ${pattern}`, () => this.log.match(pattern));
  }

  /** What it logged under `dev`, and then under each `serve`. */
  get log() {
    const file = join(this.directory, 'node.log');
    return (existsSync(file) ? readFileSync(file, 'utf8') : '') + this.#children.map((child) => child.stderr).join('');
  }

  get faults() {
    return [...this.#faults, ...this.log.split('\n').filter((line) => FAULT_REPORT.test(line))];
  }

  /** One attempt, whatever its outcome. */
  requestOnce(method, path, options) {
    return httpRequest(this.port, method, path, { token: this.token, ca: this.ca, ...options });
  }

  /** Tries again after a 503, which a slow election may cause at any time. */
  request(method, path, options) {
    return until(`a quorum for ${method} ${path} on node ${this.id}`, async () => {
      const response = await this.requestOnce(method, path, options);
      return response.status !== 503 && response;
    });
  }

  /** Null if it does not answer. */
  status() {
    return this.requestOnce('GET', '/v1/status').then((response) => (response.status === 200 ? response.json : null), () => null);
  }

  /** Its figures by name, labels included. */
  async metrics() {
    const lines = (await this.#succeed('GET', '/metrics')).text.split('\n').filter((line) => line && !line.startsWith('#'));
    return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, number]) => [name, Number(number)]));
  }

  async #succeed(method, path, options) {
    const response = await this.request(method, path, options);
    assert.ok(response.status < 300, response.status < 300 ? '' : `${method} ${path}: ${response.text}`);
    return response;
  }

  async snapshot(id) {
    return (await this.#succeed('GET', documentPath(id))).json;
  }

  async text(id) {
    return (await this.#succeed('GET', documentPath(id, '/text'))).text;
  }

  async rows(id) {
    return (await this.#succeed('GET', documentPath(id, '/rows'))).json.rows;
  }

  /** Returns the new version. */
  async putText(id, body) {
    return (await this.#succeed('PUT', documentPath(id, '/text'), { body })).json.v;
  }

  async createToken(claims) {
    return (await this.#succeed('POST', '/v1/tokens', { body: JSON.stringify(claims) })).json.token;
  }
}
