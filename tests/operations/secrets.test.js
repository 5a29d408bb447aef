import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { Syncs, pathsUnder } from '../support/disks.js';
import { COLLECTION, documentPath } from '../support/node.js';
import {
  EXIT, UNFOUNDED, allWell, assertEnded, assertRefused, blankNode, found, invite, placeOf, restore, rowlock, succeed,
} from '../support/operator.js';
import { until } from '../support/wait.js';

const POLICY_VIOLATION = 1008;

const statusWith = async (node, token) => (await node.request('GET', '/v1/status', { token })).status;

async function rotate(cluster, grace) {
  cluster.token = await succeed(cluster, ['token', 'rotate', '--grace', grace]);
  for (const node of cluster.nodes) node.token = cluster.token;
}

testWithCluster("every file is its owner's alone, and no secret reaches the log", { ...UNFOUNDED, settings: ['--log-level', 'debug'] }, async (cluster) => {
  const umask = process.umask(0);
  cluster.atTearDown(() => process.umask(umask));
  const first = await found(cluster);
  const second = blankNode(cluster);
  const joinToken = await invite(cluster);
  await second.start(['--join', joinToken, ...placeOf(cluster, second)]);
  await allWell(cluster);
  const refusals = [
    await rowlock(cluster, ['init', '--join', joinToken, ...placeOf(cluster, blankNode(cluster))]),
    // Mistakes in a service's command line end up in its journal.
    await rowlock(cluster, ['serve', '--data', second.directory, joinToken]),
    await rowlock(cluster, ['serve', '--data', second.directory, `--jion=${joinToken}`]),
    await rowlock(cluster, ['status', '--token-file', cluster.token]),
    await rowlock(cluster, ['status', '--token', cluster.token]),
  ];
  assert.deepEqual(refusals.map(({ status }) => status), [EXIT.refused, EXIT.usage, EXIT.usage, EXIT.usage, EXIT.usage]);

  const token = await cluster.tokenFor('ada');
  const id = await cluster.createDocument('text');
  const socket = await cluster.socket({ node: second, token });
  const { secret } = await socket.ask('lock', id, { index: 0 });
  assert.equal((await first.request('GET', `/ws?token=${token}`, { token: null })).status, 400);
  assert.equal(await statusWith(first, `${token}x`), 401);
  await succeed(cluster, ['backup', join(cluster.directory, 'backup')]);
  await restore(cluster, join(cluster.directory, 'backup'));

  const paths = pathsUnder(cluster.directory);
  assert.ok(paths.includes(join(second.directory, 'identity.pem')));
  assert.deepEqual(paths.filter((path) => statSync(path).mode & 0o077), []);

  const logs = [...cluster.nodes.map((node) => node.log), ...refusals.map(({ stderr }) => stderr)].join('');
  assert.match(logs, /node 2 joins/);
  for (const part of [joinToken.slice(13, 33), secret, ...[token, cluster.token].map((jwt) => jwt.split('.')[2])]) {
    assert.ok(!logs.includes(part), `${part} is in ${logs}`);
  }
});

testWithCluster('rotating the key without grace refuses old tokens, and closes their sockets', {}, async (cluster) => {
  const tokens = [cluster.token, await cluster.tokenFor('ada')];
  const sockets = await Promise.all(cluster.nodes.map((node) => cluster.socket({ node, token: tokens[1] })));
  assertEnded(await rowlock(cluster, ['token', 'rotate']), EXIT.usage, /--grace is missing/);
  await rotate(cluster, 'none');

  for (const [i, node] of cluster.nodes.entries()) {
    assert.deepEqual(await sockets[i].closed(), { code: POLICY_VIOLATION, reason: 'the key that signed the token has been rotated' });
    for (const token of tokens) assert.equal(await statusWith(node, token), 401);
    assert.equal(await statusWith(node, cluster.token), 200);
  }
  await assertRefused(cluster, ['status'], /rotated/, { environment: { ROWLOCK_TOKEN: tokens[0] } });
});

testWithCluster('old tokens work through the grace period, which another rotation ends', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const id = await cluster.createDocument('text');
  const oldest = await cluster.tokenFor('ada');
  const socket = await cluster.socket({ token: oldest });
  await rotate(cluster, '1h');
  assert.equal((await socket.submit(id, 1, { op: [{ insert: 'more ' }] })).v, 1);
  await node.kill();
  await node.start();
  assert.equal(await statusWith(node, oldest), 200);

  const older = await cluster.tokenFor('bob');
  const olderSocket = await cluster.socket({ token: older });
  const rotatedMs = Date.now();
  await rotate(cluster, '2s');
  assert.equal(await statusWith(node, oldest), 401);
  assert.equal((await olderSocket.closed()).code, POLICY_VIOLATION);
  assert.ok(Date.now() >= rotatedMs + 2000);
  assert.equal(await statusWith(node, older), 401);
});

testWithCluster("token create --data needs no token, and signs with the cluster's newest key", UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const id = await cluster.createDocument('text');
  const create = (...args) => succeed(cluster, ['token', 'create', '--data', node.directory, ...args], { environment: { ROWLOCK_TOKEN: '' } });

  // Just after a slow merge, the next one would be seconds away.
  const syncs = await Syncs.of(cluster, node);
  await node.stop();
  await node.start();
  syncs.slowDown('store.mdb');
  await cluster.createDocument('text');
  await cluster.allMerged();
  await rotate(cluster, 'none');
  assert.equal(await statusWith(node, await create('--user', 'root', '--admin')), 200);
  syncs.mend();

  await node.stop();
  const viewer = await create('--user', 'ada', '--grant', `${COLLECTION}:viewer`);
  const brief = await create('--user', 'ada', '--expires', '1s');
  await node.start();
  assert.equal((await node.request('GET', documentPath(id), { token: viewer })).status, 200);
  assert.equal((await node.request('PUT', documentPath(id, '/text'), { token: viewer, body: '' })).status, 403);
  await until('the brief token to expire', async () => (await statusWith(node, brief)) === 401);
});
