// The home page's lists and actions. Each test works as a user with a collection of its own.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

import { assertAccessible, describeWithBrowser, HOSTILE, PHONE } from '../support/browser.js';
import { until } from '../support/wait.js';

async function lists(page, names) {
  let shown;
  const read = async () => isDeepStrictEqual((shown = await page.locator('.entry-name bdi').allTextContents()), names);
  await until('the list', read).catch(() => assert.deepEqual(shown, names));
}

async function choose(page, title, action) {
  await page.getByRole('button', { name: `Actions for ${title}`, exact: true }).click();
  await page.getByRole('menuitem', { name: action }).click();
}

async function answer(page, label, text) {
  await page.getByRole('dialog').getByLabel(label).first().fill(text);
  await page.keyboard.press('Enter');
}

async function search(page, text) {
  await page.keyboard.type(`/${text}`);
  await page.getByRole('heading', { name: `Titles that start with “${text}”` }).waitFor();
}

const goTo = (page, name) => page.getByRole('navigation', { name: 'Navigation' }).getByRole('link', { name, exact: true }).click();

async function importFiles(page, files) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.getByRole('navigation').getByRole('button', { name: 'Import' }).click()]);
  await chooser.setFiles(Object.entries(files).map(([name, content]) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) })));
}

describeWithBrowser('the home page', { size: 1 }, ({ cluster, browser, test }) => {
  const call = async (method, path, body) => {
    const response = await cluster.nodes[0].request(method, `/v1/docs/${path}`, { body: body && JSON.stringify(body) });
    assert.ok(response.status < 300, response.text);
    return response;
  };
  const create = async (c, title, more) => (await call('POST', c, { title, text: `${title}\n`, ...more })).json.d;
  const open = async (grants, options) => browser.open({ token: await cluster.nodes[0].createToken({ sub: 'ada', grants }), ...options });
  const contents = async (c, view) => {
    const { docs } = (await call('GET', c)).json;
    return Object.fromEntries(await Promise.all(docs.map(async ({ d, title }) => [title, (await call('GET', `${c}/${d}${view}`)).text])));
  };

  test('rename, move, copy, download, and the trash', async () => {
    const d = await create('work', 'Draft');
    const page = await open({ work: 'owner' }, { route: '#/c/work' });
    await choose(page, 'Draft', 'Rename');
    await answer(page, 'Title', 'x'.repeat(513));
    await page.getByRole('dialog').getByRole('alert').getByText('512').waitFor();
    await assertAccessible(page);
    await answer(page, 'Title', 'Plan');
    await choose(page, 'Plan', 'Make a copy');
    await page.keyboard.press('Enter');
    await lists(page, ['Copy of Plan', 'Plan']);

    const [download] = await Promise.all([page.waitForEvent('download'), choose(page, 'Copy of Plan', 'Plain text')]);
    assert.deepEqual([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')], ['Copy of Plan.txt', 'Draft\n']);

    await choose(page, 'Plan', /^Move$/);
    await answer(page, 'New folder inside it', '2027');
    await lists(page, ['2027', 'Copy of Plan']);
    await goTo(page, '2027');
    await lists(page, ['Plan']);
    await choose(page, 'Plan', 'Move to the trash');
    await page.getByRole('heading', { name: 'Nothing here yet' }).waitFor();
    await page.getByRole('status').filter({ hasText: 'to the trash' }).getByRole('button', { name: 'Undo' }).click();
    await lists(page, ['Plan']);
    assert.equal((await call('GET', `work/${d}/meta`)).json.folder, '2027');

    await goTo(page, 'Recent');
    await lists(page, ['Plan', 'Copy of Plan']);
    await choose(page, 'Plan', 'Move to the trash');
    await lists(page, ['Copy of Plan']);
    await choose(page, 'Copy of Plan', 'Move to the trash');
    await page.getByRole('heading', { name: 'No documents yet' }).waitFor();
    await goTo(page, 'Trash');
    await lists(page, ['Copy of Plan', 'Plan']);
    await choose(page, 'Plan', 'Restore');
    await lists(page, ['Copy of Plan']);
    await choose(page, 'Copy of Plan', 'Delete for ever');
    await page.getByRole('dialog').getByRole('button', { name: 'Delete for ever' }).click();
    await page.getByRole('heading', { name: 'The trash is empty' }).waitFor();
    assert.deepEqual(await contents('work', '/text'), { Plan: 'Draft\n' });
  });

  test('lists and searches page through several collections in one order, by keyboard', async () => {
    const titles = Array.from({ length: 60 }, (_, i) => `Note ${String(i).padStart(2, '0')}`);
    for (const [i, title] of titles.entries()) await create(i % 10 ? 'many' : 'few', title);
    const page = await open({ many: 'viewer', few: 'viewer' });
    await page.getByRole('button', { name: 'Show more' }).waitFor();
    await search(page, 'note');
    await lists(page, titles.slice(0, 50));
    await page.getByRole('button', { name: 'Show more' }).press('Enter');
    await lists(page, titles);
    assert.equal(await page.locator(':focus bdi').textContent(), 'Note 50');

    // A viewer is offered nothing that would be refused.
    for (const key of ['Tab', 'Tab', 'Enter', 'ArrowUp']) await page.keyboard.press(key);
    assert.deepEqual(await page.getByRole('menuitem').allTextContents(), ['Open in a new tab', 'Plain text (.txt)', 'Markdown (.md)', 'Web page (.html)', 'JSON (.json)']);
    assert.equal(await page.locator(':focus').textContent(), 'JSON (.json)');
    await page.keyboard.press('Escape');
    assert.equal(await page.locator(':focus').getAttribute('aria-label'), 'Actions for Note 50');
    assert.equal(await page.getByRole('button', { name: 'New document' }).count(), 0);

    await search(page, 'NOTE 07');
    await lists(page, ['Note 07']);
    await page.getByRole('link', { name: 'Note 07' }).click();
    await page.locator('.page[data-page=document]').waitFor();
    await page.goBack();
    await lists(page, ['Note 07']);
  });

  test('text files give the same text however they were saved, and others are refused by name', async () => {
    const text = 'Café 中文 😀\n\n\tindented  \n';
    const utf16 = Buffer.from(`\uFEFF${text}`, 'utf16le');
    const same = {
      'plain.txt': text,
      'windows.TXT': `\uFEFF${text.replaceAll('\n', '\r\n')}`,
      'old mac.txt': text.replaceAll('\n', '\r'),
      'unended': text.slice(0, -1),
      'little.txt': utf16,
      'big.txt': Buffer.from(utf16).swap16(),
    };
    const page = await open({ files: 'editor' });
    await importFiles(page, { 'report.docx': 'PK', ...same, 'empty.txt': '', 'gbk.txt': [0xd6, 0xd0, 0xce, 0xc4] });
    await page.getByRole('dialog').getByLabel('Encoding').selectOption('gb18030');
    await until('the preview', async () => (await page.getByLabel('Preview').inputValue()) === '中文');
    await page.getByRole('dialog').getByRole('button', { name: 'Import' }).click();
    await page.getByText('Imported 8 files').waitFor();
    await page.getByRole('alert').getByText('report.docx was not imported').waitFor();
    const titles = Object.keys(same).map((name) => name.replace(/\.txt/i, ''));
    assert.deepEqual(await contents('files', '/text'), { ...Object.fromEntries(titles.map((title) => [title, text])), empty: '\n', gbk: '中文\n' });
  });

  test('hostile titles, folders, owners and file names stay text', async () => {
    const d = await create('hostile', HOSTILE, { folder: `${HOSTILE}/#?%2F` });
    await call('PATCH', `hostile/${d}/meta`, { owner: `${HOSTILE}!` });
    const token = await cluster.nodes[0].createToken({ sub: HOSTILE, grants: { hostile: 'owner' } });
    const page = await browser.open({ token });
    await page.getByRole('cell', { name: `${HOSTILE}!`, exact: true }).waitFor();
    await page.getByRole('link', { name: `hostile / ${HOSTILE} / #?%2F`, exact: true }).click();
    await page.getByRole('heading', { name: '#?%2F' }).waitFor();
    await lists(page, [HOSTILE]);
    await importFiles(page, { [`${HOSTILE}2.txt`]: 'x', [`${HOSTILE}.pdf`]: 'x' });
    await page.getByText(`${HOSTILE}.pdf was not imported`).waitFor();
    await lists(page, [HOSTILE, `${HOSTILE}2`]);
    await choose(page, HOSTILE, /^Move$/);
    await page.getByRole('heading', { name: `Move “${HOSTILE}”` }).waitFor();
    await page.keyboard.press('Escape');
    await page.getByRole('button', { name: 'Account and settings' }).click();
    await page.getByRole('menu').getByText(HOSTILE).waitFor();
    assert.equal(await page.locator('img:not(.logo)').count(), 0);
    await assertAccessible(page);
  });

  test('on a dark phone, a new collection and folder take a new document', async () => {
    await create('phone', 'A title that is much too long for the screen of a phone to show in full');
    const page = await open({ '*': 'editor' }, { ...PHONE, colorScheme: 'dark', route: '#/c/phone' });
    await page.getByRole('link', { name: 'A title' }).waitFor();
    assert.ok(await page.getByRole('main').evaluate((main) => main.scrollWidth <= main.clientWidth && main.offsetWidth <= innerWidth));
    await assertAccessible(page);
    await page.getByRole('button', { name: 'Navigation' }).tap();
    await page.getByRole('button', { name: 'New collection' }).tap();
    await answer(page, 'Name', '旅行');
    await page.getByRole('heading', { name: '旅行' }).waitFor();
    await page.getByRole('button', { name: 'New folder' }).tap();
    await answer(page, 'Name', 'Kyoto');
    await page.getByRole('heading', { name: 'Kyoto' }).waitFor();
    await page.getByRole('button', { name: 'New document' }).last().tap();
    await page.locator('.page[data-page=document]').waitFor();
    const { docs } = (await call('GET', encodeURIComponent('旅行'))).json;
    assert.deepEqual(docs.map(({ title, folder, owner }) => [title, folder, owner]), [['Untitled document', 'Kyoto', 'ada']]);
  });

  test('Markdown becomes rich text', async () => {
    const page = await open({ markdown: 'editor' });
    await importFiles(page, { 'Plan.md': '\uFEFF# Plan\r\n\r\n- **one**\r\n' });
    await lists(page, ['Plan']);
    assert.deepEqual(JSON.parse((await contents('markdown', '')).Plan).data.ops, [
      { insert: 'Plan' },
      { insert: '\n', attributes: { header: 1 } },
      { insert: 'one', attributes: { bold: true } },
      { insert: '\n', attributes: { list: 'bullet' } },
    ]);
  });
});
