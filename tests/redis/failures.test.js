// The Redis port through elections, the loss of a quorum, full disks and a restore.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { makeCertificate } from '../support/certificate.js';
import { testWithCluster } from '../support/cluster.js';
import { SmallDisk, lacksSmallDisks } from '../support/disks.js';
import { UNFOUNDED, assertRefused, blankNode, found, placeOf, startFounder, succeed } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { until } from '../support/wait.js';
import { assertError, connect, redisPort, times } from './support.js';
import { CLOSED, OK } from './wire.js';

testWithCluster('an election is a pause, and without a quorum each answer says what is known', { settings: ['--redis', '--election-timeout', '600ms'] }, async (cluster) => {
  const leader = await cluster.leader();
  const [survivor, other] = cluster.nodes.filter((node) => node !== leader);
  const [client, listener] = await Promise.all(times(2, () => connect(cluster, { node: survivor })));
  await listener.call('SUBSCRIBE', 'news');
  const [digest] = await client.pipeline([['SCRIPT', 'LOAD', 'return redis.call("incr", "count")'], ['SET', 'held', 1, 'EX', 1000], ['SET', 'gone', 1, 'PX', 50]]);
  await until('the key to expire', async () => !(await client.call('EXISTS', 'gone')));
  const leftMs = await client.call('PTTL', 'held');

  const counting = client.pipeline(times(500, () => ['EVALSHA', digest, 0]));
  await leader.kill();
  assert.deepEqual(await counting, times(500, (i) => i + 1));
  assert.deepEqual(await client.pipeline([['SET', 'held', 2, 'NX'], ['GET', 'gone'], ['PUBLISH', 'news', 'after']]), [null, null, 1]);
  assert.ok((await client.call('PTTL', 'held')) <= leftMs);
  assert.deepEqual(await listener.next(), ['message', 'news', 'after']);

  // Whichever of the two leads now takes a write that it cannot commit.
  const last = await cluster.leader();
  const [writer, reader, subscriber] = await Promise.all(times(3, () => connect(cluster, { node: last })));
  await subscriber.call('SUBSCRIBE', 'news');
  const frozen = last === survivor ? other : survivor;
  frozen.signal('SIGSTOP');
  const [writes, read] = await Promise.all([writer.pipeline([['INCR', 'doubtful'], ['ECHO', 'between'], ['INCR', 'doubtful']]), reader.call('GET', 'held')]);
  assertError(read, /^TRYAGAIN/);
  for (const each of [writer, reader, subscriber]) assert.deepEqual(await each.next(), CLOSED);
  assertError(await (await connect(cluster, { node: last })).call('INCR', 'refused'), /^TRYAGAIN the command did not run/);
  frozen.signal('SIGCONT');
  await cluster.startNodes();

  const [doubtful, ...rest] = await (await connect(cluster, { node: leader })).call('MGET', 'doubtful', 'refused', 'count', 'gone');
  assert.deepEqual(rest, [null, '500', null]);
  assert.equal(writes[1], 'between');
  // On a slow machine, the leader can have stepped down before the writes came.
  for (const reply of [writes[0], writes[2]]) assertError(reply, doubtful ? /^UNKNOWN/ : /^(UNKNOWN|TRYAGAIN)/);
});

const listening = (node) => ['--redis-listen', `${HOST}:${redisPort(node)}`];

const ALONE = { ...UNFOUNDED, skip: lacksSmallDisks, settings: ['--disk-reserve', '4MiB', '--log-retention', '1MiB', '--anonymous-locks'] };

testWithCluster('over TLS, anonymous clients renew and release locks on a full disk', ALONE, async (cluster) => {
  const { pem, options } = await makeCertificate(cluster, 'tls');
  const disk = await SmallDisk.mount(cluster, '24m');
  const node = blankNode(cluster, { directory: join(disk.path, 'data'), ca: pem });
  await found(cluster, node, [...options, ...listening(node)]);
  const client = await connect(cluster, { token: null });
  assertError(await client.call('AUTH', 'an old password'), /^WRONGPASS/);
  assert.deepEqual(await client.pipeline([['SET', 'lock', 'mine', 'EX', 1000], ['SET', 'count', 9]]), [OK, OK]);

  disk.fill();
  await until('the node to block edits', async () => (await node.metrics()).rowlock_edits_blocked);
  for (const words of [['SET', 'more', 1], ['SET', 'count', 'x'.repeat(100)], ['EVAL', 'redis.call("hset", "more", 1, 1)', 0]]) assertError(await client.call(...words), /^OOM/);
  assert.deepEqual(await client.pipeline([['EXPIRE', 'lock', 2000], ['INCR', 'count'], ['EVAL', 'return redis.call("del", "lock")', 0], ['KEYS', '*']]), [1, 10, 1, ['count']]);
  disk.free();
});

testWithCluster('a restore makes the integers without expiry jump, and keys expire after it', UNFOUNDED, async (cluster) => {
  const original = blankNode(cluster);
  await found(cluster, original, listening(original));
  const backup = join(cluster.directory, 'monday.backup');
  const fences = times(600, (i) => `fence:${i}`);
  await (await connect(cluster)).pipeline([
    ['MSET', ...fences.flatMap((name, i) => [name, i]), 'highest', '9223372036854775000', 'text', '07'],
    ['SET', 'lease', 5, 'EX', 1000], ['HSET', 'holds', 'a', 1], ['SET', 'brief', 5, 'PX', 1500],
  ]);
  await succeed(cluster, ['backup', backup]);
  await original.stop();

  const node = blankNode(cluster);
  const restore = ['restore', backup, ...placeOf(cluster, node), ...listening(node)];
  await assertRefused(cluster, restore, /--counter-jump/);
  await succeed(cluster, [...restore, '--counter-jump', 1000]);
  await startFounder(cluster, node);
  const client = await connect(cluster, { node });
  assert.deepEqual(await client.call('MGET', ...fences), times(600, (i) => `${i + 1000}`));
  assert.deepEqual(await client.pipeline([['MGET', 'highest', 'text', 'lease'], ['HGET', 'holds', 'a']]), [['9223372036854775807', '07', '5'], '1']);
  await until('the brief key to be deleted', async () => (await client.call('DBSIZE')) === fences.length + 4);
});
