import assert from 'node:assert/strict';
import { it } from 'node:test';

import { NEVER, Participant } from '../coordinator/support.js';
import { describeWithCluster } from '../support/cluster.js';
import { restAs } from '../support/rest.js';
import { until } from '../support/wait.js';
import { brief, callsTo, eventsOf, Feed, numbers, webhookWhen } from './support.js';

describeWithCluster('webhooks', { size: 1 }, (cluster) => {
  const admin = () => new Feed(cluster.nodes[0]);

  it('get the events of their collections in order, in signed calls of up to their limit', async () => {
    const [feed, receiver] = [admin(), await Participant.allowed(cluster, { participants: false })];
    const after = await feed.now();
    await feed.publish('wanted', numbers(250));
    await feed.publish('other', [0]);
    const settings = { url: `${receiver.url}/hook?x=1`, collections: ['wanted'], limit: 100 };
    const { status, json } = await feed.send('PUT', '/v1/webhooks/index', { ...settings, after });
    assert.deepEqual([status, json], [201, { name: 'index', ...settings, cursor: after, behind: 251, state: 'active', failures: 0 }]);
    await webhookWhen(feed, 'index', ({ behind }) => !behind);
    await feed.write('wanted', 'a', 'live');
    const done = await webhookWhen(feed, 'index', ({ behind }) => !behind);

    const bodies = receiver.calls.map(({ body }) => JSON.parse(body));
    assert.deepEqual(bodies.map(({ type, webhook, events }) => [type, webhook, events.length]), [100, 100, 50, 1].map((count) => ['changes', 'index', count]));
    assert.deepEqual(eventsOf(receiver.calls), await feed.all(after, 'collection=wanted'));
    assert.ok(receiver.calls.every((call) => receiver.isSigned(call) && call.path === '/hook?x=1'));
    assert.equal(new Set(receiver.calls.map(({ headers }) => headers['webhook-id'])).size, 4);
    assert.equal(done.cursor, bodies.at(-1).cursor);
    assert.deepEqual(await feed.must('GET', '/v1/webhooks'), { webhooks: [done] });

    await feed.must('PUT', '/v1/webhooks/index', { ...settings, after });
    const calls = await callsTo(receiver, 5);
    assert.equal(calls[4].body, calls[0].body);
    assert.notEqual(calls[4].headers['webhook-id'], calls[0].headers['webhook-id'], 'a receiver that remembers ids must not drop a replay');
    await feed.must('DELETE', '/v1/webhooks/index');
    assert.deepEqual(await feed.refusal('GET', '/v1/webhooks/index'), [404, 'ERR_NOT_FOUND']);
  });

  it('repeat a failed call under its id, without what has been purged, and hold up nobody else', async () => {
    const feed = admin();
    const [failing, stalled, sound] = [await Participant.allowed(cluster, { participants: false }), await Participant.allowed(cluster, { participants: false, timeout: 300_000 }), await Participant.allowed(cluster, { participants: false })];
    failing.answer = () => 500;
    stalled.answer = () => NEVER;
    for (const [name, { url }] of Object.entries({ failing, stalled, sound })) await feed.must('PUT', `/v1/webhooks/${name}`, { url });
    await feed.write('held', 'first', 'a secret');
    await Promise.all([callsTo(failing, 1), callsTo(stalled, 1), callsTo(sound, 1)]);
    await feed.must('POST', '/v1/docs/held/first/purge');
    await callsTo(sound, 2);

    const status = await webhookWhen(feed, 'failing', ({ failures }) => failures >= 2);
    assert.deepEqual([status.state, status.behind], ['failing', 2]);
    assert.match(status.error, /500/);
    await until('a call without the content', () => !failing.calls.at(-1).body.includes('a secret'));
    failing.answer = () => 204;
    await feed.must('PUT', '/v1/webhooks/failing', { url: failing.url });
    const healed = await webhookWhen(feed, 'failing', ({ behind }) => !behind);
    assert.deepEqual([healed.state, healed.failures, healed.error], ['active', 0, undefined]);
    const attempts = failing.calls.slice(0, -1).map((call) => `${call.headers['webhook-id']} ${brief(eventsOf([call]))}`);
    assert.deepEqual([...new Set(attempts)], [`${failing.calls[0].headers['webhook-id']} create held/first@1`]);
    assert.deepEqual(brief(eventsOf(failing.calls.slice(-1))), ['delete held/first@2']);

    assert.equal(stalled.calls.length, 1);
    for (const name of ['failing', 'stalled', 'sound']) await feed.must('DELETE', `/v1/webhooks/${name}`);
    await until('the open call to be given up', () => stalled.calls[0].response.destroyed);
  });

  it('are for admins, under destinations, and bounded', async () => {
    const [feed, { url }] = [admin(), await Participant.allowed(cluster, { participants: false })];
    const owner = await restAs(cluster, { sub: 'ada', grants: { '*': 'owner' } });
    const unlisted = await Participant.listen(cluster);
    assert.deepEqual(await feed.refusal('PUT', '/v1/webhooks/forgeable', { url: (await Participant.allowed(cluster)).url }), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await owner.refusal('PUT', '/v1/webhooks/w', { url }), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await feed.refusal('PUT', '/v1/webhooks/w', { url: unlisted.url }), [403, 'ERR_FORBIDDEN']);
    for (const body of [{}, { url, limit: 0 }, { url, limit: 5001 }, { url, after: 'x' }, { url, collections: [''] }]) {
      assert.deepEqual(await feed.refusal('PUT', '/v1/webhooks/w', body), [400, 'ERR_MESSAGE_BADLY_FORMED']);
    }
    await Promise.all(numbers(64).map((i) => feed.must('PUT', `/v1/webhooks/${i}`, { url })));
    assert.deepEqual(await feed.refusal('PUT', '/v1/webhooks/w', { url }), [413, 'ERR_LIMIT_EXCEEDED']);
  });
});
