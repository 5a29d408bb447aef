// The cluster under test. Its disks are in a tmpfs, which ends with the run's mount namespace.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { Client } from '../../tests/support/client.js';
import { COLLECTION, FAULT_REPORT } from '../../tests/support/node.js';
import { EXIT } from '../../tests/support/operator.js';
import { run } from '../../tests/support/program.js';
import { until } from '../../tests/support/wait.js';
import { Members } from './members.js';
import { makeBridge } from './network.js';
import { Node } from './node.js';
import { system } from './system.js';

export class Cluster {
  /** The stock clients, by the name of their user. */
  clients = new Map();
  #history;

  constructor(options, history) {
    this.#history = history;
    this.program = options.program;
    this.directory = join(options.out, 'scratch');
    mkdirSync(this.directory);
    system('mount a tmpfs', ['mount', '-t', 'tmpfs', 'tmpfs', this.directory]);
    makeBridge();
    this.nodes = Array.from({ length: options.nodes }, (_, index) => new Node(index + 1, options, this.directory, history));
    this.members = new Members(this.nodes);
  }

  async found() {
    const [first, ...others] = this.nodes;
    this.token = first.found();
    for (const { api } of this.nodes) api.token = this.token;
    for (const node of others) await this.members.replace(node);
    await this.members.whole();
  }

  /** The nodes, with the leader in front if there is one. */
  async leaderFirst() {
    const statuses = await Promise.all(this.nodes.map((node) => node.api.status()));
    const rank = (node) => {
      const status = statuses[this.nodes.indexOf(node)];
      return status?.role === 'leader' ? status.term : 0;
    };
    return [...this.nodes].sort((a, b) => rank(b) - rank(a));
  }

  /** A stock client that starts at the node `first`, and moves on to the next whenever it reconnects. */
  async connect(user, first) {
    const claims = { sub: user, grants: { [COLLECTION]: 'editor' }, expires_in: 10 * 365 * 86_400 };
    const { token } = await until(`a token for ${user}`, () => this.members.ask('POST', '/v1/tokens', claims));
    const client = new Client(this.nodes.map((_, index) => this.nodes[(first + index) % this.nodes.length].api.socketUrl(token)));
    this.clients.set(user, client);
    return client;
  }

  /** Closes that user's client for good. */
  dismiss(user) {
    const client = this.clients.get(user);
    if (!this.clients.delete(user)) return;
    for (const { message } of client.errors) this.#history.note('client-error', { process: user, message });
    client.close();
  }

  /** Has the members verify their files and compare them. */
  async compareReplicas() {
    const environment = { ROWLOCK_URL: this.nodes.map(({ api }) => api.url).join(), ROWLOCK_TOKEN: this.token };
    const { status, stdout, stderr } = await until('rowlock check to reach every member', async () => {
      const check = await run(this.program, ['check'], environment);
      return ![EXIT.unknown, EXIT.unreachable].includes(check.status) && check;
    });
    this.#history.note('replica-check', { status, output: stdout + stderr });
  }

  /** Stops the nodes in good order, so that leaks are reported, and notes what clients and logs hold. */
  async stop() {
    for (const user of this.clients.keys()) this.dismiss(user);
    await Promise.all(this.nodes.map(async (node) => {
      node.signal('SIGCONT');
      await node.takeDown('SIGTERM').catch((error) => this.#history.note('exit', { node: node.name, status: 'no status', lastWords: error.message }));
      const lines = readFileSync(node.logPath, 'utf8').split('\n');
      this.#history.note('log', {
        node: node.name,
        reports: lines.filter((line) => FAULT_REPORT.test(line)),
        elections: lines.filter((line) => line.includes('elected leader')).length,
        stateTransfers: lines.filter((line) => line.includes('continuing from the copy')).length,
      });
    }));
  }
}
