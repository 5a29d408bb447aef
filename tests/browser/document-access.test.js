// Rights, the states in which there is no text, hostile input, and use without a mouse.
import assert from 'node:assert/strict';

import richText from 'rich-text';

import { assertAccessible, describeWithBrowser, documentRoute, HOSTILE, PHONE } from '../support/browser.js';
import { call, createDocument, eventually, Writer } from '../support/document-page.js';

describeWithBrowser('access to the document page', { size: 1 }, ({ cluster, browser, test }) => {
  async function openLink(id, role, name) {
    const link = await call(cluster, 'POST', id, '/links', { role });
    const guest = new Writer(await browser.openLink(link.token, { name }));
    await guest.page.locator(`.ql-editor[contenteditable=${role === 'editor'}]`).waitFor();
    return { link, guest };
  }

  test('a view link follows the text, and cannot edit', async () => {
    const id = await createDocument(cluster, { data: [{ insert: 'task' }, { insert: '\n', attributes: { list: 'unchecked' } }] });
    const { guest } = await openLink(id, 'viewer', 'Vi');
    await guest.page.getByText('View only').waitFor();
    await guest.typeAt([0, 2], 'x\n');
    await guest.press('Backspace', 'Control+a', 'Control+b', 'Control+x', 'Control+Enter', 'Control+Shift+L');
    await guest.paste({ 'text/plain': 'pasted' });
    assert.equal(await guest.page.getByRole('toolbar').isVisible(), false);
    assert.equal(await guest.page.getByLabel('Title').isEditable(), false);
    assert.equal(await guest.button('Share').isVisible(), false);
    await assertAccessible(guest.page);
    assert.deepEqual(await call(cluster, 'POST', id, '/ops', { op: [{ insert: 'a ' }] }), { v: 2 });
    await guest.sees('a task');
    assert.deepEqual((await call(cluster, 'GET', id, '/locks')).locks, []);
  });

  test('a guest is shown as one, and a revoked link stops at once', async () => {
    const id = await createDocument(cluster, { text: 'text\n' });
    const [ada, { link, guest }] = await Promise.all([Writer.open(browser, id, 'ada'), openLink(id, 'editor', 'ada')]);
    await guest.typeAt([0, 0], 'my ');
    await guest.press('Control+Shift+L');
    await ada.seesLocks('Row 1: locked by ada (guest)');
    await eventually(() => ada.page.locator('.caret-name').allTextContents(), ['ada (guest)']);
    await call(cluster, 'DELETE', id, `/links/${link.id}`);
    await guest.text.waitFor({ state: 'detached' });
    await guest.page.getByRole('heading', { name: /link/ }).waitFor();
    await ada.seesLocks();
    await ada.page.locator('.faces').waitFor({ state: 'hidden' });
    await Writer.allSee(cluster, id, [ada], 'my text\n');
  });

  test('a member who is made a viewer gets the unsaved text back, and one who is removed loses the page', async () => {
    const id = await createDocument(cluster, { text: 'secret\n' });
    await call(cluster, 'PUT', id, '/members/bob', { role: 'editor' });
    const bob = await Writer.open(browser, id, 'bob', { token: await cluster.nodes[0].createToken({ sub: 'bob' }) });
    await bob.select([0, 0]);
    await call(cluster, 'PUT', id, '/members/bob', { role: 'viewer' });
    await bob.commit('too late');
    await eventually(() => bob.page.getByLabel('Your text').inputValue(), 'too late');
    await bob.hasStatus('notSaved');
    await bob.page.getByText('View only').waitFor();
    await bob.sees('secret');
    await bob.button('Discard').click();

    await call(cluster, 'DELETE', id, '/members/bob');
    await bob.page.getByText('Your access to this document has ended').waitFor();
    assert.equal(await bob.text.count(), 0);
    await bob.page.reload();
    await bob.page.getByText('You have no access to this document').waitFor();
  });

  test('renaming, downloading, deleting and bringing back', async () => {
    const id = await createDocument(cluster, { text: 'text\n' });
    const [ada, bob] = await Promise.all([Writer.open(browser, id, 'ada', { role: 'owner' }), Writer.open(browser, id, 'bob')]);
    await ada.page.getByLabel('Title').fill('新计划');
    await ada.press('Enter');
    await eventually(() => bob.page.title(), '新计划 – Rowlock');
    await ada.typeAt([0, 0], 'my ');
    const [download] = await Promise.all([ada.page.waitForEvent('download'), ada.choose('More', 'Plain text')]);
    assert.equal((await (await download.createReadStream()).toArray()).join(''), 'my text\n');
    await ada.button('Share').click();
    await ada.page.getByRole('dialog', { name: /新计划/ }).press('Escape');

    await ada.choose('More', 'Move to trash');
    await ada.button('Move to trash').click();
    await bob.page.getByText('This document was deleted').waitFor();
    await bob.button('Bring it back').click();
    await ada.sees('my text');
    await ada.typeAt([0, 99], '!');
    await Writer.allSee(cluster, id, [ada, bob], 'my text!\n');
    await bob.page.locator('.caret-name', { hasText: 'ada' }).waitFor({ state: 'attached' });

    await bob.page.goto(cluster.nodes[0].url + '/' + documentRoute('none'));
    await bob.page.getByText('There is no such document').waitFor();
    await assertAccessible(bob.page);
  });

  test('hostile text in every field stays text, and fetches nothing', async () => {
    // Were anything fetched, it would be from this test's own node.
    const tracker = `${cluster.nodes[0].url}/tracker`;
    const values = [HOSTILE, 'javascript:alert(1)', ' JaVa\tScRiPt:alert(1)', `url(${tracker})`, `red;background:url(${tracker})`, 'a b', 1e308, { toString: 1 }, [[]]];
    const formats = ['link', 'color', 'background', 'header', 'list', 'indent', 'align', 'script', 'code-block', 'mark', 'text', 'scroll', 'section', 'cursor'];
    const embeds = ['image', 'video', 'formula', 'opaque', 'block', 'break', HOSTILE].flatMap((name) => [tracker, 'data:image/svg+xml,<svg onload="alert(1)"/>', HOSTILE, null].map((value) => ({ insert: { [name]: value } })));
    const ops = [{ insert: `${HOSTILE}\0\ud800\n` }, ...formats.flatMap((name) => values.map((value) => ({ insert: 'x\n', attributes: { [name]: value } }))), ...embeds, { insert: {} }, { insert: '\nend\n' }];
    const id = await createDocument(cluster, { data: { ops }, title: HOSTILE });
    await call(cluster, 'PUT', id, `/names/${encodeURIComponent(HOSTILE)}`, {});
    const [ada, { guest }] = await Promise.all([Writer.open(browser, id, 'ada'), openLink(id, 'editor', HOSTILE)]);
    await guest.select([0, 0]);
    await guest.press('Control+Shift+L');
    await ada.seesLocks(`Row 1: locked by ${HOSTILE} (guest)`);

    const socket = await cluster.socket({ token: await cluster.tokenFor('mallory') });
    const claims = [HOSTILE, [], { index: HOSTILE, length: {} }, { index: -5, length: 1e308 }, { index: { valueOf: 1, toString: 1 }, length: 0.5 }, { index: 2, length: 2 ** 40, name: 'admin', user: 'admin', color: `url(${tracker})` }];
    claims.forEach((p, i) => socket.send({ a: 'p', ch: `notes.${id}`, c: 'notes', d: id, t: richText.type.uri, v: 1, pv: 1, id: i ? `${HOSTILE}${i}` : '__proto__', p }));
    await eventually(async () => (await ada.page.locator('.caret-name').allTextContents()).sort(), [`${HOSTILE} (guest)`, 'mallory']);

    const { length } = await cluster.nodes[0].text(id);
    await call(cluster, 'POST', id, '/ops', { op: [{ retain: length - 4 }, ...ops] });
    await ada.rows.nth(formats.length * values.length * 2).waitFor({ state: 'attached' });
    await ada.text.focus();
    await ada.press('Control+End');
    assert.deepEqual(browser.takeFaults(), []);
    await ada.paste({ 'text/plain': 'x', 'text/html': `<a href="javascript:alert(1)">pasted</a><script>alert(1)</script><img src="${tracker}" onerror="alert(1)"><iframe src="${tracker}"></iframe>` });
    await ada.press('Control+k');
    await ada.keyboard.type('javascript:alert(1)\n');
    await ada.page.getByText('A link must start with').waitFor();
    await ada.press('Escape');
    await eventually(async () => (await guest.read()).trimEnd().split('\n').at(-1), 'endpasted');
    // Chromium reports the pasted handler, though it is parsed in a document that runs nothing.
    assert.deepEqual(browser.takeFaults().filter((fault) => !fault.endsWith('script-src-attr inline')), []);
    assert.ok((await ada.read()).startsWith(HOSTILE));
    assert.equal(await ada.page.getByLabel('Title').inputValue(), HOSTILE);

    await ada.button('Version history').click();
    await ada.page.locator('.version', { hasText: HOSTILE }).click();
    await ada.page.getByRole('heading', { level: 2, name: HOSTILE }).waitFor();
    await ada.page.locator('.history .ql-editor').waitFor();
    for (const { page } of [ada, guest]) assert.equal(await page.locator('body :is(script, iframe, video, [onerror], .text a, img:not([src^="data:"]))').count(), 0);
    assert.deepEqual(browser.requests.filter(({ url }) => /tracker|\/x$/.test(url)), []);
  });

  test('an op that is too much for a browser does not hang the page, which recovers', async () => {
    const id = await createDocument(cluster, { text: 'fine\n' });
    const ada = await Writer.open(browser, id, 'ada');
    await call(cluster, 'POST', id, '/ops', { op: [{ insert: '\n'.repeat(300_000) }] });
    await ada.page.getByText('Too large to show').waitFor();
    await call(cluster, 'POST', id, '/restore', { v: 1 });
    await ada.sees('fine');
  });

  test('a keyboard reaches the toolbar and leaves the text, on a dark phone in Chinese', async () => {
    const id = await createDocument(cluster, { text: '你好\n' });
    const ada = await Writer.open(browser, id, 'ada', { ...PHONE, colorScheme: 'dark', locale: 'zh-CN' });
    await ada.page.getByText('已保存').waitFor();
    await ada.select([0, 0], [0, 2]);
    await ada.press('Escape', 'ArrowRight', 'ArrowRight', 'ArrowRight', 'Enter');
    await ada.text.locator('strong').waitFor();
    await eventually(() => ada.button('加粗').getAttribute('aria-pressed'), 'true');
    await ada.press('Control+Shift+L');
    await ada.seesLocks('第 1 行：已被你锁定');
    await assertAccessible(ada.page);
    await ada.press('Tab', 'Enter', 'ArrowDown', 'Enter');
    await ada.seesLocks();
    assert.equal(await ada.page.evaluate(() => globalThis.document.documentElement.scrollWidth), PHONE.viewport.width);
  });
});
