import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION as c } from '../support/node.js';
import { HOST } from '../support/ports.js';
import { LONG_TTL_MS } from '../support/session.js';
import { until, within } from '../support/wait.js';
import { rowlock } from './support.js';

describeWithCluster('named locks, ids, transactions and the feed', {}, (cluster) => {
  const apiOf = (options) => rowlock.createApi({ endpoints: cluster.nodes.map(({ url }) => url), token: cluster.token, ...options });
  const ttl = LONG_TTL_MS;

  test('tasks exclude each other and follow the feed, while the leader is killed', async () => {
    const api = apiOf();
    const document = api.document(c, 'guarded');
    await api.feed.setConsumer('reader', { cursor: 'now' });
    await document.putText('0');
    const versions = [];
    const stop = new AbortController();
    const following = (async () => {
      for await (const { v } of apiOf().feed.follow({ collections: [c, 'other'], consumer: 'reader' }, stop.signal)) versions.push(v);
    })();

    let count = 0;
    let isDone = false;
    const task = async () => {
      while (!isDone) {
        await api.locks.run('a/b', { wait: Infinity, ttl }, async ({ fence }) => document.putText(String(Number(await document.text()) + 1), {}, { fence }));
        count++;
      }
    };
    const tasks = [task(), task(), task()];
    await until('some turns', () => count > 3);
    await cluster.replaceLeader();
    const before = count;
    await until('more turns', () => count > before + 3);
    isDone = true;
    await Promise.all(tasks);
    assert.equal(await document.text(), String(count));

    const { cursor } = await api.feed.page();
    await until('the consumer to be stored', async () => (await api.feed.consumer('reader')).cursor === cursor);
    stop.abort();
    await following;
    assert.deepEqual(versions, Array.from({ length: count + 1 }, (_, i) => i + 1));
    await api.feed.deleteConsumer('reader');
    assert.deepEqual([await api.feed.consumers(), (await api.locks.list()).locks, (await api.sessions()).sessions], [[], [], []]);
  });

  test('a lock is shared, re-entered, given up, broken and lost', async () => {
    const { locks } = apiOf();
    const readers = [await locks.acquire('l', { shared: true, ttl }), await locks.acquire('l', { shared: true, ttl })];
    await assert.rejects(locks.acquire('l'), { code: 'ERR_LOCKED' });
    await assert.rejects(locks.acquire('l', { wait: 50 }), { code: 'ERR_LOCKED' });
    const stop = new AbortController();
    const waiting = assert.rejects(locks.acquire('l', { wait: Infinity, ttl, signal: stop.signal }), { code: 'ERR_ABORTED' });
    await until('the wait', async () => (await locks.get('l')).waiters.length === 1);
    stop.abort();
    await waiting;

    await Promise.all([readers[0].reenter(), readers[0].reenter()]);
    await readers[0].release();
    await locks.break('l', readers[1].fence);
    await assert.rejects(readers[1].reenter(), { code: 'ERR_STALE_FENCE' });
    const { holders, waiters } = await locks.get('l');
    assert.deepEqual([holders.map(({ fence, holds }) => [fence, holds]), waiters], [[[readers[0].fence, 2]], []]);
    for (const reader of [readers[0], ...readers]) await reader.release();
    assert.deepEqual([readers[0].held, (await locks.get('l')).holders], [false, []]);

    let isCutOff = false;
    const lonely = apiOf({ fetch: (url, init) => (isCutOff && url.endsWith('/renew') ? Promise.reject(new TypeError('cut off')) : fetch(url, init)) });
    await assert.rejects(lonely.locks.run('l', { ttl: 2000 }, async ({ signal }) => {
      isCutOff = true;
      await within('the loss', once(signal, 'abort'));
    }), { code: 'ERR_SESSION_EXPIRED' });
  });

  test('counters, ids and transactions', async () => {
    const { ids, transactions, ...rest } = apiOf();
    await ids.setCounter('n', 2n ** 60n);
    assert.equal(await ids.increment('n'), String(2n ** 60n + 1n));
    assert.equal((await ids.reserve('n', 10)).last, await ids.counter('n'));
    await ids.deleteCounter('n');
    assert.deepEqual((await ids.counters()).counters, []);
    assert.equal(new Set(await ids.take('snowflake', 100)).size, 100);

    const steps = { do: [{ c, d: 'order', text: 'one' }, { counter: 'orders', by: 1n }] };
    await assert.rejects(transactions.run({ if: [{ counter: 'orders', value: 7 }], ...steps }), { code: 'ERR_PRECONDITION_FAILED', condition: 0 });
    await transactions.prepare('x/1', steps);
    assert.deepEqual((await transactions.inDoubt()).transactions.map(({ id }) => id), ['x/1']);
    await transactions.commit('x/1');
    await assert.rejects(transactions.abort('x/1'), { code: 'ERR_TRANSACTION_COMMITTED' });
    assert.deepEqual((await transactions.read({ counters: ['orders'] })).counters, [{ name: 'orders', value: '1' }]);
    await transactions.revert('x/1');
    assert.equal((await transactions.get('x/1')).state, 'reverted');
    assert.deepEqual(await apiOf().document(c, 'order').revert(1), { v: 3 });

    const { coordinator, feed } = rest;
    const url = `http://${HOST}:${cluster.ports.spare()}/nobody`;
    assert.match((await coordinator.setDestination('nobody', { url })).secret, /^whsec_/);
    assert.equal((await coordinator.submit({ pattern: 'two-phase', steps: [{ transaction: steps }] }, { wait: 30_000 })).state, 'committed');
    await coordinator.submit({ id: 'stuck', pattern: 'saga', steps: [{ action: url, compensate: url }] });
    assert.equal((await coordinator.retry('stuck')).state, 'running');
    await coordinator.abort('stuck');
    assert.deepEqual((await coordinator.list()).transactions.map(({ state }) => state), ['aborting']);
    await coordinator.resolve('stuck', 0);
    assert.equal((await coordinator.get('stuck', { wait: 30_000 })).state, 'aborted');

    await coordinator.setDestination('nobody', { url, participants: false });
    await feed.setWebhook('hook', { url, collections: [c] });
    assert.deepEqual([(await feed.webhook('hook')).url, (await feed.webhooks()).length], [url, 1]);
    await feed.deleteWebhook('hook');
    await coordinator.deleteDestination('nobody');
    assert.deepEqual([await feed.webhooks(), await coordinator.destinations()], [[], []]);
  });
});
