// A back end that calls any node over HTTP. Each attempt is an operation of its own.
import { setTimeout as sleep } from 'node:timers/promises';

import { until } from '../../tests/support/wait.js';
import { IMPATIENT_MS } from '../cluster/socket.js';

const RETRY_MS = 100;

/** Repeats `attempt` until its operation is ok, or is refused with one of `finalErrors`. */
export const insist = (what, attempt, finalErrors = []) => until(what, async () => {
  const op = await attempt();
  return op.type === 'ok' || finalErrors.includes(op.error) ? op : sleep(RETRY_MS, null);
});

export class Caller {
  /** The node that last served it. Mostly staying there keeps work going while a minority is away. */
  #trusted;

  constructor({ cluster, history, random }, process) {
    Object.assign(this, { history, process });
    this.random = random.fork();
    this.pickNode = () => (this.#trusted && !this.random.oneIn(3) ? this.#trusted : this.random.pick(cluster.nodes));
  }

  perform(fields, action) {
    return this.history.perform({ process: this.process, ...fields }, action);
  }

  /** Leaves no trace in the history. */
  async send(method, path, body, options) {
    const node = this.pickNode();
    if (node === this.#trusted) this.#trusted = undefined;
    const answer = await node.api.call(method, path, body, { timeoutMs: IMPATIENT_MS, ...options });
    this.#trusted = node;
    return answer;
  }

  call(fields, method, path, body, options) {
    return this.perform(fields, () => this.send(method, path, body, options));
  }

  /** For what is safe to repeat, and prepares or ends a workload. Returns the answer. */
  async arrange(method, path, body) {
    return (await insist(`${method} ${path}`, () => this.call({ f: 'arrange', path }, method, path, body))).result;
  }
}
