import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { testWithCluster } from '../support/cluster.js';
import { assertError, connect, times } from './support.js';
import { encode } from './wire.js';

const ENDLESS = ['EVAL', 'while true do end', 0];
const TWICE_THE_PATIENCE_MS = 8000;

testWithCluster('the leader drops slow work that nobody waits for any more', { size: 1, settings: ['--redis'] }, async (cluster) => {
  const [node] = cluster.nodes;
  const client = await connect(cluster);
  client.write([...times(120, () => ENDLESS), ['SET', 'late', 1]].map(encode).join(''));
  await client.next();
  node.signal('SIGSTOP');
  await sleep(TWICE_THE_PATIENCE_MS + 100);
  node.signal('SIGCONT');

  // This one queues behind whatever is left.
  const other = await connect(cluster);
  assertError(await other.call(...ENDLESS), /25 ms/);
  assert.equal(await other.call('GET', 'late'), null);
});
