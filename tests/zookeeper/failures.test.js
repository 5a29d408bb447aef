import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { makeLeader } from '../support/operator.js';
import { until, within } from '../support/wait.js';
import { connect, errorOf, lock, ok } from './support.js';
import { ConnectionLoss, EPHEMERAL, SEQUENTIAL, SessionExpired } from './wire.js';

const SHORTEST_TIMEOUT_MS = 4000;
const SETTINGS = ['--zookeeper', '--anonymous-locks', '--election-timeout', '1s', '--log-retention', '64KiB'];

describeWithCluster('the ZooKeeper port under failures', { settings: SETTINGS }, (cluster) => {
  const anonymous = (node, options) => connect(cluster, { node, token: null, ...options });
  let proxy;
  before(async () => (proxy = await cluster.proxyFirstNode()));

  describe('a session', { concurrency: true }, () => {
    test('expires when its client is silent, and not before its timeout', async () => {
      const [node, other] = cluster.nodes;
      const [silent, watcher] = [await anonymous(node, { timeout: SHORTEST_TIMEOUT_MS, pings: false }), await anonymous(other)];
      const lastWordMs = performance.now();
      await ok(silent.create('/silent', { flags: EPHEMERAL }));
      const gone = watcher.nextEvent('/silent');
      await watcher.sync();
      await ok(watcher.exists('/silent', true));
      assert.equal((await within('the ephemeral to go', gone)).type, 'deleted');
      assert.ok(performance.now() - lastWordMs >= SHORTEST_TIMEOUT_MS);
      await within('the connection to be closed', silent.closed());
      await assert.rejects(anonymous(other, { session: silent.session }), SessionExpired);
    });

    test('is renewed by reads, since a busy client does not ping', async () => {
      const TIMEOUT_MS = 6000;
      const busy = await anonymous(cluster.nodes[2], { timeout: TIMEOUT_MS, pings: false });
      await ok(busy.create('/busy', { flags: EPHEMERAL }));
      const endMs = performance.now() + TIMEOUT_MS + 1500;
      await until('the timeout to pass', async () => (await ok(busy.exists('/busy'))) && performance.now() > endMs);
      await ok(busy.closeSession());
    });

    test('hears of nothing that would outlast it, until it is renewed', async () => {
      const TIMEOUT_MS = 15_000;
      const node = cluster.nodes[1];
      const [idle, writer] = [await anonymous(node, { timeout: TIMEOUT_MS, pings: false }), await anonymous(node)];
      await idle.exists('/news', true);
      const endMs = performance.now() + TIMEOUT_MS / 3 + 600;
      await until('its renewal to age', () => performance.now() > endMs);
      await ok(writer.create('/news'));
      await ok(writer.ping());
      assert.deepEqual(idle.events, []);
      assert.equal((await ok(idle.ping())).eventsBefore, 1);
    });
  });

  test("pipelined writes commit once each and in order, through the leader's death", async () => {
    const leader = await cluster.leader();
    const client = await anonymous(cluster.nodes.find((node) => node !== leader));
    await ok(client.create('/once'));
    const create = () => Array.from({ length: 150 }, () => client.create('/once/', { flags: SEQUENTIAL }));
    const calls = create();
    await calls[0];
    const killed = leader.kill();
    const replies = await Promise.allSettled([...calls, ...create()]);
    await killed;
    // An election that is slow enough may close the connection, which leaves the rest unknown.
    const paths = replies.filter(({ status }) => status === 'fulfilled').map(({ value }) => value.path);
    assert.deepEqual(paths, paths.map((_, i) => `/once/${String(i).padStart(10, '0')}`));
    await cluster.startNodes();
    const resumed = await anonymous(leader, { session: client.session });
    const { numChildren } = (await resumed.exists('/once')).stat;
    assert.ok(numChildren >= paths.length && numChildren <= replies.length);
  });

  test('a node that has skipped changes closes its connections, and their watches fire on resuming', async () => {
    const [behind, other] = cluster.nodes;
    await makeLeader(cluster, other);
    const writer = await anonymous(other);
    await ok(writer.create('/skipped'));
    const watcher = await until('the node to miss a change', async () => {
      const client = await anonymous(behind);
      await ok(client.getData('/skipped', true));
      proxy.cut();
      proxy.closeConnections();
      for (let i = 0; i < 8; i++) await ok(writer.setData('/skipped', 'x'.repeat(64 * 1024)));
      const { commit } = await other.status();
      await until('the changes to be merged', async () => (await other.status()).merged >= commit);
      await until('the log to be cut', async () => (await other.metrics()).rowlock_log_bytes < 4 * 64 * 1024);
      proxy.heal();
      await until('the event, or the end of the connection', () => client.isClosed || client.events.length);
      await cluster.leader();
      return !client.events.length && client;
    });
    const resumed = await anonymous(behind, { session: watcher.session });
    await ok(resumed.setWatches(watcher.zxid, { data: ['/skipped'] }));
    assert.deepEqual(resumed.events, [{ type: 'changed', path: '/skipped' }]);
  });

  test('a cut-off leader shows nothing uncommitted, and drops a holder before its lock passes on', async () => {
    const [alone, other] = cluster.nodes;
    await makeLeader(cluster, alone);
    const [waiter, writer, reader] = [await anonymous(other), await anonymous(alone), await anonymous(alone)];
    const holder = await anonymous(alone, { timeout: SHORTEST_TIMEOUT_MS, pings: false });
    await ok(holder.create('/held'));
    const { fence } = await lock(holder, '/held');
    await ok(reader.exists('/held'));
    assert.equal(await errorOf(reader.exists('/lost', true)), 'NoNode');

    proxy.cut();
    const lost = [writer.create('/lost'), holder.ping()].map((call) => assert.rejects(call, ConnectionLoss));
    const seen = await reader.exists('/lost').catch(() => ({ error: 'NoNode' }));
    await cluster.leader(cluster.nodes.slice(1));
    const next = await within('the lock', lock(waiter.isClosed ? await anonymous(other) : waiter, '/held'));
    assert.ok(holder.isClosed && next.fence > fence);
    await Promise.all(lost);
    assert.deepEqual([seen.error, reader.events], ['NoNode', []]);
    proxy.heal();
    await cluster.leader();
    await assert.rejects(anonymous(alone, { session: holder.session }), SessionExpired);
    assert.equal(await errorOf((await anonymous(alone)).exists('/lost')), 'NoNode');
  });
});
