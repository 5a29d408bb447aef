import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { run } from '../support/program.js';
import { until } from '../support/wait.js';

const pidOf = (node) => Number(readFileSync(join(node.directory, 'pid'), 'utf8'));
const exists = (pid) => existsSync(`/proc/${pid}`);

for (const signal of ['SIGINT', 'SIGTERM']) {
  testWithCluster(`dev stops its nodes on ${signal}, and resumes from its directory`, { started: false }, async (cluster) => {
    const dev = await cluster.startDev();
    const { token } = cluster;
    const id = await cluster.createDocument('kept\nacross runs');
    const rows = await cluster.nodes[0].rows(id);
    const pids = cluster.nodes.map(pidOf);
    assert.deepEqual(pids.filter(exists), pids);

    assert.equal(await dev.stop(signal), 0);
    assert.deepEqual(pids.filter(exists), []);
    assert.doesNotMatch(dev.stderr, /has ended/);

    await cluster.startDev([]);
    assert.equal(cluster.token, token);
    for (const node of cluster.nodes) assert.deepEqual(await node.rows(id), rows);
  });
}

testWithCluster('dev leaves a dead node dead, and one that serve started alone', { started: false }, async (cluster) => {
  const dev = await cluster.startDev();
  const [first, victim, third] = cluster.nodes;
  const deadPid = pidOf(victim);
  process.kill(deadPid, 'SIGKILL');
  await until('dev to report the death', () => dev.stderr.includes(`serve --data '${victim.directory}'`));

  await cluster.leader([first, third]);
  const id = await cluster.createDocument('written by two');
  assert.equal(await victim.status(), null);
  assert.equal(pidOf(victim), deadPid);

  await victim.start();
  assert.notEqual(pidOf(victim), deadPid);
  assert.equal(await victim.text(id), 'written by two');
  assert.equal(await dev.stop(), 0);
  assert.equal((await victim.status()).id, victim.id);
});

testWithCluster('serve refuses a directory that a running node uses', { size: 1, started: false }, async (cluster) => {
  await cluster.startDev();
  const [node] = cluster.nodes;
  const pid = pidOf(node);
  const second = await run(cluster.program, ['serve', '--data', node.directory]);
  assert.notEqual(second.status, 0);
  assert.match(second.stderr, /in use by another process/);
  assert.equal(pidOf(node), pid);
  assert.equal(await node.putText('still-served', 'text'), 1);
});
