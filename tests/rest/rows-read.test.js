// Reading rows: ranges, neighbours and locks.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { at, call, textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';

const linesOf = (text) => text.split('\n').map((line, i, all) => (i < all.length - 1 ? `${line}\n` : line));

describeWithCluster('reading rows', {}, (cluster) => {
  const get = (id, view, node = cluster.nodes[1]) => node.request('GET', documentPath(id, view));
  const read = async (id, view) => (await get(id, view)).json;

  it('gives each row its neighbours, and the range its place', async () => {
    const id = await cluster.createDocument('one\r\n\n😀 three\nlast');
    const response = await get(id, '/rows');
    const [a, b, c, d] = response.json.rows.map((row) => row.id);
    const rows = [
      { id: a, text: 'one\r\n', prev: null, next: b, lock: null },
      { id: b, text: '\n', prev: a, next: c, lock: null },
      { id: c, text: '😀 three\n', prev: b, next: d, lock: null },
      { id: d, text: 'last', prev: c, next: null, lock: null },
    ];
    assert.equal(new Set([a, b, c, d]).size, 4);
    assert.deepEqual(response.json, { v: 1, total: 4, start: 0, rows });
    assert.match(response.headers.etag, /^"1-/);
    assert.deepEqual(await read(id, `/rows?from=${b}&limit=2`), { v: 1, total: 4, start: 1, rows: rows.slice(1, 3) });
    assert.deepEqual(await read(id, '/rows?start=3&limit=9'), { v: 1, total: 4, start: 3, rows: rows.slice(3) });
    assert.deepEqual(await read(id, '/rows?start=9'), { v: 1, total: 4, start: 9, rows: [] });
    assert.deepEqual(await read(id, `/rows?from=${c}&limit=0`), { v: 1, total: 4, start: 2, rows: [] });
    for (const [index, row] of rows.entries()) assert.deepEqual(await read(id, `/rows/${row.id}`), { v: 1, index, ...row });
  });

  it('gives an empty document one row', async () => {
    const id = await cluster.createDocument('');
    const { rows } = await read(id, '/rows');
    assert.deepEqual(rows, [{ id: rows[0].id, text: '', prev: null, next: null, lock: null }]);
    assert.deepEqual(await read(id, `/rows/${rows[0].id}`), { v: 1, index: 0, ...rows[0] });
  });

  it('refuses bad ranges, rows that are gone, and documents without rows', async () => {
    const id = await cluster.createDocument('kept\ngone\n');
    const [kept, gone] = await cluster.nodes[0].rows(id);
    await cluster.nodes[0].putText(id, 'kept\n');
    const json = cluster.newDocumentId();
    await call(cluster.client().get(json), 'create', {});
    const refusals = {
      ERR_MESSAGE_BADLY_FORMED: ['?start=-1', '?start=x', '?limit=1.5', '?limit=', '?limit=99999999999999999999', `?start=0&from=${kept.id}`],
      ERR_NOT_FOUND: [`/${gone.id}`, `?from=${gone.id}`, '/0', '/x', '?from=', '/99999999999999999999'],
      ERR_NOT_SUPPORTED: ['?v=1', `/${kept.id}?v=1`],
    };
    for (const [code, views] of Object.entries(refusals)) {
      for (const view of views) assert.equal((await read(id, `/rows${view}`)).code, code, view);
    }
    for (const view of ['/rows', '/rows/1']) {
      assert.equal((await read(json, view)).code, 'ERR_WRONG_TYPE');
      assert.equal((await read('missing', view)).code, 'ERR_DOC_DOES_NOT_EXIST');
    }
  });

  it('reads any range of a large, edited and locked document as that part of the whole', async () => {
    const random = new Random('ranges');
    const line = (i) => (i === 700 ? 'é'.repeat(150_000) : `${i} ${'한😀x'.repeat(random.below(random.oneIn(50) ? 600 : 8))}`);
    const id = await cluster.createDocument(Array.from({ length: 2000 }, (_, i) => line(i)).join('\n'));
    const { doc, session } = await openEditor(cluster, 'ada', id);
    await read(id, `/rows/${(await read(id, '/rows?limit=1')).rows[0].id}`);
    for (let edits = 0; edits < 100; edits++) {
      const change = random.pick([{ insert: '\n' }, { insert: 'a\nb\n' }, { insert: { image: 'x' } }, { delete: 900 }, { retain: 30, attributes: { bold: true } }]);
      doc.submitOp(at(random.below(doc.data.length() - 900), change));
    }
    await call(doc, 'submitOp', [{ insert: '\n' }]);
    const lines = linesOf(textOf(doc.data));
    const offset = (row) => lines.slice(0, row).join('').length;
    const fences = new Map();
    for (const [first, end] of [[0, 1], [5, 9], [9, 10], [600, 900], [lines.length - 2, lines.length]]) {
      const { fence } = await session.lock(doc, offset(first), offset(end) - offset(first));
      for (let row = first; row < end; row++) fences.set(row, fence);
    }

    const { rows, v, total } = await read(id, '/rows');
    assert.deepEqual(rows.map((row) => row.text), lines);
    assert.deepEqual(rows.map((row) => row.lock?.fence), lines.map((_, row) => fences.get(row)));
    assert.deepEqual(rows.map((row) => [row.prev, row.next]), rows.map((_, i) => [rows[i - 1]?.id ?? null, rows[i + 1]?.id ?? null]));
    for (const start of [0, 1, 4, 8, 9, 10, 599, 899, 900, total - 3, total - 1, ...Array.from({ length: 40 }, () => random.below(total))]) {
      const limit = random.between(1, random.oneIn(2) ? 3 : 200);
      const expected = { v, total, start, rows: rows.slice(start, start + limit) };
      assert.deepEqual(await read(id, `/rows?start=${start}&limit=${limit}`), expected);
      assert.deepEqual(await read(id, `/rows?from=${rows[start].id}&limit=${limit}`), expected);
      assert.deepEqual(await read(id, `/rows/${rows[start].id}`), { v, index: start, ...rows[start] });
    }
  });
});
