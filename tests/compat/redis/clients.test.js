// Unmodified clients guard counters while leaders are killed.
//
// Under its lock, a worker reads a counter, pauses, writes one more, and prints the lock's name and
// that number. Two holders at once, or a write that an election lost, would print a number twice.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect as connectTcp, createServer } from 'node:net';
import { join } from 'node:path';

import { connect, locksToken, redisPort, times } from '../../redis/support.js';
import { testWithCluster } from '../../support/cluster.js';
import { HOST } from '../../support/ports.js';
import { Child } from '../../support/program.js';
import { until } from '../../support/wait.js';
import { startJava, startPython } from '../support.js';

const KILLS = Number(process.env.KILLS ?? 3);
const TURNS_BETWEEN_KILLS = 5;
const COUNTING = ['lock', 'fair-lock', 'write-lock', 'fenced-lock', 'redis-py', 'redlock'];
const ALL = [...COUNTING, 'read-lock', 'atomic-long'];

/** Each client takes one address. This spreads its connections over the nodes that run. */
async function startBalancer(cluster) {
  let turn = 0;
  const server = createServer({ noDelay: true }, (caller) => {
    const nodes = cluster.startedNodes;
    const target = connectTcp({ port: redisPort(nodes[turn++ % nodes.length]), host: HOST, noDelay: true });
    for (const [from, to] of [[caller, target], [target, caller]]) from.on('error', () => {}).on('close', () => to.destroy()).pipe(to);
  });
  await once(server.listen(cluster.ports.spare(), HOST), 'listening');
  cluster.atTearDown(() => server.close());
  return `${HOST}:${server.address().port}`;
}

const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

testWithCluster('Redisson, redis-py and redlock lose no update while leaders are killed', { settings: ['--redis', '--election-timeout', '600ms'] }, async (cluster, t) => {
  const stopFile = join(cluster.directory, 'stop');
  const args = [await startBalancer(cluster), stopFile];
  const environment = { TOKEN: await locksToken(cluster, 'workers') };
  const workers = [
    startJava('redis', 'RedissonWorkers', args, { environment }),
    startPython('tests/compat/redis/redis_py_workers.py', args, { environment }),
    new Child(process.execPath, ['tests/compat/redis/redlock-workers.js', ...args], environment),
  ];
  cluster.atTearDown(() => Promise.all(workers.map((worker) => worker.stop('SIGKILL'))));

  const printed = (name) => workers.flatMap(({ stdout }) => [...stdout.matchAll(new RegExp(`^${name} (.*)\n`, 'gm'))].map(([, rest]) => rest.trim().split(' ').map(Number)));
  const numbersOf = (name) => printed(name).map(([number]) => number);
  const awaitPrinted = (name, isEnough) => until(`more from ${name}`, () => {
    for (const worker of workers) assert.ok(worker.isRunning, worker.stderr);
    return isEnough(numbersOf(name));
  });
  async function awaitProgress() {
    const before = ALL.map((name) => printed(name).length);
    for (const [i, name] of ALL.entries()) await awaitPrinted(name, ({ length }) => length >= before[i] + TURNS_BETWEEN_KILLS);
  }

  for (let kills = 0; kills < KILLS; kills++) {
    await awaitProgress();
    await cluster.replaceLeader();
  }
  await awaitProgress();
  // Cluster time stands still in elections, so one lease by the client's clock would prove nothing.
  await awaitPrinted('watchdog', (leases) => leases.at(-1) >= 2 || leases.includes(-1));
  writeFileSync(stopFile, '');
  for (const worker of workers) assert.equal(await worker.ended(), 0, worker.stderr);
  t.diagnostic(ALL.map((name) => `${name} ${printed(name).length}`).join(', '));

  const client = await connect(cluster);
  for (const name of COUNTING) {
    const numbers = ascending(numbersOf(name));
    assert.deepEqual(numbers, times(numbers.length, (i) => i + 1), `${name} lost an update`);
    assert.equal(await client.call('GET', `count:${name}`), `${numbers.length}`);
  }
  const fences = printed('fenced-lock').sort(([a], [b]) => a - b).map(([, fence]) => fence);
  assert.deepEqual(fences, ascending([...new Set(fences)]), 'a fence did not rise');
  assert.deepEqual(new Set(numbersOf('read-lock')), new Set([0]), 'a writer got past a reader');
  assert.ok(!numbersOf('watchdog').includes(-1), 'the watchdog lost its lock');
  const ids = numbersOf('atomic-long');
  assert.equal(new Set(ids).size, ids.length, 'an id came twice');
  assert.ok(Number(await client.call('GET', 'ids')) >= Math.max(...ids));
});
