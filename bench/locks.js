// Takes and releases locks on Rowlock, natively and through its two ports, beside ZooKeeper, etcd and Redis.
import { join } from 'node:path';
import { BRIEF_JVM, classPath, startRedis, startServers, startZooKeeper } from '../tests/compat/support.js';
import { httpRequest } from '../tests/support/http.js';
import { HOST, PEER_OFFSET } from '../tests/support/ports.js';
import { Child } from '../tests/support/program.js';
import { describeRate, inRounds, newName, runCalls, runLoad, timingOptions } from './calls.js';
import { tokensOfUsers, wholeNumber } from './scenario.js';
import { BUILD_DIRECTORY, portsAbove, REDIS_PORT_OFFSET, ZOOKEEPER_PORT_OFFSET } from './servers.js';

const WORKLOADS = {
  'own-locks': { clients: 64, goals: { rowlock: 5, 'rowlock-zookeeper': 2 } },
  'one-lock': { clients: 16, goals: { rowlock: 4, 'rowlock-zookeeper': 2 } },
};

const driverArguments = (run, workload) => [workload, newName(), run.clients, run['warm-up'], run.seconds, ...run.addresses];
const JAVA = [...BRIEF_JVM, '-Dzookeeper.sasl.client=false', '-Dorg.slf4j.simpleLogger.defaultLogLevel=error'];

const byRedis = (run, workload) => runCalls(run, `redis-${workload}`);
const byZooKeeper = (run, workload) =>
  runLoad(run, "ZooKeeper's client", 'java', [...JAVA, '-cp', `${BUILD_DIRECTORY}/bench:${classPath('zookeeper')}`, 'ZooKeeperLocks', ...driverArguments(run, workload)]);
const byEtcd = (run, workload) => runLoad(run, "etcd's client", join(BUILD_DIRECTORY, 'bench/etcd-locks'), driverArguments(run, workload));

function startEtcd({ size, parent }) {
  const url = (port) => `http://${HOST}:${port}`;
  function launch({ index, ports, directory }) {
    const [clients, peers] = [url(ports[index]), url(ports[index] + PEER_OFFSET)];
    return new Child(join(BUILD_DIRECTORY, 'etcd/usr/bin/etcd'), [
      ...['--name', index, '--data-dir', directory, '--logger', 'zap', '--log-level', 'error'],
      ...['--listen-client-urls', clients, '--advertise-client-urls', clients, '--listen-peer-urls', peers, '--initial-advertise-peer-urls', peers],
      ...['--initial-cluster', ports.map((port, i) => `${i}=${url(port + PEER_OFFSET)}`).join()],
    ]);
  }
  const isReady = (port) => httpRequest(port, 'GET', '/health').then(({ status }) => status === 200, () => false);
  return startServers({ name: 'etcd', size, parent, launch, isReady });
}

// Peers keep their data where Rowlock does, so that a sync costs the same.
const SERVERS = {
  rowlock: { load: runCalls, offset: 0 },
  'rowlock-zookeeper': { load: byZooKeeper, offset: ZOOKEEPER_PORT_OFFSET },
  'rowlock-redis': { load: byRedis, offset: REDIS_PORT_OFFSET },
  zookeeper: { load: byZooKeeper, start: () => startZooKeeper({ size: 3, parent: BUILD_DIRECTORY, options: ['-Xmx1000m'] }) },
  etcd: { load: byEtcd, start: () => startEtcd({ size: 3, parent: BUILD_DIRECTORY }) },
  redis: { load: byRedis, start: () => startRedis({ synced: true, parent: BUILD_DIRECTORY }) },
};

async function measure(cluster) {
  const peers = [];
  async function reach({ offset, start }) {
    if (!start) return { addresses: portsAbove(cluster.addresses, offset), tokens: await tokensOfUsers(cluster) };
    peers.push(await start());
    return { addresses: peers.at(-1).address.split(','), pids: peers.at(-1).children.map(({ pid }) => pid) };
  }
  try {
    const runs = {};
    for (const server of cluster.servers) runs[server] = { ...cluster, ...(await reach(SERVERS[server])) };
    const measurements = {};
    for (const [workload, { clients }] of Object.entries(WORKLOADS)) {
      for (const [server, run] of Object.entries(runs)) measurements[`${workload}, ${server}`] = () => SERVERS[server].load({ ...run, clients }, workload);
      if (runs.zookeeper) await byZooKeeper({ ...runs.zookeeper, clients, 'warm-up': cluster['warm-up'], seconds: cluster['zookeeper-warm-up'] / 2 }, workload);
    }
    return await inRounds(cluster, measurements);
  } finally {
    await Promise.all(peers.map((peer) => peer.stop()));
  }
}

function judge(figures) {
  const rows = Object.entries(figures).map(([name, rates]) => ({ name, figure: describeRate(rates) }));
  for (const [workload, { goals }] of Object.entries(WORKLOADS)) {
    for (const [server, goal] of Object.entries(goals)) {
      const name = `${workload}, ${server}`;
      const ratio = figures[name]?.per_s / figures[`${workload}, zookeeper`]?.per_s;
      if (ratio) rows.push({ name, figure: `${ratio.toFixed(2)}× ZooKeeper`, goal: `${goal}×`, isMet: ratio >= goal });
    }
  }
  return rows;
}

const names = Object.keys(SERVERS).join();

export const benchmarkLocks = {
  name: 'locks',
  nodeOptions: ['--redis', '--zookeeper', '--anonymous-locks'],
  options: {
    servers: { meaning: 'which to measure', usual: names, takes: `some of ${names}`, read: (text) => (text.split(',').every((name) => Object.hasOwn(SERVERS, name)) ? [...new Set(text.split(','))] : undefined) },
    ...timingOptions(3),
    'zookeeper-warm-up': wholeNumber('seconds of load before the first round, for its compiler', 40),
  },
  measure,
  judge,
};
