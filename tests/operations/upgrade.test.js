import assert from 'node:assert/strict';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { EXIT, UNFOUNDED, allWell, assertEnded, assertRefused, blankNode, enrol, found, invite, placeOf, restore, succeed } from '../support/operator.js';
import { Random } from '../support/random.js';
import { Rest } from '../support/rest.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const LATER_RELEASE = { TEST_CLUSTER_VERSION: '4' };
const TOO_OLD = /newer format: it is at cluster version 4, and this program supports only 3/;

async function restartAs(node, environment) {
  await node.stop();
  node.environment = environment;
  await node.start();
}

testWithCluster('the cluster version rises once every member supports it, and older programs are then refused', {}, async (cluster) => {
  const typists = await Typists.start(cluster, 3, new Random(81));
  const [first, second, third] = cluster.nodes;
  async function assertVersions(supported, inUse) {
    await until(`the members to support ${supported}`, async () => {
      return (await allWell(cluster)).members.map((member) => member.supported_version).join() === supported;
    });
    await typists.progress();
    await until(`version ${inUse}`, async () => (await allWell(cluster)).cluster_version === inUse);
  }

  await restartAs(first, LATER_RELEASE);
  await assertVersions('4,3,3', 3);
  // Until then, a node can go back.
  await restartAs(first, {});
  await assertVersions('3,3,3', 3);
  await restartAs(first, LATER_RELEASE);
  await restartAs(second, LATER_RELEASE);
  await assertVersions('4,4,3', 3);

  // One that is down might come back as it was.
  await third.stop();
  await typists.progress();
  await cluster.allMerged();
  assert.equal((await first.status()).cluster_version, 3);
  await restartAs(third, LATER_RELEASE);
  await assertVersions('4,4,4', 4);
  await typists.finish(cluster.nodes);

  await cluster.allMerged();
  await third.stop();
  third.environment = {};
  assertEnded(await third.runToEnd(), EXIT.refused, TOO_OLD);
  for (const command of [['check'], ['recover', '--yes']]) await assertRefused(cluster, [...command, '--data', third.directory], TOO_OLD);
  await restartAs(third, LATER_RELEASE);

  const joiner = blankNode(cluster);
  await assertRefused(cluster, ['init', '--join', await invite(cluster), ...placeOf(cluster, joiner)], /at version 4, and the new node supports only 3/);
  joiner.environment = LATER_RELEASE;
  await (await enrol(cluster, joiner)).start();
  assert.equal((await allWell(cluster)).members.length, 4);

  const backup = join(cluster.directory, 'backup');
  await succeed(cluster, ['backup', backup]);
  const restored = blankNode(cluster, { environment: LATER_RELEASE });
  await assertRefused(cluster, ['restore', backup, ...placeOf(cluster, restored)], TOO_OLD);
  assert.equal((await (await restore(cluster, backup, restored)).status()).cluster_version, 4);
});

testWithCluster('services wait for the last member to be upgraded', UNFOUNDED, async (cluster) => {
  const node = await found(cluster, blankNode(cluster, { environment: { TEST_CLUSTER_VERSION: '1' } }));
  const rest = new Rest(node);
  const writes = [['/v1/transactions', { do: [{ c: 'docs', d: 'new', text: 'x' }] }], ['/v1/counters/n', {}], ['/v1/locks/l', {}]];
  await rest.must('PUT', '/v1/docs/docs/old', { text: 'kept' });
  for (const write of writes) assert.deepEqual(await rest.refusal('POST', ...write), [501, 'ERR_NOT_SUPPORTED']);

  await restartAs(node, {});
  await until('version 3', async () => (await node.status()).cluster_version === 3);
  for (const write of writes) await rest.must('POST', ...write);
  assert.equal((await rest.send('GET', '/v1/docs/docs/old/text')).text, 'kept');
});
