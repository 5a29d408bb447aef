import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Random } from '../support/random.js';
import { Rest } from '../support/rest.js';

describeWithCluster('rows by id', {}, (cluster) => {
  const rest = () => new Rest(cluster.nodes[0]);
  const rowsOf = async (d) => (await cluster.nodes[1].rows(d)).map(({ id, text }) => ({ id, text }));

  async function watched(type, text) {
    const { d } = await rest().must('POST', `/v1/docs/${COLLECTION}`, { type, text });
    const socket = await cluster.socket({ node: cluster.nodes[2], rowlock: { rows: true } });
    await socket.ask('s', d);
    await socket.drain();
    return { d, socket };
  }

  for (const [type, end] of [['rich-text', '\n'], ['text', '\r\n'], ['text-unicode', '\n']]) {
    it(`inserts, replaces and deletes in ${type} as in a list, and tells subscribers`, async () => {
      const random = new Random(type);
      const { d, socket } = await watched(type, ['first', 'first', 'last', ''].join(end));
      const rows = await rowsOf(d);
      for (let step = 0; step < 40; step++) {
        const [index, line] = [random.between(1, rows.length - 2), random.pick(['', 'first', '😀 é', `row ${step}`, '😁'])];
        const [{ id }, text] = [rows[index], line + random.pick(['', end])];
        const kind = random.pick(rows.length > 3 ? ['inserted', 'changed', 'deleted'] : ['inserted']);
        const side = random.pick(['before', 'after']);
        if (kind === 'changed' && rows[index].text === line + end) continue;
        const answer = await rest().must(...{ inserted: ['POST', documentPath(d, '/rows'), { [side]: id, text }], changed: ['PUT', documentPath(d, `/rows/${id}`), { text }], deleted: ['DELETE', documentPath(d, `/rows/${id}`)] }[kind]);
        const added = kind === 'deleted' ? [] : [{ id: kind === 'changed' ? id : answer.id, text: line + end }];
        rows.splice(index + (kind === 'inserted' && side === 'after'), kind === 'inserted' ? 0 : 1, ...added);
        assert.deepEqual(await rowsOf(d), rows);
        assert.equal((await socket.next()).v, answer.v - 1);
        assert.deepEqual(await socket.next(), { a: 'rows', c: COLLECTION, d, v: answer.v, user: 'admin', changes: [{ id: answer.id ?? id, kind }] });
      }
    });
  }

  for (const [before, text, after] of [
    ['', 'a', 'a\n'],
    ['a\n', 'b\nc', 'a\nb\nc\n'],
    ['a', 'b', 'a\nb'],
    ['a', 'b\n', 'a\nb\n'],
    ['a\r\nb', 'c\r\nd', 'a\r\nb\r\nc\r\nd'],
  ]) {
    it(`appends ${JSON.stringify(text)} to ${JSON.stringify(before)}`, async () => {
      const d = await cluster.createDocument(before);
      const { id } = await rest().must('POST', documentPath(d, '/rows'), { text });
      assert.equal(await cluster.nodes[0].text(d), after);
      assert.equal((await rowsOf(d)).find((row) => row.id === id).text[0], text[0]);
    });
  }

  it('keeps the last row, and refuses what is no row', async () => {
    const d = await cluster.createDocument('a\nb');
    const [first, last] = await rowsOf(d);
    await rest().must('PUT', documentPath(d, `/rows/${last.id}`), { text: 'c\n' });
    assert.deepEqual(await rowsOf(d), [first, { ...last, text: 'c' }]);
    await rest().must('DELETE', documentPath(d, `/rows/${last.id}`));
    await rest().must('DELETE', documentPath(d, `/rows/${first.id}`));
    for (const [status, ...request] of [
      [404, 'PUT', `/rows/${first.id}`, { text: 'gone' }],
      [404, 'DELETE', '/rows/0'],
      [400, 'DELETE', '/rows/first'],
      [400, 'PUT', `/rows/${last.id}`, { text: 'two\nlines' }],
      [400, 'PUT', `/rows/${last.id}`, {}],
      [400, 'POST', '/rows', { before: last.id, after: last.id, text: '' }],
      [400, 'POST', '/rows', { before: Number(last.id), text: '' }],
    ]) {
      assert.equal((await rest().send(request[0], documentPath(d, request[1]), request[2])).status, status, request.join(' '));
    }
    assert.deepEqual(await rowsOf(d), [{ ...last, text: '' }]);
  });

  it('tells the author too, and says "all" of a change too large to list', async () => {
    const { d, socket } = await watched('text', 'a\nb');
    const [{ id }] = await rowsOf(d);
    const plain = await cluster.socket({ rowlock: {} });
    await plain.ask('s', d);
    await socket.submit(d, 1, { op: ['x'] });
    assert.deepEqual((await socket.next()).changes, [{ id, kind: 'changed' }]);
    await socket.submit(d, 2, { op: ['\n'.repeat(10_001)] });
    assert.equal((await socket.next()).all, true);
    assert.deepEqual((await plain.drain()).map(({ a }) => a), ['locks', 'op', 'op']);
  });
});
