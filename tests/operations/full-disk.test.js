import assert from 'node:assert/strict';
import { existsSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';

import { at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { SmallDisk, lacksSmallDisks } from '../support/disks.js';
import { documentPath } from '../support/node.js';
import {
  EXIT, UNFOUNDED, admit, allWell, assertEnded, assertRefused, blankNode, found, makeLeader, placeOf, restore, rowlock, succeed,
} from '../support/operator.js';
import { Random } from '../support/random.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const OPTIONS = { ...UNFOUNDED, skip: lacksSmallDisks, settings: ['--disk-reserve', '4MiB', '--log-retention', '1MiB'] };

async function nodeOnSmallDisk(cluster) {
  const disk = await SmallDisk.mount(cluster, '24m');
  return Object.assign(blankNode(cluster, { directory: join(disk.path, 'data') }), { disk });
}

async function foundOnSmallDisks(cluster, size) {
  await found(cluster, await nodeOnSmallDisk(cluster));
  while (cluster.nodes.length < size) await admit(cluster, await nodeOnSmallDisk(cluster));
  await allWell(cluster);
}

const put = (node, id, body = 'text') => node.request('PUT', documentPath(id, '/text'), { body });

async function fill(node) {
  node.disk.fill();
  await until(`node ${node.id} to notice its full disk`, async () => (await node.metrics()).rowlock_disk_full);
}

async function assertRefusesEdits(node) {
  await until(`node ${node.id} to block edits`, async () => (await node.metrics()).rowlock_edits_blocked);
  const { status, json } = await put(node, 'refused');
  assert.deepEqual([status, json.code], [507, 'ERR_DISK_FULL']);
  assert.match(json.detail, /full; nothing can be added until space is freed/);
}

async function assertRecovers(cluster) {
  await allWell(cluster);
  for (const node of cluster.nodes) {
    await until(`node ${node.id} to take edits`, async () => (await put(node, cluster.newDocumentId())).status === 201);
    assert.equal((await node.request('GET', documentPath('refused'))).status, 404);
  }
  // A member skips a check while it has no room, and catching up can fill a small disk again for a moment.
  let checked;
  await until('every member to be checked', async () => (checked = await rowlock(cluster, ['check'])).status !== EXIT.unknown);
  assert.match(checked.stdout, /All members are whole, and equal/);
}

testWithCluster('a full disk refuses edits, serves reads, survives restarts, and recovers', OPTIONS, async (cluster) => {
  await foundOnSmallDisks(cluster, 1);
  const [node] = cluster.nodes;
  const id = await cluster.createDocument('kept');
  const doc = await cluster.client().subscribe(id);
  await fill(node);

  await assertRefusesEdits(node);
  await assert.rejects(call(doc, 'submitOp', at(0, { insert: 'lost ' })), { code: 'ERR_DISK_FULL' });
  assert.match(await succeed(cluster, ['status']), /disk full$/m);
  for (const end of ['stop', 'kill']) {
    assert.equal(await node.text(id), 'kept');
    await node[end]();
    node.disk.fill();
    await node.start();
    await assertRefusesEdits(node);
  }
  assert.equal(await node.text(id), 'kept');

  node.disk.free();
  await assertRecovers(cluster);
  await call(doc, 'submitOp', at(4, { insert: ' and more' }));
  assert.equal(await node.text(id), 'kept and more');
});

testWithCluster('a node that fills its disk with documents keeps each one that it acknowledged', OPTIONS, async (cluster) => {
  await foundOnSmallDisks(cluster, 1);
  const [node] = cluster.nodes;
  const textOf = (number) => `a row of document ${number}\n`.repeat(5000);
  let count = 0;
  let response;
  while ((response = await put(node, count, textOf(count))).status < 300) count++;
  assert.equal(response.json.code, 'ERR_DISK_FULL');
  assert.ok(count > 20);

  await node.kill();
  await node.start();
  for (let number = 0; number < count; number++) assert.equal(await node.text(number), textOf(number));
  assert.equal((await node.request('GET', documentPath(count))).status, 404);
});

testWithCluster('a full leader hands over; edits stop only when a majority is full', OPTIONS, async (cluster) => {
  await foundOnSmallDisks(cluster, 3);
  const [first, second, third] = cluster.nodes;
  await makeLeader(cluster, first);
  const typists = await Typists.start(cluster, 3, new Random(51));

  await fill(first);
  await until('another node to lead', async () => (await cluster.leader()) !== first);
  await typists.progress();
  assert.match(await succeed(cluster, ['member', 'list']), /^1 .* disk full$/m);
  await assertRefused(cluster, ['leader', 'transfer', first.id], /node 1 .*disk is full/);
  const snapshot = await typists.finish(cluster.nodes);

  await fill(second);
  for (const node of cluster.nodes) {
    await assertRefusesEdits(node);
    assert.deepEqual(await node.snapshot(typists.docs[0].id), snapshot);
  }
  // The two that are full still elect a leader, and serve reads.
  await third.kill();
  assert.deepEqual(await first.snapshot(typists.docs[0].id), snapshot);
  await third.start();

  first.disk.free();
  second.disk.free();
  await assertRecovers(cluster);
});

testWithCluster('a follower whose disk stays full falls behind, and catches up once it has room', OPTIONS, async (cluster) => {
  await foundOnSmallDisks(cluster, 1);
  const [full] = cluster.nodes;
  const [roomy] = [await admit(cluster), await admit(cluster)];
  await allWell(cluster);
  await makeLeader(cluster, roomy);
  await fill(full);
  // More than its reserve holds, in a document that stays small.
  for (let round = 0; round < 24; round++) await roomy.putText('churned', String(round % 2).repeat(500_000));
  await until('the reserve to be given up', () => !existsSync(join(full.directory, 'reserve')));
  assert.equal((await full.requestOnce('GET', '/healthz')).status, 200);
  await until('the log to use up the last of the disk', () => full.disk.freeBytes < 500_000);
  for (const end of ['stop', 'kill']) {
    await full[end]();
    if (end === 'kill') truncateSync(join(full.directory, 'pid')); // as a loss of power can leave it
    full.disk.fill();
    await full.start();
  }

  full.disk.free();
  await assertRecovers(cluster);
  assert.equal(await full.text('churned'), '1'.repeat(500_000));
});

testWithCluster('a backup or a restore that does not fit says so, and leaves nothing in the way', OPTIONS, async (cluster) => {
  await found(cluster);
  const text = 'a row\n'.repeat(300_000);
  const id = await cluster.createDocument(text);
  const tiny = await SmallDisk.mount(cluster, '1m');
  await assertRefused(cluster, ['backup', join(tiny.path, 'backup')], /cannot write .*No space left/);
  assert.deepEqual(readdirSync(tiny.path), []);

  const backup = join(cluster.directory, 'backup');
  await succeed(cluster, ['backup', backup]);
  const cramped = blankNode(cluster, { directory: join(tiny.path, 'data') });
  assertEnded(await rowlock(cluster, ['restore', backup, ...placeOf(cluster, cramped)]), EXIT.refused, /does not fit on the disk/);
  assert.equal(existsSync(join(cramped.directory, 'store.mdb')), false);

  assert.equal(await (await restore(cluster, backup)).text(id), text);
});
