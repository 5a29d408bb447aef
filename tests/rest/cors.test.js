import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { until } from '../support/wait.js';

const APP = 'https://app.example.com';
const ALLOWED = 'access-control-allow-origin';

const preflight = (node, origin) =>
  node.requestOnce('OPTIONS', documentPath('any', '/text'), { token: null, headers: { origin, 'access-control-request-method': 'PUT' } });
const allows = async (node, origin) => (await preflight(node, origin)).headers[ALLOWED] === origin;
const namesIn = (header) => header.toLowerCase().split(', ');

async function restartWith(cluster, node, list) {
  await node.stop();
  await node.start(['--allow-origins', list]);
  await cluster.leader();
}

describeWithCluster('calls from web pages', {}, (cluster) => {
  it('are closed to other sites by default', async () => {
    const [node] = cluster.nodes;
    for (const origin of [APP, 'null', 'http://127.0.0.1', `${node.url}0`, node.url.replace('http', 'https')]) {
      const refusal = await preflight(node, origin);
      assert.deepEqual([refusal.status, refusal.headers[ALLOWED]], [403, undefined], origin);
      assert.match(refusal.json.detail, /allow-origins/);
      const { headers } = await node.request('GET', '/v1/me', { headers: { origin } });
      assert.deepEqual([headers[ALLOWED], headers.vary], [undefined, 'Origin']);
    }
  });

  it("are open to the members' pages, also when their node has died and this one has restarted", async () => {
    const [node, other] = cluster.nodes;
    await until('the member to be known', () => allows(node, other.url));
    await other.kill();
    await node.stop();
    await node.start();
    assert.ok(await allows(node, other.url));
    assert.ok(await allows(node, other.url.replace('127.0.0.1', 'localhost')));
    await cluster.startNodes();
  });

  it('are open to the listed origins as people type them, and to no look-alike', async () => {
    const [node] = cluster.nodes;
    await restartWith(cluster, node, 'HTTPS://App.Example.com:443/, http://localhost:5173 http://[0:0::1]:80,capacitor://localhost');
    for (const origin of [APP, 'http://localhost:5173', 'http://[::1]', 'capacitor://localhost']) assert.ok(await allows(node, origin), origin);
    for (const origin of [`${APP}.evil.example`, `${APP}:8443`, 'http://app.example.com', 'https://example.com']) assert.ok(!(await allows(node, origin)), origin);

    const { status, headers } = await preflight(node, APP);
    assert.equal(status, 204);
    assert.deepEqual(namesIn(headers['access-control-allow-methods']), ['get', 'post', 'put', 'patch', 'delete']);
    for (const name of ['authorization', 'content-type', 'if-match', 'if-none-match', 'idempotency-key', 'rowlock-session', 'rowlock-fence']) {
      assert.ok(namesIn(headers['access-control-allow-headers']).includes(name), name);
    }

    const id = await cluster.createDocument('text');
    for (const [path, token, expected] of [[documentPath(id, '/text'), node.token, 200], [documentPath('none'), node.token, 404], ['/v1/me', 'forged', 401]]) {
      const answer = await node.request('GET', path, { token, headers: { origin: APP } });
      assert.deepEqual([answer.status, answer.headers[ALLOWED], answer.headers['access-control-allow-credentials']], [expected, APP, undefined]);
      for (const name of ['etag', 'location', 'retry-after', 'rowlock-stale']) assert.ok(namesIn(answer.headers['access-control-expose-headers']).includes(name), name);
    }
  });

  it('are open to all with *, which is sent as it is', async () => {
    await restartWith(cluster, cluster.nodes[0], '*');
    assert.equal((await preflight(cluster.nodes[0], APP)).headers[ALLOWED], '*');
  });

  it('need origins in the setting, and a node says what else it was given', async () => {
    const [node] = cluster.nodes;
    await node.stop();
    const mistakes = { 'app.example.com': /like https:/, [`${APP}/editor`]: /no path/, 'https://*.example.com': /wildcard/, [`${APP}:99999`]: /port/, 'https://bücher.example': /xn--/, null: /like https:/ };
    for (const [typed, hint] of Object.entries(mistakes)) {
      const { status, stderr } = await node.runToEnd(['--allow-origins', `${APP},${typed}`]);
      assert.equal(status, 2);
      assert.match(stderr, hint);
    }
    await cluster.startNodes();
  });
});
