// One machine of the cluster, and the `rowlock serve` on it. As under systemd, a process that ends
// by itself is started again. Each such end goes into the history.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { within } from '../../tests/support/wait.js';
import { Api } from './api.js';
import { Disk } from './disk.js';
import { Host } from './network.js';
import { system } from './system.js';

const CLIENT_PORT = 7700;
export const PEER_PORT = 7800;
const RESTART_MS = 500;

// A small cache, so that documents are loaded from the store all the time.
const SETTINGS = ['--behind-proxy', '--cache-size', '64KiB', '--disk-reserve', '16MiB'];

export class Node {
  /** Faults may add to these before the first start. */
  args = [];
  environment = {};
  libraries = [];
  /** False from when it is picked for removal until it has joined again. */
  isMember = false;
  /** When its process last started, by `performance.now()`. */
  startedAt;
  wipes = 0;
  #run = null;
  #holds = 0;
  #excuses = new Set();
  #history;

  constructor(number, { program, bug, out, retention, bulkBytes }, scratch, history) {
    this.host = new Host(number);
    this.name = this.host.name;
    this.disk = new Disk(join(scratch, this.name));
    this.directory = join(this.disk.path, 'data');
    this.peerAddress = `${this.host.address}:${PEER_PORT}`;
    this.api = new Api(`http://${this.host.address}:${CLIENT_PORT}`);
    this.logPath = join(out, `${this.name}.log`);
    this.program = program;
    this.#history = history;
    this.args.push('--log-retention', retention);
    if (bulkBytes) this.environment.TEST_BULK_BYTES = bulkBytes;
    if (bug) this.environment.TEST_PLANTED_BUG = bug;
  }

  #options() {
    return ['--data', this.directory, '--listen', `${this.host.address}:${CLIENT_PORT}`, ...SETTINGS, ...this.args];
  }

  get isRunning() {
    return this.#run !== null;
  }

  /** Makes it the first node of a cluster, and returns the administrator's token. */
  found() {
    system('found the cluster', this.host.command(this.program, 'init', '--peer-address', this.peerAddress, ...this.#options()));
    this.isMember = true;
    this.start();
    return readFileSync(join(this.directory, 'admin.token'), 'utf8').trim();
  }

  /** Does nothing while it runs, is held down, or is neither a member nor invited. */
  start(invitation) {
    if (this.#run || this.#holds || !(this.isMember || invitation)) return;
    appendFileSync(this.logPath, `--- started at ${this.#history.now()} ms\n`);
    const joining = invitation ? ['--join', invitation, '--peer-address', this.peerAddress] : [];
    // Through `env`, so that the libraries are loaded into the node alone.
    const variables = Object.entries({ ...this.environment, LD_PRELOAD: this.libraries.join(':') }).map((pair) => pair.join('='));
    const [program, ...args] = this.host.command('env', '-i', ...variables, this.program, 'serve', ...this.#options(), ...joining);
    const log = openSync(this.logPath, 'a');
    const run = { logOffset: statSync(this.logPath).size, excuses: new Set(this.#excuses), process: spawn(program, args, { stdio: ['ignore', log, log] }) };
    closeSync(log);
    run.ended = once(run.process, 'exit').then(([code, signal]) => this.#ended(run, signal ?? code));
    this.#run = run;
    this.startedAt = performance.now();
  }

  #ended(run, status) {
    this.#run = null;
    if (status === run.expectedStatus) return;
    const lines = readFileSync(this.logPath).subarray(run.logOffset).toString().trim().split('\n');
    const lastWords = lines.findLast((line) => !/ (info|warning): /.test(line)) ?? lines.at(-1);
    const isExcused = [...run.excuses].some((excuse) => excuse(status, lastWords));
    this.#history.note('exit', { node: this.name, status, lastWords, isExcused });
    setTimeout(() => this.start(), RESTART_MS);
  }

  /** Lets it exit where `excuse(status, lastWords)` says so. Returns what ends that for later processes. */
  excuse(excuse) {
    this.#excuses.add(excuse);
    this.#run?.excuses.add(excuse);
    return () => this.#excuses.delete(excuse);
  }

  signal(name) {
    this.#run?.process.kill(name);
  }

  /** Ends the process and holds it down. Returns what lets it start again. */
  async takeDown(signal = 'SIGKILL') {
    this.#holds++;
    const run = this.#run;
    if (run) {
      run.expectedStatus = signal === 'SIGTERM' ? 0 : signal;
      run.process.kill(signal);
      await within(`${this.name} to end on ${signal}`, run.ended);
    }
    return () => {
      this.#holds--;
      this.start();
    };
  }

  async wipe() {
    const release = await this.takeDown();
    this.disk.remove(this.directory);
    this.wipes++;
    release();
  }
}
