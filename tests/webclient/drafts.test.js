import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { Random } from '../support/random.js';
import { until } from '../support/wait.js';
import { edit, first, Profile, saved, shows, Tab, textOf } from './support.js';

// Tabs look for dead tabs' drafts once for each heartbeat.
const heartbeatMs = 300;
const isOp = ({ a }) => a === 'op';

describeWithCluster('unsent edits', { settings: ['--max-message-size', '1MiB'] }, (cluster) => {
  async function setUp(text = 'base\n') {
    const id = await cluster.createDocument(text);
    const profile = new Profile();
    const token = await cluster.tokenFor('ada');
    async function openTab(options) {
      const tab = new Tab(cluster, { profile, token, heartbeatMs, ...options });
      return [tab, await tab.open(id)];
    }
    const holds = (wanted) => until(`the cluster to hold ${JSON.stringify(wanted)}`, async () => (await cluster.nodes[0].text(id)) === wanted);
    const isClean = () => until('the drafts to go', () => ![...profile.values.keys()].some((key) => key.endsWith('/head')));
    return { id, profile, openTab, holds, isClean };
  }

  async function typeOffline(tab, document, index, text) {
    await tab.goOffline();
    edit(document, index, text);
    await nextTurn();
  }

  for (const hadCommitted of [true, false]) {
    test(`a reload merges once an op in flight that had ${hadCommitted ? '' : 'not '}committed, and the queue`, async () => {
      const { id, profile, openTab, holds } = await setUp();
      const [tab, before] = await openTab({ heartbeatMs: 5000 });
      tab[hadCommitted ? 'losesReceived' : 'losesSent'] = isOp;
      edit(before, 4, '1');
      await until('the op to leave', () => tab.sent.some(isOp));
      await holds(hadCommitted ? 'base1\n' : 'base\n');
      edit(before, 5, '2');
      await nextTurn();
      const [src, { seq }] = [tab.client.connection.id, tab.sent.find(isOp)];
      tab.crash();
      await cluster.nodes[0].putText(id, hadCommitted ? '>base1\n' : '>base\n');

      const [next, after] = await openTab({ offline: true });
      assert.deepEqual([textOf(after), after.saveState, after.hasPendingEdits], ['base12\n', 'offline', true]);
      edit(after, 6, '3');
      next.goOnline();
      await saved(after);
      await shows(after, '>base123\n');
      await holds('>base123\n');
      assert.deepEqual([next.sent.find(isOp).src, next.sent.find(isOp).seq], [src, seq]);
      assert.deepEqual([after.saveState, after.unsent], ['saved', []]);
      next.client.close();
      assert.equal(profile.values.size, 0);
    });
  }

  test('edits pile up over reloads while offline, even if no token can be had', async () => {
    const { openTab, holds } = await setUp();
    let [tab, document] = await openTab();
    await typeOffline(tab, document, 0, 'a');
    for (const letter of 'bc') {
      tab.crash();
      [tab, document] = await openTab({ offline: true, user: 'ada', token: () => Promise.reject(new Error('offline')) });
      edit(document, 0, letter);
      await nextTurn();
    }
    tab.crash();
    await openTab();
    await holds('cbabase\n');
  });

  for (const [content, ops, wanted] of [
    [{ type: 'text', text: 'a' }, [[1, 'b'], [{ d: 1 }]], 'b'],
    [{ type: 'text-unicode', text: '😀' }, [[1, '😎'], [2, '!']], '😀😎!'],
    [{ type: 'json0', data: { list: [] } }, [[{ p: ['list', 0], li: { n: 1 } }], [{ p: ['list', 0, 'n'], na: 2 }]], { list: [{ n: 3 }] }],
  ]) {
    test(`a ${content.type} document survives a reload`, async () => {
      const [id, profile] = [cluster.newDocumentId(), new Profile()];
      const tab = new Tab(cluster, { profile });
      await tab.client.api.document(COLLECTION, id).put(content);
      const before = await tab.open(id);
      await tab.goOffline();
      for (const op of ops) await nextTurn(before.shared.submitOp(op));
      tab.crash();
      const after = await new Tab(cluster, { profile }).open(id);
      assert.deepEqual(after.shared.data, wanted);
      await saved(after);
      assert.deepEqual((await cluster.nodes[0].snapshot(id)).data, wanted);
    });
  }

  test("a live tab's edits are left alone, also by another user; dead tabs' are adopted once", async () => {
    const { id, profile, openTab, holds, isClean } = await setUp('1\n2\n3\n');
    const writers = [await openTab(), await openTab(), await openTab()];
    for (const [i, [tab, document]] of writers.entries()) await typeOffline(tab, document, 2 * i, 'abc'[i]);
    const stored = new Map(profile.values);
    const [[watcher, watched], [rival]] = [await openTab(), await openTab()];
    await until('both to have looked again', () => [watcher, rival].every(({ sent }) => sent.filter(({ a }) => a === 'pp').length > 1));
    assert.deepEqual([textOf(watched), profile.values], ['1\n2\n3\n', stored]);

    writers[0][0].crash();
    await shows(watched, 'a1\n2\n3\n');
    [watcher, rival, writers[1][0], writers[2][0]].forEach((tab) => tab.crash());
    assert.equal(textOf((await openTab({ token: await cluster.tokenFor('bob') }))[1]), 'a1\n2\n3\n');
    await Promise.all([openTab(), openTab(), openTab()]);
    await isClean();
    await holds('a1\nb2\nc3\n');
    assert.equal((await cluster.nodes[0].snapshot(id)).v, 4);
  });

  test('a tab that was wrongly taken for dead loses and doubles nothing', async () => {
    const { profile, openTab, holds, isClean } = await setUp();
    const [sleeper, document] = await openTab({ heartbeatMs: 20_000 });
    await typeOffline(sleeper, document, 4, '1');
    profile.claims.clear();
    const [other] = await openTab();
    await holds('base1\n');
    await isClean();
    other.client.close();
    edit(document, 5, '2');
    await until('the sleeper to store its edits anew', () => profile.values.size);
    sleeper.goOnline();
    await saved(document);
    await holds('base12\n');
  });

  test('a storage that a crash has set back doubles nothing, and the content is put right', async () => {
    const { profile, openTab, holds } = await setUp();
    const [tab, before] = await openTab();
    await typeOffline(tab, before, 4, '1');
    const old = new Map(profile.values);
    edit(before, 5, '2');
    tab.goOnline();
    await saved(before);
    tab.crash();
    profile.values = old;
    await shows((await openTab())[1], 'base12\n');
    await holds('base12\n');
  });

  test("edits in a locked row get past the dead tab's lock, which is then freed", async () => {
    const { id, openTab, holds } = await setUp();
    const [tab, before] = await openTab({ sessionTtlMs: 600_000 });
    await before.setMode('strict');
    await before.lock({ index: 0 });
    await typeOffline(tab, before, 2, '!');
    tab.crash();
    await openTab();
    await holds('ba!se\n');
    await until('the lock to be freed', async () => !(await cluster.nodes[0].rows(id))[0].lock);
  });

  test('text that a lock refused before the reload is still offered back', async () => {
    const { id, openTab } = await setUp('one\ntwo\n');
    await (await new Tab(cluster).open(id)).lock({ index: 0 });
    const [tab, before] = await openTab({ heartbeatMs: 5000 });
    tab.losesReceived = isOp;
    edit(before, 5, 'kept');
    edit(before, 1, 'refused');
    await until('the op to commit', async () => (await cluster.nodes[0].text(id)).includes('kept'));
    tab.crash();
    const [, after] = await openTab();
    assert.equal((await first(after, 'refused')).text, 'refused');
    assert.equal(textOf(after), 'one\ntkeptwo\n');
  });

  test('a keystroke in 10,000 rows stores a few kilobytes, also after a large paste', async (t) => {
    const text = Array.from({ length: 10_000 }, (_, i) => `Row ${i} of a long document, with some words in it.\n`).join('');
    const { profile, openTab } = await setUp(text);
    const [tab, document] = await openTab({ heartbeatMs: 5000 });
    await typeOffline(tab, document, 0, 'paste '.repeat(20_000));
    const [written, keystrokes] = [profile.written, 1000];
    for (let i = 0; i < keystrokes; i++) await nextTurn(edit(document, 300_000 + i, 'x'));
    const each = (profile.written - written) / keystrokes;
    t.diagnostic(`${Math.round(each)} characters stored for each keystroke, in a document of ${textOf(document).length}`);
    assert.ok(each < text.length / 50, `${each} characters`);
    assert.ok(profile.size < 2 * textOf(document).length);
    tab.crash();
    assert.equal(textOf((await openTab({ offline: true }))[1]), textOf(document));
  });

  test('a full storage is reported until there is room, and holds up no edit', async () => {
    const { profile, openTab, holds } = await setUp();
    const [tab, document] = await openTab();
    profile.capacity = 0;
    edit(document, 0, 'a');
    await holds('abase\n');
    await until('the error to end with the edit', () => !document.hasPendingEdits && !document.storageError);
    await typeOffline(tab, document, 0, 'b');
    assert.equal(document.storageError?.name, 'QuotaExceededError');
    profile.capacity = Infinity;
    await until('the edit to be stored', () => !document.storageError);
    tab.crash();
    await openTab();
    await holds('babase\n');
  });

  test('a damaged draft is handed back, and the document opens', async () => {
    const { profile, openTab } = await setUp();
    const [tab, before] = await openTab();
    await typeOffline(tab, before, 0, 'precious');
    tab.crash();
    for (const key of profile.values.keys()) if (!key.endsWith('/head')) profile.values.delete(key);
    const [, after] = await openTab();
    assert.deepEqual([textOf(after), after.unsent.map(({ code, text }) => [code, text])], ['base\n', [['ERR_DRAFT_DAMAGED', 'precious']]]);
  });

  test('edits to a deleted document are handed back, over reloads, until they are dismissed', async () => {
    const { id, profile, openTab } = await setUp();
    const [tab, before] = await openTab();
    await typeOffline(tab, before, 4, ' and more');
    await new Promise((resolve) => new Tab(cluster).open(id).then(({ shared }) => shared.del(resolve)));
    tab.goOnline();
    await assert.rejects(saved(before), { code: 'ERR_DOC_WAS_DELETED' });
    assert.deepEqual(before.seen.unsent.map(({ text, content, maybeSaved }) => [text, content, maybeSaved]), [[' and more', 'base and more\n', false]]);
    assert.deepEqual(before.seen.error, []);
    tab.crash();
    const [, after] = await openTab();
    assert.deepEqual(after.unsent.map(({ text }) => text), [' and more']);
    after.unsent[0].dismiss();
    assert.deepEqual([after.unsent, profile.values.size], [[], 0]);
  });

  test("a viewer's edits, and one that is too large, are handed back", async () => {
    const { openTab, holds } = await setUp();
    const [, viewed] = await openTab({ token: await cluster.tokenFor('eve', 'viewer') });
    edit(viewed, 0, 'no');
    const { code, text, maybeSaved } = await first(viewed, 'unsent');
    assert.deepEqual([code, text, maybeSaved], ['ERR_FORBIDDEN', 'no', false]);
    await shows(viewed, 'base\n');

    const [, document] = await openTab({ heartbeatMs: 5000 });
    edit(document, 0, 'x'.repeat(1_100_000));
    const large = await first(document, 'unsent');
    assert.deepEqual([large.code, large.text.length], ['ERR_LIMIT_EXCEEDED', 1_100_000]);
    await shows(document, 'base\n');
    edit(document, 0, 'small ');
    await holds('small base\n');
  });

  test('every character arrives once, through reloads, lost messages and dead nodes', async (t) => {
    const random = new Random('reloads');
    const { id, openTab, isClean } = await setUp('\n');
    const typed = [];
    const counts = { reloads: 0, pendingAtReload: 0 };

    async function typist(random) {
      let [tab, document] = await openTab();
      for (let step = 0; step < 250; step++) {
        typed.push(String.fromCharCode(0x4e00 + typed.length));
        edit(document, random.below(textOf(document).length), typed.at(-1));
        await (random.oneIn(2) ? sleep(random.below(15)) : nextTurn());
        assert.deepEqual([document.unsent, document.seen.error, tab.errors], [[], [], []]);
        const fault = random.below(40);
        // A real socket loses all that follows, too.
        if (fault === 0) tab.losesReceived = () => true;
        else if (fault === 1) tab.losesSent = () => true;
        else if (fault === 2) tab.breakSocket();
        else if (fault < 6) tab.goOnline();
        else if (fault < 9) {
          const isPending = document.hasPendingEdits;
          counts.reloads++;
          counts.pendingAtReload += isPending;
          tab.crash();
          tab = new Tab(cluster, { ...tab.options, offline: isPending && random.oneIn(2) });
          // Another tab may take the draft first, and then only the cluster has the content.
          const rescue = setTimeout(() => tab.goOnline(), 100);
          document = await tab.open(id).finally(() => clearTimeout(rescue));
        }
      }
      tab.breakSocket();
      tab.goOnline();
      return document;
    }

    async function killNodes(random) {
      for (let i = 0; i < 2; i++) {
        await until('more typing', () => typed.length > 150 + 300 * i);
        const node = i ? random.pick(cluster.nodes) : await cluster.leader();
        await node.kill();
        await cluster.startNodes();
      }
    }

    const [, ...documents] = await Promise.all([killNodes(random.fork()), typist(random.fork()), typist(random.fork()), typist(random.fork())]);
    await isClean();
    const text = await cluster.nodes[0].text(id);
    assert.deepEqual([...text].sort(), ['\n', ...typed], `seed ${random.seed}`);
    for (const document of documents) await shows(document, text);
    t.diagnostic(`${typed.length} characters, ${counts.reloads} reloads, ${counts.pendingAtReload} with edits pending`);
    assert.ok(counts.pendingAtReload > 10);
  });
});
