// Child processes, and which build of Rowlock they run.
import { spawn } from 'node:child_process';
import { resolve } from 'node:path';

import { within } from './wait.js';

export const SANITIZED = resolve(process.env.TEST_ROWLOCK ?? 'build/tests/rowlock');
export const RELEASE = resolve(process.env.TEST_ROWLOCK_RELEASE ?? 'build/rowlock');

// The developer's own settings and cluster must not leak into a test.
const cleanEnvironment = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('ROWLOCK_')));

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
// A program with a listener of its own ends in its own way.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(1));

export class Child {
  stdout = '';
  stderr = '';
  /** The exit code or the name of the signal, once the process has ended. */
  status = null;
  #process;
  #ended;

  /** Its standard input is `input`, or with null a pipe that stays open for as long as we live. */
  constructor(program, args, environment = {}, input = '') {
    this.#process = spawn(program, args.map(String), { env: { ...cleanEnvironment(), ...environment } });
    this.#process.stdin.on('error', () => {}); // it need not read all of it
    if (input !== null) this.#process.stdin.end(input);
    running.add(this.#process);
    for (const name of ['stdout', 'stderr']) {
      this.#process[name].setEncoding('utf8').on('data', (text) => (this[name] += text));
    }
    this.#process.on('error', (error) => (this.stderr += error.message));
    this.#ended = new Promise((resolve) => {
      this.#process.on('close', (code, signal) => {
        running.delete(this.#process);
        resolve((this.status = signal ?? code));
      });
    });
  }

  get pid() {
    return this.#process.pid;
  }

  get isRunning() {
    return this.status === null;
  }

  /** Returns the status. A process that takes too long is killed. */
  ended() {
    return within(`${this.#process.spawnargs.join(' ')} to end`, this.#ended).finally(() => this.#process.kill('SIGKILL'));
  }

  stop(signal = 'SIGTERM') {
    this.#process.kill(signal);
    return this.ended();
  }
}

/** Runs a program to its end, for its `status`, `stdout` and `stderr`. */
export async function run(program, args, environment, input) {
  const child = new Child(program, args, environment, input);
  await child.ended();
  return child;
}

/** Starts a program on a terminal. Whatever it shows there comes as `stdout`. */
export function startOnTerminal(program, args, environment) {
  const command = [program, ...args].map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(' ');
  return new Child('script', ['--quiet', '--return', '--command', command, '/dev/null'], environment, null);
}
