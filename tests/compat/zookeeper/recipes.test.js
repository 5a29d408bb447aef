import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { testWithCluster } from '../../support/cluster.js';
import { HOST } from '../../support/ports.js';
import { until } from '../../support/wait.js';
import { connect, locksToken, ok, zookeeperPort } from '../../zookeeper/support.js';
import { ConnectionLoss } from '../../zookeeper/wire.js';
import { startJava, startPython, startZkCli } from '../support.js';

const COUNTERS = ['/mutex', '/latch', '/lock', '/election', '/counter'];
const KILLS = 3;
const UPDATES_BETWEEN_KILLS = 15;
const POLL_MS = 200;

/** Calls `act` with a session of its own, and again if an election gets in the way. */
function inSession(cluster, act) {
  return until('an answer', async () => {
    try {
      const client = await connect(cluster);
      const result = await act(client);
      await client.closeSession();
      return result;
    } catch (error) {
      if (!(error instanceof ConnectionLoss)) throw error;
    }
  });
}

const readCounters = (cluster) => inSession(cluster, (client) => Promise.all(COUNTERS.map(async (path) => Number((await ok(client.getData(path))).data))));

testWithCluster('Curator and kazoo lose no update while leaders are killed', { settings: ['--zookeeper'] }, async (cluster, t) => {
  await inSession(cluster, (client) => Promise.all(COUNTERS.map((path) => client.create(path, { data: '0' }))));
  const address = cluster.nodes.map((node) => `${HOST}:${zookeeperPort(node)}`).join();
  const environment = { TOKEN: await locksToken(cluster, 'recipes') };
  const drivers = [
    startJava('zookeeper', 'CuratorRecipes', [address], { environment }),
    startPython('tests/compat/zookeeper/kazoo_recipes.py', [address], { environment }),
  ];
  t.after(() => Promise.all(drivers.map((driver) => driver.stop('SIGKILL'))));

  async function allAdvance() {
    const before = await readCounters(cluster);
    await until('every counter to advance', async () => {
      for (const driver of drivers) assert.ok(driver.isRunning, driver.stderr);
      await sleep(POLL_MS);
      return (await readCounters(cluster)).every((value, i) => value >= before[i] + UPDATES_BETWEEN_KILLS);
    });
  }
  await allAdvance();
  for (let kill = 0; kill < KILLS; kill++) {
    await cluster.replaceLeader();
    await cluster.leader();
    await allAdvance();
  }
  await inSession(cluster, (client) => client.create('/stop'));
  for (const driver of drivers) assert.equal(await driver.ended(), 0, driver.stderr);

  const reports = drivers.flatMap((driver) => driver.stdout.trim().split('\n')).map((line) => line.split(' '));
  const sum = (path, column) => reports.filter(([name]) => name === path).reduce((total, report) => total + Number(report[column]), 0);
  const values = await readCounters(cluster);
  for (const [i, path] of COUNTERS.entries()) {
    // kazoo's counter adds again when it has lost the reply, as it does with ZooKeeper.
    const repeats = path === '/counter' ? sum(path, 2) : 0;
    assert.ok(values[i] >= sum(path, 1) && values[i] <= sum(path, 1) + repeats, `${path} is ${values[i]} after ${sum(path, 1)} updates`);
  }

  const cli = startZkCli(address, ['-waitforconnection'], `ls /\naddauth digest me:${environment.TOKEN}\nget /mutex\nquit\n`);
  await cli.ended();
  assert.match(cli.stderr, /^Insufficient permission : \/$/m);
  assert.match(cli.stdout, new RegExp(`^${values[0]}$`, 'm'));
  t.diagnostic(COUNTERS.map((path, i) => `${path} ${values[i]}`).join(', '));
});
