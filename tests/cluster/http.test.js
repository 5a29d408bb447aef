import assert from 'node:assert/strict';
import { it } from 'node:test';

import { assertConverged } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { rawHttp } from '../support/http.js';
import { documentPath } from '../support/node.js';

describeWithCluster('HTTP', {}, (cluster) => {
  for (const [name, text] of [
    ['nothing', ''],
    ['no final newline', 'one\ntwo'],
    ['empty rows', '\n\n\n'],
    ['carriage returns and a byte order mark', '\ufeffone\r\ntwo\rthree\r\n'],
    ['control characters and escapes', '\0\x01\x7f"\\u0041\u2028\t\n'],
    ['characters of every width', 'aé€😀\ufffc\ufffd\u{10ffff}\n'.repeat(5000)],
  ]) {
    it(`keeps a text with ${name} byte for byte, as text and as rows`, async () => {
      const [writer, reader] = cluster.nodes;
      const id = cluster.newDocumentId();
      const created = await writer.request('PUT', documentPath(id, '/text'), { body: text });
      assert.deepEqual([created.status, created.json], [201, { v: 1 }]);
      const read = await reader.request('GET', documentPath(id, '/text'));
      assert.deepEqual(read.body, Buffer.from(text));
      assert.match(read.headers['content-type'], /^text\/plain; charset=utf-8$/i);
      const rows = await reader.rows(id);
      assert.deepEqual(rows.map((row) => row.text), text.split('\n').map((row, i, all) => (i < all.length - 1 ? `${row}\n` : row)));
      assert.equal(new Set(rows.map((row) => row.id)).size, rows.length);
    });
  }

  it('replaces only what differs, so rows keep their ids and subscribers follow', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('one\ntwo 😀\nthree');
    const rowIds = async () => (await node.rows(id)).map((row) => row.id);
    const before = await rowIds();
    const doc = await cluster.client({ first: 1 }).subscribe(id);
    const replaced = await node.request('PUT', documentPath(id, '/text'), { body: 'one\ntwo 😎\nthree' });
    assert.deepEqual([replaced.status, replaced.json], [200, { v: 2 }]);
    assert.deepEqual(await rowIds(), before);
    assert.deepEqual((await assertConverged([doc], cluster.nodes)).data.ops, [{ insert: 'one\ntwo 😎\nthree' }]);
  });

  it('keeps the id of the earlier of two merged rows, and gives a split a new one', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('one\ntwo\nthree');
    const rowIds = async () => (await node.rows(id)).map((row) => row.id);
    const [one, two, three] = await rowIds();
    await node.putText(id, 'onetwo\nthree');
    assert.deepEqual(await rowIds(), [one, three]);
    await node.putText(id, 'one\ntwo\nthree');
    const after = await rowIds();
    assert.deepEqual([after[0], after[2], after.includes(two)], [one, three, false]);
  });

  it('shows an embed as U+FFFC in the text, and whole in the snapshot', async () => {
    const id = 'a/b c%é';
    const data = [{ insert: 'a', attributes: { bold: true } }, { insert: { image: 'cat.png' } }];
    await (await cluster.socket()).submit(id, 0, { create: { type: 'rich-text', data } });
    assert.equal(await cluster.nodes[1].text(id), 'a\ufffc');
    assert.deepEqual((await cluster.nodes[1].snapshot(id)).data.ops, data);
  });

  it('reads on any node what another has just acknowledged', async () => {
    const id = cluster.newDocumentId();
    for (let round = 0; round < 30; round++) {
      await cluster.nodes[round % 3].putText(id, `round ${round}`);
      assert.deepEqual(await Promise.all(cluster.nodes.map((node) => node.text(id))), Array(3).fill(`round ${round}`));
    }
  });

  it('answers pipelined requests in order', async () => {
    const path = documentPath(cluster.newDocumentId(), '/text');
    const head = (method, header) => `${method} ${path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer ${cluster.token}\r\n${header}\r\n\r\n`;
    const responses = await rawHttp(cluster.nodes[1].port, [
      head('GET', 'Accept: */*'),
      head('PUT', 'Content-Length: 3'), 'one',
      head('GET', 'Accept: */*'),
      head('PUT', 'Transfer-Encoding: chunked'), '2\r\ntw\r\n1\r\no\r\n0\r\n\r\n',
      head('GET', 'Connection: close'),
    ].join(''));
    assert.deepEqual(responses.map((response) => response.status), [404, 201, 200, 200, 200]);
    assert.deepEqual([responses[2].text, responses[3].json, responses[4].text], ['one', { v: 2 }, 'two']);
  });

  it('describes errors as problems', async () => {
    for (const [method, path, status, code] of [
      ['GET', documentPath('missing'), 404, 'ERR_DOC_DOES_NOT_EXIST'],
      ['GET', '/v1/nothing', 404, 'ERR_NOT_FOUND'],
      ['PATCH', '/v1/status', 405, 'ERR_METHOD_NOT_ALLOWED'],
      ['GET', '/ws', 400, 'ERR_MESSAGE_BADLY_FORMED'],
    ]) {
      const response = await cluster.nodes[0].request(method, path);
      assert.deepEqual([response.status, response.json.code, response.json.outcome], [status, code, 'refused']);
      assert.equal(response.headers['content-type'], 'application/problem+json');
      assert.ok(response.json.detail);
    }
  });
});
