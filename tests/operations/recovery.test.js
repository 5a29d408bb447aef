import assert from 'node:assert/strict';

import { testWithCluster } from '../support/cluster.js';
import { fingerprint } from '../support/disks.js';
import { EXIT, UNFOUNDED, assertEnded, assertRefused, enrol, found, grow, membership, rowlock, startFounder, succeed } from '../support/operator.js';
import { openEditor } from '../support/session.js';
import { until } from '../support/wait.js';

testWithCluster('recover says what may be lost, asks, and leaves a cluster that can grow', {}, async (cluster) => {
  const [lost, survivor] = cluster.nodes;
  const id = await cluster.createDocument('one\ntwo\n');
  const ada = await openEditor(cluster, 'ada', id);
  const { fence } = await ada.session.lock(ada.doc, 0);
  await cluster.nodes[0].putText('latest', 'perhaps only in the log');
  const rows = await survivor.rows(id);
  await Promise.all(cluster.nodes.map((node) => node.kill()));

  const recover = ['recover', '--data', survivor.directory];
  const before = fingerprint(survivor.directory);
  for (const input of ['no\n', 'yes\n', '']) {
    const declined = await rowlock(cluster, recover, { input });
    assertEnded(declined, EXIT.refused, /log ends in term \d+, at entry \d+[^]*lost for good[^]*Node 1 at .* is left out[^]*Node 3 at [^]*nothing has changed/);
    assert.deepEqual(fingerprint(survivor.directory), before);
  }

  assert.match(await succeed(cluster, recover, { input: 'recover\n' }), /Node 2 is now the only member/);
  assert.equal(await succeed(cluster, ['check', '--data', survivor.directory]), 'No damage found.');
  await startFounder(cluster, survivor);
  assert.equal(await survivor.text('latest'), 'perhaps only in the log');
  assert.deepEqual(await survivor.rows(id), rows.map((row) => ({ ...row, lock: null })));
  await until('the earlier client to be told', () => ada.client.errors.some(({ code }) => code === 'ERR_CLUSTER_RESTORED'));
  assert.ok((await (await cluster.socket({ node: survivor })).ask('lock', id, { index: 0 })).fence > fence);

  const [added] = await grow(cluster, 2);
  assert.equal(await added.text('latest'), 'perhaps only in the log');

  // A member that was left out comes back after all.
  await lost.start();
  await lost.logged(/no link with node 2: .*certificate/);
  await lost.stop();
  assert.equal(await membership(cluster), '2:voter 4:voter 5:voter');
});

testWithCluster('recover refuses a node that never had the data', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const blank = await enrol(cluster);
  await assertRefused(cluster, ['recover', '--yes', '--data', blank.directory], /never caught up, so it has no data to recover/);
  await blank.start();
  assert.equal(await membership(cluster), '1:voter 2:voter');
});
