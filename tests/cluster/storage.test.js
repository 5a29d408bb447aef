import assert from 'node:assert/strict';

import { assertConverged, at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { segmentsOf } from '../support/disks.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const SHORT_LOG = { settings: ['--log-retention', '16KiB'] };
const INSTALLED_COPY = /continuing from the copy of the store/;

/** Writes until none of `nodes` has the log that it has now. */
async function outgrowLog(nodes) {
  const newest = nodes.map((node) => segmentsOf(node).at(-1));
  let count = 0;
  await until('the log to be compacted', async () => {
    await nodes[0].putText('filler', String(count++ % 10).repeat(16_000));
    return count > 20 && nodes.every((node, i) => segmentsOf(node)[0] > newest[i]);
  });
}

testWithCluster('a node that was down while the log was compacted catches up, and can lead', SHORT_LOG, async (cluster) => {
  const [absent, ...others] = cluster.nodes;
  const id = await cluster.createDocument('one\ntwo\n');
  const ada = await openEditor(cluster, 'ada', id, { first: 1 });
  const typists = await Typists.start(cluster, 4, new Random(4));
  await absent.kill();
  await ada.session.lock(ada.doc, 4);
  await call(ada.doc, 'submitOp', at(4, { insert: 'locked ' }));
  await outgrowLog(others);

  await cluster.startNodes();
  await typists.finish(cluster.nodes);
  assert.match(absent.log, INSTALLED_COPY);
  assert.deepEqual(await absent.rows(id), await others[0].rows(id));

  // As the leader it needs the copy's history to transform, and its locks to refuse.
  await cluster.replaceLeaderUntil((leader) => leader === absent);
  const bob = await cluster.socket({ node: absent });
  const ack = await bob.submit(id, 1, { op: [{ retain: 5 }, { insert: 'no' }, { retain: 3 }, { insert: 'end' }] });
  assert.equal(ack.refused.holder, 'ada');
  assert.equal(await absent.text(id), 'one\nlocked two\nend');
});

testWithCluster('a node that installs a copy of the store closes its sockets with 1013', SHORT_LOG, async (cluster) => {
  const proxy = await cluster.proxyFirstNode();
  const [behind, ...others] = cluster.nodes;
  const id = await cluster.createDocument('before');
  const doc = await cluster.client({ nodes: [behind] }).subscribe(id);
  const socket = await cluster.socket({ node: behind });
  await socket.ask('s', id);

  proxy.cut();
  proxy.closeConnections();
  await others[0].putText(id, 'before and after');
  await outgrowLog(others);
  proxy.heal();

  assert.equal((await socket.closed()).code, 1013);
  assert.deepEqual((await assertConverged([doc], cluster.nodes)).data.ops, [{ insert: 'before and after' }]);
  assert.match(behind.log, INSTALLED_COPY);
});

testWithCluster('documents stay right with no cache', { settings: ['--cache-size', '0'] }, async (cluster) => {
  const typists = await Typists.start(cluster, 5, new Random(5));
  const texts = Array.from({ length: 6 }, (_, i) => `a row of document ${i} 😀\n`.repeat(4 ** i));
  const ids = await Promise.all(texts.map((text) => cluster.createDocument(text)));
  const rowIds = async (node, id) => (await node.rows(id)).map((row) => row.id);
  const originalRowIds = await Promise.all(ids.map((id) => rowIds(cluster.nodes[0], id)));
  const holder = await cluster.socket();
  const { fence } = await holder.ask('lock', ids[0], { index: 0, ttl: 600_000 });

  for (const node of cluster.nodes) {
    // Only a merged document can leave memory.
    await cluster.allMerged();
    for (const [i, id] of ids.entries()) {
      const writer = i ? await cluster.socket({ node }) : holder;
      // Based on the first version, so that the history is read back too.
      assert.equal((await writer.submit(id, 1, { op: at(2, { insert: `${node.id}` }) })).v, node.id);
    }
  }
  await typists.finish(cluster.nodes);
  await cluster.allMerged();

  for (const node of cluster.nodes) {
    for (const [i, id] of ids.entries()) {
      assert.equal(await node.text(id), `a 123${texts[i].slice(2)}`);
      assert.deepEqual(await rowIds(node, id), originalRowIds[i]);
    }
    assert.equal((await node.rows(ids[0]))[0].lock.fence, fence);
  }
});
