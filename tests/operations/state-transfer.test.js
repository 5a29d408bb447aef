import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { Syncs } from '../support/disks.js';
import { allWell, connectionTo, enrol, membership, succeed } from '../support/operator.js';
import { startOnTerminal } from '../support/program.js';
import { Random } from '../support/random.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const INSTALLED_COPY = /continuing from the copy of the store/;
const COPY_FILE = 'incoming.mdb';

// The store goes in parts of an eighth of the retention, so this one takes hundreds.
const SMALL_PARTS = ['--log-retention', '64KiB'];
const TEXTS = Array.from({ length: 20 }, (_, i) => `a row of document ${i}\n`.repeat(4000));

/** Fills the cluster, sets typists going, and returns once a new node is partway through a slow copy. */
async function beginTransfer(cluster, seed) {
  const ids = [];
  for (const text of TEXTS) ids.push(await cluster.createDocument(text));
  const typists = await Typists.start(cluster, 3, new Random(seed));
  const { term } = await allWell(cluster);
  const joiner = await enrol(cluster);
  const syncs = await Syncs.of(cluster, joiner);
  syncs.slowDown(COPY_FILE);
  joiner.launch();
  await until('a part of the copy to arrive', async () => {
    const { json } = await (await cluster.leader(cluster.nodes.slice(0, -1))).request('GET', '/v1/members');
    return json.members.at(-1).copied_bytes;
  });

  async function finish() {
    assert.doesNotMatch(joiner.log, INSTALLED_COPY);
    syncs.mend();
    await cluster.startNodes();
    assert.equal(await membership(cluster), '1:voter 2:voter 3:voter 4:voter');
    assert.match(joiner.log, INSTALLED_COPY);
    assert.equal(existsSync(join(joiner.directory, COPY_FILE)), false);
    await typists.finish(cluster.nodes);
    assert.deepEqual(await Promise.all(ids.map((id) => joiner.text(id))), TEXTS);
    assert.match(await succeed(cluster, ['check']), /All members are whole, and equal/);
  }
  return { joiner, typists, term, finish };
}

testWithCluster('a new node copies the store while writes go on, with no election', { settings: [...SMALL_PARTS, '--election-timeout', '2s'] }, async (cluster) => {
  const { joiner, typists, term, finish } = await beginTransfer(cluster, 41);
  await typists.progress();
  assert.equal((await joiner.requestOnce('GET', '/healthz')).status, 200);
  assert.equal((await joiner.requestOnce('GET', '/readyz')).status, 503);
  assert.match(await succeed(cluster, ['member', 'list']), /^4 +\S+ +standby +copying the store$/m);

  const watcher = startOnTerminal(cluster.program, ['status', '--wait'], connectionTo(cluster));
  await until('a progress bar', () => /Node 4 is catching up \[[# ]+\] +\d+%/.test(watcher.stdout));
  await finish();
  assert.equal(await watcher.ended(), 0);
  assert.equal((await allWell(cluster)).term, term);
});

testWithCluster('a node that is killed while it copies the store begins again', { settings: SMALL_PARTS }, async (cluster) => {
  const { joiner, typists, finish } = await beginTransfer(cluster, 42);
  await joiner.kill();
  await typists.progress();
  await finish();
});

testWithCluster('if the leader is killed while it sends the store, the next one sends it', { settings: SMALL_PARTS }, async (cluster) => {
  const { joiner, typists, finish } = await beginTransfer(cluster, 43);
  const sender = await cluster.leader(cluster.nodes.slice(0, -1));
  await sender.kill();
  await typists.progress();
  await joiner.logged(new RegExp(`fetching a copy of the store from node [^${sender.id}]`));
  await finish();
});
