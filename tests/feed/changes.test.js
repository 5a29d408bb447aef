// What the feed holds, who sees it, and the three ways to read it.
import assert from 'node:assert/strict';
import { on } from 'node:events';
import { it } from 'node:test';

import WebSocket from 'ws';

import { pack, SUBPROTOCOL, unpack } from '../../examples/msgpack-socket.js';
import { describeWithCluster } from '../support/cluster.js';
import { guestToken } from '../support/rest.js';
import { until, within } from '../support/wait.js';
import { brief, EventStream, Feed, numbers } from './support.js';

const TEXT_TYPE = 'http://sharejs.org/types/textv1';

describeWithCluster('the change feed', { size: 1 }, (cluster) => {
  const admin = () => new Feed(cluster.nodes[0]);
  const user = async (claims) => new Feed(cluster.nodes[0], await cluster.nodes[0].createToken(claims));
  const stream = (t, query, options) => EventStream.open(t, cluster.nodes[0], query, options);

  it('has every edit in order, alike in streams, pages and sockets', async (t) => {
    const [feed, socket] = [admin(), await cluster.socket()];
    const streams = await Promise.all([stream(t), stream(t, 'collection=other&collection=alike')]);
    const { cursor } = await socket.request({ a: 'feed', id: 'all' });
    assert.equal(cursor, streams[0].cursor);
    const before = Date.now();
    await feed.write('alike', 'a', 'one');
    await feed.write('alike', 'a', 'one two');
    await feed.must('DELETE', '/v1/docs/alike/a');

    const events = await feed.all(cursor);
    const [common, expected] = [{ c: 'alike', d: 'a', user: 'admin', last: true }, [
      { kind: 'create', v: 1, create: { type: TEXT_TYPE, data: 'one' } }, { kind: 'op', v: 2, op: [3, ' two'] }, { kind: 'delete', v: 3 }]];
    assert.deepEqual(events, expected.map((own, i) => ({ ...common, ...own, cursor: events[i].cursor, commit: events[i].commit, time: events[i].time })));
    assert.ok(events.every((event, i) => event.time >= before && event.cursor > (events[i - 1]?.cursor ?? cursor) && event.commit > (events[i - 1]?.commit ?? 0)));
    for (const each of streams) assert.deepEqual(await each.first(3), events);
    const pushed = [];
    while (pushed.length < 3) pushed.push(...(await socket.take(({ a, id }) => a === 'changes' && id === 'all')).events);
    assert.deepEqual(pushed, events);

    const resumed = await stream(t, 'after=start', { headers: { 'last-event-id': events[0].cursor } });
    assert.deepEqual(await resumed.first(2), events.slice(1));
    assert.deepEqual(await feed.page(`after=${cursor}&limit=2`), { events: events.slice(0, 2), cursor: events[1].cursor, more: true });

    await socket.request({ a: 'unfeed', id: 'all' });
    await feed.write('alike', 'b', '');
    await streams[0].first(4);
    assert.deepEqual((await socket.drain()).flatMap((message) => message.events), []);
  });

  it('publishes a message if and only if its transaction commits, and marks the last event that each reader gets', async (t) => {
    const feed = admin();
    const [all, some] = await Promise.all([stream(t), stream(t, 'collection=orders')]);
    const steps = [{ c: 'orders', d: '17', text: 'paid' }, { c: 'orders', topic: 'paid', message: { order: 17 } }, { c: 'audit', message: [null, 1.5] }];
    assert.equal((await feed.send('POST', '/v1/transactions', { if: [{ c: 'orders', d: '17', exists: true }], do: steps })).status, 412);
    await feed.must('POST', '/v1/transactions/undone/prepare', { do: steps });
    await feed.must('POST', '/v1/transactions/undone/abort');
    await feed.commit(...steps);

    const events = await all.first(3);
    assert.deepEqual(brief(events), ['create orders/17@1', 'message orders', 'message audit']);
    assert.deepEqual(events.map(({ commit, last, topic, message, user }) => [commit - events[0].commit, last, topic, message, user]), [
      [0, false, undefined, undefined, 'admin'], [0, false, 'paid', { order: 17 }, 'admin'], [0, true, undefined, [null, 1.5], 'admin']]);
    assert.deepEqual(await some.first(2), [events[0], { ...events[1], last: true }]);
  });

  it("keeps users' text inside its event, in JSON and in msgpack", async (t) => {
    const text = '\n\nid: forged\r\ndata: {}\r\revent: error\u2028\u0000 😀';
    const socket = new WebSocket(cluster.nodes[0].socketUrl(), SUBPROTOCOL);
    t.after(() => socket.terminate());
    const messages = on(socket, 'message');
    const next = async () => unpack((await within('a message', messages.next())).value[0]);
    await next();
    socket.send(pack({ a: 'feed', id: 7, collections: ['odd'] }));
    await next();
    const reader = await stream(t);
    await admin().commit({ c: 'odd', d: 'data: "x"', create: { type: 'text', data: text } }, { c: 'odd', message: { [text]: text } });
    const events = await reader.first(2);
    assert.deepEqual([events[0].d, events[0].create.data, events[1].message], ['data: "x"', text, { [text]: text }]);
    const pushed = [];
    while (pushed.length < 2) pushed.push(...(await next()).events);
    assert.deepEqual(pushed, events);
  });

  it('leaves out what has been purged, and edits that are large', async (t) => {
    const feed = admin();
    const live = await Promise.all([stream(t), stream(t)]);
    const start = live[0].cursor;
    await feed.write('gone', 'secret', 'a secret');
    await feed.write('gone', 'large', 'x'.repeat(1 << 21));
    await live[0].first(2);
    await feed.must('POST', '/v1/docs/gone/secret/purge');
    const events = await feed.all(start);
    assert.deepEqual(brief(events), ['create gone/secret@1', 'create gone/large@1', 'delete gone/secret@2']);
    assert.deepEqual(events.map(({ omitted, create, user }) => [omitted, create, user]), [
      ['trimmed', undefined, undefined], ['large', undefined, 'admin'], ['trimmed', undefined, undefined]]);
  });

  it('shows each reader what it may view at the time of reading', async () => {
    const feed = admin();
    const start = await feed.now();
    for (const id of ['granted', 'member', 'linked', 'closed']) await feed.write('private', id, id);
    await feed.commit({ c: 'private', message: 1 }, { c: 'public', message: 2 });
    await feed.must('PUT', '/v1/docs/private/member/members/ada', { role: 'viewer' });
    const link = await feed.must('POST', '/v1/docs/private/linked/links', { role: 'viewer' });
    const ada = await user({ sub: 'ada', grants: { public: 'viewer' }, documents: { private: { granted: 'viewer' } } });
    const guest = new Feed(cluster.nodes[0], guestToken(link.token, 'ada'));

    assert.deepEqual(brief(await ada.all(start)), ['create private/granted@1', 'create private/member@1', 'message public']);
    assert.deepEqual(brief(await guest.all(start)), ['create private/linked@1']);
    assert.deepEqual(await (await user({ sub: 'eve' })).page(`after=${start}`), { events: [], cursor: await feed.now(), more: false });
    await feed.must('DELETE', '/v1/docs/private/member/members/ada');
    assert.deepEqual(brief(await ada.all(start, 'collection=private')), ['create private/granted@1']);
    assert.deepEqual(await guest.refusalOf('consumer=any'), [403, 'ERR_FORBIDDEN']);
  });

  it('takes a token in the URL, and ends a stream with its token', async (t) => {
    const feed = admin();
    const [revoked, expiring] = await Promise.all([user({ sub: 'bob', grants: { '*': 'viewer' } }), user({ sub: 'cy', expires_in: 5 })]);
    const readers = await Promise.all([revoked, expiring].map(({ token }) => stream(t, `token=${token}`, { token: null })));
    const sockets = await Promise.all([revoked, expiring].map(({ token }) => cluster.socket({ token })));
    await Promise.all(sockets.flatMap((socket) => [1, 2].map((id) => socket.request({ a: 'feed', id }))));
    await feed.must('POST', '/v1/tokens/revoke', { token: revoked.token });
    await feed.write('later', 'a', '');
    for (const reader of readers) assert.deepEqual([await reader.ending(), reader.events], ['ERR_UNAUTHORIZED', []]);
    for (const socket of sockets) assert.deepEqual([(await socket.closed()).code, socket.inbox.flatMap(({ events }) => events)], [1008, []]);
  });

  it('holds a page until an event comes, or its wait is over', async () => {
    const feed = admin();
    const start = await feed.now();
    const page = feed.page(`after=${start}&collection=awaited&wait=40000`);
    await feed.write('unawaited', 'a', '');
    assert.deepEqual(await feed.page(`after=${start}&collection=awaited&wait=50`), { events: [], cursor: await feed.now(), more: false });
    await feed.write('awaited', 'a', '');
    assert.deepEqual(brief((await page).events), ['create awaited/a@1']);
  });

  it('waits for a reader that does not read, and moves a cursor past what a filter skips', async (t) => {
    const feed = admin();
    const slow = await stream(t);
    const start = slow.cursor;
    slow.response.pause();
    const padding = 'x'.repeat(4000);
    await feed.publish('many', numbers(3000).map((number) => ({ number, padding })));
    const end = await feed.now();

    const filtered = await stream(t, `after=${start}&collection=none`);
    await until('the cursor to move', () => filtered.cursor === end);
    assert.deepEqual(filtered.events, []);
    slow.response.resume();
    assert.deepEqual((await slow.first(3000)).map(({ message }) => message.number), numbers(3000));
  });

  it("keeps each user's consumers, which move only forward unless told", async (t) => {
    const [ada, bob] = await Promise.all(['ada', 'bob'].map((sub) => user({ sub, grants: { jobs: 'editor' } })));
    const start = await ada.now();
    await ada.publish('jobs', numbers(3));
    const cursors = (await ada.all(start)).map(({ cursor }) => cursor);
    const [path, at] = ['/v1/consumers/indexer', (cursor) => ({ name: 'indexer', cursor, expired: false })];
    const unread = async (feed, more = '') => (await feed.page(`consumer=indexer&collection=jobs&${more}`)).events.map(({ message }) => message);

    assert.deepEqual([await unread(ada), await unread(ada, 'after=now')], [[0, 1, 2], []]);
    const created = await ada.send('PUT', path, { cursor: cursors[1] });
    assert.deepEqual([created.status, created.json], [201, at(cursors[1])]);
    assert.deepEqual(await ada.must('PUT', path, { cursor: cursors[0] }), at(cursors[1]));
    assert.deepEqual([await unread(ada), await unread(ada, `after=${cursors[0]}`), await unread(bob)], [[2], [1, 2], [0, 1, 2]]);
    assert.deepEqual(await ada.must('PUT', path, { cursor: cursors[0], rewind: true }), at(cursors[0]));
    assert.equal((await (await stream(t, 'consumer=indexer', ada)).first(1))[0].message, 1);
    assert.deepEqual([await ada.must('GET', '/v1/consumers'), await bob.must('GET', '/v1/consumers')], [{ consumers: [at(cursors[0])] }, { consumers: [] }]);
    assert.deepEqual(await bob.refusal('DELETE', path), [404, 'ERR_NOT_FOUND']);
    await ada.must('DELETE', path);
    assert.deepEqual(await ada.refusal('GET', path), [404, 'ERR_NOT_FOUND']);

    await Promise.all(numbers(100).map((i) => bob.must('PUT', `/v1/consumers/${i}`, { cursor: 'now' })));
    assert.deepEqual(await bob.refusal('PUT', path, { cursor: 'now' }), [413, 'ERR_LIMIT_EXCEEDED']);
    await bob.must('PUT', '/v1/consumers/0', { cursor: 'start', rewind: true });
  });

  it('refuses bad input', async () => {
    const feed = admin();
    const ahead = (await feed.now()).replace(/-./, '-f');
    const BAD = [400, 'ERR_MESSAGE_BADLY_FORMED'];
    for (const query of ['after=1', `after=${ahead}`, 'collection=', 'collection=a%00b', 'consumer=']) assert.deepEqual(await feed.refusalOf(query), BAD, query);
    assert.deepEqual(await feed.refusalOf(numbers(25).map((i) => `collection=${i}`).join('&')), [413, 'ERR_LIMIT_EXCEEDED']);
    for (const query of ['limit=0', 'wait=60001', 'wait=soon']) assert.deepEqual(await feed.refusal('GET', `/v1/changes?${query}`, undefined, { accept: 'application/json' }), BAD);
    for (const body of [{}, { cursor: 5 }, { cursor: ahead }, { cursor: 'now', rewind: 1 }]) assert.deepEqual(await feed.refusal('PUT', '/v1/consumers/c', body), BAD);
    assert.deepEqual(await feed.refusal('GET', `/v1/consumers/${'x'.repeat(600)}`), [413, 'ERR_LIMIT_EXCEEDED']);

    const socket = await cluster.socket();
    const codeOf = async (members) => (await socket.request({ a: 'feed', ...members })).error?.code;
    for (const members of [{}, { id: {} }, { id: 0, collections: 'a' }, { id: 0, collections: [1] }, { id: 0, after: ahead }]) assert.equal(await codeOf(members), BAD[1]);
    for (const id of numbers(16)) assert.equal(await codeOf({ id }), undefined);
    assert.deepEqual([await codeOf({ id: 0 }), await codeOf({ id: 16 })], [BAD[1], 'ERR_LIMIT_EXCEEDED']);
  });
});
