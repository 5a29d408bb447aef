// What survives when the whole text is replaced, as stock clients see it.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { assertConverged, call, mergedRuns, textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';
import { until } from '../support/wait.js';

const BOLD = { bold: true };

describeWithCluster('replacing the text', {}, (cluster) => {
  const put = (id, body) => cluster.nodes[2].request('PUT', documentPath(id, '/text'), { body });
  const rowIds = async (id) => (await cluster.nodes[0].rows(id)).map((row) => row.id);

  async function create(data, type = 'rich-text') {
    const id = cluster.newDocumentId();
    await call(cluster.client().get(id), 'create', data, type);
    return id;
  }

  it('leaves a cursor, a lock, formats, embeds and row ids where the text is the same', async () => {
    const image = { insert: { image: 'cat.png' } };
    const id = await create([
      { insert: 'Plan\n\nbuy ' }, { insert: 'oat', attributes: BOLD }, { insert: ' milk today\n\nada is here\n\nsee ' }, image, { insert: ' now\nold news\nthe end' },
    ]);
    const before = await rowIds(id);
    const ada = await openEditor(cluster, 'ada', id);
    const { fence } = await ada.session.lock(ada.doc, textOf(ada.doc.data).indexOf('ada is'));
    const watcher = cluster.client({ first: 1 });
    const watched = await watcher.subscribe(id);
    const seen = watcher.connection.getDocPresence(watched.collection, id);
    await call(seen, 'subscribe');
    await call(ada.client.connection.getDocPresence(watched.collection, id).create('ada'), 'submit', { index: textOf(ada.doc.data).indexOf('milk'), length: 4 });
    await until('the cursor to arrive', () => seen.remotePresences.ada);

    const text = 'The plan\n\nget oat milk tomorrow\n\njust above\nada is here\njust below\n\nlook at \ufffc soon\nthe very end';
    assert.equal((await put(id, text)).status, 200);
    const { data } = await assertConverged([ada.doc, watched], cluster.nodes);
    assert.deepEqual(mergedRuns(data), [
      { insert: 'The plan\n\nget ' }, { insert: 'oat', attributes: BOLD }, { insert: ' milk tomorrow\n\njust above\nada is here\njust below\n\nlook at ' }, image, { insert: ' soon\nthe very end' },
    ]);
    assert.deepEqual(seen.remotePresences.ada, { index: text.indexOf('milk'), length: 4 });
    const rows = await cluster.nodes[1].rows(id);
    assert.deepEqual(rows.map((row) => before.indexOf(row.id)), [0, 1, 2, 3, -1, 4, -1, 5, 6, 8]);
    assert.deepEqual(rows.filter((row) => row.lock).map((row) => [row.text, row.lock.fence]), [['ada is here\n', fence]]);

    const refused = await put(id, text.replace('ada is', 'bob is').replace('plan', 'plot'));
    assert.deepEqual([refused.status, refused.json.rows], [423, [before[4]]]);
    assert.equal(await cluster.nodes[0].text(id), text);
  });

  it('adds rows around a locked first, last or repeated row', async () => {
    for (const [text, index, wanted, lockedRow] of [
      ['mine', 0, 'above\nmine\nbelow', 1],
      ['a\nmine', 2, 'b\nmine\n', 1],
      ['mine\na\n', 0, '\nmine\n\nb\n', 1],
      ['a\n', 2, 'b\nc\n', 2],
      ['x\nx\nx\nx\nx\n', 4, 'y\nx\nx\nx\ny\n', 2],
      ['a\n\n\n\nb\n', 4, 'c\n\n\nd\n', 2],
    ]) {
      const id = await cluster.createDocument(text);
      const { doc, session } = await openEditor(cluster, 'ada', id);
      await session.lock(doc, index);
      assert.equal((await put(id, wanted)).status, 200, JSON.stringify(wanted));
      assert.equal(textOf((await assertConverged([doc], cluster.nodes)).data), wanted);
      assert.equal((await cluster.nodes[0].rows(id)).findIndex((row) => row.lock), lockedRow, JSON.stringify(wanted));
    }
  });

  for (const type of ['rich-text', 'text', 'text-unicode']) {
    it(`is never refused for locked rows that it keeps, in ${type}`, async () => {
      const random = new Random(`diff ${type}`);
      const locked = ['first 😀 lock', 'second lock', 'third lock'];
      const filler = () => Array.from({ length: random.below(5) }, () => random.pick(['', '', 'x', '😀 a', '😁 a', 'first', 'second lock too', `row ${random.below(9)}`]));
      const draft = () => [...locked.flatMap((row) => [...filler(), row]), ...filler(), ''].join('\n');
      const first = draft();
      const id = await create(type === 'rich-text' ? [{ insert: first }] : first, type);
      const { doc, session } = await openEditor(cluster, 'ada', id);
      const lockedRows = async () => (await cluster.nodes[0].rows(id)).filter((row) => row.lock).map((row) => [row.id, row.text]);
      for (const row of await cluster.nodes[0].rows(id)) {
        if (locked.includes(row.text.trim())) await session.request({ a: 'lock', c: doc.collection, d: id, row: row.id });
      }
      const held = await lockedRows();
      assert.equal(held.length, locked.length);
      for (let round = 0; round < 25; round++) {
        const text = draft();
        const response = await put(id, text);
        assert.equal(response.status, 200, JSON.stringify([await cluster.nodes[0].text(id), text]));
        await until('the client to follow', () => doc.version === response.json.v);
        assert.equal(type === 'rich-text' ? textOf(doc.data) : doc.data, text);
        assert.deepEqual(await lockedRows(), held);
      }
    });
  }

  it('restores formats by retaining the text', async () => {
    const id = await create([{ insert: 'one', attributes: BOLD }, { insert: '\ntwo\nthree\n' }]);
    const doc = await cluster.client().subscribe(id);
    await call(doc, 'submitOp', [{ retain: 3, attributes: { bold: null, italic: true } }, { retain: 5 }, { insert: 'new\n' }]);
    const ops = [];
    doc.on('op', (op) => ops.push(op.ops));
    await cluster.nodes[1].request('POST', documentPath(id, '/restore'), { body: '{"v":1}' });
    await assertConverged([doc], cluster.nodes);
    assert.deepEqual(ops, [[{ retain: 3, attributes: { bold: true, italic: null } }, { retain: 5 }, { delete: 4 }]]);
  });
});
