// Slow links. Not every kernel has netem, so a proxy stands before each node's peer port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

import { within } from '../../tests/support/wait.js';
import { PEER_PORT } from '../cluster/node.js';
import { inRepository } from '../paths.js';
import { named, some } from './victims.js';

const HIDDEN_PORT = 7801;
const proxies = [];

const tellProxies = (rule) => proxies.forEach((proxy) => proxy.send(rule));

export const delay = {
  async prepare({ nodes }) {
    for (const { host, args } of nodes) {
      args.push('--peer-listen', `127.0.0.1:${HIDDEN_PORT}`);
      const [program, ...words] = host.command(process.execPath, inRepository('jepsen/faults/delay-proxy.js'), host.address, PEER_PORT, HIDDEN_PORT);
      proxies.push(spawn(program, words, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] }));
    }
    await within('the proxies to listen', Promise.all(proxies.map((proxy) => once(proxy, 'message'))));
  },

  inject({ nodes, random }) {
    const victims = some(nodes, random);
    const delayMs = random.pick([10, 50, 150, 400]);
    tellProxies({ addresses: victims.map(({ host }) => host.address), delayMs });
    return { detail: `${delayMs} ms ± 50% to and from ${named(victims)}`, heal: () => tellProxies({ addresses: [] }) };
  },
};
