// Takes and releases locks on Rowlock, natively and through its two ports, beside ZooKeeper, etcd and Redis.
import { join } from 'node:path';
import { BRIEF_JVM, classPath, startRedis, startServers, startZooKeeper } from '../tests/compat/support.js';
import { httpRequest } from '../tests/support/http.js';
import { HOST, PEER_OFFSET } from '../tests/support/ports.js';
import { Child } from '../tests/support/program.js';
import { describeRate, inRounds, newName, runCalls, runLoad, timingOptions } from './calls.js';
import { plotBars } from './plot.js';
import { formatNumber, markdownTable, saveReport } from './report.js';
import { tokensOfUsers, wholeNumber } from './scenario.js';
import { BUILD_DIRECTORY, portsAbove, REDIS_PORT_OFFSET, ZOOKEEPER_PORT_OFFSET } from './servers.js';

const WORKLOADS = {
  'own-locks': { title: '64 clients, own locks', unit: 'cycles/s', clients: 64, goals: { rowlock: 5, 'rowlock-zookeeper': 2 } },
  'one-lock': { title: '16 clients, one lock', unit: 'hand-offs/s', clients: 16, goals: { rowlock: 4, 'rowlock-zookeeper': 2 } },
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
  rowlock: { title: 'Rowlock', load: runCalls, offset: 0 },
  'rowlock-zookeeper': { title: 'Rowlock, ZooKeeper port', load: byZooKeeper, offset: ZOOKEEPER_PORT_OFFSET },
  'rowlock-redis': { title: 'Rowlock, Redis port', load: byRedis, offset: REDIS_PORT_OFFSET },
  zookeeper: { title: 'ZooKeeper', load: byZooKeeper, start: () => startZooKeeper({ size: 3, parent: BUILD_DIRECTORY, options: ['-Xmx1000m'] }) },
  etcd: { title: 'etcd', load: byEtcd, start: () => startEtcd({ size: 3, parent: BUILD_DIRECTORY }) },
  redis: { title: 'Redis, one node', load: byRedis, start: () => startRedis({ synced: true, parent: BUILD_DIRECTORY }) },
};

function report(figures, servers) {
  const panels = Object.entries(WORKLOADS).map(([workload, { title, unit }]) => ({
    title: `${title}: ${unit}`,
    bars: servers.map((server) => ({ label: SERVERS[server].title, ...figures[`${workload}, ${server}`] })).map((bar) => ({ ...bar, value: bar.per_s })),
  }));
  const columns = { Median: 'per_s', Lowest: 'lowest', Highest: 'highest', 'p50 ms': 'p50_ms', 'p99 ms': 'p99_ms', 'Server CPU µs': 'server_cpu_us_per_ack', 'Load CPU µs': 'load_cpu_us_per_ack' };
  const rows = panels.flatMap(({ title, bars }) => bars.map((bar) => [title, bar.label, ...Object.values(columns).map((field) => formatNumber(bar[field]))]));
  saveReport('locks.md', markdownTable(['Workload', 'Server'], Object.keys(columns), rows));
  plotBars('locks', panels);
}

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
    const figures = await inRounds(cluster, measurements);
    if (!cluster.json) report(figures, cluster.servers);
    return figures;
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
