// Ids, transactions, the feed and webhooks, from a shell and from C.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { standIn } from '../support/http.js';
import { EXIT, assertEnded, assertRefused, rowlock, succeed, succeedWithJson } from '../support/operator.js';
import { run } from '../support/program.js';
import { until } from '../support/wait.js';
import { gateway, through } from './support.js';

const SERVICES = resolve('build/tests/library/services');

describeWithCluster('the services', { size: 1 }, (cluster) => {
  const printedJson = new Set();
  const say = (...args) => succeed(cluster, args);
  const lines = async (...args) => (await say(...args)).split('\n');
  const json = (...args) => printedJson.add(args.slice(0, 2).join(' ')) && succeedWithJson(cluster, args);
  const given = (body) => ({ input: JSON.stringify(body) });
  const text = (id) => cluster.nodes[0].text(id);
  const write = (d, text) => ({ do: [{ c: 'notes', d, text }] });

  function file(content) {
    const path = join(cluster.directory, cluster.newDocumentId());
    writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return path;
  }

  test('a C program locks, transacts and follows the feed', async () => {
    assertEnded(await run(SERVICES, ['calls'], cluster.environment), 0, /^$/);
  });

  test('threads that share a session take turns, and each hold counts once, though answers are lost', async () => {
    let writes = 0;
    const proxy = await gateway(cluster, async (request, response, ask) => {
      if (request.method === 'GET' || ++writes % 3) return false;
      await (await ask()).toArray();
      return response.destroy();
    });
    assertEnded(await run(SERVICES, ['contend'], through(cluster, proxy.url)), 0, /^$/);
  });

  test('counters keep all 64 bits, and ids come bare, one to a line', async () => {
    assert.deepEqual(await lines('id', 'next', 'a/b', '--count', 3), ['1', '2', '3']);
    assert.deepEqual(await lines('id', 'segment', 'a/b', 1e12), ['4', '1000000000003']);
    assert.equal(await say('id', 'next', 'a/b', '--by', -1000000000005), '-2');
    await say('id', 'set', 'a/b', '9223372036854775806');
    for (let i = 0; i < 2; i++) assert.equal(await say('id', 'next', 'a/b', '--idempotency-key', 'last'), '9223372036854775807');
    await assertRefused(cluster, ['id', 'next', 'a/b'], /ERR_LIMIT_EXCEEDED/);
    assert.deepEqual((await json('id', 'ls', '--limit', 1)), [{ name: 'a/b', value: '9223372036854775807' }]);
    await say('id', 'rm', 'a/b');
    assert.equal(await say('id', 'get', 'a/b', '--stale'), '0');

    const flakes = (await lines('id', 'snowflake', '--count', 10_002)).map(BigInt);
    assert.equal(flakes.length, 10_002);
    assert.ok(flakes.every((id, i) => id > (flakes[i - 1] ?? 2n ** 53n)));
    for (const version of [4, 7]) {
      assert.match(await say('id', `uuid${version}`, '--count', 2), new RegExp(`^(([\\da-f]{8}-[\\da-f]{4}-${version}[\\da-f-]{21})\n?(?!\\2)){2}$`));
    }
  });

  test('a transaction is read from a file however it was saved', async () => {
    const wide = (content) => Buffer.from(content, 'utf16le');
    await Promise.all([
      (content) => `\ufeff${content}\r\n`,
      (content) => wide(`\ufeff${content}`),
      (content) => wide(`\ufeff${content}`).swap16(),
      (content) => wide(content),
    ].map(async (save, i) => {
      const expected = `é😀${'字'.repeat(i * 20_000)}\n`;
      const input = save(JSON.stringify(write(`saved${i}`, expected), null, 2).replaceAll('\n', '\r\n'));
      assert.match(await succeed(cluster, ['txn', 'run', i % 2 ? '-' : file(input)], { input }), /^\S+ is committed\.\nnotes\/saved\d +version 1$/);
      assert.equal(await text(`saved${i}`), expected);
    }));
    await assertRefused(cluster, ['txn', 'run'], /not UTF-16 at byte offset 4/, { input: wide('\ufeff{\ud800}') });
    await assertRefused(cluster, ['txn', 'run'], /^rowlock: condition 0: .*ERR_PRECONDITION_FAILED/, given({ if: [{ c: 'notes', d: 'saved0', exists: false }], ...write('saved0', '') }));
  });

  test('transactions are prepared, listed, committed, read, reverted and aborted', async () => {
    await json('txn', 'run', file(write('order', 'new\n')));
    await json('txn', 'prepare', 'pay', file({ do: [...write('order', 'paid\n').do, { counter: 'sales', by: 5 }] }), '--expires', '1h');
    assert.match(await say('txn', 'ls'), /^ID .*\npay +local +prepared +admin /);
    await assertRefused(cluster, ['txn', 'retry', 'pay'], /waits for 'txn commit'/);
    assert.equal((await json('txn', 'commit', 'pay')).state, 'committed');
    await assertRefused(cluster, ['txn', 'abort', 'pay'], /ERR_TRANSACTION_COMMITTED/);
    assert.match(await say('txn', 'read', '--doc', 'notes/order', '--doc', 'notes/none', '--counter', 'sales'), /\nnotes\/order +2 +.*paid.*\nnotes\/none +0 +-\nsales +- +5$/);
    assert.equal((await json('txn', 'revert', 'pay')).state, 'reverted');
    assert.deepEqual((await json('txn', 'read', file({ counters: ['sales'] }))).counters, [{ name: 'sales', value: '0' }]);
    assert.equal(await text('order'), 'new\n');

    await assertRefused(cluster, ['txn', 'show', 'late'], /ERR_NOT_FOUND/);
    assertEnded(await rowlock(cluster, ['txn', 'abort', 'late']), EXIT.done, /no transaction had that id/);
    await assertRefused(cluster, ['txn', 'prepare', 'late'], /ERR_TRANSACTION_ABORTED/, given(write('order', 'late\n')));
  });

  test("sagas are started, waited for, retried, aborted and resolved, and a participant's words stay text", async () => {
    const calls = [];
    const url = await standIn(cluster, (request, response) => {
      calls.push(request.url);
      response.writeHead({ '/yes': 200, '/no': 409 }[request.url] ?? 500).end('sold\u202e\x1b[2Jout');
    });
    const secret = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
    assert.equal((await json('destination', 'set', 'shop', url, '--secret', file(`\ufeff${secret}\r\n`), '--call-timeout', '1m')).secret, secret);
    const saga = (...steps) => file({ pattern: 'saga', steps: steps.map(([action, compensate]) => ({ action: `${url}/${action}`, compensate: `${url}/${compensate}` })) });

    assert.equal((await json('txn', 'start', file({ pattern: 'two-phase', steps: [{ transaction: write('both', 'done\n') }] }))).state, 'committed');
    assert.equal(await text('both'), 'done\n');
    const refused = await rowlock(cluster, ['txn', 'start', saga(['yes', 'yes'], ['no', 'yes']), '--id', 'refused']);
    assert.deepEqual([refused.status, calls], [EXIT.refused, ['/yes', '/no', '/yes', '/yes']]);
    assert.match(refused.stdout, /^refused is aborted: .*sold.*out.*\nSTEP /);
    assert.ok(!refused.stdout.includes('\u202e') && !refused.stdout.includes('\x1b'));

    assertEnded(await rowlock(cluster, ['txn', 'start', saga(['down', 'down']), '--id', 'stuck', '--wait', '10ms']), EXIT.unknown, /^$/);
    assert.equal((await json('txn', 'retry', 'stuck')).state, 'running');
    assert.deepEqual((await json('txn', 'ls', '--stale')).map(({ id }) => id), ['stuck']);
    await say('txn', 'run', file(write('twin', '')), '--id', 'stuck');
    assertEnded(await rowlock(cluster, ['txn', 'abort', 'stuck']), EXIT.usage, /say which with --kind/);
    assert.equal((await json('txn', 'abort', 'stuck', '--kind', 'coordinated')).state, 'aborting');
    assert.equal((await json('txn', 'resolve', 'stuck', 0)).state, 'aborted');
    assert.equal((await json('txn', 'show', 'refused', '--stale')).pattern, 'saga');
    assert.deepEqual((await json('destination', 'ls', '--stale')).map(({ name, timeout, participants }) => [name, timeout, participants]), [['shop', 60_000, true]]);
    await say('destination', 'rm', 'shop');
    await assertRefused(cluster, ['txn', 'start', saga(['yes', 'yes'])], /destination/);
  });

  test('a consumer carries on after what was printed, past pages', async () => {
    const post = (first) => ({ do: Array.from({ length: 100 }, (_, i) => ({ c: 'mail', topic: 'a\u202eb', message: first + i })) });
    for (let first = 0; first < 1100; first += 100) await cluster.nodes[0].request('POST', '/v1/transactions', { body: JSON.stringify(post(first)) });
    const read = ['changes', '--collection', 'mail', '--collection', 'unused', '--consumer', 'audit'];
    assert.match(await say(...read, '--limit', 2), /^(\S+ {2}.* UTC {2}admin {2}message {2}mail {2}a\\u202eb {2}[01]\n?){2}$/);
    const full = await run('sh', ['-c', '"$0" "$@" >/dev/full', cluster.program, ...read], cluster.environment);
    assertEnded(full, EXIT.refused, /cannot write the output/);
    const rest = (await lines(...read, '--no-follow', '--json')).map((line) => JSON.parse(line));
    printedJson.add('changes');
    assert.deepEqual(rest.map(({ message }) => message), Array.from({ length: 1098 }, (_, i) => i + 2));
    assert.equal(await say(...read, '--no-follow'), '');

    assert.equal((await json('consumer', 'set', 'audit', rest[5].cursor, '--rewind')).cursor, rest[5].cursor);
    assert.deepEqual(await json('consumer', 'ls', '--stale'), [{ name: 'audit', cursor: rest[5].cursor, expired: false }]);
    await say('consumer', 'rm', 'audit');
    assert.equal(await say('consumer', 'ls'), 'NAME  CURSOR  STATE');
  });

  test('a webhook gets what it asks for', async () => {
    const bodies = [];
    const url = await standIn(cluster, async (request, response) => bodies.push(JSON.parse(Buffer.concat(await request.toArray()))) && response.end());
    assert.match(await say('destination', 'set', 'search', url, '--webhooks-only'), /^whsec_\S+$/);
    assert.match(await say('destination', 'ls'), /\nsearch +webhooks +http/);
    await succeed(cluster, ['txn', 'run'], given({ do: ['a', 'b', 'c', 'a'].map((c) => ({ c, message: c })) }));
    await json('webhook', 'set', 'index', `${url}/hook`, '--collection', 'a', '--collection', 'c', '--after', 'start', '--limit', 2);
    const received = () => bodies.flatMap(({ events }) => events.map(({ message }) => message));
    await until('the calls', () => received().length === 3);
    assert.deepEqual([received(), bodies[0].events.length], [['a', 'c', 'a'], 2]);
    assert.match(await say('webhook', 'ls'), /\nindex +active +\d+ +a,c +http/);
    await say('webhook', 'rm', 'index');
    assert.deepEqual(await json('webhook', 'ls', '--stale'), []);
  });

  test('a mistake exits with 2, and says what it was', async () => {
    await Promise.all([
      ['id set a 9223372036854775808', /a whole number of 64 bits/],
      ['id next a --count 2 --by 2', /do not go together/],
      ['txn ls --kind saga', /--kind takes local or coordinated/],
      ['txn read --doc notes', /--doc takes COLLECTION\/ID/],
      ['lock run a', /COMMAND\.\.\. is missing/],
      ['lock run a --ttl 5 true', /--ttl takes a time/],
    ].map(async ([line, message]) => assertEnded(await rowlock(cluster, line.split(' ')), EXIT.usage, message)));
  });

  test('each command that takes --json has printed JSON above, and the manual names them all', async () => {
    assert.deepEqual(await json('lock', 'ls', '--stale'), []);
    const manual = readFileSync('docs/cli.md', 'utf8');
    const sections = [...(await say('manual')).matchAll(/^\.SS rowlock ((?:lock|id|txn|consumer|webhook|destination) \w+|changes)[^]*?^\.EE/gm)];
    assert.deepEqual(sections.filter(([section]) => section.includes('prints JSON')).map(([, name]) => name).sort(), [...printedJson].sort());
    for (const [, name] of sections) assert.ok(manual.includes(`\`${name}`), name);
  });
});
