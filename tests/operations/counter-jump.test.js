import assert from 'node:assert/strict';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { fingerprint } from '../support/disks.js';
import { EXIT, UNFOUNDED, assertEnded, assertRefused, blankNode, found, placeOf, rowlock, startFounder, succeed } from '../support/operator.js';
import { Rest } from '../support/rest.js';

const HIGHEST = '9223372036854775807';
const NEEDS_JUMP = /holds counters.*--counter-jump/;

const snowflake = async (node) => BigInt((await new Rest(node).must('POST', '/v1/ids', { kind: 'snowflake' })).ids[0]);
const generationOf = (id) => (id >> 17n) & 31n;
const valuesOn = async (node) => (await new Rest(node).list('/v1/counters', 'counters')).map(({ value }) => value);

testWithCluster('a restore and a recovery make counters jump, and take another generation of ids', UNFOUNDED, async (cluster) => {
  const original = await found(cluster);
  const backup = join(cluster.directory, 'monday.backup');
  for (const [name, value] of [['a', '7'], ['b', '-5'], ['c', '9223372036854775000']]) await new Rest(original).must('PUT', `/v1/counters/${name}`, { value });
  await new Rest(original).must('POST', '/v1/locks/held', { ttl: 600_000 });
  await succeed(cluster, ['backup', backup]);
  const ids = [await snowflake(original)];
  await original.stop();

  const node = blankNode(cluster);
  const restore = ['restore', backup, ...placeOf(cluster, node)];
  await assertRefused(cluster, restore, NEEDS_JUMP);
  assertEnded(await rowlock(cluster, [...restore, '--counter-jump', 'far']), EXIT.usage, /--counter-jump/);
  await succeed(cluster, [...restore, '--counter-jump', 1000]);
  await startFounder(cluster, node);
  assert.deepEqual(await valuesOn(node), ['1007', '995', HIGHEST]);
  assert.deepEqual(await new Rest(node).list('/v1/locks', 'locks'), []);
  ids.push(await snowflake(node));

  await new Rest(node).must('POST', '/v1/counters/d');
  await node.kill();
  const recover = ['recover', '--yes', '--data', node.directory];
  const before = fingerprint(node.directory);
  await assertRefused(cluster, recover, NEEDS_JUMP);
  assert.deepEqual(fingerprint(node.directory), before);
  await succeed(cluster, [...recover, '--counter-jump', 10]);
  await startFounder(cluster, node);
  assert.deepEqual(await valuesOn(node), ['1017', '1005', HIGHEST, '11']);
  ids.push(await snowflake(node));

  for (const i of [1, 2]) assert.ok(ids[i] > ids[i - 1] && generationOf(ids[i]) !== generationOf(ids[i - 1]), ids.join());
});
