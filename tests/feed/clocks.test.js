// Wrong wall clocks must not bring retention forward.
import assert from 'node:assert/strict';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { testWithCluster } from '../support/cluster.js';
import { makeLeader } from '../support/operator.js';
import { RELEASE } from '../support/program.js';
import { shiftClock } from '../support/shifted-clock.js';
import { until } from '../support/wait.js';
import { Feed } from './support.js';

// Past twice the retention, but within what members' certificates allow.
const FAR_S = 20 * 86_400;
// Several rounds of reports and sweeps.
const SWEEPS_MS = 1200;

testWithCluster('the feed and history outlast a wrong clock on the leader, and a jump of all clocks', { program: RELEASE }, async (cluster) => {
  const [leader] = cluster.nodes;
  const feed = new Feed(leader);
  const clockOf = (node) => join(cluster.directory, `clock${node.id}`);
  async function restartWith(shifts) {
    await Promise.all(cluster.nodes.map((node) => node.stop()));
    for (const [index, node] of cluster.nodes.entries()) {
      shiftClock(clockOf(node), shifts[index]);
      node.environment = { LD_PRELOAD: resolve('build/jepsen/bin/shifted_clock.so'), TEST_CLOCK_SHIFT: clockOf(node), ROWLOCK_HISTORY_RETENTION: '7d' };
    }
    await cluster.startNodes();
    await makeLeader(cluster, leader);
  }
  async function assertAllKept(when) {
    await cluster.allMerged();
    await sleep(SWEEPS_MS);
    assert.equal((await feed.all('start')).length, 2, when);
    assert.equal((await feed.send('GET', '/v1/docs/notes/a/text?v=1')).text, 'one', when);
  }

  await restartWith([-FAR_S, 0, 0]);
  await sleep(SWEEPS_MS);
  for (const text of ['one', 'two']) await feed.must('PUT', '/v1/docs/notes/a', { text });
  await restartWith([0, 0, 0]);
  await assertAllKept('after the leader was behind');

  await restartWith([FAR_S, 0, 0]);
  await assertAllKept('while the leader is ahead');

  await restartWith([0, 0, 0]);
  for (const node of cluster.nodes) shiftClock(clockOf(node), FAR_S);
  await assertAllKept('after all clocks have jumped');

  await restartWith([FAR_S, FAR_S, 0]);
  await until('the events to expire once the majority has that date', async () => !(await feed.all('start')).length);
});
