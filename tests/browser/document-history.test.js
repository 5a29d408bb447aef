import assert from 'node:assert/strict';

import { assertAccessible, describeWithBrowser } from '../support/browser.js';
import { call, createDocument, eventually, Writer } from '../support/document-page.js';

describeWithBrowser('the history on the document page', { size: 1 }, ({ cluster, browser, test }) => {
  async function openHistory(writer) {
    await writer.button('Version history').click();
    const history = writer.page.locator('.history');
    await history.locator('.ql-editor').waitFor();
    const marks = () => history.locator('ins, del, mark').evaluateAll((all) => all.map((mark) => `${mark.title}: ${mark.textContent}`));
    const text = () => history.locator('.rows > *').allTextContents();
    return { history, marks, text, slider: history.getByRole('slider') };
  }

  test('shows who changed what, names a version and restores it', async () => {
    const id = await createDocument(cluster, { text: 'the old plan\nstays\n' });
    const [ada, bob] = await Promise.all([Writer.open(browser, id, 'ada'), Writer.open(browser, id, 'bob')]);
    const edit = async (user, op) => call(cluster, 'POST', id, '/ops', { op }, await cluster.tokenFor(user));
    await edit('cy', [{ retain: 13 }, { retain: 5, attributes: { bold: true } }]);
    await ada.select([0, 4], [0, 7]);
    await ada.keyboard.type('nex');
    await ada.press('Backspace', 'w');
    await Writer.allSee(cluster, id, [bob], 'the new plan\nstays\n');
    await call(cluster, 'PUT', id, '/names/Second', {});
    await bob.typeAt([1, 5], ' here');
    await Writer.allSee(cluster, id, [ada], 'the new plan\nstays here\n');

    const { history, marks, text, slider } = await openHistory(ada);
    await eventually(marks, ['Added by bob:  here']);
    await eventually(() => history.locator('.entries .authors').allTextContents(), ['bob', 'ada', 'cy', 'admin']);
    await assertAccessible(ada.page);
    await history.locator('.version', { hasText: 'Second' }).click();
    await eventually(marks, ['Deleted by ada: old', 'Added by ada: new']);
    await history.getByLabel('Show changes').uncheck();
    await eventually(text, ['the new plan', 'stays']);
    await history.getByLabel('Show changes').check();
    await slider.press('Home');
    await eventually(text, ['the old plan', 'stays']);
    await slider.press('ArrowRight');
    await eventually(marks, ['Formatted by cy: stays']);

    await ada.button('Name this version').click();
    await ada.keyboard.type('First\n');
    await history.locator('.version', { hasText: 'First' }).waitFor();
    await ada.button('Remove the name Second').click();
    await eventually(async () => (await call(cluster, 'GET', id, '/names')).names.map(({ name, v, user }) => [name, v, user]), [['First', 2, 'ada']]);

    await bob.press('Control+Shift+L');
    await bob.seesLocks('Row 2: locked by you');
    await ada.button('Restore').click();
    const confirm = ada.page.getByRole('dialog').getByRole('button', { name: 'Restore' });
    await confirm.click();
    await ada.page.getByText('bob has locked part of this document.').waitFor();
    await bob.press('Control+Shift+L');
    await eventually(async () => (await call(cluster, 'GET', id, '/locks')).locks, []);
    await confirm.click();
    await history.waitFor({ state: 'detached' });
    await Writer.allSee(cluster, id, [ada, bob], 'the old plan\nstays\n');
  });

  test('reads only a little of a long history, and offers a viewer no changes', async () => {
    const EDITS = 6000;
    const id = await createDocument(cluster, { type: 'text-unicode', text: '😀' });
    const socket = await cluster.socket();
    for (let v = 1; v <= EDITS; v++) socket.send({ a: 'op', c: 'notes', d: id, v, seq: v, op: v % 2 ? [1, `${v}😀`] : [1, { d: `${v - 1}`.length + 1 }] });
    await eventually(async () => (await cluster.nodes[0].snapshot(id)).v, EDITS + 1);

    const viewer = await Writer.open(browser, id, 'vi', { role: 'viewer' });
    const { history, marks, slider } = await openHistory(viewer);
    await slider.fill('1234');
    await eventually(marks, ['Deleted by admin: 999😀', 'Added by admin: 1233😀']);
    await history.locator('.entries [aria-current=true][data-to="1500"]').waitFor();
    const asked = browser.requests.map(({ url }) => Number(url.match(/\/ops\?.*limit=(\d+)/)?.[1] ?? 0)).reduce((sum, limit) => sum + limit);
    assert.ok(asked > 0 && asked < EDITS * 0.6, `asked for ${asked} edits`);
    await viewer.button('Show newer').click();
    await history.locator('.entries [data-to="3500"]').waitFor();
    assert.equal(await history.getByRole('button', { name: /Restore|Name this/ }).count(), 0);
  });
});
