import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { succeed } from '../support/operator.js';
import { clockToPass, until } from '../support/wait.js';
import { edit, first, Profile, rowlock, saved, shows, Tab, textOf } from './support.js';

describeWithCluster('the connection', {}, (cluster) => {
  const nodeOf = (tab) => cluster.nodes.find(({ url }) => url === tab.client.endpoint);
  const admin = (id) => rowlock.createApi({ endpoints: cluster.nodes.map(({ url }) => url), token: cluster.token }).document(COLLECTION, id);
  const shortToken = () => cluster.nodes[0].createToken({ sub: 'ada', grants: { [COLLECTION]: 'editor' }, expires_in: 3 });

  test('it learns the members from one, and moves on when that one is killed', async () => {
    const id = await cluster.createDocument('text\n');
    const [node, other] = cluster.nodes;
    const tab = new Tab(cluster, { nodes: [node], token: await cluster.tokenFor('ada') });
    assert.equal(tab.client.state, 'connecting');
    const document = await tab.open(id);
    await until('the members to be learnt', () => tab.client.api.endpoints.length === 3);
    assert.equal(document.saveState, 'saved');
    tab.losesSent = ({ a }) => a === 'op' && nodeOf(tab) === node;
    edit(document, 0, 'more ');
    await nextTurn();
    await node.kill();
    await saved(document);
    assert.equal(await other.text(id), 'more text\n');
    assert.deepEqual(tab.states.slice(0, 3), ['online', 'offline', 'online']);
    assert.deepEqual([...document.seen.save.slice(0, 3), document.seen.save.at(-1)], ['saving', 'offline', 'saving', 'saved']);
    await cluster.startNodes();
  });

  test('a paused node is given up, and what it held is not applied twice when it wakes', async () => {
    const id = await cluster.createDocument('text\n');
    const tab = new Tab(cluster, { heartbeatMs: 250 });
    const document = await tab.open(id);
    const node = nodeOf(tab);
    node.signal('SIGSTOP');
    try {
      edit(document, 0, 'more ');
      await saved(document);
      assert.notEqual(nodeOf(tab), node);
    } finally {
      node.signal('SIGCONT');
    }
    await cluster.leader();
    assert.equal(await node.text(id), 'more text\n');
  });

  test('with no member in reach, it is offline and backs off', async (t) => {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const attempts = [];
    let now = 0;
    const createSocket = (url) => (attempts.push({ now, host: new URL(url).host }), assert.fail('unreachable'));
    const tab = new Tab(cluster, { offline: true, createSocket });
    for (; now < 60_000; now += 20) await nextTurn(t.mock.timers.tick(20));
    assert.deepEqual(tab.states, ['offline']);
    assert.equal(new Set(attempts.slice(0, 3).map(({ host }) => host)).size, 3);
    const pauses = attempts.slice(1).map(({ now }, i) => now - attempts[i].now).filter((_, i) => i % 3 === 2);
    assert.ok(pauses[0] < 200 && pauses.slice(6).every((ms) => ms >= 2000 && ms <= 4100), String(pauses));
    assert.ok(new Set(pauses.slice(6)).size > 3, 'jitter');
    const opening = tab.client.open(COLLECTION, 'never');
    tab.client.close();
    await assert.rejects(opening, { code: 'ERR_CLOSED' });
  });

  test('a token is refreshed on the open socket, and its lock lasts', async () => {
    const id = await cluster.createDocument('text\n');
    const tab = new Tab(cluster, { token: shortToken, heartbeatMs: 10_000 });
    const document = await tab.open(id);
    const firstHasExpired = Date.now() + 3500;
    const lock = await document.lock({ index: 0 });
    await clockToPass(firstHasExpired);
    edit(document, 0, 'more ');
    await saved(document);
    assert.deepEqual([tab.socketCount, tab.errors, (await cluster.nodes[0].rows(id))[0].lock.fence], [1, [], lock.fence]);
  });

  test('a refused token is replaced if the callback has another, and is final if not', async () => {
    const good = await cluster.tokenFor('ada');
    const bad = `${good.slice(0, -8)}AAAAAAAA`;
    const answers = [() => assert.fail('the login service is down'), () => bad];
    const tab = new Tab(cluster, { token: () => answers.shift()?.() ?? good });
    await tab.reaches('online');
    assert.deepEqual(tab.errors.map(({ code }) => code), ['ERR_NO_TOKEN']);

    const others = [bad, await cluster.tokenFor('bob')];
    for (const token of [bad, () => bad, () => others.shift(), 'not a token']) {
      const refused = new Tab(cluster, { token });
      await assert.rejects(refused.open('any'), { code: 'ERR_UNAUTHORIZED' });
      assert.equal(refused.client.state, 'unauthorized');
    }
  });

  test("a guest edits through a link until it is revoked, and then gets the unsent text", async () => {
    const id = await cluster.createDocument('text\n');
    const link = await admin(id).createLink({ role: 'editor' });
    const profile = new Profile();
    const tab = new Tab(cluster, { token: rowlock.guestToken(link.token, '小明'), profile });
    const document = await tab.open(id);
    const lock = await document.lock({ index: 0 });
    assert.deepEqual(rowlock.describeUser((await tab.client.api.me()).user), { kind: 'guest', name: '小明' });
    edit(document, 0, 'more ');
    await saved(document);

    tab.losesSent = ({ a }) => a === 'op';
    edit(document, 0, 'late');
    await admin(id).revokeLink(link.id);
    await tab.reaches('unauthorized');
    assert.deepEqual([lock.held, document.saveState, document.unsent.map(({ text }) => text)], [false, 'offline', ['late']]);
    assert.ok(!JSON.stringify([...profile.values]).includes(link.token));
    document.unsent[0].dismiss();
    assert.equal(profile.values.size, 0);
    assert.equal((await new Promise((resolve) => edit(document, 0, 'later', 0, resolve))).code, 'ERR_UNAUTHORIZED');
    assert.equal(await cluster.nodes[0].text(id), 'more text\n');
  });

  test('a member who is removed is told, and stays online', async () => {
    const id = await cluster.createDocument('text\n');
    await admin(id).setMember('eve', 'editor');
    const tab = new Tab(cluster, { token: await cluster.nodes[0].createToken({ sub: 'eve' }) });
    const document = await tab.open(id);
    await assert.rejects(tab.open('another'), { code: 'ERR_FORBIDDEN' });
    await admin(id).removeMember('eve');
    assert.equal((await first(document, 'error')).code, 'ERR_FORBIDDEN');
    assert.equal(tab.client.state, 'online');
  });

  test('without a storage, closing hands back what is pending', async () => {
    const tab = new Tab(cluster);
    const document = await tab.open(await cluster.createDocument('text\n'));
    await tab.goOffline();
    edit(document, 0, 'pending');
    tab.client.close();
    assert.deepEqual(document.seen.unsent.map(({ code, text }) => [code, text]), [['ERR_CLOSED', 'pending']]);
  });
});

/** Three clients that go offline: one idle, one that types, and one that types and crashes. */
async function leaveBehind(cluster) {
  const id = await cluster.createDocument('one\n');
  const [idleTab, typistTab, deadTab] = [new Tab(cluster), new Tab(cluster, { profile: new Profile() }), new Tab(cluster, { profile: new Profile() })];
  const [idle, typist, dead] = await Promise.all([idleTab, typistTab, deadTab].map((tab) => tab.open(id)));
  await Promise.all([idleTab, typistTab, deadTab].map((tab) => tab.goOffline()));
  edit(typist, 3, ' typed');
  edit(dead, 3, ' stored');
  await nextTurn();
  deadTab.crash();
  return { id, idleTab, typistTab, idle, typist, reload: (tab = deadTab) => new Tab(cluster, tab.options).open(id) };
}

testWithCluster('after history was cut, documents load anew and unsent text is handed back', { size: 1, settings: ['--history-retention', '1s'] }, async (cluster) => {
  const [node] = cluster.nodes;
  const { id, idleTab, typistTab, idle, typist, reload } = await leaveBehind(cluster);
  await node.putText(id, 'two\n');
  await until('the cut', async () => (await node.request('GET', `/v1/docs/${COLLECTION}/${id}/ops`)).json.oldest === 2);
  idleTab.goOnline();
  typistTab.goOnline();
  const reloaded = await reload();
  assert.equal(textOf(reloaded), 'one stored\n');
  for (const [document, text] of [[typist, ' typed'], [reloaded, ' stored']]) {
    const unsent = await first(document, 'unsent');
    assert.deepEqual([unsent.code, unsent.text, unsent.content], ['ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND', text, `one${text}\n`]);
  }
  assert.ok(reloaded.unsent[0].maybeSaved);
  for (const text of ['two\n', 'three\n']) {
    await node.putText(id, text);
    for (const document of [idle, typist, reloaded]) await shows(document, text);
  }
  assert.deepEqual([idle, typist, reloaded].map(({ seen }) => [seen.unsent.length, seen.error]), [[0, []], [1, []], [1, []]]);
});

testWithCluster('after the cluster was recovered, clients stop and no old edit is merged', { size: 1 }, async (cluster) => {
  const [node] = cluster.nodes;
  const { id, typistTab, typist, reload } = await leaveBehind(cluster);
  await node.stop();
  await succeed(cluster, ['recover', '--data', node.directory], { input: 'recover\n' });
  await cluster.startNodes();
  typistTab.goOnline();
  await typistTab.reaches('restored');
  assert.deepEqual(typist.unsent.map(({ code, text }) => [code, text]), [['ERR_CLUSTER_RESTORED', ' typed']]);

  for (const [document, text] of [[await reload(typistTab), ' typed'], [await reload(), ' stored']]) {
    await shows(document, 'one\n');
    assert.deepEqual(document.unsent.map((unsent) => [unsent.code, unsent.text]), [['ERR_CLUSTER_RESTORED', text]]);
    await until('it to be subscribed', () => document.shared.subscribed);
  }
  assert.equal(await node.text(id), 'one\n');
});
