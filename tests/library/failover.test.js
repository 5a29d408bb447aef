// Programs that are given one address, on a cluster whose nodes die.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertConverged, call } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { EXIT, assertEnded, rowlock, succeedWithJson } from '../support/operator.js';
import { Child } from '../support/program.js';
import { until } from '../support/wait.js';
import { allAdvertised, endpointsOf, gateway, linesOf, startDriver, through, whileRunning } from './support.js';

describeWithCluster('failover', {}, (cluster) => {
  test('each node lists the members that it hears from, to any token', async () => {
    await allAdvertised(cluster);
    const [first, second, third] = cluster.nodes;
    const token = await first.createToken({ sub: 'nobody' });
    assert.deepEqual((await second.request('GET', '/v1/endpoints', { token })).json, { endpoints: cluster.nodes.map(({ url }) => url) });
    assert.equal((await second.request('GET', '/v1/endpoints', { token: '' })).status, 401);
    await third.stop();
    await until('the stopped node to be left out', async () => (await endpointsOf(first)).length === 2);
    await third.start(['--advertise-url', 'https://third.invalid/rowlock/']);
    await until('its setting to be listed', async () => (await endpointsOf(first))[2] === 'https://third.invalid/rowlock');
    await third.stop();
    await cluster.startNodes();
  });

  test('threads write once each, and a watch and the feed miss nothing, while each node dies in turn', async () => {
    await allAdvertised(cluster);
    const id = await cluster.createDocument('');
    const given = await cluster.leader();
    const watch = new Child(cluster.program, ['doc', 'watch', `notes/${id}`, '--json'], through(cluster, given.url));
    await whileRunning(watch, 'the watch to begin', () => watch.stderr.includes('watching from version 1'));
    const feed = new Child(cluster.program, ['changes', '--json', '--consumer', 'follower', '--after', 'now'], through(cluster, given.url));
    await whileRunning(feed, 'the feed to begin', async () => (await given.request('GET', '/v1/consumers/follower')).status === 200);
    const writer = startDriver(cluster, given.url, 'append', id);
    const moreRows = async () => {
      const enough = linesOf(writer).length + 30;
      await whileRunning(writer, 'more rows', () => linesOf(writer).length > enough);
      await whileRunning(watch, 'the watch to follow', () => linesOf(watch).length > enough);
      await whileRunning(feed, 'the feed to follow', () => linesOf(feed).length > enough);
    };

    await moreRows();
    for (const node of [given, ...cluster.nodes.filter((other) => other !== given)]) {
      await node.kill();
      await moreRows();
      await cluster.startNodes();
    }
    assert.deepEqual([await writer.stop(), writer.stderr], [0, '']);
    const acknowledged = linesOf(writer);
    const rows = (await given.text(id)).split('\n').slice(0, -1);
    assert.deepEqual([...rows].sort(), [...acknowledged].sort());

    await whileRunning(watch, 'the watch to catch up', () => linesOf(watch).length >= rows.length);
    await watch.stop();
    const essence = ({ v, op }) => ({ v, op });
    const history = await succeedWithJson(cluster, ['doc', 'log', `notes/${id}`, '--since', 1]);
    assert.equal(history.length, rows.length);
    assert.deepEqual(linesOf(watch).map((line) => essence(JSON.parse(line))), history.map(essence));
    await whileRunning(feed, 'the feed to catch up', () => linesOf(feed).length >= rows.length);
    await feed.stop();
    assert.deepEqual(linesOf(feed).map((line) => essence(JSON.parse(line))), history.map(({ v, op }) => ({ v: v + 1, op })));
  });

  test('a script rewrites row 5,000 by id, under a fence, while others insert rows above it and the leader dies; a retried request applies once', async () => {
    const lines = Array.from({ length: 6000 }, (_, i) => `row ${i + 1}\n`);
    const id = await cluster.createDocument(lines.join(''));
    const [row] = (await succeedWithJson(cluster, ['doc', 'rows', `notes/${id}`, '--start', 4999, '--limit', 1])).rows;
    assert.equal(row.text, 'row 5000\n');

    const docs = await Promise.all([0, 1].map((first) => cluster.client({ first }).subscribe(id)));
    let inserted = 0;
    let isTyping = true;
    const typing = Promise.all(docs.map(async (doc) => {
      for (; isTyping; inserted++) await call(doc, 'submitOp', [{ insert: 'above\n' }]);
    }));
    const moreAbove = (enough = inserted + 5) => until('rows above', () => inserted > enough);

    // Each write commits. Then the leader dies, and the answer is lost.
    const firstAnswers = new Map();
    const { url, requests } = await gateway(cluster, async (request, response, ask) => {
      const key = request.headers['idempotency-key'];
      if (!request.headers['rowlock-fence'] || firstAnswers.has(key)) return false;
      await moreAbove();
      const answer = await ask();
      const body = JSON.parse(Buffer.concat(await answer.toArray()));
      if (answer.statusCode < 300) {
        firstAnswers.set(key, body);
        await cluster.startNodes();
        await (await cluster.leader()).kill();
      }
      return response.destroy();
    });
    const script = `"$0" row replace "$1" "$2" rewritten --json && "$0" row insert "$1" --after "$2" added --json && echo "$ROWLOCK_FENCE"`;
    const token = await cluster.tokenFor('script');
    const command = ['doc', 'lock', `notes/${id}`, '--row', row.id, '--ttl', '1m', '--', 'sh', '-c', script, cluster.program, `notes/${id}`, row.id];
    const result = await rowlock(cluster, command, { environment: through(cluster, url, token) }).finally(() => (isTyping = false));
    await typing;
    await cluster.startNodes();
    assertEnded(result, EXIT.done, /^$/);

    const [replaced, added, fence] = linesOf(result).map((line) => JSON.parse(line));
    assert.deepEqual([replaced, added], [...firstAnswers.values()]);
    for (const key of firstAnswers.keys()) assert.ok(requests.filter((request) => request.key === key).length > 1);
    const history = await succeedWithJson(cluster, ['doc', 'log', `notes/${id}`, '--since', 1]);
    assert.deepEqual(history.filter(({ user }) => user === 'script').map(({ v }) => v + 1), [replaced.v, added.v]);
    await assertConverged(docs, cluster.nodes);
    lines.splice(4999, 1, 'rewritten\n', 'added\n');
    assert.equal(await cluster.nodes[0].text(id), 'above\n'.repeat(inserted) + lines.join(''));
    const now = (await cluster.nodes[0].request('GET', documentPath(id, `/rows/${row.id}`))).json;
    assert.deepEqual([now.index, now.text, now.next, now.lock], [4999 + inserted, 'rewritten\n', added.id, null]);

    const late = await rowlock(cluster, ['row', 'replace', `notes/${id}`, row.id, 'late'], { environment: { ROWLOCK_FENCE: fence } });
    assertEnded(late, EXIT.refused, /ERR_STALE_FENCE/);
  });
});
