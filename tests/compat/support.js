// The stock clients that `make compat` installs, and the real servers to compare Rowlock with.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

import { HOST, reservePorts } from '../support/ports.js';
import { Child } from '../support/program.js';
import { until } from '../support/wait.js';

const PLACE = resolve('build/compat');
const LOG_WARNINGS = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
const DEBIAN_ZOOKEEPER = ['zookeeper', 'zookeeper-jute', 'slf4j-api', 'slf4j-simple', 'metrics-core', 'snappy-java', 'commons-cli']
  .map((name) => `/usr/share/java/${name}.jar`)
  .join(':');

/** Options for a Java process that lives for seconds: the optimising compiler would cost more than it saves. */
export const BRIEF_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData'];

/** Has redis-py and kazoo. */
export const PYTHON = `${PLACE}/python/bin/python`;

/** Redisson, or Curator and ZooKeeper's client, with the compiled sources of this folder and of the family's. */
export const classPath = (family) => `${PLACE}/${family}/classes:${PLACE}/${family}/jars/*`;

/** Starts a class of `family`, which is 'redis' or 'zookeeper'. `input` is as for `Child`. */
export function startJava(family, mainClass, args = [], { environment, input, options = [] } = {}) {
  return new Child('java', [...BRIEF_JVM, LOG_WARNINGS, ...options, '-cp', classPath(family), mainClass, ...args], environment, input);
}

export function startPython(script, args = [], { environment, input } = {}) {
  return new Child(PYTHON, ['-B', '-u', script, ...args], environment, input);
}

/** Starts what zkCli.sh starts. It runs the command in `args`, or else the lines of `input`. */
export function startZkCli(address, args = [], input = '') {
  return new Child('java', [...BRIEF_JVM, LOG_WARNINGS, '-cp', DEBIAN_ZOOKEEPER, 'org.apache.zookeeper.ZooKeeperMain', '-server', address, ...args], {}, input);
}

/** What a port answers to `request` before it closes, or nothing. */
function ask(port, request) {
  return new Promise((done) => {
    let answer = '';
    const socket = connect(port, HOST, () => socket.write(request));
    socket.setTimeout(2000, () => socket.destroy());
    socket.on('data', (bytes) => (answer += bytes));
    socket.on('error', () => {}).on('close', () => done(answer));
  });
}

/**
 * Starts `size` processes with `launch({ index, ports, directory })`, and waits until `isReady(port)` for each.
 * Their data is under `parent`. Returns `{ port, ports, address, children, stop }`, where `address` lists every `host:port`.
 */
export async function startServers({ name, size = 1, parent = tmpdir(), launch, isReady }) {
  const reserved = await reservePorts();
  const top = mkdtempSync(join(parent, `rowlock-${name}-`));
  const ports = Array.from({ length: size }, (_, index) => reserved.first + index);
  const children = [];
  async function stop() {
    await Promise.all(children.map((child) => child.stop('SIGKILL')));
    rmSync(top, { recursive: true, force: true });
    await reserved.release();
  }
  try {
    for (const index of ports.keys()) {
      const directory = join(top, String(index));
      mkdirSync(directory, { mode: 0o700 });
      children.push(launch({ index, ports, directory }));
    }
    for (const port of ports) {
      await until(`${name} to serve`, () => {
        for (const child of children) assert.ok(child.isRunning, `${name} ended: ${child.stdout}${child.stderr}`);
        return isReady(port);
      });
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { port: ports[0], ports, address: ports.map((port) => `${HOST}:${port}`).join(), children, stop };
}

/** With `synced`, each write is on disk before its reply. */
export function startRedis({ synced = false, args = [], parent } = {}) {
  const durability = synced ? ['--appendonly', 'yes', '--appendfsync', 'always'] : [];
  const launch = ({ ports, directory }) =>
    new Child(`${PLACE}/redis-server`, ['--bind', HOST, '--port', ports[0], '--dir', directory, '--save', '', ...durability, ...args]);
  return startServers({ name: 'redis', parent, launch, isReady: async (port) => /^(\+PONG|-NOAUTH)/.test(await ask(port, 'PING\r\nQUIT\r\n')) });
}

/** `settings` go into zoo.cfg, and `options` to Java. */
export function startZooKeeper({ size = 1, settings = {}, options = BRIEF_JVM, parent } = {}) {
  function launch({ index, ports, directory }) {
    const members = size > 1 ? ports.map((port, i) => [`server.${i + 1}`, `${HOST}:${port + 100}:${port + 200}`]) : [];
    const configuration = {
      tickTime: 2000,
      initLimit: 10,
      syncLimit: 5,
      maxClientCnxns: 0,
      dataDir: directory,
      clientPortAddress: HOST,
      clientPort: ports[index],
      'admin.enableServer': false,
      ...Object.fromEntries(members),
      ...settings,
    };
    const file = join(directory, 'zoo.cfg');
    writeFileSync(file, Object.entries(configuration).map(([name, value]) => `${name}=${value}\n`).join(''));
    writeFileSync(join(directory, 'myid'), `${index + 1}\n`);
    return new Child('java', [...options, LOG_WARNINGS, '-cp', DEBIAN_ZOOKEEPER, 'org.apache.zookeeper.server.quorum.QuorumPeerMain', file]);
  }
  return startServers({ name: 'zookeeper', size, parent, launch, isReady: async (port) => /^Mode: /m.test(await ask(port, 'srvr')) });
}
