// The servers under test. Each measurement gets a fresh one, on loopback.
import { randomInt } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { makeCertificate } from '../tests/support/certificate.js';
import { Node } from '../tests/support/node.js';
import { until } from '../tests/support/wait.js';
import { Child } from './child.js';
import { withMongoAndRedis } from './peers/mongo.js';

export const BUILD_DIRECTORY = fileURLToPath(new URL('../build', import.meta.url));

const SHAREDB_SCRIPT = fileURLToPath(new URL('peers/sharedb.js', import.meta.url));
const HOST = '127.0.0.1';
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

async function withShareDB({ interrupted, stores }, use) {
  const port = await findBasePort([0]);
  const child = new Child('ShareDB', process.execPath, [SHAREDB_SCRIPT, port, ...(stores?.urls ?? [])], { NODE_ENV: 'production' });
  return withChild(child, interrupted, async () =>
    use({ addresses: [`${HOST}:${port}`], pids: [child.pid], token: '' }),
  );
}

function withShareDBOnMongo(settings, use) {
  const { pids, findPrimary } = settings.stores;
  return withShareDB(settings, (first) =>
    withShareDB(settings, (second) =>
      use({
        addresses: [...first.addresses, ...second.addresses],
        pids: [...first.pids, ...second.pids, ...pids],
        token: '',
        loadOptions: ['--lenient'],
        // At a few hundred edits a second, its compiler and its pools of connections need longer.
        extraWarmUp: 3,
        findLeader: findPrimary,
      }),
    ),
  );
}

async function withRowlock({ interrupted, rowlock, nodes = 3, nodeOptions = [], clientTls, msgpack, nodeEnvironment }, use) {
  const indexes = [...Array(nodes).keys()];
  const port = await findBasePort(indexes.flatMap((index) => [0, PEER_PORT_OFFSET, REDIS_PORT_OFFSET, ZOOKEEPER_PORT_OFFSET].map((offset) => index + offset)));
  // Not in the system's temporary directory: that is often memory, where a sync costs nothing.
  mkdirSync(BUILD_DIRECTORY, { recursive: true });
  const directory = mkdtempSync(join(BUILD_DIRECTORY, 'bench-'));
  const data = join(directory, 'data');
  const served = [];
  try {
    const dev = new Child('Rowlock', rowlock, ['dev', '--nodes', nodes, '--port', port, '--data', data, ...nodeOptions], nodeEnvironment);
    return await withChild(dev, interrupted, async () => {
      const token = readText(data, 'admin.token');
      const certificate = clientTls ? await makeCertificate({ directory }, 'bench') : undefined;
      const nodeApis = indexes.map((index) => new Node({ id: index + 1, port: port + index, token, ca: certificate?.pem }));
      let pids = indexes.map((index) => readText(data, `node${index + 1}`, 'pid'));
      if (certificate) {
        // `dev` has no TLS, so it only founds the cluster.
        await dev.stop();
        served.push(...nodeApis.map(({ id }) => new Child('Rowlock', rowlock, ['serve', '--data', join(data, `node${id}`), ...certificate.options], nodeEnvironment)));
        pids = served.map(({ pid }) => pid);
        for (const node of nodeApis) await until(`node ${node.id} to serve TLS`, async () => (await node.status())?.ready);
      }
      async function findLeader() {
        const isLeader = async (node) => (await node.status())?.role === 'leader';
        const id = await until('a leader', async () => (await Promise.all(nodeApis.map(isLeader))).indexOf(true) + 1);
        return { kill: () => process.kill(pids[id - 1], 'SIGKILL') };
      }
      const loadOptions = [...(certificate ? ['--tls', certificate.cert] : []), ...(msgpack ? ['--msgpack'] : [])];
      const addresses = indexes.map((index) => `${HOST}:${port + index}`);
      const certificates = certificate && Object.fromEntries(addresses.map((address) => [address, certificate.pem]));
      return use({ addresses, pids, token, data, certificates, nodeApis, loadOptions, findLeader });
    });
  } finally {
    await Promise.all(served.map((child) => child.stop()));
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  }
}

const rowlockWith = (title, variation) => ({ title, run: (settings, use) => withRowlock({ ...settings, ...variation }, use) });

/**
 * `run(settings, use)` starts one, awaits `use({addresses, pids, token})`, and removes it.
 * What is slow to start comes from `withStores(use)`, and goes into the settings of several runs as `stores`.
 */
export const SERVERS = {
  'sharedb-mongo': { title: 'ShareDB, MongoDB', run: withShareDBOnMongo, withStores: (use) => withMongoAndRedis(BUILD_DIRECTORY, use) },
  sharedb: { title: 'ShareDB, in memory', run: withShareDB },
  rowlock: { title: 'Rowlock', run: withRowlock },
  'rowlock-msgpack': rowlockWith('Rowlock, msgpack', { msgpack: true }),
  'rowlock-tls': rowlockWith('Rowlock, TLS', { clientTls: true }),
  'rowlock-tls-msgpack': rowlockWith('Rowlock, TLS, msgpack', { clientTls: true, msgpack: true }),
};
