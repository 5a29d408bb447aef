// The admins' view of the cluster.
import assert from 'node:assert/strict';

import { assertAccessible, describeWithBrowser, HOSTILE } from '../support/browser.js';
import { documentPath } from '../support/node.js';
import { until } from '../support/wait.js';

describeWithBrowser('the cluster page', {}, ({ cluster, browser, test }) => {
  test('shows the leader, the writes of every node, and a member that dies', async () => {
    const page = await browser.open({ route: '#/cluster' });
    const member = (node) => page.getByRole('row', { name: `Node ${node.id}` });
    const figure = async (label) => Number(await page.getByRole('listitem').filter({ hasText: label }).locator('strong').textContent());
    await page.getByText('Healthy').waitFor();
    await member(await cluster.leader()).getByText('Leader').waitFor();
    await page.getByText('On 3 nodes').waitFor();

    const [, , far] = cluster.nodes;
    await until('the plots to show writes', async () => (await far.putText('busy', `${Math.random()}\n`)) && (await figure('Writes')) > 0 && (await figure('Median')) > 0);
    await far.kill();
    await member(far).getByText('Unreachable').waitFor();
    await page.getByText('Needs attention').waitFor();
    await page.getByText('Cannot lose one').waitFor();
    await assertAccessible(page);
    await cluster.startNodes();
  });

  test('breaks a lock and ends a session', async () => {
    const [node] = cluster.nodes;
    const token = await cluster.tokenFor(HOSTILE);
    const ids = [await cluster.createDocument('one\n'), await cluster.createDocument('two\n')];
    const lock = (id, headers) => node.request('POST', documentPath(id, '/locks'), { token, headers, body: JSON.stringify({ whole: true, ttl: 600_000 }) });
    const headers = { 'Rowlock-Session': (await lock(ids[0])).json.secret };
    await lock(ids[1], headers);
    await node.request('POST', '/v1/locks/nightly', { token: await node.createToken({ sub: HOSTILE, admin: true }), headers });
    const lockCounts = () => Promise.all(ids.map(async (id) => (await node.request('GET', documentPath(id, '/locks'))).json.locks.length));

    const page = await browser.open({ route: '#/cluster', colorScheme: 'dark' });
    const confirm = async (name) => {
      await page.getByRole('dialog').getByRole('button', { name }).click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    };
    await page.getByRole('cell', { name: HOSTILE, exact: true }).waitFor();
    await assertAccessible(page);
    await page.getByRole('button', { name: `Break lock in notes / ${ids[0]}` }).click();
    await confirm('Break lock');
    assert.deepEqual(await lockCounts(), [0, 1]);
    await page.getByRole('button', { name: 'Break lock in nightly' }).click();
    await confirm('Break lock');
    assert.deepEqual((await node.request('GET', '/v1/locks/nightly')).json.holders, []);
    await page.getByRole('button', { name: 'End session' }).click();
    await confirm('End session');
    assert.deepEqual(await lockCounts(), [0, 0]);
    await page.getByText('No session is open').waitFor();
  });

  test('is not offered to others', async () => {
    const page = await browser.open({ token: await cluster.tokenFor('ada'), route: '#/cluster' });
    await page.getByRole('heading', { name: 'This page is for administrators' }).waitFor();
    assert.equal(await page.getByRole('link', { name: 'Cluster' }).count(), 0);
  });
});
