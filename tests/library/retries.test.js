// What the library makes of a proxy that loses, delays and refuses.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { standIn } from '../support/http.js';
import { documentPath } from '../support/node.js';
import { EXIT, assertEnded, rowlock } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { Child } from '../support/program.js';
import { Random } from '../support/random.js';
import { gateway, linesOf, problem, startDriver, through, whileRunning } from './support.js';

describeWithCluster('retries', { size: 1 }, (cluster) => {
  const via = ({ url }, ...args) => rowlock(cluster, args, { environment: through(cluster, url) });
  const text = (id) => cluster.nodes[0].text(id);
  const loseAnswer = async (_, response, ask) => (await (await ask()).toArray()) && response.destroy();

  /** Each step deals with one request, and the last with all further ones. */
  const scripted = (...steps) => gateway(cluster, (...args) => (steps.length > 1 ? steps.shift() : steps[0])(...args));
  const pass = () => false;
  const refuse = (...args) => (_, response) => problem(response, ...args) ?? true;

  test('429 and 503 are waited out for as long as they say, on one connection and with one key', async () => {
    const id = await cluster.createDocument('');
    const proxy = await scripted(refuse(429, 'ERR_SLOW_DOWN', { 'retry-after': 1 }), refuse(503, 'ERR_NO_QUORUM', { 'retry-after': 1 }), pass);
    assertEnded(await via(proxy, 'row', 'insert', `notes/${id}`, 'once'), EXIT.done, /^$/);
    assert.equal(await text(id), 'once\n');
    const [first, ...later] = proxy.requests;
    assert.deepEqual(later.map(({ key, port }) => [key, port]), Array(2).fill([first.key, first.port]));
    // A busy machine only makes the waits longer.
    later.forEach(({ timeMs }, i) => assert.ok(timeMs - proxy.requests[i].timeMs > 990));

    const patient = await scripted(refuse(429, 'ERR_SLOW_DOWN', { 'retry-after': 3600 }));
    assertEnded(await via(patient, 'row', 'insert', `notes/${id}`, 'never'), EXIT.refused, /ERR_SLOW_DOWN/);
    assert.equal(patient.requests.length, 1);
  });

  test('after a lost answer, only the leader can make the outcome known', async () => {
    const id = await cluster.createDocument('');
    const insert = ['row', 'insert', `notes/${id}`, 'once'];
    const unknown = await via(await scripted(loseAnswer, refuse(401, 'ERR_UNAUTHORIZED')), ...insert);
    assertEnded(unknown, EXIT.unknown, /the outcome is unknown/);
    assertEnded(await rowlock(cluster, [...insert, unknown.stderr.match(/--idempotency-key=\S+/)[0]]), EXIT.done, /^$/);
    assert.equal(await text(id), 'once\n');
    assertEnded(await via(await scripted(loseAnswer, pass), ...insert, '--if-version', 1), EXIT.refused, /ERR_/);
  });

  test('it gives up as unreachable only if nothing can have changed', async () => {
    const write = ['doc', 'rm', 'notes/any', '--timeout', '1s'];
    const [noQuorum, badGateway, nobody, stranger] = await Promise.all([
      via(await scripted(refuse(503, 'ERR_NO_QUORUM')), ...write),
      via(await scripted((_, response) => response.writeHead(502).end()), ...write),
      via({ url: `http://${HOST}:${cluster.ports.spare()}` }, 'doc', 'rm', 'notes/any', '--timeout', '1h'),
      via({ url: await standIn(cluster, (_, response) => response.end('Welcome')) }, 'doc', 'cat', 'notes/any', '--timeout', '1h'),
    ]);
    assertEnded(noQuorum, EXIT.unreachable, /ERR_NO_QUORUM/);
    assertEnded(badGateway, EXIT.unknown, /status 502/);
    assertEnded(nobody, EXIT.unreachable, /connect/);
    assertEnded(stranger, EXIT.unreachable, /not as Rowlock does/);
    assert.equal(stranger.stdout, '');
  });

  test('a download that breaks off goes on where it was, unless that part has changed', async () => {
    const content = Array.from({ length: 3000 }, (_, i) => `"${i}\\" ], {\n`).join('');
    const id = await cluster.createDocument(content);
    const breakOff = (meanwhile) => async (_, response, ask) => {
      const body = Buffer.concat(await (await ask()).toArray());
      await meanwhile?.();
      response.write(body.subarray(0, body.length / 2));
      return response.socket.end();
    };
    assert.equal((await via(await scripted(breakOff(), pass), 'doc', 'cat', `notes/${id}`)).stdout, content);
    const { rows } = JSON.parse((await via(await scripted(breakOff(), pass), 'doc', 'rows', `notes/${id}`, '--json')).stdout);
    assert.deepEqual(rows, await cluster.nodes[0].rows(id));
    for (const changed of [`new\n${content}`, 'short']) {
      const proxy = await scripted(breakOff(() => cluster.nodes[0].putText(id, changed)), pass);
      assertEnded(await via(proxy, 'doc', 'cat', `notes/${id}`), EXIT.unreachable, /has changed since/);
    }
  });

  test('rows are read alike wherever the network cuts them', async () => {
    const random = new Random(1);
    const parts = ['\n', '"', '\\', '[', ']', '{', '}', ',', ' ', 'a', '😀', '\0'];
    const id = await cluster.createDocument(Array.from({ length: 4000 }, () => random.pick(parts)).join(''));
    const proxy = await scripted(async (_, response, ask) => {
      const body = Buffer.concat(await (await ask()).toArray());
      for (let at = 0; at < body.length; ) response.write(body.subarray(at, (at += random.between(1, 20))));
      return response.end();
    });
    assert.deepEqual(JSON.parse((await via(proxy, 'doc', 'rows', `notes/${id}`, '--json')).stdout).rows, await cluster.nodes[0].rows(id));
  });

  test('a session renews itself, and is in doubt before it is lost', async () => {
    const id = await cluster.createDocument('held');
    const isLocked = async () => (await cluster.nodes[0].request('GET', documentPath(id, '/locks'))).json.locks.length > 0;
    let isCut = false;
    const proxy = await gateway(cluster, () => isCut);
    const holder = startDriver(cluster, proxy.url, 'hold', id);
    // Five take longer than its time to live.
    await whileRunning(holder, 'renewals', () => proxy.requests.filter(({ path }) => path.endsWith('/renew')).length >= 5);
    assert.ok(await isLocked());
    isCut = true;
    await whileRunning(holder, 'the lock to expire', async () => !(await isLocked()));
    // No answer has reached it since the cut.
    await whileRunning(holder, 'the doubt', () => linesOf(holder).at(-1) === 'in doubt');
    isCut = false;
    assert.deepEqual([await holder.ended(), holder.stderr, linesOf(holder).slice(-2)], [0, '', ['in doubt', 'lost']]);
  });

  test('doc lock passes the status on, and stops a command whose session is in doubt', async () => {
    const id = await cluster.createDocument('held');
    const lock = ['doc', 'lock', `notes/${id}`];
    assertEnded(await rowlock(cluster, [...lock, '--', 'sh', '-c', 'exit 42']), 42, /^$/);
    assertEnded(await rowlock(cluster, [...lock, '--', 'no-such-program']), 127, /cannot run no-such-program/);
    assertEnded(await rowlock(cluster, [...lock, '--', cluster.program, ...lock, 'true']), EXIT.refused, /ERR_ROW_LOCKED/);

    const proxy = await gateway(cluster, (request, response) => child.stdout && request.url.endsWith('/renew') && response.writeHead(502).end());
    const child = new Child(cluster.program, [...lock, '--ttl', '2s', '--', 'sh', '-c', 'echo started; exec sleep 600'], through(cluster, proxy.url));
    await child.ended();
    assertEnded(child, EXIT.unknown, /the command was stopped/);
  });
});
