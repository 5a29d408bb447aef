// What editing does to a document, above all to one that this editor did not write.
import assert from 'node:assert/strict';

import { describeWithBrowser, documentRoute } from '../support/browser.js';
import { at, call as callStock, mergedRuns } from '../support/client.js';
import { call, createDocument, eventually, Writer } from '../support/document-page.js';
import { Random } from '../support/random.js';

const PIXEL = 'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';

describeWithBrowser('the content of a document', { size: 1 }, ({ cluster, browser, test }) => {
  const [holds, runsOf] = [(id, ops) => eventually(() => runsOf(id), ops), async (id) => mergedRuns((await cluster.nodes[0].snapshot(id)).data)];

  async function open(content, options) {
    const id = await createDocument(cluster, content);
    return { id, ada: await Writer.open(browser, id, 'ada', options) };
  }

  test('the toolbar and the keys format it', async () => {
    const { id, ada } = await open({ text: '' });
    const hint = () => ada.text.evaluate((root) => globalThis.getComputedStyle(root, '::before').content);
    assert.equal(await hint(), '"Start typing…"');
    await ada.keyboard.type('Plan');
    assert.equal(await hint(), 'none');
    await ada.choose('Normal text', 'Heading 1');
    await ada.keyboard.type('\nsay ');
    await ada.press('Control+b');
    await ada.keyboard.type('this');
    await ada.button('Bold').click();
    await ada.keyboard.type(' site\n1. one\n');
    await ada.press('Tab');
    await ada.keyboard.type('two\n\n[] task');
    const box = await ada.rows.last().boundingBox();
    await ada.page.mouse.click(box.x - 16, box.y + 14);
    await ada.select([1, 9], [1, 13]);
    await ada.press('Control+k');
    await ada.keyboard.type('example.org\n');
    await ada.text.locator('a').waitFor();
    await ada.select([1, 0], [1, 3]);
    await ada.choose('Text colour', 'Red');
    await holds(id, [
      { insert: 'Plan' },
      { insert: '\n', attributes: { header: 1 } },
      { insert: 'say', attributes: { color: '#c5221f' } },
      { insert: ' ' },
      { insert: 'this', attributes: { bold: true } },
      { insert: ' ' },
      { insert: 'site', attributes: { link: 'https://example.org' } },
      { insert: '\none' },
      { insert: '\n', attributes: { list: 'ordered' } },
      { insert: 'two' },
      { insert: '\n', attributes: { list: 'ordered', indent: 1 } },
      { insert: 'task' },
      { insert: '\n', attributes: { list: 'checked' } },
    ]);
  });

  test('a paste keeps the formats that it can, and cut and paste keeps all', async () => {
    const { id, ada } = await open({ text: '\n' });
    await ada.paste({ 'text/plain': 'x', 'text/html': `<h2>Head</h2><p><span style="font-weight:700">bold</span><img src="${PIXEL}"></p><ul><li>a<ul><li>b</li></ul></li></ul>` });
    await ada.paste({ 'text/plain': 'tab\t  here\r\nend' });
    const ops = [
      { insert: 'Head' },
      { insert: '\n', attributes: { header: 2 } },
      { insert: 'bold', attributes: { bold: true } },
      { insert: { image: PIXEL } },
      { insert: '\na' },
      { insert: '\n', attributes: { list: 'bullet' } },
      { insert: 'b' },
      { insert: '\n', attributes: { list: 'bullet', indent: 1 } },
      { insert: 'tab\t  here\nend\n' },
    ];
    await holds(id, ops);
    await ada.press('Control+a', 'Control+x');
    await holds(id, [{ insert: '\n' }]);
    await ada.press('Control+v');
    await holds(id, ops);
  });

  for (const type of ['rich-text', 'text', 'text-unicode']) {
    test(`${type} keeps its byte-order mark, its line ends and its lack of a last one`, async () => {
      const { id, ada } = await open({ type, text: '\uFEFF😀 one\r\ntwo\r\nlone\rthree' });
      const allSee = (text) => Writer.allSee(cluster, id, [ada], text, text.replace(/[\r\uFEFF]/g, ''));
      await ada.typeAt([0, 0], '>');
      await ada.typeAt([0, 99], '!\nnew');
      await ada.typeAt([3, 99], '.');
      await allSee('\uFEFF>😀 one!\r\nnew\r\ntwo\r\nlone\rthree.');
      await ada.select([2, 0]);
      await ada.press('Backspace', 'Control+End', 'Enter');
      await allSee('\uFEFF>😀 one!\r\nnewtwo\r\nlone\rthree.\r\n');
      await ada.press('Backspace');
      await ada.hasStatus('saved');
      await cluster.nodes[0].putText(id, '\uFEFF>😀😀 one!\r\nnewtwo\r\nlone\rthree.');
      await ada.sees('>😀😀 one!\nnewtwo\nlonethree.');
      await ada.keyboard.type('?');
      await allSee('\uFEFF>😀😀 one!\r\nnewtwo\r\nlone\rthree.?');
    });
  }

  test('formats and embeds that it does not know stay, also through undo', async () => {
    const [comment, chart] = [{ insert: 'noted', attributes: { comment: { id: 7 }, color: 'Tomato' } }, { insert: { chart: { points: [1, 2] } }, attributes: { width: 3 } }];
    const end = { insert: '\n', attributes: { header: 9, table: 'row-1' } };
    const { id, ada } = await open({ data: { ops: [{ insert: 'a ' }, comment, chart, end, { insert: 'z\n' }] } });
    await ada.text.getByAltText('not shown here: chart').waitFor();
    await ada.typeAt([0, 0], 'X');
    await ada.select([0, 0], [1, 0]);
    await ada.press('Control+b');
    const bold = ({ insert, attributes }) => ({ insert, attributes: { ...attributes, bold: true } });
    const formatted = [...[{ insert: 'Xa ' }, comment, chart].map(bold), end, { insert: 'z\n' }];
    await holds(id, formatted);
    await ada.press('Delete');
    await holds(id, [{ insert: 'z\n' }]);
    await ada.press('Control+z');
    await holds(id, formatted);
  });

  test('json0 is shown, follows edits, and cannot be edited', async () => {
    const id = await createDocument(cluster, { type: 'json0', data: { count: 1 } });
    const page = await browser.open({ route: documentRoute(id) });
    await page.getByText('"count": 1').waitFor();
    await call(cluster, 'POST', id, '/ops', { op: [{ p: ['count'], na: 1 }] });
    await page.getByText('"count": 2').waitFor();
    await page.getByText('Read-only here').waitFor();
    assert.equal(await page.locator('[contenteditable=true]').count(), 0);
  });

  test('a long document is edited across its sections', async () => {
    const rows = Array.from({ length: 1000 }, (_, i) => `row ${i}`);
    const { id, ada } = await open({ data: { ops: rows.flatMap((row) => [{ insert: row }, { insert: '\n', attributes: { list: 'ordered' } }]) } });
    await ada.select([0, 0]);
    await ada.press('Control+End');
    await ada.keyboard.type('!');
    await ada.select([99, 99]);
    await ada.press('Delete', 'ArrowDown', 'Home');
    await ada.keyboard.type('>');
    await ada.select([199, 0], [799, 0]);
    await ada.keyboard.type('-');
    const expected = [...rows.slice(0, 99), 'row 99row 100', '>row 101', ...rows.slice(102, 200), '-row 800', ...rows.slice(801, 999), 'row 999!'];
    await Writer.allSee(cluster, id, [ada], `${expected.join('\n')}\n`);
    assert.equal(await ada.rows.last().evaluate((row) => globalThis.getComputedStyle(row).listStyleType), `"${expected.length}. "`);
  });

  test('typing goes on after the browser has dropped the mark of a pending format', async () => {
    const { id, ada } = await open({ text: 'one\n\nthree' });
    await ada.select([1, 0]);
    await ada.press('Control+b', 'Control+b');
    await ada.text.locator('.ql-cursor').evaluate((mark) => mark.remove());
    await ada.select([0, 3]);
    await ada.keyboard.type('!');
    await Writer.allSee(cluster, id, [ada], 'one!\n\nthree');
  });

  const KEYS = ['a', 'b', ' ', 'Enter', 'Enter', 'Backspace', 'Backspace', 'Delete', 'Control+Backspace', 'Control+Delete', 'ArrowLeft', 'ArrowUp', 'ArrowDown', 'End', 'Control+End', 'Shift+ArrowLeft', 'Shift+ArrowDown', 'Control+b', 'Control+e', 'Control+Shift+7', 'Control+z', 'Control+y', 'Control+x', 'Control+v'];
  const INSERTS = ['x', 'yz', '\n', '\r\n', '\r', '\uFEFF', '好', { video: 'v' }, { image: PIXEL }];
  const FORMATS = [{ bold: true }, { italic: true, color: '#F00' }, { header: 2 }, { list: 'bullet', 'code-block': 'c' }, { link: 'https://example.org' }, { odd: 1 }, { bold: null, header: null }];

  function randomOp(random, length) {
    const index = random.below(length + 1);
    const count = Math.min(random.between(1, 4), length - index);
    if (count && random.oneIn(2)) return at(index, random.oneIn(2) ? { delete: count } : { retain: count, attributes: random.pick(FORMATS) });
    return at(index, { insert: random.pick(INSERTS), ...(random.oneIn(2) && { attributes: random.pick(FORMATS.slice(0, -1)) }) });
  }

  /** With an op meanwhile, which has arrived at the node before the word is chosen. */
  async function compose(writer, doc, random) {
    await writer.compose('zi');
    await callStock(doc, 'submitOp', randomOp(random, doc.data.length()));
    await writer.compose('zi f');
    await writer.commit('字');
  }

  /** Each character with the tags around it, and each row's tag and classes. */
  const looks = (writer) =>
    writer.rows.evaluateAll((rows) => {
      const read = (node, tags) => {
        if (node.nodeType === node.TEXT_NODE) return [...node.data.replaceAll('\uFEFF', '')].map((character) => `${character}:${tags.toSorted()}`);
        const own = [node.tagName !== 'SPAN' && node.tagName, node.style.color].filter(Boolean);
        return node.tagName === 'IMG' ? [node.alt] : [...node.childNodes].flatMap((child) => read(child, [...tags, ...own]));
      };
      const all = rows.map((row) => [row.tagName, row.dataset.list, ...row.classList, ...[...row.childNodes].flatMap((child) => read(child, []))].join(' '));
      // Whether the empty last row has a line depends on how the page came to it.
      return all.slice(0, all.findLastIndex((row) => row !== 'P ') + 1);
    });

  test('after random keys and random ops, the page shows what a fresh one does', async () => {
    const random = new Random(1);
    const { id, ada } = await open({ text: 'one\r\ntwo\nthree' });
    const doc = cluster.client().connection.get('notes', id);
    await callStock(doc, 'subscribe');
    await ada.select([1, 1]);
    for (let step = 0; step < Number(process.env.STEPS ?? 150); step++) {
      if (random.oneIn(3)) doc.submitOp(randomOp(random, doc.data.length()));
      if (!random.oneIn(8)) await ada.press(random.pick(KEYS));
      else await compose(ada, doc, random);
    }
    await callStock(doc, 'submitOp', [{ insert: 'done' }]);
    await ada.rows.filter({ hasText: 'done' }).waitFor();
    await ada.hasStatus('saved');
    const fresh = await Writer.open(browser, id, 'bob');
    await eventually(() => looks(ada), await looks(fresh));
    assert.doesNotMatch(await fresh.read(), /[if]/);
    assert.equal((await fresh.read()).trimEnd(), (await cluster.nodes[0].text(id)).replace(/[\r\uFEFF\uFFFC]/g, '').trimEnd());
  });
});
