// rowlock doc, row, share and token, as a user at a shell meets them.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { EXIT, assertEnded, assertRefused, rowlock, succeed, succeedWithJson } from '../support/operator.js';
import { Child, RELEASE, run, startOnTerminal } from '../support/program.js';
import { whileRunning } from './support.js';

// eslint-disable-next-line no-control-regex
const HARMFUL = /[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e]/;

describeWithCluster('the commands on documents', { size: 1 }, (cluster) => {
  const printedJson = new Set();
  const say = (...args) => succeed(cluster, args);
  const json = (...args) => printedJson.add(args.slice(0, 2).join(' ')) && succeedWithJson(cluster, args);
  const as = (token) => ({ environment: { ROWLOCK_TOKEN: token } });
  const put = (name, input, ...args) => succeed(cluster, ['doc', 'put', name, ...args], { input });
  const cat = async (...args) => (await rowlock(cluster, ['doc', 'cat', ...args])).stdout;
  const ids = async (...args) => (await json('doc', 'ls', ...args)).map(({ d }) => d);

  function file(content) {
    const path = join(cluster.directory, cluster.newDocumentId());
    writeFileSync(path, content);
    return path;
  }

  test('text comes back byte for byte, from a file or a pipe, and gets no title', async () => {
    const straddling = `${'a'.repeat(65_535)}😀${'é'.repeat(40_000)}`;
    await Promise.all(['', '\ufeffone\r\ntwo\r\n', 'no end', 'old\rmac\r\n\n', 'zero\0 \x1b[1m\u2028', straddling].map(async (text, i) => {
      await (i % 2 ? put(`bytes/${i}`, text) : say('doc', 'put', `bytes/${i}`, file(text)));
      assert.equal(await cat(`bytes/${i}`), text);
    }));
    assert.equal((await json('doc', 'info', 'bytes/2')).title, '2');
    for (const name of ['bytes/..', 'a%2Fb/c/d e?#%41😀']) {
      await put(name, name);
      assert.equal(await cat(name), name);
    }
    assert.match(await say('doc', 'ls', 'a%2Fb'), /^a%2Fb\/c\/d e\?#%41😀 /m);
  });

  test('what is not UTF-8 is refused with its cause, and changes nothing', async () => {
    await Promise.all([
      [Buffer.from('one\ncaf\xe9\n', 'latin1'), /not UTF-8 at byte offset 7, in line 2/],
      [Buffer.from(`${'a'.repeat(70_000)}😀`).subarray(0, -1), /offset 70000,/],
      [Buffer.from([0x61, 0xed, 0xa0, 0x80]), /offset 1,/],
      [Buffer.from('\ufeffmilk\r\n', 'utf16le'), /is in UTF-16, .* iconv -f UTF-16 /],
      [Buffer.from('milk\r\n', 'utf16le').swap16(), /is in UTF-16BE/],
    ].map(([input, reason]) => assertRefused(cluster, ['doc', 'put', 'bytes/bad'], reason, { input })));
    await assertRefused(cluster, ['doc', 'cat', 'bytes/bad'], /ERR_DOC_DOES_NOT_EXIST/);
  });

  test('documents are made, filed, listed, copied, thrown away and brought back', async () => {
    const made = await json('doc', 'new', 'desk', '--title', 'Minutes', '--folder', 'work/2027');
    await json('doc', 'put', 'desk/todo', file('milk\n'), '--if-absent');
    await assertRefused(cluster, ['doc', 'put', 'desk/todo', '--if-absent'], /ERR_/);
    await json('doc', 'rename', 'desk/todo', 'Errands');
    await json('doc', 'move', 'desk/todo', 'home');
    assert.match(await say('doc', 'info', 'desk/todo'), /^Title +Errands\nFolder +home\n/m);
    assert.equal((await json('doc', 'copy', 'desk/todo', 'desk/spare', '--title', 'Spare')).d, 'spare');
    assert.equal(await cat(await say('doc', 'copy', 'desk/todo', 'shelf')), 'milk\n');
    assert.deepEqual(await ids('desk'), ['todo', made.d, 'spare']);
    assert.deepEqual(await ids('desk', '--prefix', 'min'), [made.d]);
    assert.deepEqual(await ids('desk', '--folder', 'work/2027'), [made.d]);
    assert.deepEqual(await ids('desk', '--sort', 'changed', '--limit', 1), ['spare']);
    assert.deepEqual(await json('doc', 'ls', 'desk', '--folders'), ['home', 'work/2027']);
    assert.match(await say('doc', 'ls'), /^desk\nshelf$/m);

    await json('doc', 'rm', 'desk/todo');
    assert.deepEqual(await ids('desk', '--trash'), ['todo']);
    await json('doc', 'undelete', 'desk/todo');
    assert.equal(await cat('desk/todo'), 'milk\n');
    assertEnded(await rowlock(cluster, ['doc', 'purge', 'desk/todo']), EXIT.usage, /needs --yes/);
    await json('doc', 'purge', 'desk/todo', '--yes');
    assert.deepEqual([await ids('desk'), await ids('desk', '--trash')], [[made.d, 'spare'], []]);
  });

  test('a listing goes on past its first page', async () => {
    const names = Array.from({ length: 1010 }, (_, i) => String(10_000 + i));
    const edits = names.map((d) => ({ c: 'many', d, v: 0, ts: 1, create: { type: 'text', data: '' } }));
    await cluster.nodes[0].request('POST', '/v1/import', { body: JSON.stringify({ edits: edits.slice(0, 1000) }) });
    await cluster.nodes[0].request('POST', '/v1/import', { body: JSON.stringify({ edits: edits.slice(1000) }) });
    assert.deepEqual((await say('doc', 'ls', 'many')).match(/(?<=^many\/)\d+/gm), names);
  });

  test('rows are changed by id, and history shows, names and restores versions', async () => {
    await put('notes/list', 'milk\r\nbread\r\n');
    const { rows: [milk, bread], v, total } = await json('doc', 'rows', 'notes/list');
    assert.deepEqual([v, total], [1, 3]);
    await json('doc', 'name', 'notes/list', 'first');
    const eggs = await json('row', 'insert', 'notes/list', 'eggs', '--before', bread.id);
    await assertRefused(cluster, ['row', 'replace', 'notes/list', milk.id, 'x', '--if-version', 1], /ERR_/);
    await json('row', 'replace', 'notes/list', milk.id, 'oat milk', '--if-version', 2);
    await json('row', 'rm', 'notes/list', bread.id);
    await succeed(cluster, ['row', 'insert', 'notes/list'], { input: '\ufefftea\r\njam\r\n' });
    assert.equal(await cat('notes/list'), 'oat milk\r\neggs\r\ntea\r\njam\r\n');
    assert.equal((await json('row', 'get', 'notes/list', eggs.id)).index, 1);
    assert.match(await say('doc', 'rows', 'notes/list', '--from', eggs.id, '--limit', 1), new RegExp(`^ID +HOLDER +TEXT\n${eggs.id} +- +eggs$`));

    const log = await say('doc', 'log', 'notes/list');
    assert.match(log, /\n1 .* admin +created\n2 .*"insert":"eggs\\r\\n"/);
    assert.equal(await cat('notes/list', '--at', log.match(/\n5 +(.* UTC)/)[1]), await cat('notes/list'));
    assert.deepEqual((await json('doc', 'log', 'notes/list', '--since', 2, '--limit', 2)).map(({ v }) => v), [2, 3]);
    assert.equal((await json('doc', 'watch', 'notes/list', '--since', 4, '--limit', 1)).v, 4);
    assert.deepEqual((await json('doc', 'names', 'notes/list')).map(({ name, v }) => [name, v]), [['first', 1]]);
    assert.deepEqual(await json('doc', 'restore', 'notes/list', '--name', 'first'), { v: 6 });
    assert.deepEqual([await cat('notes/list'), await cat('notes/list', '--version', 4)], ['milk\r\nbread\r\n', 'oat milk\r\neggs\r\n']);
    assert.match(await say('doc', 'export', 'notes/list', '--format', 'html'), /<p[^>]*>milk/);
    for (const row of ['wrong', 'right']) await say('row', 'insert', 'notes/list', row);
    assert.deepEqual(await json('doc', 'revert', 'notes/list', 7), { v: 9 });
    assert.equal(await cat('notes/list'), 'milk\r\nbread\r\nright\r\n');
  });

  test('JSON documents, modes and locks', async () => {
    await put('notes/site', '\ufeff{"visits": 1}\r\n', '--type', 'json0');
    await json('doc', 'edit', 'notes/site', file('[{"p":["visits"],"na":1.5}]'));
    assert.deepEqual((await json('doc', 'cat', 'notes/site')).data, { visits: 2.5 });
    await assertRefused(cluster, ['doc', 'cat', 'notes/site'], /--json prints its data/);
    await json('doc', 'mode', 'notes/site', 'strict');
    const holder = new Child(cluster.program, ['doc', 'lock', 'notes/site', '--path', '["visits"]', '--', 'sh', '-c', 'echo held; exec sleep 600'], cluster.environment);
    await whileRunning(holder, 'the lock', () => holder.stdout);
    const { mode, locks: [lock] } = await json('doc', 'locks', 'notes/site');
    assert.deepEqual([mode, lock.path], ['strict', ['visits']]);
    await say('doc', 'unlock', 'notes/site', lock.fence);
    assert.equal(await say('doc', 'locks', 'notes/site'), 'FENCE  HOLDER  SESSION  COVERS');
    assert.equal(await holder.stop(), 128 + 15);
  });

  test('members and links are given and taken away', async () => {
    await put('notes/plan', 'secret');
    const bob = as(await say('token', 'create', '--user', 'bob'));
    await json('share', 'add', 'notes/plan', 'bob', '--role', 'editor');
    assert.match(await succeed(cluster, ['doc', 'ls', '--shared'], bob), /^notes\/plan +editor /m);
    await json('share', 'remove', 'notes/plan', 'bob');
    await assertRefused(cluster, ['doc', 'cat', 'notes/plan'], /ERR_FORBIDDEN/, bob);

    const url = await say('share', 'link', 'notes/plan', '--expires', '1h');
    const [origin, token] = url.split('/#link=');
    assert.equal(origin, cluster.nodes[0].url);
    assert.ok((await say('share', 'list', 'notes/plan')).includes(url));
    const watch = new Child(cluster.program, ['doc', 'watch', 'notes/plan'], { ...cluster.environment, ROWLOCK_TOKEN: token });
    await whileRunning(watch, 'the watch to begin', () => watch.stderr.includes('watching'));
    await json('share', 'revoke', 'notes/plan', url);
    await watch.ended();
    assertEnded(watch, EXIT.refused, /ERR_UNAUTHORIZED/);
    await say('share', 'revoke', 'notes/plan', '--', (await json('share', 'link', 'notes/plan')).id);
    await json('share', 'transfer', 'notes/plan', 'bob');
    assert.deepEqual(await json('share', 'list', 'notes/plan'), { owner: 'bob', members: [{ user: 'bob', role: 'editor' }], links: [] });
  });

  test('tokens grant collections and documents, and are revoked', async () => {
    const grants = ['notes/a:b:editor', 'wiki:owner', 'desk/c:viewer', 'notes/d:viewer'].flatMap((grant) => ['--grant', grant]);
    const token = await say('token', 'create', '--user', 'ada', ...grants);
    const me = await json('token', 'whoami', '--token-file', file(token));
    assert.deepEqual([me.user, me.grants, me.documents], ['ada', { wiki: 'owner' }, { notes: { 'a:b': 'editor', d: 'viewer' }, desk: { c: 'viewer' } }]);
    assert.match(await succeed(cluster, ['token', 'whoami'], as(token)), /^user +ada\n[^]*^editor +notes\/a:b$/m);
    await succeed(cluster, ['token', 'revoke', '-'], { ...as(token), input: `${token}\n` });
    const other = await say('token', 'create', '--user', 'eve');
    await json('token', 'revoke', '--user', 'eve');
    for (const revoked of [token, other]) await assertRefused(cluster, ['token', 'whoami'], /ERR_UNAUTHORIZED/, as(revoked));
  });

  test("users' text reaches no terminal as control sequences", async () => {
    const text = 'a\x1b]0;x\x07\x9b2J\u202e\rb\x7f';
    await cluster.nodes[0].putText('sly', text);
    await cluster.nodes[0].putText('sly', `${text}\n${text}`);
    assert.equal((await cluster.nodes[0].request('PATCH', documentPath('sly', '/meta'), { body: JSON.stringify({ title: 'a\u202eb' }) })).status, 200);
    const commands = ['ls notes', 'info notes/sly', 'rows notes/sly', 'rows notes/sly --json', 'log notes/sly', 'watch notes/sly --since 1 --limit 1'];
    for (const output of await Promise.all(commands.map((line) => say('doc', ...line.split(' '))))) {
      assert.doesNotMatch(output, HARMFUL);
      assert.match(output, /\\u202e/);
    }
    assert.equal((await json('doc', 'rows', 'notes/sly')).rows[1].text, text);
    const terminal = startOnTerminal(cluster.program, ['doc', 'cat', 'notes/sly'], cluster.environment);
    await terminal.ended();
    assert.equal(terminal.stdout, Array(2).fill(String.raw`a\u001b]0;x\u0007\u009b2J\u202e\rb\u007f`).join('\r\n'));
  });

  test('a mistake exits with 2, and says what it was', async () => {
    await Promise.all([
      ['doc cat notes', /expected COLLECTION\/ID/],
      ['doc ls notes/todo', /a collection alone/],
      ['doc rename notes/todo', /TITLE is missing/],
      ['doc cat notes/todo --version 1 --name x', /--version and --name do not go together/],
      ['doc cat notes/todo --at 2027-01-31', /with its zone/],
      ['doc restore notes/todo', /say which version/],
      ['doc put notes/todo /nowhere', /cannot read \/nowhere/],
      ['doc ls --trash', /--trash needs a collection/],
      ['token create --user ada --grant notes/:editor', /has no id/],
      ['token revoke', /give one of/],
    ].map(async ([line, message]) => assertEnded(await rowlock(cluster, line.split(' ')), EXIT.usage, message)));
  });

  test('each command that takes --json has printed JSON above, and the manual names them all', async () => {
    const page = await say('manual');
    const manual = readFileSync('docs/cli.md', 'utf8');
    const sections = [...page.matchAll(/^\.SS rowlock ((?:doc|row|share) \w+|token (?:revoke|whoami))[^]*?^\.EE/gm)];
    assert.deepEqual(sections.filter(([section]) => section.includes('prints JSON')).map(([, name]) => name).sort(), [...printedJson].sort());
    for (const [, name] of sections) assert.ok(manual.includes(`\`${name}`), name);
  });
});

testWithCluster('a file that is larger than the memory allowed goes there and back', { size: 1, program: RELEASE }, async (cluster) => {
  const path = join(cluster.directory, 'large');
  writeFileSync(path, `${'naïve 😀 '.repeat(20)}\r\n`.repeat(60_000));
  const script = `ulimit -d 12000; "$0" doc put notes/file "$1"; cat "$1" | "$0" doc put notes/pipe
    "$0" doc cat notes/file | cmp - "$1"; "$0" doc cat notes/pipe | cmp - "$1"; "$0" doc rows notes/file | wc -l`;
  const { status, stdout, stderr } = await run('sh', ['-ec', script, RELEASE, path], cluster.environment);
  assert.deepEqual([status, stdout, stderr], [0, 'Version 1.\nVersion 1.\n60002\n', '']);
});
