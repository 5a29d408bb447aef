import assert from 'node:assert/strict';

import { assertConverged, at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';
import { Typists } from '../support/typists.js';

const killAll = (nodes) => Promise.all(nodes.map((node) => node.kill()));

testWithCluster('20 typists lose nothing while the leader is killed and restarted 10 times', {}, async (cluster) => {
  const random = new Random(1);
  const typists = await Typists.start(cluster, 20, random);
  for (let round = 0; round < 10; round++) {
    await typists.progress();
    const leader = await cluster.leader();
    await leader.kill();
    // It comes back either during the election or well after it.
    if (random.oneIn(2)) await typists.progress();
    await leader.start();
  }
  await typists.progress();
  await typists.finish(cluster.nodes);
});

for (const size of [1, 3, 5]) {
  testWithCluster(`killing all of ${size} right after an ack loses no text, row id or lock`, { size }, async (cluster) => {
    const id = await cluster.createDocument('first\nsecond\nthird');
    const { client, session, doc } = await openEditor(cluster, 'ada', id);
    await call(doc, 'submitOp', at(5, { insert: '\nadded' }));
    const { fence } = await session.lock(doc, 6);
    const expected = await cluster.nodes[0].rows(id);
    assert.equal(expected[1].lock.fence, fence);

    for (const digit of '123') {
      await call(doc, 'submitOp', at(6, { insert: digit }));
      await killAll(cluster.nodes);
      await cluster.startNodes();
      expected[1].text = digit + expected[1].text;
      for (const node of cluster.nodes) assert.deepEqual(await node.rows(id), expected);
    }

    const later = await session.lock(doc, 0);
    await killAll(cluster.nodes);
    await cluster.startNodes();
    assert.ok(later.fence > fence);
    assert.equal((await cluster.nodes.at(-1).rows(id))[0].lock.fence, later.fence);
    await assertConverged([doc], cluster.nodes);
    assert.deepEqual([client.errors, client.refusals], [[], []]);
  });
}

testWithCluster('typists on a single node lose nothing when it is killed', { size: 1 }, async (cluster) => {
  const typists = await Typists.start(cluster, 5, new Random(2));
  for (let round = 0; round < 3; round++) {
    await typists.progress();
    await killAll(cluster.nodes);
    await cluster.startNodes();
  }
  await typists.progress();
  await typists.finish(cluster.nodes);
});

testWithCluster('five nodes go on with two dead, the leader among them', { size: 5 }, async (cluster) => {
  const random = new Random(3);
  const typists = await Typists.start(cluster, 10, random);
  for (let round = 0; round < 2; round++) {
    await typists.progress();
    const leader = await cluster.leader();
    await killAll([leader, random.pick(cluster.nodes.filter((node) => node !== leader))]);
    await cluster.leader();
    await typists.progress();
    await cluster.startNodes();
  }
  await typists.finish(cluster.nodes);
});
