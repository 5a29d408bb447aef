import assert from 'node:assert/strict';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { EXIT, allWell, assertEnded, assertRefused, rowlock, succeed, succeedWithJson } from '../support/operator.js';

const MARKER = 'a secret that must go';

const filesOf = (node) => readdirSync(node.directory, { recursive: true }).filter((name) => name !== 'reserve' && statSync(join(node.directory, name)).isFile());
const filesWithMarker = (node) => filesOf(node).filter((name) => readFileSync(join(node.directory, name)).includes(MARKER));

testWithCluster('compacting each node in turn removes what was purged, while the cluster serves', {}, async (cluster) => {
  const kept = await cluster.createDocument('kept');
  const secret = await cluster.createDocument(`${MARKER}\n`.repeat(20_000));
  await cluster.allMerged();
  assert.equal((await cluster.nodes[0].request('POST', documentPath(secret, '/purge'))).status, 200);
  await assertRefused(cluster, ['compact', '--data', cluster.nodes[0].directory], /in use by another process/);

  for (const node of cluster.nodes) {
    await node.text(kept); // so it has heard of the purge
    await node.stop();
    assert.deepEqual([...new Set(filesWithMarker(node).map((name) => name.split('/')[0]))].sort(), ['log', 'store.mdb']);
    const report = await succeedWithJson(cluster, ['compact', '--data', node.directory]);
    assert.ok(report.store_bytes < report.store_bytes_before / 4, JSON.stringify(report));
    assert.deepEqual(filesWithMarker(node), []);
    await cluster.startedNodes[0].putText(kept, `written without node ${node.id}`);
    assert.match(await succeed(cluster, ['check', '--data', node.directory]), /No damage/);
    await node.start();
    await allWell(cluster);
    assert.equal(await node.text(kept), `written without node ${node.id}`);
  }
  assert.match(await succeed(cluster, ['check']), /All members are whole/);
  assert.deepEqual(cluster.nodes.flatMap(filesWithMarker), []);
});

testWithCluster('compacting keeps the acknowledged entries that a crash left unmerged', { size: 1 }, async (cluster) => {
  const [node] = cluster.nodes;
  // A merge may happen to come between the last write and the crash.
  for (let round = 0, output = ''; !/not merged, and stay in the log: [1-9]/.test(output); round++) {
    assert.ok(round < 20, output);
    for (const text of ['first', `round ${round}`]) await node.putText('diary', text);
    await node.kill();
    output = await succeed(cluster, ['compact', '--data', node.directory]);
    await node.start();
    assert.equal(await node.text('diary'), `round ${round}`);
  }

  await node.putText('diary', 'last');
  await node.stop();
  assert.match(await succeed(cluster, ['compact', '--data', node.directory]), /The log is empty/);
  await node.start();
  assert.equal(await node.text('diary'), 'last');
});

testWithCluster('compacting a damaged store changes nothing', { size: 1 }, async (cluster) => {
  const [node] = cluster.nodes;
  await cluster.createDocument(MARKER);
  await node.stop();
  const store = join(node.directory, 'store.mdb');
  writeFileSync(store, readFileSync(store, 'latin1').replaceAll(MARKER, MARKER.toUpperCase()), 'latin1');
  const contents = () => filesOf(node).filter((name) => !/pid|-lock/.test(name)).map((name) => [name, readFileSync(join(node.directory, name))]);
  const before = contents();
  assertEnded(await rowlock(cluster, ['compact', '--data', node.directory]), EXIT.refused, /damaged.*nothing has changed/);
  assert.deepEqual(contents(), before);
});
