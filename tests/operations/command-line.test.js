import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { testWithCluster } from '../support/cluster.js';
import { standIn } from '../support/http.js';
import {
  EXIT, UNFOUNDED, assertEnded, assertRefused, blankNode, found, placeOf, rowlock, succeed, succeedWithJson,
} from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { SANITIZED, run } from '../support/program.js';

async function commandNames() {
  const { stdout } = await run(SANITIZED, ['--help']);
  const names = [...stdout.matchAll(/^ {2}(\w+(?: \w+)?) {2,}[A-Z]/gm)].map(([, name]) => name);
  assert.ok(names.includes('member invite') && names.length > 15, stdout);
  return names;
}

test("every command's help has examples, which use only options that it has", async () => {
  for (const name of await commandNames()) {
    const help = await run(SANITIZED, [...name.split(' '), '--help']);
    assertEnded(help, EXIT.done, /^$/);
    const [description, examples] = help.stdout.split('\nExamples:\n');
    assert.ok(description.startsWith(`Usage: rowlock ${name} `));
    const own = examples.match(new RegExp(`rowlock ${name}\\b[^|\\n]*`, 'g'));
    assert.ok(own, `${name} has no example`);
    for (const option of own.join(' ').match(/--[\w-]+/g) ?? []) assert.ok(description.includes(`\n  ${option} `), `${name} has no ${option}`);
    assert.equal((await run(SANITIZED, ['help', ...name.split(' ')])).stdout, help.stdout);
  }
});

test('a mistake on the command line exits with 2, and says what it was', async () => {
  for (const [line, message] of [
    ['statsu', /there is no command 'statsu'/],
    ['member evict 3', /there is no command 'member evict'/],
    ['member remove', /ID is missing/],
    ['member remove three', /a member's id must be a number/],
    ['member remove 3 4', /did not expect '4'/],
    ['member remove 3 --timeout 5', /--timeout takes a time/],
    ['member invite --expires', /--expires needs a value/],
    ['member invite --standby=no', /--standby takes no value/],
    ['import sharedb', /PATH\.\.\. is missing/],
    ['status -xy', /-xy is not an option here/],
    ['status --token abc', /--token is not an option here/],
    ['status', /a token is needed/],
    ['token create --grant notes:editor', /--user is missing/],
    ['token create --user ada --grant notes', /--grant takes COLLECTION:viewer/],
  ]) {
    const result = await run(SANITIZED, line.split(' '));
    assertEnded(result, EXIT.usage, message);
    assert.equal(result.stdout, '');
  }
});

testWithCluster('each command that takes --json prints JSON and nothing else', UNFOUNDED, async (cluster) => {
  const first = await found(cluster);
  const [second, restored] = [blankNode(cluster), blankNode(cluster)];
  const backup = join(cluster.directory, 'backup');
  const tried = new Set();
  const json = (name, ...args) => {
    tried.add(name);
    return succeedWithJson(cluster, [...name.split(' '), ...args]);
  };

  const { token } = await json('member invite', '--standby');
  assert.deepEqual(await json('init', '--join', token, ...placeOf(cluster, second)), { id: 2 });
  await second.start();
  assert.equal((await json('status', '--wait')).leader, 1);
  assert.deepEqual((await json('member list')).map(({ address }) => address), [first, second].map(({ peerPort }) => `${HOST}:${peerPort}`));
  assert.equal((await json('check')).ok, true);
  assert.deepEqual(await json('leader transfer', 1), { id: 1 });
  for (const change of ['promote', 'demote', 'remove']) assert.deepEqual(await json(`member ${change}`, 2), { id: 2 });
  assert.equal((await second.ended()).status, EXIT.removed);
  assert.ok((await json('backup', backup)).bytes > 0);
  assert.deepEqual(await json('check', '--backup', backup), { ok: true });
  assert.deepEqual(await json('restore', backup, ...placeOf(cluster, restored)), { id: 3 });
  assert.deepEqual(await json('recover', '--yes', '--data', restored.directory), { id: 3 });
  assert.equal((await json('compact', '--data', restored.directory)).unmerged_entries, 0);
  writeFileSync(join(cluster.directory, 'notes.json'), '{"_id":"a","_type":null,"_v":1}\n{"d":"a","v":0,"del":true}\n');
  assert.equal((await json('import sharedb', join(cluster.directory, 'notes.json'))).edits_written, 1);
  writeFileSync(join(cluster.directory, 'app.secret'), 'what the application signs its tokens with\n');
  const key = await json('key add', 'app', '--secret', join(cluster.directory, 'app.secret'));
  assert.deepEqual(await json('key ls'), [key]);
  assert.deepEqual(await json('key rm', 'app'), {});
  for (const args of [['token create', '--user', 'ada'], ['token create', '--user', 'ada', '--data', first.directory], ['token rotate', '--grace', '1h']]) {
    assert.equal((await first.request('GET', '/v1/status', await json(...args))).status, 200);
  }

  // tests/library does the same for the commands that call the library.
  for (const name of (await commandNames()).filter((name) => !/^(doc |row |share |lock |id |txn |changes|consumer |webhook |destination |token (revoke|whoami))/.test(name))) {
    assert.equal(tried.has(name), (await succeed(cluster, [...name.split(' '), '--help'])).includes('\n  --json '), name);
  }
});

testWithCluster('exit codes tell refused from unknown from unreachable', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const nobody = `http://${HOST}:${cluster.ports.spare()}`;
  const losesAnswers = await standIn(cluster, (request) => request.socket.destroy());
  const brokenProxy = await standIn(cluster, (_, response) => response.writeHead(502).end('<h1>Bad Gateway</h1>'));
  const stranger = await standIn(cluster, (_, response) => response.end('<h1>Welcome</h1>'));
  const through = (urls, ...args) => rowlock(cluster, [...args, '--url', urls.join()]);

  await assertRefused(cluster, ['member', 'remove', 7], /node 7 is not a member/);
  await assertRefused(cluster, ['member', 'invite'], /needs an admin's token/, { environment: { ROWLOCK_TOKEN: await cluster.tokenFor('ada') } });
  assertEnded(await through([nobody], 'member', 'invite'), EXIT.unreachable, /connect/);

  // A change is sent on only while it cannot have been made, and a question always.
  assertEnded(await through([nobody, node.url], 'member', 'invite'), EXIT.done, /^$/);
  for (const url of [losesAnswers, brokenProxy]) {
    assertEnded(await through([url, node.url], 'member', 'invite'), EXIT.unknown, /the outcome is unknown/);
    assertEnded(await through([url, node.url], 'status'), EXIT.done, /^$/);
    assertEnded(await through([url], 'status'), EXIT.unreachable, new RegExp(url));
  }
  assertEnded(await through([stranger], 'status'), EXIT.unreachable, /not as Rowlock does/);
  for (const command of ['member invite', 'token create --user ada', 'token rotate --grace none', 'member promote 1', 'check']) {
    const result = await through([stranger], ...command.split(' '));
    assertEnded(result, EXIT.unknown, /not as Rowlock does/);
    assert.equal(result.stdout, '');
  }
});

testWithCluster('a token file may come from any editor', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const file = join(cluster.directory, 'token');
  writeFileSync(file, `\ufeff${cluster.token}\r\n`);
  assert.match(await succeed(cluster, ['status', '--token-file', file], { environment: { ROWLOCK_TOKEN: 'overruled' } }), /Node 1 leads/);
  writeFileSync(file, 'two\nlines');
  assertEnded(await rowlock(cluster, ['status', '--token-file', file]), EXIT.usage, /a character that no token has/);
});
