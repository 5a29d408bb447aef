// What a single ZooKeeper cannot be compared with: tokens, limits, and order across nodes.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { describe, test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { succeed } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { clockToPass, within } from '../support/wait.js';
import { connect, errorOf, lock, locksToken, ok, zookeeperPort } from './support.js';
import { AuthFailed, ConnectionLoss, EPHEMERAL, OPEN_ACL, SessionExpired, frame, int, requests, sized } from './wire.js';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const closed = (client) => within('the connection to be closed', client.closed());
const SETTINGS = ['--zookeeper', '--election-timeout', '2s', '--max-user-subscriptions', '20', '--max-user-sessions', '60'];

async function exchange(node, bytes) {
  const socket = connectTcp(zookeeperPort(node), HOST, () => socket.write(bytes));
  let answer = '';
  socket.on('data', (data) => (answer += data));
  await within('the port to hang up', once(socket, 'close'));
  return answer;
}

describeWithCluster('the ZooKeeper port', { settings: SETTINGS }, (cluster) => {
  const onEachNode = (options) => Promise.all(cluster.nodes.map((node) => connect(cluster, { node, ...options })));
  const revoke = async (body) => assert.ok((await cluster.nodes[0].request('POST', '/v1/tokens/revoke', { body: JSON.stringify(body) })).status < 300);

  // First, while no session makes the leader log the time.
  test('a stranger learns nothing, and causes no entry in the log', async () => {
    await cluster.createDocument('after all that a new leader logs');
    const leader = await cluster.leader();
    const { commit } = await leader.status();
    const stranger = await connect(cluster, { node: leader, token: null });
    const replies = await Promise.all([stranger.exists('/'), stranger.getChildren('/', true), stranger.create('/a'), stranger.sync(), stranger.ping()]);
    assert.deepEqual(replies.map(({ error, zxid }) => [error, zxid]), [...times(4, () => ['NoAuth', 0n]), [null, 0n]]);
    await assert.rejects(connect(cluster, { token: 'not.a.token' }), AuthFailed);
    await assert.rejects(connect(cluster, { token: await cluster.tokenFor('writer') }), AuthFailed);
    await assert.rejects(connect(cluster, { token: null, session: stranger.session }), SessionExpired);
    assert.equal(await errorOf(stranger.auth(cluster.token, 'ip')), 'AuthFailed');
    await closed(stranger);
    assert.equal(await exchange(leader, 'ruok'), 'imok');
    assert.match(await exchange(leader, 'srvr'), /^srvr is not executed/);
    assert.equal(await exchange(leader, int(33 * 1024)), '');
    assert.equal((await leader.status()).commit, commit);
  });

  describe('order', () => {
    test('a lock has one holder at a time, with rising fences, across nodes', async () => {
      const clients = [...(await onEachNode()), ...(await onEachNode())];
      await ok(clients[0].create('/queue', { data: '0' }));
      let lastFence = 0n;
      await Promise.all(clients.map(async (client) => {
        for (let turn = 0; turn < 10; turn++) {
          const { path, fence } = await lock(client, '/queue');
          assert.ok(fence > lastFence);
          lastFence = fence;
          await ok(client.setData('/queue', `${Number((await client.getData('/queue')).data) + 1}`));
          await ok(client.delete(path));
        }
      }));
      await clients[0].sync();
      assert.equal((await clients[0].getData('/queue')).data, '60');
    });

    test('a pipelined read sees the writes before it, and none after', async () => {
      for (const client of await onEachNode()) {
        const path = `/pipe-${client.session.id}`;
        const calls = times(700, (i) => (!i ? client.create(path, { data: '0' }) : i % 7 < 4 ? client.setData(path, `${i}`) : client.getData(path)));
        const replies = await Promise.all(calls.map(ok));
        for (const [i, { data, zxid }] of replies.entries()) {
          assert.equal(data, i % 7 < 4 ? undefined : `${i - (i % 7) + 3}`);
          assert.ok(!i || zxid >= replies[i - 1].zxid);
        }
      }
    });

    test('an event comes after the reply that set its watch, and before any that shows the change', async () => {
      const [writer, ...watchers] = [await connect(cluster), ...(await onEachNode())];
      const LAST = 150;
      await ok(writer.create('/hot'));
      async function watch(client) {
        await client.sync();
        for (let seen = await ok(client.getData('/hot', true)); seen.stat.version < LAST; ) {
          const next = await ok(client.getData('/hot', true));
          assert.equal(next.eventsBefore - seen.eventsBefore, next.stat.version > seen.stat.version ? 1 : 0);
          seen = next;
        }
      }
      const watching = Promise.all(watchers.map(watch));
      for (let i = 0; i < LAST; i++) await ok(writer.setData('/hot', ''));
      await watching;
    });

    test('a session that moves keeps its ephemerals, and its old connection can do no more', async () => {
      const [first, second] = cluster.nodes;
      const oldest = await connect(cluster, { node: first });
      await ok(oldest.create('/moving', { flags: EPHEMERAL }));
      const older = await connect(cluster, { node: first, session: oldest.session });
      await closed(oldest);
      const newest = await connect(cluster, { node: second, session: oldest.session, timeout: 5000 });
      assert.deepEqual([newest.session, newest.timeout], [oldest.session, oldest.timeout]);
      assert.equal(await errorOf(older.delete('/moving')), 'SessionMoved');
      await closed(older);
      assert.equal((await newest.exists('/moving')).stat.ephemeralOwner, oldest.session.id);
    });
  });

  describe('tokens', () => {
    test("a viewer only reads, and only an owner touches another user's ephemeral", async () => {
      const as = async (user, role) => connect(cluster, { token: await locksToken(cluster, user, role) });
      const [viewer, ann, annToo, bob, owner] = await Promise.all([as('vi', 'viewer'), as('ann'), as('ann'), as('bob'), as('root', 'owner')]);
      for (const path of ['/ann-1', '/ann-2']) await ok(ann.create(path, { flags: EPHEMERAL }));
      await ok(viewer.getData('/ann-1', true));
      for (const call of [viewer.create('/v'), viewer.multi([]), bob.delete('/ann-1'), bob.setData('/ann-1', '')]) assert.equal(await errorOf(call), 'NoAuth');
      await ok(annToo.delete('/ann-1'));
      await ok(owner.delete('/ann-2'));
    });

    test("a session's password gives no right, and another user's token does not take it over", async () => {
      const { session } = await connect(cluster, { token: await locksToken(cluster, 'cy') });
      const resumed = await connect(cluster, { session, token: null });
      assert.equal(await errorOf(resumed.exists('/')), 'NoAuth');
      assert.equal(await errorOf(resumed.closeSession()), 'NoAuth');
      await assert.rejects(connect(cluster, { session, token: await locksToken(cluster, 'di') }), AuthFailed);
      await assert.rejects(connect(cluster, { session: { id: session.id, password: Buffer.alloc(16, 1) } }), SessionExpired);
    });

    test('a revocation closes the connection, and frees its lock', async () => {
      const token = await locksToken(cluster, 'eve');
      const [holder, waiter] = [await connect(cluster, { token, node: cluster.nodes[1] }), await connect(cluster)];
      await ok(holder.create('/revoked'));
      await lock(holder, '/revoked');
      const granted = lock(waiter, '/revoked');
      await revoke({ token });
      await within('the lock', granted, 20_000);
      await closed(holder);
      await assert.rejects(connect(cluster, { token, session: holder.session }), SessionExpired);
    });

    test('a session rests on its newest token, whatever else its client sends again', async () => {
      const old = await locksToken(cluster, 'fay');
      const client = await connect(cluster, { token: old });
      await ok(client.create('/fay', { flags: EPHEMERAL }));
      await clockToPass(Math.ceil(Date.now() / 1000) * 1000);
      const renewed = await locksToken(cluster, 'fay');
      await ok(client.auth(renewed));
      await ok(client.auth(old));
      await revoke({ token: old });
      const resumed = await connect(cluster, { token: old, session: client.session });
      assert.equal(await errorOf(resumed.exists('/fay')), 'NoAuth');
      await ok(resumed.auth(renewed));
      await ok(resumed.exists('/fay'));
    });

    test("a user's sessions are limited", async () => {
      const token = await locksToken(cluster, 'gus');
      const clients = await Promise.all(times(60, () => connect(cluster, { token })));
      await assert.rejects(connect(cluster, { token }), ConnectionLoss);
      await ok(clients[0].closeSession());
      await connect(cluster, { token });
    });
  });

  describe('refusals', () => {
    test('what is not supported is refused, and the connection goes on', async () => {
      const client = await connect(cluster);
      const guarded = [[{ perms: 31, scheme: 'auth', id: '' }], [{ ...OPEN_ACL[0], perms: 1 }], [...OPEN_ACL, { perms: 31, scheme: 'digest', id: 'a:b' }]];
      for (const acl of guarded) {
        assert.equal(await errorOf(client.create('/guarded', { acl })), 'InvalidACL');
        assert.equal(await errorOf(client.setAcl('/', acl)), 'InvalidACL');
      }
      for (const opcode of [13, 16, 22, 102, 103, 104, 105, 106, 107, 999]) assert.equal(await errorOf(client.send([opcode])), 'Unimplemented');
      assert.equal(await errorOf(client.create('/timed', { flags: 5 })), 'Unimplemented');
      assert.equal(await errorOf(client.create('/zookeeper/quota/a')), 'NoAuth');
      assert.equal(await errorOf(client.exists('/guarded')), 'NoNode');
    });

    test('a long listing has every child once, whether merged or not', async () => {
      const client = await connect(cluster);
      const names = [];
      await ok(client.create('/long'));
      for (const count of [256, 257, 513, 700]) {
        const added = times(count - names.length, (i) => `${(i * 7) % 1000}-of-${count}`);
        await ok(client.multi(added.map((name) => requests.create(`/long/${name}`))));
        names.push(...added);
        assert.deepEqual((await client.getChildren('/long')).children.sort(), names.sort());
        if (count === 257) await cluster.allMerged();
      }
    });

    test('paths, data and multis are bounded', async () => {
      const client = await connect(cluster);
      const longest = '/'.padEnd(480, 'p');
      await ok(client.create(longest, { flags: EPHEMERAL, data: 'd'.repeat(1_000_000) }));
      assert.equal((await client.getData(longest)).data.length, 1_000_000);
      assert.equal(await errorOf(client.create(`${longest}p`)), 'BadArguments');
      assert.equal(await errorOf(client.exists(`${longest}p`, true)), 'NoNode');
      const creates = (count) => times(count, (i) => requests.create(`/many-${i}`, { flags: EPHEMERAL }));
      assert.equal(await errorOf(client.multi(creates(1001))), 'BadArguments');
      await ok(client.multi(creates(1000)));
      await assert.rejects(client.setData(longest, 'd'.repeat(1024 * 1024)), ConnectionLoss);

      const resumed = await connect(cluster, { session: client.session });
      assert.equal((await resumed.exists(longest)).stat.version, 0);
      await cluster.allMerged();
      await ok(resumed.closeSession());
      const { children } = await (await connect(cluster)).getChildren('/');
      assert.deepEqual(children.filter((name) => /^(many|ppp)/.test(name)), []);
    });

    test("a user's watches are limited, and none is dropped in silence", async () => {
      const token = await locksToken(cluster, 'hal');
      const client = await connect(cluster, { token });
      const paths = times(21, (i) => `/watched-${i}`);
      assert.deepEqual(await Promise.all(paths.map((path) => errorOf(client.exists(path, true)))), [...times(20, () => 'NoNode'), 'SystemError']);
      await ok(client.create(paths[0]));
      assert.equal(await errorOf(client.exists(paths[20], true)), 'NoNode');
      await assert.rejects((await connect(cluster, { token })).setWatches(0n, { exists: ['/one-more'] }), ConnectionLoss);
    });

    test('a malformed request ends the connection, after the replies before it', async () => {
      const client = await connect(cluster);
      const calls = [client.create('/before'), client.send([1, sized('/torn'), int(100)])];
      client.write(frame(int(9), int(1), ...requests.create('/after').slice(1)));
      assert.deepEqual(await Promise.all(calls.map(errorOf)), [null, 'MarshallingError']);
      await closed(client);
      assert.equal(await errorOf((await connect(cluster)).exists('/after')), 'NoNode');
    });
  });

  test('all nodes have stored the same', async () => {
    assert.match(await succeed(cluster, ['check']), /All members are whole, and equal/);
  });
});
