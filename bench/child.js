// Child processes that do not outlive the benchmark.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

const READY_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 10_000;
const KEPT_STDERR_CHARACTERS = 4000;

export class Child {
  #name;
  #process;
  #ended;
  #stdout = '';
  #stderr = '';

  constructor(name, command, args, env = {}) {
    this.#name = name;
    // In a process group of its own, so that whatever it starts can be ended with it.
    this.#process = spawn(command, args.map(String), {
      detached: true,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#process.stdout.setEncoding('utf8').on('data', (text) => (this.#stdout += text));
    this.#process.stderr.setEncoding('utf8').on('data', (text) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_CHARACTERS);
    });
    this.#ended = new Promise((resolve) => {
      this.#process.on('error', (error) => resolve(error.message));
      this.#process.on('exit', () => this.#killGroup());
      this.#process.on('close', (status, signal) => resolve(signal ?? status));
    });
  }

  get pid() {
    return this.#process.pid;
  }

  /** The end of its standard error, for a failure's report. */
  get log() {
    return this.#stderr.trimEnd();
  }

  /** The whole lines that it has printed so far. */
  get lines() {
    return this.#stdout.split('\n').slice(0, -1);
  }

  signal(name) {
    this.#process.kill(name);
  }

  /** Waits for a line that starts with "ready". */
  async ready(interrupted, timeoutMs = READY_TIMEOUT_MS) {
    const deadline = Date.now() + timeoutMs;
    while (!/^ready/m.test(this.#stdout)) {
      const end = await Promise.race([this.#ended, sleep(20, undefined, { signal: interrupted })]);
      if (end !== undefined) throw this.#failure(`ended before it was ready (${end})`, end);
      if (Date.now() > deadline) throw this.#failure(`was not ready in ${timeoutMs} ms`);
    }
  }

  /** Waits for it to succeed, and returns what it printed. */
  async output(interrupted) {
    const stop = () => this.stop();
    interrupted.addEventListener('abort', stop);
    if (interrupted.aborted) stop();
    const end = await this.#ended;
    interrupted.removeEventListener('abort', stop);
    if (end !== 0) throw this.#failure(`failed (${end})`, end);
    return this.#stdout;
  }

  async stop() {
    if (this.pid === undefined) return;
    this.#process.kill('SIGTERM');
    const timer = setTimeout(() => this.#process.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  #killGroup() {
    try {
      process.kill(-this.pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }

  #failure(what, end) {
    return Object.assign(new Error(`${this.#name} ${what}\n${this.log}`.trimEnd()), { end, log: this.log });
  }
}
