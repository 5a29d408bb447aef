import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { Random } from '../support/random.js';
import { clockToPass, until, within } from '../support/wait.js';
import { edit, first, lockedTexts, rowlock, saved, shows, Tab, textOf } from './support.js';

const TEXT = 'one\ntwo\nthree\n';

describeWithCluster('locks', {}, (cluster) => {
  /** Ada and Bob, on different nodes, with a new document open. */
  async function pair({ create = (api) => api.putText(TEXT), ...options } = {}) {
    const id = cluster.newDocumentId();
    const api = rowlock.createApi({ endpoints: [cluster.nodes[0].url], token: cluster.token }).document(COLLECTION, id);
    await create(api);
    const adaTab = new Tab(cluster, { token: await cluster.tokenFor('ada'), ...options });
    const bobTab = new Tab(cluster, { token: await cluster.tokenFor('bob'), nodes: cluster.nodes.toReversed(), rowNotices: true });
    return { id, api, adaTab, bobTab, ada: await adaTab.open(id), bob: await bobTab.open(id) };
  }

  const sees = (document, texts) => until(`locks on ${JSON.stringify(texts)}`, () => isDeepStrictEqual(lockedTexts(document), texts));

  test('a lock is granted once, shown to all, refused to others, and released', async () => {
    const { adaTab, ada, bob } = await pair();
    const mistaken = [];
    adaTab.losesReceived = () => void mistaken.push(...ada.locks.filter(({ mine }) => !mine));
    const lock = await ada.lock({ index: 5 });
    assert.deepEqual(mistaken, []);
    assert.equal(await ada.lock({ index: 4, length: 3 }), lock);
    assert.deepEqual([ada.seen.granted, ada.held], [[lock], [lock]]);
    await sees(bob, ['two\n']);
    await sees(ada, ['two\n']);
    assert.deepEqual([bob.locks[0].holder, bob.locks[0].mine], ['ada', false]);
    assert.deepEqual(ada.seen.locks.map(([view]) => view.mine), [true]);
    await assert.rejects(bob.lock({ index: 4 }), { code: 'ERR_ROW_LOCKED', holder: 'ada' });

    await lock.release();
    await sees(bob, []);
    assert.deepEqual([lock.held, ada.held, ada.seen.lost], [false, [], []]);
  });

  test('a listener that comes late hears of changes since, and of nothing else', async () => {
    const { id, ada } = await pair();
    const unheard = await new Tab(cluster).client.open(COLLECTION, id);
    const lock = await ada.lock({ index: 4 });
    await sees(unheard, ['two\n']);
    const heard = [];
    unheard.on('locks', (locks) => heard.push(locks.map(({ index }) => index)));
    edit(unheard, TEXT.length, 'after');
    await saved(unheard);
    edit(unheard, 0, 'x');
    await saved(unheard);
    await lock.release();
    await sees(unheard, []);
    assert.deepEqual(heard, [[5], []]);
  });

  test('typing into a locked row comes back as text, and the rest is saved', async () => {
    const { id, ada, bob } = await pair();
    await ada.lock({ index: 4 });
    edit(bob, 5, '喂😀');
    edit(bob, 0, '1 ');
    const { code, holder, text, index } = await first(bob, 'refused');
    assert.deepEqual({ code, holder, text, index }, { code: 'ERR_ROW_LOCKED', holder: 'ada', text: '喂😀', index: 7 });
    assert.deepEqual([textOf(bob), await cluster.nodes[0].text(id)], [`1 ${TEXT}`, `1 ${TEXT}`]);
    assert.deepEqual(bob.unsent, []);
    await sees(bob, ['two\n']);
  });

  test('ranges and requests count the edits that are still pending', async () => {
    const { adaTab, ada, bob } = await pair();
    await bob.lock({ index: 8 });
    await sees(ada, ['three\n']);
    await adaTab.goOffline();
    edit(ada, 0, 'new\nrows\n');
    assert.deepEqual(lockedTexts(ada), ['three\n']);
    const asked = ada.lock({ index: 5 });
    edit(ada, 0, 'later\n');
    edit(bob, 0, 'bob\n');
    await saved(bob);
    adaTab.goOnline();
    await within('the lock', asked);
    await sees(bob, ['rows\n', 'three\n']);
    await sees(ada, ['rows\n', 'three\n']);
  });

  test('the view follows a lock that the cluster has kept in place by rewriting an edit', async () => {
    const { ada, bob } = await pair({ create: (api) => api.putText('\none\n') });
    await bob.lock({ index: 0 });
    await sees(ada, ['\n']);
    edit(ada, 0, '\nnew');
    await saved(ada);
    await sees(ada, ['\n']);
  });

  for (const type of ['rich-text', 'text', 'text-unicode']) {
    test(`in ${type}, the view agrees with the cluster after random edits by holders and others`, async () => {
      const random = new Random(`view of ${type}`);
      const { id, ada, bob } = await pair({ create: (api) => api.putText('😀a\nb\n\nc😀\nd\ne\nf', { type }) });
      const unitsOf = (document) => (type === 'text-unicode' ? [...textOf(document)] : textOf(document).split(''));
      const letters = type === 'text-unicode' ? ['x', '😀', '\n', '\n'] : ['x', 'y', '\n', '\n'];
      let compared = 0;
      for (let round = 0; round < 60; round++) {
        for (const document of [ada, bob]) {
          if (document.held.length > 1) await random.pick(document.held).release();
          const index = random.below(unitsOf(document).length + 1);
          await document.lock({ index }).catch((error) => assert.equal(error.code, 'ERR_ROW_LOCKED'));
        }
        for (let edits = random.between(1, 4); edits--; ) {
          const document = random.pick([ada, bob]);
          const index = random.below(unitsOf(document).length + 1);
          const text = Array.from({ length: random.between(0, 3) }, () => random.pick(letters)).join('');
          edit(document, index, text, Math.min(random.below(4), unitsOf(document).length - index));
        }
        await Promise.all([saved(ada), saved(bob)]);
        const rows = (await cluster.nodes[0].rows(id)).map((row) => ({ locked: Boolean(row.lock), length: type === 'text-unicode' ? [...row.text].length : row.text.length }));
        const wanted = rows.flatMap(({ locked, length }) => Array(length).fill(locked));
        const marked = (document) => unitsOf(document).map((_, i) => document.locks.some(({ index, length }) => index <= i && i < index + length));
        await until(`the views of round ${round} (seed ${random.seed})`, () => [ada, bob].every((document) => isDeepStrictEqual(marked(document), wanted)));
        compared += wanted.includes(true) && wanted.includes(false);
      }
      assert.ok(compared > 20);
    });
  }

  test('a path lock follows its value, and a refused json0 op is handed back', async () => {
    const { ada, bob } = await pair({ create: (api) => api.put({ type: 'json0', data: { list: ['a', 'b'] } }) });
    ada.shared.submitOp([{ p: ['list', 0], li: 'new' }]);
    await ada.lock({ path: ['list', 2] });
    await until('the lock', () => bob.locks.length && bob.shared.data.list.length === 3);
    bob.shared.submitOp([{ p: ['list', 0], ld: 'new' }]);
    assert.deepEqual(bob.locks[0].path, ['list', 1]);
    await saved(bob);
    bob.shared.submitOp([{ p: ['list', 1, 0], si: 'mine' }]);
    const unsent = await first(bob, 'unsent');
    assert.deepEqual([unsent.code, unsent.maybeSaved, bob.shared.data], ['ERR_ROW_LOCKED', false, { list: ['a', 'b'] }]);
    assert.match(unsent.text, /"si":"mine"/);
  });

  test('a wait keeps its place over a reconnect, runs out, or is given up', async () => {
    const { bobTab, ada, bob } = await pair();
    const lock = await ada.lock({ index: 4 });
    await assert.rejects(bob.lock({ index: 4 }, { wait: 50 }), { code: 'ERR_ROW_LOCKED' });
    const giveUp = new AbortController();
    await assert.rejects(bob.lock({ index: 0, length: 6 }, { wait: 60_000, signal: giveUp.signal, onWaiting: () => giveUp.abort() }), { code: 'ERR_ABORTED' });

    let waits = 0;
    const waiting = bob.lock({ index: 4 }, { wait: 60_000, onWaiting: () => waits++ });
    await until('the wait', () => waits);
    await bobTab.goOffline();
    await lock.release();
    bobTab.goOnline();
    assert.ok((await within('the grant', waiting)).fence > lock.fence);
    await sees(ada, ['two\n']);
  });

  test('a session renews itself and outlasts its node', async () => {
    const { id, adaTab, ada, bob } = await pair({ sessionTtlMs: 4000 });
    const lock = await ada.lock({ index: 4 });
    const grantedAt = Date.now();
    const node = cluster.nodes.find(({ url }) => url === adaTab.client.endpoint);
    await node.kill();
    edit(ada, 5, 'W');
    await shows(bob, 'one\ntWwo\nthree\n');
    await cluster.startNodes();
    await clockToPass(grantedAt + 4300);
    assert.deepEqual([lock.held, (await node.rows(id))[1].lock.fence], [true, lock.fence]);
  });

  test('offline for the time to live, a lock is lost, and later ones get a new session', async () => {
    const { adaTab, ada, bob } = await pair({ sessionTtlMs: 800 });
    const lock = await ada.lock({ index: 4 });
    await sees(bob, ['two\n']);
    await adaTab.goOffline();
    assert.deepEqual(await first(ada, 'lost'), [lock, 'uncertain']);
    assert.deepEqual([lock.held, ada.locks], [false, []]);
    await sees(bob, []);
    adaTab.goOnline();
    assert.ok((await ada.lock({ index: 4 })).fence > lock.fence);
  });

  test('a lock that was given up for lost is freed, though its session lasted', async () => {
    const { adaTab, ada, bob } = await pair({ sessionTtlMs: 1500 });
    await ada.lock({ index: 4 });
    adaTab.losesReceived = ({ a }) => a === 'renew';
    assert.equal((await first(ada, 'lost'))[1], 'uncertain');
    await sees(bob, []);
    assert.ok(adaTab.sent.some(({ a }) => a === 'unlock'));
  });

  test('a first lock whose answer is lost is granted in the end', async () => {
    const { adaTab, ada, bob } = await pair({ sessionTtlMs: 1000 });
    adaTab.losesReceived = ({ a }) => a === 'lock';
    const asked = ada.lock({ index: 4 });
    await sees(bob, ['two\n']);
    const orphan = bob.locks[0].fence;
    adaTab.breakSocket();
    assert.ok((await within('the grant', asked)).fence > orphan);
  });

  test('a lock is lost when it is broken, online or not, and when its rows are deleted', async () => {
    const { id, adaTab, ada } = await pair();
    const owner = await new Tab(cluster).open(id);
    const locks = [await ada.lock({ index: 0 }), await ada.lock({ index: 4 }), await ada.lock({ index: 8 })];
    await assert.rejects(ada.breakLock(locks[0].fence), { code: 'ERR_FORBIDDEN' });
    await owner.breakLock(locks[0].fence);
    await first(ada, 'lost');
    await adaTab.goOffline();
    await owner.breakLock(locks[1].fence);
    adaTab.goOnline();
    await until('the second loss', () => !locks[1].held);
    edit(ada, 8, '', 6);
    await until('the third loss', () => !locks[2].held);
    assert.deepEqual(ada.seen.lost.map(([, reason]) => reason), ['broken', 'broken', 'deleted']);
  });

  test('in strict mode, locks and unlocks take their turns among the edits', async () => {
    const { id, adaTab, ada, bob } = await pair();
    await bob.setMode('strict');
    assert.equal(await first(ada, 'mode'), 'strict');
    edit(ada, 1, 'no');
    const { code, text } = await first(ada, 'refused');
    assert.deepEqual([code, text], ['ERR_LOCK_REQUIRED', 'no']);

    const lock = await ada.lock({ index: 0 });
    await adaTab.goOffline();
    edit(ada, 1, 'N');
    void lock.release();
    void ada.lock({ index: 6 });
    edit(ada, 6, 'W');
    adaTab.goOnline();
    await saved(ada);
    assert.equal(await cluster.nodes[0].text(id), 'oNne\ntWwo\nthree\n');
    await sees(bob, ['tWwo\n']);
  });

  test("writes over HTTP count as the holder's, so a strict document can be restored", async () => {
    const { ada, bob } = await pair();
    await ada.api.putText('later\n');
    await ada.setMode('strict');
    await assert.rejects(ada.api.restore({ v: 1 }), { code: 'ERR_LOCK_REQUIRED' });
    await ada.lock({ whole: true });
    await assert.rejects(bob.api.restore({ v: 1 }), { code: 'ERR_ROW_LOCKED' });
    await ada.api.restore({ v: 1 });
    await shows(bob, TEXT);
  });

  test('closing a document saves its edits and frees its locks, and it can be opened again at once', async () => {
    const { id, adaTab, ada, bob } = await pair();
    await ada.lock({ index: 4 });
    edit(ada, 0, '1');
    ada.close();
    await shows(bob, `1${TEXT}`);
    await sees(bob, []);
    (await adaTab.open(id)).close();
    const again = await adaTab.open(id);
    edit(bob, 0, '2');
    await shows(again, `21${TEXT}`);

    await again.lock({ whole: true });
    await sees(bob, [`21${TEXT}`]);
    adaTab.client.close();
    assert.equal(again.seen.lost[0][1], 'closed');
    await sees(bob, []);
    await assert.rejects(again.lock({ index: 0 }), { code: 'ERR_CLOSED' });
  });

  test('row notices, the title and the users of cursors arrive', async () => {
    const { id, adaTab, bobTab, ada, bob } = await pair();
    edit(ada, 5, 'W');
    assert.deepEqual(await first(bob, 'rows'), { v: 2, user: 'ada', changes: [{ id: (await cluster.nodes[0].rows(id))[1].id, kind: 'changed' }] });
    await until('the first title', () => bob.title === id);
    await ada.setTitle('Plan');
    assert.equal(ada.title, 'Plan');
    await until('the new title', () => bob.title === 'Plan');
    await bobTab.goOffline();
    await ada.setTitle('Missed');
    bobTab.goOnline();
    await until('the missed title', () => bob.title === 'Missed');

    let user;
    const cursors = bobTab.client.connection.getDocPresence(COLLECTION, id);
    cursors.on('receive', (presenceId) => (user ??= bobTab.client.presenceUser(presenceId))).subscribe();
    adaTab.client.connection.getDocPresence(COLLECTION, id).create().submit({ index: 1, length: 0 });
    assert.equal(await until('the cursor', () => user), 'ada');
  });
});
