// The share dialog, and what a guest can do with its links.
import assert from 'node:assert/strict';

import { assertAccessible, describeWithBrowser, giveName, HOSTILE } from '../support/browser.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { clockToPass, until } from '../support/wait.js';

const ENDED = 'This link no longer works';

async function openDialog(page, id) {
  await page.getByRole('button', { name: `Actions for ${id}`, exact: true }).click();
  await page.getByRole('menuitem', { name: 'Share' }).click();
  return page.getByRole('dialog', { name: `Share “${id}”` });
}

async function type(page, text) {
  await page.locator('.ql-editor').click();
  await page.keyboard.press('Control+Home');
  await page.keyboard.type(text);
}

describeWithBrowser('sharing', { size: 1 }, ({ cluster, browser, test }) => {
  const call = async (method, id, view, body) => (await cluster.nodes[0].request(method, documentPath(id, view), { body: body && JSON.stringify(body) })).json;
  const shows = (page, text) => page.locator('.ql-editor').getByText(text).waitFor();

  test('a guest edits through a copied link, under a name, until it is revoked', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('agenda\n');
    const owner = await browser.open({ permissions: ['clipboard-read', 'clipboard-write'] });
    const dialog = await openDialog(owner, id);
    await dialog.getByLabel('When the link expires').selectOption('For 1 day');
    await dialog.getByRole('button', { name: 'Create link' }).click();
    await dialog.getByText('The link is copied').waitFor();
    await assertAccessible(owner);
    const [{ token, role, created, expires }] = (await call('GET', id, '/access')).links;
    assert.deepEqual([role, Math.round((expires - created) / 3_600_000)], ['editor', 24]);
    const url = await owner.evaluate(() => navigator.clipboard.readText());
    assert.equal(url, `${node.url}/#link=${token}`);

    const guest = await browser.visit(url);
    await guest.getByLabel('Your name').fill('长'.repeat(22));
    await guest.keyboard.press('Enter');
    await guest.getByRole('alert').getByText('Choose a shorter name').waitFor();
    await assertAccessible(guest);
    await giveName(guest, HOSTILE);
    await shows(guest, 'agenda');
    await type(guest, 'my ');
    await until("the guest's text", async () => (await node.text(id)) === 'my agenda\n');
    assert.equal((await call('GET', id, '/meta')).editor.replace(/^guest:[^:]+:/, ''), HOSTILE);
    await guest.reload();
    await shows(guest, 'my agenda');
    await guest.getByRole('button', { name: 'Account and settings' }).click();
    await guest.getByRole('menu').getByText(`${HOSTILE} (guest)`).waitFor();
    await guest.getByRole('menuitem', { name: 'Change your name' }).click();
    await giveName(guest, 'Grace');
    await shows(guest, 'my agenda');
    await type(guest, 'our ');
    await until('the new name', async () => (await call('GET', id, '/meta')).editor.endsWith(':Grace'));

    assert.ok(!guest.url().includes(token));
    const carriers = browser.requests.map((request) => request.url.split('#')[0]).filter((address) => address.includes(token));
    assert.deepEqual([...new Set(carriers.map((address) => new URL(address).pathname))], ['/ws']);
    await owner.goto(guest.url());
    await owner.getByRole('heading', { name: 'This address is not a share link' }).waitFor();
    await owner.goBack();

    await (await openDialog(owner, id)).getByRole('button', { name: 'Revoke' }).click();
    await owner.getByRole('dialog', { name: 'Revoke this link?' }).getByRole('button', { name: 'Revoke' }).click();
    await guest.getByRole('heading', { name: ENDED }).waitFor();
    assert.equal(await guest.getByText('agenda').count(), 0);
    await guest.goto(url);
    await guest.getByRole('heading', { name: ENDED }).waitFor();
  });

  test('a view link cannot edit, even in the browser of the admin, who stays signed in', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('read me\n');
    const { token } = await call('POST', id, '/links', { role: 'viewer' });
    const page = await browser.open();
    browser.requests.length = 0;
    await page.goto(`${node.url}/#link=${token}`);
    await giveName(page, 'Eve');
    await shows(page, 'read me');
    await type(page, 'no');
    await node.putText(id, 'read me\nagain\n');
    await shows(page, 'again');
    assert.equal(await page.locator('.ql-editor').textContent(), 'read meagain');
    assert.equal((await node.snapshot(id)).v, 2);
    assert.ok(browser.requests.findLast(({ url }) => url.startsWith('ws:')).url.includes(token));
    await page.goBack();
    await page.getByRole('link', { name: 'Cluster' }).waitFor();
  });

  test('what a guest typed as the link ended is offered back', async () => {
    const id = await cluster.createDocument('notes\n');
    const link = await call('POST', id, '/links', { role: 'editor' });
    const guest = await browser.openLink(link.token);
    await shows(guest, 'notes');
    await cluster.nodes[0].stop();
    await guest.context().setOffline(true);
    await type(guest, 'too late');
    await cluster.startNodes();
    await call('DELETE', id, `/links/${link.id}`);
    await guest.context().setOffline(false);
    assert.equal(await guest.getByLabel('This text was not saved').inputValue(), 'too late');
    assert.equal(await cluster.nodes[0].text(id), 'notes\n');
  });

  test('an expired, cut or empty link gets a clear page', async () => {
    const id = await cluster.createDocument('brief\n');
    const lasting = await call('POST', id, '/links', { role: 'viewer' });
    const brief = await call('POST', id, '/links', { role: 'viewer', expires_in: 1 });
    await clockToPass(Date.now() + 1000);
    const context = await browser.newContext();
    for (const link of [brief.token, lasting.token.slice(0, -3), '']) {
      const page = await context.newPage();
      await page.goto(`${cluster.nodes[0].url}/#link=${link}`);
      await page.getByRole('heading', { name: ENDED }).waitFor();
    }
  });

  test('a member is added, finds the document, is made a viewer, and is removed', async () => {
    const id = await cluster.createDocument('for members\n');
    const dialog = await openDialog(await browser.open({ route: `#/c/${COLLECTION}`, colorScheme: 'dark' }), id);
    const membersAre = (members) => until('the members', async () => JSON.stringify((await call('GET', id, '/access')).members) === JSON.stringify(members));
    await dialog.getByLabel('User name').fill(HOSTILE);
    await dialog.getByRole('button', { name: 'Add' }).click();
    await membersAre([{ user: HOSTILE, role: 'editor' }]);
    await dialog.getByLabel(`Role of ${HOSTILE}`).selectOption('Can view');
    await membersAre([{ user: HOSTILE, role: 'viewer' }]);
    await assertAccessible(dialog.page());

    const member = await browser.open({ token: await cluster.nodes[0].createToken({ sub: HOSTILE }), route: '#/shared' });
    await member.getByRole('link', { name: `${id} View only` }).waitFor();
    await dialog.getByRole('button', { name: `Remove ${HOSTILE}` }).click();
    await membersAre([]);
    await member.reload();
    await member.getByRole('heading', { name: 'Nothing is shared with you' }).waitFor();
  });
});
