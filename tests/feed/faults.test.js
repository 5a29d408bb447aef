// The feed through elections, partitions, retention, restores and upgrades.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { NEVER, Participant } from '../coordinator/support.js';
import { testWithCluster } from '../support/cluster.js';
import { allWell, blankNode, makeLeader, placeOf, restore, startFounder, succeed, UNFOUNDED } from '../support/operator.js';
import { until } from '../support/wait.js';
import { brief, callsTo, eventsOf, EventStream, Feed, webhookWhen } from './support.js';

testWithCluster('a leader that is cut off gives out nothing uncommitted, and its readers and webhooks go on elsewhere', { settings: ['--election-timeout', '1s'] }, async (cluster, t) => {
  const proxy = await cluster.proxyFirstNode();
  const [alone, ...majority] = cluster.nodes;
  const [before, after] = [new Feed(alone), new Feed(majority[0])];
  const receiver = await Participant.allowed(cluster, { participants: false, timeout: 300_000 });
  receiver.answer = () => NEVER;
  const start = await before.now();
  await before.must('PUT', '/v1/webhooks/w', { url: receiver.url, collections: ['notes'] });
  await makeLeader(cluster, alone);
  const reader = await EventStream.open(t, alone, 'collection=notes');
  // This one gets to the events below only after the cut.
  const late = await EventStream.open(t, alone, '', { token: await alone.createToken({ sub: 'ada', grants: { bulk: 'viewer' } }) });
  late.response.pause();
  for (let i = 0; i < 8; i++) await before.publish('bulk', ['x'.repeat(1_000_000)]);
  await before.write('bulk', 'unpurged', 'text');
  await before.write('private', 'unshared', 'text');
  await before.write('notes', 'kept', 'one');
  await Promise.all([reader.first(1), callsTo(receiver, 1)]);

  proxy.cut();
  const lost = [
    alone.requestOnce('PUT', '/v1/docs/notes/lost/text', { body: 'lost' }),
    alone.requestOnce('POST', '/v1/docs/bulk/unpurged/purge'),
    alone.requestOnce('PUT', '/v1/docs/private/unshared/members/ada', { body: '{"role":"viewer"}' }),
  ];
  // Nothing shows that they have been decided, but two round trips leave them time.
  await alone.status();
  await alone.status();
  late.response.resume();
  receiver.answer = () => 200;
  await cluster.leader(majority);
  await after.write('notes', 'kept', 'one two');
  assert.equal(await reader.ending(), 'ERR_NO_QUORUM');
  for (const response of lost) assert.equal((await response).status, 503);
  await late.ending();
  assert.deepEqual(late.events.filter(({ c, omitted }) => omitted || c !== 'bulk'), []);
  assert.deepEqual(brief(reader.events), ['create notes/kept@1']);

  const resumed = await EventStream.open(t, majority[1], `after=${reader.cursor}`);
  const events = [...reader.events, ...(await resumed.first(1))];
  assert.deepEqual(brief(events), ['create notes/kept@1', 'op notes/kept@2']);
  await webhookWhen(after, 'w', ({ behind }) => !behind);
  const bodies = new Map(receiver.calls.map(({ headers, body }) => [headers['webhook-id'], { body }]));
  assert.ok(receiver.calls.length > bodies.size, 'the call that was open is made again');
  assert.ok(receiver.calls.every(({ headers, body }) => bodies.get(headers['webhook-id']).body === body));
  assert.deepEqual(eventsOf([...bodies.values()]), events);

  // It is behind this cursor until it has healed.
  proxy.heal();
  assert.ok((await before.page(`after=${resumed.cursor}`)).cursor >= resumed.cursor);
  await majority[1].stop();
  assert.equal(await resumed.ending(), 'ERR_UNREACHABLE');
  await cluster.startNodes();
  const [everything, ...others] = await Promise.all(cluster.nodes.map((node) => new Feed(node).all(start, 'collection=notes')));
  assert.deepEqual([everything.slice(0, 2), ...others], [events, everything, everything]);
  await succeed(cluster, ['check']);
});

testWithCluster('the feed begins with an upgrade, outlasts a restore, and tells those who fall behind', UNFOUNDED, async (cluster) => {
  const node = blankNode(cluster, { environment: { TEST_CLUSTER_VERSION: '1' } });
  await succeed(cluster, ['init', ...placeOf(cluster, node)], { environment: node.environment });
  cluster.token = (await startFounder(cluster, node)).token;
  const feed = new Feed(node);
  await feed.write('notes', 'a', 'before');
  assert.deepEqual(await feed.refusalOf(''), [501, 'ERR_NOT_SUPPORTED']);
  await node.stop();
  node.environment = {};
  await node.start();
  await until('the upgrade', async () => (await allWell(cluster)).cluster_version === 3);

  const receiver = await Participant.allowed(cluster, { participants: false });
  receiver.answer = () => 500;
  const { cursor } = await feed.must('PUT', '/v1/consumers/c', { cursor: 'start' });
  await feed.must('PUT', '/v1/webhooks/w', { url: receiver.url });
  await feed.write('notes', 'a', 'after');
  await feed.publish('notes', ['hello']);
  assert.deepEqual(brief(await feed.all(cursor)), ['op notes/a@2', 'message notes']);
  const file = join(cluster.directory, 'backup');
  await succeed(cluster, ['backup', file]);

  async function assertLeftBehind(reader, refusal, reason) {
    for (const query of [`after=${cursor}`, 'consumer=c']) assert.deepEqual(await reader.refusalOf(query), refusal);
    assert.deepEqual(await reader.must('GET', '/v1/consumers/c'), { name: 'c', cursor, expired: true });
    assert.deepEqual(await reader.refusal('PUT', '/v1/consumers/new', { cursor }), refusal);
    await reader.node.logged(/the webhook w has stopped/);
    const webhook = await reader.must('GET', '/v1/webhooks/w');
    assert.equal(webhook.state, 'expired');
    assert.match(webhook.error, reason);
    assert.equal((await reader.must('PUT', '/v1/consumers/c', { cursor: 'start' })).expired, false);
  }

  await node.stop();
  await node.start(['--feed-retention', '1s']);
  const end = await feed.now();
  await until('the events to go', async () => (await feed.must('PUT', '/v1/consumers/oldest', { cursor: 'start' })).cursor === end);
  await assertLeftBehind(feed, [410, 'ERR_CURSOR_EXPIRED'], /feed-retention/);
  await node.stop();

  const restored = new Feed(await restore(cluster, file));
  await assertLeftBehind(restored, [409, 'ERR_CLUSTER_RESTORED'], /restore/);
  const events = await restored.all('start');
  assert.deepEqual(brief(events), ['op notes/a@2', 'message notes']);
  assert.ok(events[0].cursor > cursor);
  receiver.answer = () => 200;
  await restored.must('PUT', '/v1/webhooks/w', { url: receiver.url, after: 'start' });
  await webhookWhen(restored, 'w', ({ behind }) => !behind);
  assert.deepEqual(eventsOf(receiver.calls.slice(-1)), events);
});
