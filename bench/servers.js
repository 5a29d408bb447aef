// The servers under test. Each measurement gets a fresh one, on loopback.
import { randomInt } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child } from './child.js';

export const BUILD_DIRECTORY = fileURLToPath(new URL('../build', import.meta.url));

const SHAREDB_SCRIPT = fileURLToPath(new URL('peers/sharedb.js', import.meta.url));
const HOST = '127.0.0.1';
const NODES = [1, 2, 3];
const PEER_PORT_OFFSET = 100;
export const REDIS_PORT_OFFSET = 200;
export const ZOOKEEPER_PORT_OFFSET = 300;
const LOWEST_PORT = 10_000;

const readText = (...path) => readFileSync(join(...path), 'utf8').trim();

function isFree(port) {
  return new Promise((resolve) => {
    const probe = createServer().on('error', () => resolve(false));
    probe.listen(port, HOST, () => probe.close(() => resolve(true)));
  });
}

// Below the ephemeral range, where no outgoing connection can take a port after the check.
async function findBasePort(offsets) {
  const firstEphemeral = parseInt(readText('/proc/sys/net/ipv4/ip_local_port_range'), 10);
  const limit = firstEphemeral - Math.max(...offsets);
  for (let attempt = 0; attempt < 20 && limit > LOWEST_PORT; attempt++) {
    const base = randomInt(LOWEST_PORT, limit);
    const free = await Promise.all(offsets.map((offset) => isFree(base + offset)));
    if (free.every(Boolean)) return base;
  }
  throw new Error(`found no free ports from ${LOWEST_PORT} to the ephemeral range`);
}

export const portsAbove = (addresses, offset) => addresses.map((address) => address.replace(/\d+$/, (port) => Number(port) + offset));

/** For one more node of Rowlock. */
export async function findAddresses() {
  const port = await findBasePort([0, PEER_PORT_OFFSET]);
  return { address: `${HOST}:${port}`, peerAddress: `${HOST}:${port + PEER_PORT_OFFSET}` };
}

async function withChild(child, interrupted, use) {
  try {
    await child.ready(interrupted);
    return await use().catch((error) => {
      if (child.log) error.message += `\nThe server's log ends:\n${child.log}`;
      throw error;
    });
  } finally {
    await child.stop();
  }
}

async function withShareDB({ interrupted }, use) {
  const port = await findBasePort([0]);
  const child = new Child('ShareDB', process.execPath, [SHAREDB_SCRIPT, port], { NODE_ENV: 'production' });
  return withChild(child, interrupted, async () =>
    use({ addresses: [`${HOST}:${port}`], pids: [child.pid], token: '' }),
  );
}

async function withRowlock({ interrupted, rowlock, nodeOptions = [] }, use) {
  const port = await findBasePort(NODES.flatMap((node) => [0, PEER_PORT_OFFSET, REDIS_PORT_OFFSET, ZOOKEEPER_PORT_OFFSET].map((offset) => node - 1 + offset)));
  // Not in the system's temporary directory: that is often memory, where a sync costs nothing.
  mkdirSync(BUILD_DIRECTORY, { recursive: true });
  const data = mkdtempSync(join(BUILD_DIRECTORY, 'bench-'));
  try {
    const child = new Child('Rowlock', rowlock, ['dev', '--nodes', NODES.length, '--port', port, '--data', data, ...nodeOptions]);
    return await withChild(child, interrupted, async () =>
      use({
        addresses: NODES.map((node) => `${HOST}:${port + node - 1}`),
        pids: NODES.map((node) => readText(data, `node${node}`, 'pid')),
        token: readText(data, 'admin.token'),
        data,
      }),
    );
  } finally {
    rmSync(data, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** `run(settings, use)` starts one, awaits `use({addresses, pids, token})`, and removes it. */
export const SERVERS = {
  sharedb: { title: 'ShareDB, in memory', run: withShareDB },
  rowlock: { title: `Rowlock, ${NODES.length} nodes, synced`, run: withRowlock },
};
