import assert from 'node:assert/strict';

import { assertConverged, at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';

const PROMISED_MS = 5000;

async function promptly(promise) {
  const start = performance.now();
  const result = await promise;
  const elapsedMs = performance.now() - start;
  assert.ok(elapsedMs < PROMISED_MS, `the answer took ${Math.round(elapsedMs)} ms`);
  return result;
}

function assertNoQuorum({ status, json }) {
  assert.deepEqual([status, json.code, json.outcome], [503, 'ERR_NO_QUORUM', 'refused']);
}

const put = (node, id, body) => node.requestOnce('PUT', documentPath(id, '/text'), { body });

for (const role of ['leader', 'follower']) {
  testWithCluster(`a cut-off ${role} acknowledges nothing, serves no stale read, and heals`, {}, async (cluster) => {
    const proxy = await cluster.proxyFirstNode();
    const [alone, ...majority] = cluster.nodes;
    const id = await cluster.createDocument('old');
    const typedId = await cluster.createDocument('');
    await cluster.replaceLeaderUntil((leader) => (leader === alone) === (role === 'leader'));
    const [writer, locker, reader, idler] = await Promise.all([1, 2, 3, 4].map(() => cluster.socket({ node: alone })));
    const client = cluster.client();
    const doc = await client.subscribe(typedId);

    proxy.cut();
    writer.send(writer.opMessage(id, 1, { op: [{ insert: 'lost ' }] }));
    locker.send({ a: 'lock', c: COLLECTION, d: id, index: 0 });
    const readAfterMajorityWrote = async () => {
      await majority[0].putText(id, 'new');
      reader.send({ a: 'f', c: COLLECTION, d: id });
      return Promise.all([promptly(alone.requestOnce('GET', documentPath(id, '/text'))), promptly(reader.closed())]);
    };
    const [[staleRead], earlyWrite] = await Promise.all([
      readAfterMajorityWrote(),
      promptly(put(alone, 'early', 'lost')),
      promptly(writer.closed()),
      promptly(locker.closed()),
      idler.closed(),
      // The stock client is sent away, and its resend commits elsewhere.
      call(doc, 'submitOp', at(0, { insert: 'moved on' })),
    ]);
    assertNoQuorum(staleRead);
    assert.equal(earlyWrite.status, 503);
    for (const socket of [writer, locker, reader, idler]) assert.deepEqual([socket.closure.code, socket.inbox], [1013, []]);

    // By now the node knows that it is cut off, so it can be sure that nothing changed.
    assertNoQuorum(await promptly(put(alone, 'late', 'refused')));
    assertNoQuorum(await alone.requestOnce('GET', '/readyz'));
    assertNoQuorum(await alone.requestOnce('GET', '/ws'));
    assert.equal((await alone.requestOnce('GET', '/healthz')).status, 200);
    assert.equal((await alone.status()).ready, false);

    proxy.heal();
    await cluster.leader();
    assert.equal(await alone.putText(id, 'newer'), 3);
    for (const node of cluster.nodes) {
      assert.deepEqual((await node.rows(id)).map(({ text, lock }) => [text, lock]), [['newer', null]]);
      assert.equal((await node.request('GET', documentPath('late'))).status, 404);
    }
    assert.deepEqual((await assertConverged([doc], cluster.nodes)).data.ops, [{ insert: 'moved on' }]);
    assert.deepEqual(client.errors, []);
  });
}

testWithCluster('a write that commits while its node hears nothing is unknown, never refused', {}, async (cluster) => {
  const proxy = await cluster.proxyFirstNode();
  const [deaf, other] = cluster.nodes;
  // An election at the wrong moment keeps the write from the leader, which shows nothing.
  for (let attempt = 0; attempt < 5; attempt++) {
    await cluster.replaceLeaderUntil((leader) => leader !== deaf);
    const id = await cluster.createDocument('old');
    proxy.cut({ fromTarget: false });
    const { status, json } = await promptly(put(deaf, id, 'new'));
    assert.equal(status, 503);
    proxy.heal();
    if ((await other.text(id)) === 'new') {
      assert.deepEqual([json.code, json.outcome], ['ERR_OUTCOME_UNKNOWN', 'unknown']);
      assert.equal((await deaf.snapshot(id)).v, 2);
      return;
    }
  }
  assert.fail('no write reached the leader');
});
