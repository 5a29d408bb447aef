import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { testWithCluster } from '../support/cluster.js';
import { UNFOUNDED, found } from '../support/operator.js';
import { RELEASE } from '../support/program.js';
import { until } from '../support/wait.js';

const heapKiB = (node) => Number(readFileSync(`/proc/${node.readFile('pid').trim()}/status`, 'utf8').match(/^RssAnon:\s*(\d+)/m)[1]);

// The sanitizers bring an allocator of their own.
testWithCluster('a node gives back the memory that a burst of large writes took', { ...UNFOUNDED, program: RELEASE, settings: ['--cache-size', '0'] }, async (cluster) => {
  const node = await found(cluster);
  const idleKiB = heapKiB(node);
  const text = `${'a'.repeat(99)}\n`.repeat(40_000);
  // In rounds, since LMDB keeps the pages of its largest merge, and a slow one makes the next larger.
  for (let round = 0; round < 4; round++) {
    for (let count = 0; count < 5; count++) await cluster.createDocument(text);
    await cluster.allMerged();
  }
  assert.ok((await node.metrics()).rowlock_store_bytes > 100e6);
  await until('the heap to shrink', () => heapKiB(node) < idleKiB + 40 * 1024);
});
