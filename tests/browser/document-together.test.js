// Two people in one document, on different nodes.
import assert from 'node:assert/strict';

import { describeWithBrowser, readyForOffline } from '../support/browser.js';
import { createDocument, eventually, Writer } from '../support/document-page.js';

describeWithBrowser('writing together', {}, ({ cluster, browser, test }) => {
  async function adaAndBob(text, content = { text }) {
    const id = await createDocument(cluster, content);
    const [ada, bob] = await Promise.all(['ada', 'bob'].map((user, i) => Writer.open(browser, id, user, { node: cluster.nodes[i + 1] })));
    return { id, ada, bob, allSee: (...texts) => Writer.allSee(cluster, id, [ada, bob], ...texts) };
  }

  test("one's node is killed mid-sentence, and every character arrives", async () => {
    const { ada, bob, allSee } = await adaAndBob('A: \nB: \n');
    const [first, second] = ['the quick brown fox jumps over the lazy dog', 'pack my box with five dozen liquor jugs'];
    await Promise.all([ada.select([0, 3]), bob.select([1, 3])]);
    await Promise.all([ada.keyboard.type(first.slice(0, 12)), bob.keyboard.type(second.slice(0, 12))]);
    await allSee(`A: ${first.slice(0, 12)}\nB: ${second.slice(0, 12)}\n`);
    await ada.page.waitForFunction(() => localStorage.getItem('rowlock.app.members'));
    try {
      const slowly = { delay: 15 };
      await Promise.all([ada.keyboard.type(first.slice(12), slowly), bob.keyboard.type(second.slice(12), slowly), cluster.nodes[1].kill()]);
      await allSee(`A: ${first}\nB: ${second}\n`);
      await ada.hasStatus('saved');
      await bob.keyboard.type('!');
      await allSee(`A: ${first}\nB: ${second}!\n`);
      await bob.page.locator('.caret-name', { hasText: 'ada' }).waitFor({ state: 'attached' });
    } finally {
      await cluster.startNodes();
    }
  });

  test('Chinese is composed while the other types in the same row and in the next, and emoji follow', async () => {
    const { id, ada, bob, allSee } = await adaAndBob('one two\nthree\n');
    await ada.select([0, 4]);
    await ada.compose('n');
    await bob.typeAt([1, 0], 'and ');
    await ada.sees('one ntwo\nand three');
    await ada.compose('ni');
    await bob.typeAt([0, 0], 'zero ');
    await ada.compose('ni h');
    await bob.typeAt([0, 99], ' end');
    await Writer.allSee(cluster, id, [bob], 'zero one two end\nand three\n');
    await ada.compose('ni hao');
    await ada.commit('你好');
    await allSee('zero one 你好two end\nand three\n');

    await ada.press('Control+b');
    await ada.compose('shi');
    await bob.select([0, 0], [0, 5]);
    await bob.compose('ling');
    await bob.commit('零');
    await Writer.allSee(cluster, id, [bob], '零one 你好two end\nand three\n');
    await ada.compose('shi jie');
    await Promise.all([ada.commit('世界'), bob.commit('👩‍👩‍👧')]);
    await ada.commit('😀😃');
    await ada.press('Backspace');
    await ada.keyboard.type('!');
    await allSee('零👩‍👩‍👧one 你好世界😀!two end\nand three\n');
    assert.equal(await bob.text.locator('strong').textContent(), '世界😀!');
  });

  test('a composition survives the deletion of its row, and a cancelled one leaves nothing', async () => {
    const { id, ada, bob, allSee } = await adaAndBob('keep\ndoomed\nlast\n');
    await ada.select([1, 3]);
    await ada.compose('hao');
    await bob.select([1, 0], [2, 0]);
    await bob.press('Delete');
    await Writer.allSee(cluster, id, [bob], 'keep\nlast\n');
    await ada.commit('好');
    await allSee('keep\n好last\n');

    await ada.compose('bu');
    await bob.typeAt([1, 99], '!');
    await Writer.allSee(cluster, id, [bob], 'keep\n好last!\n');
    await ada.compose('');
    await allSee('keep\n好last!\n');
  });

  test('offline, type, reload, reconnect: the edits merge once', async () => {
    const { id, ada, bob, allSee } = await adaAndBob('first\nsecond\n');
    await readyForOffline(ada.page);
    await ada.hasStatus('saved');
    await ada.page.context().setOffline(true);
    await ada.typeAt([0, 5], ' on the train');
    await ada.hasStatus('offlineWithEdits');
    await bob.typeAt([1, 6], ' at the desk');
    await Writer.allSee(cluster, id, [bob], 'first\nsecond at the desk\n');

    await ada.page.reload();
    await ada.sees('first on the train\nsecond');
    await ada.hasStatus('offlineWithEdits');
    await ada.typeAt([0, 99], ', still');
    await ada.page.context().setOffline(false);
    await allSee('first on the train, still\nsecond at the desk\n');
    await ada.hasStatus('saved');

    await ada.page.reload();
    await ada.hasStatus('saved');
    await ada.typeAt([0, 99], '.');
    await allSee('first on the train, still.\nsecond at the desk\n');
  });

  test('the indicator does not say saved without a quorum', async () => {
    const id = await createDocument(cluster, { text: '\n' });
    const ada = await Writer.open(browser, id, 'ada');
    await ada.hasStatus('saved');
    const others = cluster.nodes.slice(1);
    for (const node of others) node.signal('SIGSTOP');
    try {
      await ada.typeAt([0, 0], 'x');
      assert.match(await ada.page.locator('.status').getAttribute('data-status'), /^(saving|offlineWithEdits)$/);
    } finally {
      for (const node of others) node.signal('SIGCONT');
    }
    await ada.hasStatus('saved');
    assert.equal(await cluster.nodes[0].text(id), 'x\n');
  });

  test("undo takes back only one's own edits", async () => {
    const { ada, bob, allSee } = await adaAndBob('.\n');
    await ada.select([0, 0]);
    await ada.commit('mine');
    await allSee('mine.\n');
    await bob.typeAt([0, 2], 'HIS');
    await allSee('miHISne.\n');
    await ada.press('Control+z', 'Control+z');
    await allSee('HIS.\n');
    await bob.typeAt([0, 0], '>');
    await allSee('>HIS.\n');
    await ada.button('Redo').click();
    await allSee('>miHISne.\n');
  });

  for (const type of ['rich-text', 'text-unicode']) {
    test(`each sees the other, and where the cursor is, in ${type}`, async () => {
      const { ada, bob } = await adaAndBob('', { type, text: '😀😀 one\r\ntwo\r\n' });
      await ada.button('Also here: bob').waitFor();
      await bob.select([1, 1], [1, 3]);
      const selected = () => ada.page.evaluate(() => [...globalThis.CSS.highlights.values()].flatMap((ranges) => [...ranges].map(String)));
      await eventually(selected, ['wo']);
      await ada.typeAt([0, 0], 'zero\n');
      await bob.rows.filter({ hasText: 'zero' }).waitFor();
      const isAtRowEnd = async () => {
        const [caret, row] = [await ada.page.locator('.caret').boundingBox(), await ada.rows.nth(2).boundingBox()];
        return caret.y >= row.y && caret.y < row.y + row.height && caret.x > row.x + 15;
      };
      await eventually(isAtRowEnd, true);
      await eventually(selected, ['wo']);
      await ada.page.getByTitle('In this row: bob').waitFor();

      await bob.page.close();
      await ada.page.locator('.faces').waitFor({ state: 'hidden' });
      await ada.page.locator('.caret').waitFor({ state: 'detached' });
    });
  }
});
