import assert from 'node:assert/strict';

import { assertAccessible, describeWithBrowser, documentRoute } from '../support/browser.js';
import { call, createDocument, eventually, Writer } from '../support/document-page.js';
import { until } from '../support/wait.js';

describeWithBrowser('locks on the document page', { size: 1 }, ({ cluster, browser, test }) => {
  const holders = async (id) => (await cluster.nodes[0].rows(id)).map(({ lock }) => lock?.holder ?? '').join();

  async function adaAndBob(content, adaOptions) {
    const id = await createDocument(cluster, content);
    const [ada, bob] = await Promise.all([Writer.open(browser, id, 'ada', adaOptions), Writer.open(browser, id, 'bob')]);
    return { id, ada, bob, allSee: (...texts) => Writer.allSee(cluster, id, [ada, bob], ...texts) };
  }

  /** Opens the page so that what the node sends it can be held back. */
  async function openWithDelay(id, user) {
    const writer = await Writer.open(browser, id, user);
    let held;
    const heard = [];
    await writer.page.routeWebSocket(/\/ws/, (socket) => {
      socket.connectToServer().onMessage((message) => {
        heard.push(JSON.parse(message));
        if (held) held.push(() => socket.send(message));
        else socket.send(message);
      });
    });
    await writer.page.reload();
    await writer.hasStatus('saved');
    const release = () => {
      for (const send of held) send();
      held = undefined;
    };
    return { writer, heard, hold: () => (held = []), release };
  }

  test('a document that is left before it has loaded does not stay subscribed', async () => {
    const [first, left] = [await cluster.createDocument('one\n'), await cluster.createDocument('two\n')];
    const { writer, heard, hold, release } = await openWithDelay(first, 'ada');
    const go = (route) => writer.page.evaluate((hash) => void (location.hash = hash), route);
    const answered = (action) => until(`the answer to ${action}`, () => heard.some(({ a, d }) => a === action && d === left));
    hold();
    await go(documentRoute(left));
    await answered('s');
    await go('#/');
    await writer.page.locator('.page[data-page=document]').waitFor({ state: 'detached' });
    release();
    await answered('u');
  });

  test("another's rows cannot be typed, pasted, dropped, formatted or undone into", async () => {
    const { id, ada, bob, allSee } = await adaAndBob({ text: 'above\none\ntwo\nbelow\n' });
    await bob.typeAt([1, 3], '!');
    await allSee('above\none!\ntwo\nbelow\n');
    await ada.select([1, 1], [2, 1]);
    await ada.button('Lock rows').click();
    await ada.seesLocks('Rows 2–3: locked by you');
    await bob.seesLocks('Rows 2–3: locked by ada');
    await assertAccessible(bob.page);
    const before = await cluster.nodes[0].snapshot(id);

    await bob.press('Control+z');
    await bob.typeAt([1, 2], 'x\n');
    await bob.press('Backspace', 'Delete');
    await bob.paste({ 'text/plain': 'pasted' });
    await bob.dropOnRow(2, 'dropped');
    await bob.select([0, 2], [1, 2]);
    await bob.press('Control+b', 'Control+Shift+8', 'Control+x', 'y');
    await bob.select([1, 0]);
    await bob.press('Backspace');
    await bob.select([3, 0]);
    await bob.press('Backspace');
    await bob.page.locator('.toast', { hasText: 'Rows 2–3: locked by ada' }).waitFor();
    assert.equal(await bob.text.locator('strong, .item').count(), 0);
    assert.equal(await bob.read(), 'above\none!\ntwo\nbelow');

    // This is the first op that the node gets from him since.
    await bob.dropOnRow(3, 'free ');
    await allSee('above\none!\ntwo\nfree below\n');
    assert.equal((await cluster.nodes[0].snapshot(id)).v, before.v + 1);

    await bob.typeAt([2, 3], '\nafter');
    await allSee('above\none!\ntwo\nafter\nfree below\n');
    await ada.typeAt([1, 0], 'held\n');
    await allSee('above\nheld\none!\ntwo\nafter\nfree below\n');
    await bob.seesLocks('Rows 2–4: locked by ada');
    await ada.press('Control+Shift+L');
    await bob.seesLocks();
    await bob.typeAt([1, 0], 'un');
    await allSee('above\nunheld\none!\ntwo\nafter\nfree below\n');
  });

  test('a lock covers the right rows of text-unicode, and only an owner can break it', async () => {
    const { id, ada, bob, allSee } = await adaAndBob({ type: 'text-unicode', text: '😀😀😀😀\na\nb\nc' }, { role: 'owner' });
    await bob.select([1, 0]);
    await bob.press('Control+Shift+L');
    await ada.seesLocks('Row 2: locked by bob');
    await ada.select([3, 0]);
    await ada.press('Control+Shift+L');
    await eventually(() => holders(id), ',bob,,ada');

    await bob.button('Row 4: locked by ada').click();
    assert.deepEqual(await bob.page.getByRole('menuitem').allTextContents(), ['Select the rows']);
    await ada.choose('Row 2: locked by bob', 'Break lock');
    await ada.button('Break lock').click();
    await bob.page.getByText('An owner has broken your lock.').waitFor();
    await ada.seesLocks('Row 4: locked by you');
    await ada.typeAt([1, 1], '!');
    await allSee('😀😀😀😀\na!\nb\nc');
  });

  test('text that loses a race with a lock is offered back', async () => {
    const id = await createDocument(cluster, { text: 'one\ntwo\n' });
    const [ada, { writer: bob, hold, release }] = await Promise.all([Writer.open(browser, id, 'ada'), openWithDelay(id, 'bob')]);
    await ada.select([0, 0]);
    await bob.select([0, 1]);
    hold();
    await ada.press('Control+Shift+L');
    await ada.seesLocks('Row 1: locked by you');
    await bob.keyboard.type('too late');
    release();
    await eventually(() => bob.page.getByLabel('Your text').inputValue(), 'too late');
    await bob.sees('one\ntwo');
    await assertAccessible(bob.page);
    await bob.select([1, 3]);
    await bob.button('Insert at cursor').click();
    await Writer.allSee(cluster, id, [ada, bob], 'one\ntwotoo late\n');

    await bob.compose('ni hao');
    await ada.select([1, 0]);
    await ada.press('Control+Shift+L');
    await eventually(() => holders(id), 'ada,ada,');
    await bob.commit('你好');
    await eventually(() => bob.page.getByLabel('Your text').inputValue(), '你好');
    await Writer.allSee(cluster, id, [ada, bob], 'one\ntwotoo late\n');
  });

  test('in strict mode the row under the cursor is locked and freed by itself', async () => {
    const { id, ada, bob, allSee } = await adaAndBob({ text: 'one\ntwo\nthree\n' });
    await ada.choose('Open mode', 'Strict');
    await bob.button('Strict mode').waitFor();
    await ada.select([0, 0]);
    await bob.seesLocks('Row 1: locked by ada');
    await bob.typeAt([0, 1], 'no');
    await bob.typeAt([2, 5], ' by bob');
    await ada.press('ArrowDown');
    await eventually(() => holders(id), ',ada,bob,');

    await ada.press('End');
    await ada.keyboard.type('\nnew\nnewer');
    await eventually(() => holders(id), ',,,ada,bob,');
    await ada.select([1, 0]);
    await ada.press('Backspace');
    await allSee('onetwo\nnew\nnewer\nthree by bob\n');

    await ada.page.getByLabel('Title').focus();
    await eventually(() => holders(id), ',,,bob,');
    await call(cluster, 'PUT', id, '/mode', { mode: 'open' });
    await eventually(() => holders(id), ',,,,');
    assert.equal(await ada.page.locator('.offer').count(), 0);
  });

  test('in strict mode, keys typed before the lock is granted are kept, and a version can be restored', async () => {
    const id = await createDocument(cluster, { text: 'one\ntwo\nthree' });
    await call(cluster, 'PUT', id, '/mode', { mode: 'strict' });
    const { writer: ada, hold, release } = await openWithDelay(id, 'ada');
    await ada.button('Strict mode').waitFor();
    hold();
    await ada.typeAt([0, 3], ' more\nand');
    await ada.typeAt([3, 5], ' last');
    await ada.select([2, 0]);
    await ada.press('Backspace');
    await ada.sees('one more\nandtwo\nthree last');
    release();
    await Writer.allSee(cluster, id, [ada], 'one more\nandtwo\nthree last');
    await eventually(() => holders(id), ',ada,');

    await ada.button('Version history').click();
    await ada.page.locator('.version').last().click();
    await ada.button('Restore').click();
    await ada.page.getByRole('dialog').getByRole('button', { name: 'Restore' }).click();
    await Writer.allSee(cluster, id, [ada], 'one\ntwo\nthree');
  });
});
