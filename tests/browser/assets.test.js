// How a node serves the editor's files.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { until } from '../support/wait.js';

describeWithCluster("the editor's files", { size: 1 }, (cluster) => {
  const get = (path, headers) => cluster.nodes[0].requestOnce('GET', path, { token: null, headers });
  const partsOfPage = async () => (await get('/')).text.match(/(?<=(src|href)=")[^"]*/g);

  test('all come from the node, without a token, under a strict policy', async () => {
    const parts = await partsOfPage();
    assert.deepEqual(parts.map((path) => path.replace(/-[\da-f]{16}\./, '.')), ['/assets/icon.svg', '/assets/app.css', '/assets/app.js']);
    for (const path of ['/', '/assets/service-worker.js', ...parts]) {
      const { status, headers } = await get(path);
      assert.equal(status, 200, path);
      assert.equal(headers['referrer-policy'], 'no-referrer');
      assert.equal(headers['x-content-type-options'], 'nosniff');
      const policy = Object.fromEntries(headers['content-security-policy'].split('; ').map((part) => part.split(/ (.*)/, 2)));
      assert.equal(policy['script-src'], "'self'");
      assert.equal(policy['img-src'], "'self' data: blob:");
      for (const name of ['default-src', 'frame-ancestors', 'base-uri', 'form-action']) assert.equal(policy[name], "'none'", name);
    }
  });

  test('the page is checked each time, and its parts are cached for ever', async () => {
    const page = await get('/');
    assert.equal(page.headers['cache-control'], 'no-cache');
    const again = await get('/', { 'If-None-Match': `"other", ${page.headers.etag}` });
    assert.deepEqual([again.status, again.text], [304, '']);
    assert.equal(again.headers['content-security-policy'], page.headers['content-security-policy']);
    assert.equal((await get('/', { 'If-None-Match': 'W/"0123456789abcdef"' })).status, 200);
    for (const path of await partsOfPage()) assert.match((await get(path)).headers['cache-control'], /max-age=31536000, immutable/);
    const missing = await get('/assets/app-0000000000000000.js');
    assert.deepEqual([missing.status, missing.headers['cache-control']], [404, 'no-store']);
  });

  test('they are compressed for those who accept it', async () => {
    const script = (await partsOfPage()).at(-1);
    const plain = await get(script);
    for (const accepted of ['gzip', 'br, GZIP;q=0.5, zstd']) {
      const { headers, body } = await get(script, { 'Accept-Encoding': accepted });
      assert.deepEqual([headers['content-encoding'], headers.vary.includes('Accept-Encoding')], ['gzip', true]);
      assert.ok(body.length < plain.body.length / 2 && gunzipSync(body).equals(plain.body));
    }
    for (const accepted of ['identity', 'br', 'gzip; q=0.0', ',;,']) {
      assert.equal((await get(script, { 'Accept-Encoding': accepted })).headers['content-encoding'], undefined, accepted);
    }
  });

  test('the description of the API and the notices of what is bundled are served', async () => {
    assert.equal((await get('/v1/openapi.json')).text, readFileSync('docs/openapi.json', 'utf8'));
    const notices = (await get('/assets/notices.txt')).text;
    for (const name of ['quill', 'sharedb', 'lucide', 'markdown-it']) {
      assert.ok(notices.includes(readFileSync(`web/node_modules/${name}/LICENSE`, 'utf8').trim()), name);
    }
  });
});

testWithCluster('the page may connect to what the members advertise, also while one is down', {}, async (cluster) => {
  const [node, second, third] = cluster.nodes;
  const allows = (...origins) =>
    until(`the policy to name just ${origins}`, async () => {
      const { headers } = await node.requestOnce('GET', '/', { token: null });
      const sources = headers['content-security-policy'].split('connect-src ')[1].split(' ');
      return isDeepStrictEqual(new Set(sources), new Set(["'self'", ...origins, ...origins.map((origin) => origin.replace('http', 'ws'))]));
    });
  await allows(node.url, second.url, third.url);
  await third.kill();
  await until('the node to miss it', async () => (await node.request('GET', '/v1/endpoints')).json.endpoints.length === 2);
  await allows(node.url, second.url, third.url);
  for (const [url, ...origins] of [['https://docs.example/three', 'https://docs.example'], ['http://[::1]:81', 'http://*:81'], ['http://[::1]', 'http://*'], ['none']]) {
    await third.start(['--advertise-url', url]);
    await allows(node.url, second.url, ...origins);
    await third.kill();
  }
});
