// The largest legal requests, on the release build and with the default limits.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { RELEASE } from '../support/program.js';
import { until } from '../support/wait.js';

const MESSAGE_BYTES = 16 << 20;
const DOCUMENT_BYTES = 64 << 20;

describeWithCluster('the largest requests', { program: RELEASE }, (cluster) => {
  const messageOf = (id, op) => ({ a: 'op', c: COLLECTION, d: id, v: 1, src: 'paster', seq: 1, op });

  async function follower() {
    const leader = await cluster.leader();
    return cluster.nodes.find((node) => node !== leader);
  }

  /** Resends after a close with 1013, as a client would: a busy machine may take that long. */
  async function commit(message) {
    const ack = await until('the op to be answered', async () => {
      const socket = await cluster.socket({ node: await follower() });
      return socket.request(message).catch((error) => assert.equal(socket.closure?.code, 1013, error.message));
    });
    assert.deepEqual([ack.v, ack.error], [1, undefined]);
  }

  // A failed deepEqual would try to print the difference.
  async function assertEveryNodeHolds(id, ops) {
    for (const node of cluster.nodes) {
      const { v, data } = await node.snapshot(id);
      assert.equal(v, 2);
      assert.ok(isDeepStrictEqual(data.ops, ops), `node ${node.id} holds something else`);
    }
  }

  it('commits one paste in a message of exactly 16 MiB', async () => {
    const id = await cluster.createDocument('');
    const room = MESSAGE_BYTES - JSON.stringify(messageOf(id, [{ insert: '' }])).length;
    const op = [{ insert: ''.padEnd(room, 'one long row ') }];
    await commit(messageOf(id, op));
    await assertEveryNodeHolds(id, op);
  });

  it('commits 16 MiB of inserts, each with its own format', async () => {
    const id = await cluster.createDocument('');
    const componentOf = (_, i) => ({ insert: 'a\n', attributes: { n: 100_000 + i } });
    const room = MESSAGE_BYTES - JSON.stringify(messageOf(id, [])).length;
    const op = Array.from({ length: Math.floor(room / (JSON.stringify(componentOf(null, 0)).length + 1)) }, componentOf);
    await commit(messageOf(id, op));
    await assertEveryNodeHolds(id, op);
  });

  it('commits 16 MiB of scattered replacements', async () => {
    const step = [{ retain: 2 }, { insert: 'X' }, { delete: 1 }];
    const count = Math.floor((MESSAGE_BYTES - 200) / (JSON.stringify(step).length - 1));
    const id = await cluster.createDocument('ab.'.repeat(count));
    await commit(messageOf(id, Array(count).fill(step).flat()));
    await assertEveryNodeHolds(id, [{ insert: 'abX'.repeat(count) }]);
  });

  it('commits a PUT of exactly 64 MiB, which survives killing every node', async () => {
    const body = Buffer.alloc(DOCUMENT_BYTES, 'a row of some length, with é and 😀 in it'.padEnd(60, '.') + '\n');
    const id = cluster.newDocumentId();
    assert.equal(await (await follower()).putText(id, body), 1);
    await Promise.all(cluster.nodes.map((node) => node.kill()));
    await cluster.startNodes();
    for (const node of cluster.nodes) {
      const response = await node.request('GET', documentPath(id, '/text'));
      assert.ok(response.body.equals(body), `node ${node.id} holds something else`);
    }
  });
});
