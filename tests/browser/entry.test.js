// Signing in, and starting without one's node.
import assert from 'node:assert/strict';

import { assertAccessible, describeWithBrowser, documentRoute, readyForOffline } from '../support/browser.js';
import { until } from '../support/wait.js';

const heading = (page, name) => page.getByRole('heading', { name, exact: true }).waitFor();

async function paste(page, text) {
  await page.getByLabel('Token or link').fill(text);
  await page.keyboard.press('Enter');
}

async function historyOf(page) {
  const { entries } = await (await page.context().newCDPSession(page)).send('Page.getNavigationHistory');
  return entries.map((entry) => entry.url);
}

describeWithBrowser('signing in', { started: false }, ({ cluster, browser, test }) => {
  const revoke = (token) => cluster.nodes[0].request('POST', '/v1/tokens/revoke', { body: JSON.stringify({ token }) });

  test('the link that dev prints opens the home page, ready to write, and leaves no token in a URL', async (t) => {
    const dev = await cluster.startDev();
    // The other tests need nodes that they can kill.
    t.after(() => dev.stop().then(() => cluster.startNodes()));
    const [link] = await until('the link', () => dev.stdout.match(/http:\S+#token=\S+(?=\n)/));
    const page = await browser.visit(link);
    await heading(page, 'No documents yet');
    await assertAccessible(page);
    await page.getByRole('main').getByRole('button', { name: 'New document' }).click();
    await page.locator('.ql-editor[contenteditable=true]').click();
    await page.keyboard.type('first words');
    const path = `/v1/docs/${page.url().split('#/d/')[1]}/text`;
    await until('the text to be saved', async () => (await cluster.nodes[0].request('GET', path)).text === 'first words\n');

    assert.deepEqual((await historyOf(page)).filter((url) => url.includes(cluster.token)), []);
    const carriers = browser.requests.map(({ url }) => url.split('#')[0]).filter((url) => url.includes(cluster.token));
    assert.deepEqual([...new Set(carriers.map((url) => new URL(url).pathname))], ['/ws']);
    assert.deepEqual(browser.requests.filter(({ referrer }) => referrer), []);
  });

  test('a pasted token is checked, lasts through a reload, and signing out ends it in every tab', async () => {
    const token = await cluster.tokenFor('ada');
    const page = await browser.visit(`${cluster.nodes[0].url}/#/shared`);
    await heading(page, 'Sign in to Rowlock');
    for (const wrong of [token.slice(0, -4), '不是 a token']) {
      await paste(page, wrong);
      await page.getByRole('alert').getByText('This token is not valid here').waitFor();
    }
    await assertAccessible(page);
    await paste(page, ` ${token} `);
    await heading(page, 'Shared with me');
    await page.reload();
    const other = await page.context().newPage();
    await other.goto(cluster.nodes[0].url);
    await other.getByRole('button', { name: 'Account and settings' }).click();
    await other.getByRole('menuitem', { name: 'Sign out' }).click();
    await heading(page, 'Sign in to Rowlock');
    assert.ok(!(await page.evaluate(() => JSON.stringify(localStorage))).includes(token));
  });

  test("another user's link asks first, and a revoked token says so at once", async () => {
    const [ada, bob] = [await cluster.tokenFor('ada'), await cluster.tokenFor('bob')];
    const page = await browser.open({ token: ada });
    for (const [choice, user] of [['Stay signed in', 'ada'], ['Switch user', 'bob']]) {
      await page.goto(`${cluster.nodes[0].url}/#token=${bob}`);
      await page.getByRole('button', { name: choice }).click();
      await page.getByRole('button', { name: 'Account and settings' }).click();
      await page.getByRole('menu').getByText(user, { exact: true }).waitFor();
    }
    await revoke(bob);
    await heading(page, 'Your sign-in is no longer valid');
    await page.reload();
    await heading(page, 'Your sign-in is no longer valid');
    await paste(page, ada);
    await heading(page, 'Recent');
  });

  test('the language and the theme follow the browser, until they are chosen', async () => {
    const page = await browser.open({ locale: 'zh-CN', colorScheme: 'dark' });
    const looks = () => page.evaluate(() => [document.documentElement.lang, getComputedStyle(document.body).colorScheme]);
    await heading(page, '最近');
    assert.deepEqual(await looks(), ['zh-CN', 'dark']);
    for (const name of ['浅色', 'English']) {
      await page.getByRole('button', { name: '账号与设置' }).click();
      await page.getByRole('menuitemradio', { name }).click();
    }
    await heading(page, 'Recent');
    assert.deepEqual(await looks(), ['en', 'light']);
  });

  test('after a reload the app comes up through another node, and offline', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('still here\n');
    const page = await browser.open();
    await readyForOffline(page);
    await page.waitForFunction((url) => localStorage.getItem('rowlock.app.members')?.includes(url), cluster.nodes[2].url);
    await node.kill();
    await cluster.leader();
    await page.reload();
    await page.locator(`a[href="${documentRoute(id)}"]`).waitFor();

    await page.context().setOffline(true);
    await page.reload();
    await page.getByText('You are offline').waitFor();
    await page.context().setOffline(false);
    await page.locator(`a[href="${documentRoute(id)}"]`).waitFor();
    await cluster.startNodes();
  });

  test("the policy stops a page's inline script, and its requests to anything but the members", async () => {
    const page = await browser.open();
    const stranger = `http://127.0.0.1:${cluster.ports.spare()}/`;
    await page.evaluate((url) => {
      document.head.append(Object.assign(document.createElement('script'), { textContent: 'document.title = "ran"' }));
      return fetch(url).catch(() => {});
    }, stranger);
    const faults = [];
    await until('both to be reported', () => faults.push(...browser.takeFaults()) >= 2);
    assert.deepEqual(faults.sort(), [`the policy was broken: connect-src ${stranger}`, 'the policy was broken: script-src-elem inline']);
  });
});
