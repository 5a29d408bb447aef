// One cluster lives through every procedure of docs/operations.md, installed from the package.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { until } from '../support/wait.js';
import { makeDeb, promtool, succeed } from './support/commands.js';
import { bootHosts, issueCertificates, NEEDS_HOSTS, uploadNextRelease } from './support/hosts.js';
import { Administrator, MANUAL } from './support/manual.js';
import { testInSteps } from './support/steps.js';

const DOCUMENT = '/v1/docs/notes/diary/text';
const TOKEN = /^ey\S+$/gm;

testInSteps('the manual works as written', NEEDS_HOSTS, async (step) => {
  const deb = await makeDeb();
  const hosts = await bootHosts(5);
  const [host1, host2, host3, host4, host5] = hosts;
  const three = hosts.slice(0, 3);
  const administrator = new Administrator(hosts);
  const follow = administrator.follow.bind(administrator);
  let adaToken, diary;

  const adminToken = () => host1.run('echo "$ROWLOCK_TOKEN"');
  const status = async () => JSON.parse(await host1.run('rowlock status --wait --json'));
  const members = async () => (await status()).members.map(({ id, votes }) => `${id}${votes ? '' : ' standby'}`).sort();
  const processIds = () => Promise.all(three.map((host) => host.unit('MainPID')));
  const authority = async () => {
    const certificates = (await host1.run('cat /var/lib/rowlock/identity.pem')).match(/-+BEGIN CERT[^]*?END CERTIFICATE-+/g);
    return certificates.map((pem) => new X509Certificate(pem)).find(({ ca }) => ca);
  };

  async function write(text) {
    assert.ok((await host1.request('PUT', DOCUMENT, await adminToken(), text)).status < 300);
    diary = text;
  }

  async function assertServed(servers, token = adaToken) {
    for (const host of servers) assert.deepEqual(await host.request('GET', DOCUMENT, token), { status: 200, text: diary });
  }

  async function assertRestartedBy(heading) {
    const before = await processIds();
    await follow(heading);
    (await processIds()).forEach((id, i) => assert.notEqual(id, before[i]));
    await assertServed(three);
  }

  await issueCertificates(hosts);
  for (const host of hosts) {
    await host.upload(deb);
    // A disk small enough to fill.
    await host.run('mount --mkdir -t tmpfs -o size=256m tmpfs /var/lib/rowlock');
  }

  await step('three bare hosts become a cluster that needs TLS and a token', async () => {
    for (const heading of ['1. Install', '2. Configure', '3. Start the first node', '4. Join the others']) await follow(heading);
    assert.deepEqual(await members(), ['1', '2', '3']);
    await write('first\n');
    await assertServed(three, await adminToken());
    assert.equal((await host2.request('GET', DOCUMENT, '')).status, 401);
    assert.notEqual((await host1.attempt('curl -f http://host2:7700/healthz')).status, 0);
  });

  await step('tokens are issued', async () => {
    const [ada, admin] = (await follow('Issuing')).match(TOKEN);
    adaToken = ada;
    await assertServed(three);
    assert.equal((await host3.request('GET', '/v1/members', ada)).status, 403);
    assert.equal((await host3.request('GET', '/v1/members', admin)).status, 200);
  });

  await step('a member and a standby are added', async () => {
    for (const heading of ['1. Install', '2. Configure']) await follow(heading, { on: [host4, host5] });
    await follow('Adding a member');
    await follow('Adding a standby');
    assert.deepEqual(await members(), ['1', '2', '3', '4', '5 standby']);
    await assertServed(hosts);
  });

  await step('they swap roles', async () => {
    assert.match(await follow('Changing who votes and who leads'), /Node 5 leads/);
    assert.deepEqual(await members(), ['1', '2', '3', '4 standby', '5']);
  });

  await step('the leader is removed', async () => {
    await follow('Removing a member');
    assert.deepEqual(await members(), ['1', '2', '3', '4 standby']);
    assert.equal(await host5.run('ls /var/lib/rowlock'), 'rowlock.conf');
  });

  await step('systemd leaves a removed node stopped', async () => {
    await host1.run('rowlock member remove 4');
    await host4.unitReaches('ActiveState', 'failed');
    assert.deepEqual([await host4.unit('ExecMainStatus'), await host4.unit('NRestarts')], ['5', '0']);
  });

  await step('a damaged node is found, and rejoins under a new id', async () => {
    const intact = await follow('Damaged files');
    assert.match(intact, /No damage found/);
    await host3.run('for file in /var/lib/rowlock/log/*; do dd if=/dev/urandom of="$file" bs=64 count=1 conv=notrunc; done');
    await assert.rejects(follow('Damaged files'), /ended with 1:[^]*damaged/);
    await follow('Replacing a member');
    assert.deepEqual(await members(), ['1', '2', '6']);
    assert.match(await follow('Checking'), /All members are whole/);
    await assertServed(three);
  });

  await step('each node is restarted', () => assertRestartedBy('Rolling restart'));

  await step('each node is compacted', () => assertRestartedBy('Compacting'));

  await step('each node is upgraded', async () => {
    const version = await uploadNextRelease(deb, three);
    await assertRestartedBy('Rolling upgrade');
    for (const host of three) assert.equal(await host.run("dpkg-query --show -f '${Version}' rowlock"), version);
  });

  await step('a setting is changed', async () => {
    await assertRestartedBy('Settings');
    await until('a line of JSON', async () => /^\{.*"message":"ready"\}$/m.test(await host2.run('journalctl -u rowlock -o cat')));
  });

  await step('certificates are renewed without a restart', async () => {
    const before = await processIds();
    await issueCertificates(hosts);
    const trustsOnlyNew = (host) => host.attempt(`curl --cacert tls.crt https://${host.name}:7700/healthz`);
    assert.notEqual((await trustsOnlyNew(host1)).status, 0);
    await follow('Renewing the certificate');
    for (const host of three) await until('the new certificate', async () => (await trustsOnlyNew(host)).status === 0);
    assert.deepEqual(await processIds(), before);
  });

  await step('metrics are scraped', async () => {
    const metrics = await follow('Monitoring');
    assert.match(metrics, /^rowlock_voters 3$/m);
    assert.match(metrics, /^process_resident_memory_bytes [1-9]/m);
    await promtool(['check', 'metrics'], { input: `${metrics}\n` });
  });

  await step('full disks refuse edits until there is room', async () => {
    const put = () => host1.request('PUT', DOCUMENT, adaToken, diary);
    for (const host of three) await host.run('mount -o remount,size=100m /var/lib/rowlock');
    await until('edits to be refused', async () => (await put()).status === 507);
    assert.match(await follow('A full disk'), /disk full/);
    await assertServed(three);
    for (const host of three) await host.run('mount -o remount,size=256m /var/lib/rowlock');
    await status();
    await until('edits to resume', async () => (await put()).status === 200);
  });

  await step('the key is rotated, and earlier tokens last through the grace period', async () => {
    const earlier = await adminToken();
    await follow('Rotating the key');
    assert.notEqual(await adminToken(), earlier);
    await assertServed(three);
    await assertServed(three, await host1.run('cat /var/lib/rowlock/admin.token'));
  });

  await step('a restore goes back to the backup', async () => {
    await follow('Backup');
    assert.equal((await host1.request('PUT', DOCUMENT, adaToken, 'too late\n')).status, 200);
    await follow('Restore');
    await follow('4. Join the others');
    assert.equal((await members()).length, 3);
    await assertServed(three);
  });

  await step("a thief's tokens and CA become useless", async () => {
    const [stolenToken, stolenAuthority] = [await adminToken(), await authority()];
    await write('second\n');
    for (const heading of ['A stolen host or backup', 'Restore', '4. Join the others']) await follow(heading);
    assert.equal((await host2.request('GET', DOCUMENT, stolenToken)).status, 401);
    assert.ok(!(await authority()).publicKey.equals(stolenAuthority.publicKey));
    await assertServed(three, await adminToken());
  });

  await step('one survivor recovers', async () => {
    await write('third\n');
    await Promise.all([host2.crash(), host3.crash()]);
    await until('the quorum to be lost', async () => (await host1.attempt('ROWLOCK_URL=https://host1:7700 rowlock status')).status === 4);
    await follow('Recovering from a lost quorum', { input: 'recover\n' });
    assert.equal((await members()).length, 1);
    await assertServed([host1], await adminToken());
    await write('fourth\n');
  });

  await step('no procedure is left out', () => {
    // install.test.js follows this one.
    assert.deepEqual([...administrator.untried], ['Installing from source']);
  });
});

test('the manual lists the routes for administrators', () => {
  const routes = readFileSync('src/front/rest/routes.c', 'utf8').matchAll(/\{"(\w+)", "(\S+)", ADMIN,/g);
  const listed = MANUAL.matchAll(/^\| `([A-Z]+ \/\S+)` \|/gm);
  assert.deepEqual(
    Array.from(listed, ([, route]) => route.replace(/\{\w+\}/g, '*')).sort(),
    Array.from(routes, ([, method, path]) => `${method} ${path}`).sort(),
  );
});

test('the manual lists the settings', async () => {
  const [, page] = (await succeed('build/rowlock', ['manual'])).replaceAll('\\-', '-').split(/\.SH (?:SETTINGS|EXIT)/);
  const [table] = MANUAL.match(/^\| For \| Settings \|[^]*?\n\n/m);
  const names = (text, pattern) => Array.from(text.matchAll(pattern), ([, name]) => name).sort();
  assert.deepEqual(names(table, /`(.*?)`/g), names(page, /^\\fB--\\&([a-z-]+)/gm));
});
