import assert from 'node:assert/strict';

import { assertConverged, at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import {
  EXIT, UNFOUNDED, admit, allWell, assertEnded, assertRefused, awaitUnreachable, blankNode, found, grow, makeLeader, membership, succeed, succeedWithJson,
} from '../support/operator.js';
import { Random } from '../support/random.js';
import { Typists } from '../support/typists.js';

// So long that no election comes of a busy machine.
const PATIENT = ['--election-timeout', '2s'];

const votersOf = (nodes) => nodes.map(({ id }) => `${id}:voter`).join(' ');

async function removeRunning(cluster, node) {
  assert.equal(await succeed(cluster, ['member', 'remove', node.id]), `Node ${node.id} has been removed.`);
  assertEnded(await node.ended(), EXIT.removed, /has been removed from the cluster/);
}

testWithCluster('typists lose nothing while a cluster grows to five, changes its members and shrinks', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const typists = await Typists.start(cluster, 4, new Random(31));
  const assertSettled = async (size) => {
    await typists.progress();
    assert.equal(cluster.startedNodes.length, size);
    assert.equal(await membership(cluster), votersOf(cluster.startedNodes));
  };
  await assertSettled(1);
  await grow(cluster, 2);
  await assertSettled(3);
  await grow(cluster, 2);
  await assertSettled(5);

  // The typists are all on the first node, and its successor takes over its address.
  const [dead] = cluster.nodes;
  await dead.kill();
  await typists.progress();
  await succeed(cluster, ['member', 'remove', dead.id]);
  const replacement = await admit(cluster, blankNode(cluster, { port: dead.port }));
  assert.equal(replacement.id, 6);
  await assertSettled(5);

  await removeRunning(cluster, await cluster.leader());
  await assertSettled(4);
  const leader = await cluster.leader();
  await removeRunning(cluster, cluster.startedNodes.find((node) => node !== leader));
  await assertSettled(3);

  await typists.finish(cluster.startedNodes);
  assert.match(await succeed(cluster, ['check']), /All members are whole, and equal/);
});

testWithCluster('each node restarts in turn: it hands over first, and sends its clients on', { settings: PATIENT }, async (cluster) => {
  const typists = await Typists.start(cluster, 3, new Random(32));
  for (const node of cluster.nodes) {
    await makeLeader(cluster, node);
    const { term } = await allWell(cluster);
    const socket = await cluster.socket({ node });
    await node.stop();

    assert.equal((await socket.closed()).code, 1001);
    // It was deposed by its own choice while it still ran, so nobody had to miss it first.
    const [, successor] = node.log.split('stopping on SIGTERM').at(-1).match(/handing over to node (\d)[^]*no longer the leader/);
    const status = await (await cluster.leader()).status();
    assert.deepEqual([status.id, status.term], [Number(successor), term + 1]);
    await typists.progress();

    await node.start();
    assert.equal((await allWell(cluster)).term, term + 1, 'its return deposes nobody');
  }
  await typists.finish(cluster.nodes);
});

testWithCluster("the leader hears of each member's new term at once", { settings: PATIENT }, async (cluster) => {
  for (const leader of [...cluster.nodes, ...cluster.nodes]) {
    await makeLeader(cluster, leader);
    // A write takes the same link as the report, and so cannot overtake it.
    await Promise.all(cluster.nodes.map((node) => node.putText(cluster.newDocumentId(), 'text')));
    const { term, members } = (await leader.request('GET', '/v1/members')).json;
    assert.deepEqual(members.map((member) => member.term), [term, term, term]);
  }
});

testWithCluster('a standby serves clients, and can be promoted, lead, and be demoted', UNFOUNDED, async (cluster) => {
  const first = await found(cluster);
  const standby = await admit(cluster, blankNode(cluster), ['--standby']);
  assert.equal(await membership(cluster), '1:voter 2:standby');
  assert.equal((await standby.status()).role, 'standby');

  const id = await cluster.createDocument('from the leader');
  const docs = await Promise.all([first, standby].map((node) => cluster.client({ nodes: [node] }).subscribe(id)));
  await call(docs[1], 'submitOp', at(0, { insert: 'from the standby, ' }));
  assert.deepEqual((await assertConverged(docs, cluster.nodes)).data.ops, [{ insert: 'from the standby, from the leader' }]);
  await assertRefused(cluster, ['leader', 'transfer', 2], /node 2 is a standby/);
  await assertRefused(cluster, ['leader', 'transfer'], /no other voter is fit to lead/);

  const typists = await Typists.start(cluster, 2, new Random(33));
  assert.deepEqual(await succeedWithJson(cluster, ['member', 'promote', 2]), { id: 2 });
  assert.equal(await membership(cluster), '1:voter 2:voter');
  await makeLeader(cluster, standby);
  await typists.progress();

  assert.equal(await succeed(cluster, ['member', 'demote', 2]), 'Node 2 is a standby.');
  assert.equal(await membership(cluster), '1:voter 2:standby');
  assert.equal(await cluster.leader(), first);
  await typists.finish(cluster.nodes);

  await standby.kill();
  assert.equal(await first.putText('without-the-standby', 'text'), 1);
  await awaitUnreachable(cluster, standby);
  await assertRefused(cluster, ['member', 'promote', 2], /node 2 cannot be reached/);
  for (const change of ['remove', 'demote']) await assertRefused(cluster, ['member', change, 1], /that is the last voter/);
});

testWithCluster('a change that would lose the quorum is refused with the reason', {}, async (cluster) => {
  const [, second, third] = cluster.nodes;
  await third.kill();
  await awaitUnreachable(cluster, third);
  for (const change of ['remove', 'demote']) {
    await assertRefused(cluster, ['member', change, second.id], /would lose the quorum: of the 2 voters left, only 1 can be reached/);
    await assertRefused(cluster, ['member', change, 9], /node 9 is not a member/);
  }
  await assertRefused(cluster, ['leader', 'transfer', third.id], /node 3 cannot be reached/);
  assert.match(await succeed(cluster, ['member', 'list']), /^3 +\S+ +voter +unreachable$/m);

  await third.start();
  assert.equal(await membership(cluster), votersOf(cluster.nodes));
});

testWithCluster('a member can be removed through itself', {}, async (cluster) => {
  const node = await cluster.leader();
  assert.match(await succeed(cluster, ['member', 'remove', node.id, '--url', node.url]), /is being removed, and will stop/);
  assertEnded(await node.ended(), EXIT.removed, /has been removed from the cluster/);
  assert.equal(await membership(cluster), votersOf(cluster.startedNodes));
});
