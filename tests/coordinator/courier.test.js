// Destinations, and what the outgoing calls may and may not do. All servers here are our own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { before, test } from 'node:test';

import { makeCertificate } from '../support/certificate.js';
import { describeWithCluster } from '../support/cluster.js';
import { HOST } from '../support/ports.js';
import { run } from '../support/program.js';
import { Rest } from '../support/rest.js';
import { until } from '../support/wait.js';
import { carryOut, ended, NEVER, newName, Participant, pathOf, recordWhen, submit } from './support.js';

const calling = (action) => ({ pattern: 'saga', steps: [{ action }] });

describeWithCluster('outgoing calls', { size: 1 }, (cluster) => {
  let admin;
  before(() => (admin = new Rest(cluster.nodes[0])));

  /** Returns the error of a call that fails, and gives it up. */
  async function failureOf(url) {
    const id = await submit(admin, calling(url));
    const { steps } = await recordWhen(admin, id, (record) => record.steps[0].error || record.state !== 'running');
    await admin.must('POST', pathOf(id, '/abort'));
    return steps[0].error;
  }

  async function restartWith(environment) {
    await cluster.nodes[0].stop();
    cluster.nodes[0].environment = environment;
    await cluster.startNodes();
  }

  async function tlsFor(address) {
    const { key, pem } = await makeCertificate(cluster, newName('participant'), `IP:${address}`);
    return { key: readFileSync(key, 'utf8'), cert: pem };
  }

  test('a destination is normalised, keeps its secret, and never lists it', async () => {
    const { port } = await Participant.listen(cluster);
    const url = `http://localhost:${port}/Api`;
    const created = await admin.send('PUT', '/v1/destinations/shop', { url: `HTTP://LocalHost:${port}/Api/` });
    const { secret, ...listed } = created.json;
    assert.equal(created.status, 201);
    assert.deepEqual(listed, { name: 'shop', url, timeout: 10_000, concurrency: 64, participants: true });
    assert.match(secret, /^whsec_[A-Za-z0-9+/]{43}=$/);
    assert.deepEqual(await admin.must('GET', '/v1/destinations'), { destinations: [listed] });
    assert.deepEqual(await admin.refusal('PUT', '/v1/destinations/twin', { url }), [409, 'ERR_CHANGE_REFUSED']);

    const moved = await admin.send('PUT', '/v1/destinations/shop', { url: `${url}/v2` });
    assert.deepEqual([moved.status, moved.json.secret], [200, secret]);
    assert.deepEqual(await admin.refusal('PUT', pathOf('moved'), calling(url)), [403, 'ERR_FORBIDDEN']);
    const chosen = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
    assert.equal((await admin.must('PUT', '/v1/destinations/shop', { url, secret: chosen })).secret, chosen);

    const { key, cert } = await tlsFor(HOST);
    for (const bad of [{ url: `${url}?a` }, { url: 7 }, { secret: 'whsec_AAAA' }, { secret: chosen.slice(6) }, { timeout: 0 }, { concurrency: 257 }, { participants: 'no' }, { ca: 'x' }, { ca: cert + key }]) {
      assert.deepEqual(await admin.refusal('PUT', '/v1/destinations/shop', { url, ...bad }), [400, 'ERR_MESSAGE_BADLY_FORMED'], JSON.stringify(bad));
    }
    for (const large of [{ url: `${url}/${'x'.repeat(400)}` }, { url, ca: cert.repeat(50) }]) {
      assert.deepEqual(await admin.refusal('PUT', '/v1/destinations/shop', large), [413, 'ERR_LIMIT_EXCEEDED']);
    }
    await admin.must('DELETE', '/v1/destinations/shop');
    assert.deepEqual(await admin.refusal('DELETE', '/v1/destinations/shop'), [404, 'ERR_NOT_FOUND']);
  });

  test('there can be 100 destinations', async () => {
    const { url } = await Participant.listen(cluster);
    const names = Array.from({ length: 100 }, (_, i) => `many-${i}`);
    await Promise.all(names.map((name) => admin.must('PUT', `/v1/destinations/${name}`, { url: `${url}/${name}` })));
    assert.deepEqual(await admin.refusal('PUT', '/v1/destinations/more', { url }), [413, 'ERR_LIMIT_EXCEEDED']);
    await admin.must('PUT', '/v1/destinations/many-0', { url });
    await Promise.all(names.map((name) => admin.must('DELETE', `/v1/destinations/${name}`)));
  });

  test('only URLs under a destination are taken, however they are spelled', async () => {
    const [allowed, other] = [await Participant.listen(cluster), await Participant.listen(cluster)];
    const { origin, port } = allowed;
    await allowed.allow({ url: `${origin}/api` });
    const outside = [`${origin}/`, `${origin}/apix`, `${origin}/API`, `${origin}/x/api`, `${origin}/?/api`, `${origin}//api`, `${other.url}/api`, `https://${HOST}:${port}/api`, `http://localhost:${port}/api`];
    const escapes = ['..', '../x', 'a/../../x', '.', '%2e%2e/x', '%2E./x', '.%2e/x', '..;/x', '..%2fx', 'a%2f..%2f..', '..%5cx', '..\\x', '%252e%252e/x', '%20../x', 'x%00', 'x%0d%0a', '%zz', 'x y', 'x\r\nA: b', 'x#y', 'é', 'x\0'];
    const malformed = [
      ...escapes.map((path) => `${origin}/api/${path}`),
      ...['user@', 'user:password@', '@', ':@'].map((user) => `http://${user}${HOST}:${port}/api`),
      `${origin}@${HOST}:${other.port}/api`,
      `${origin}x/api`,
      `ftp://${HOST}:${port}/api`,
      `file://${cluster.directory}`,
      `${HOST}:${port}/api`,
      '',
    ];
    for (const [urls, refusal] of [[outside, [403, 'ERR_FORBIDDEN']], [malformed, [400, 'ERR_MESSAGE_BADLY_FORMED']], [[`${origin}/api/${'x'.repeat(2048)}`], [413, 'ERR_LIMIT_EXCEEDED']]]) {
      for (const url of urls) assert.deepEqual(await admin.refusal('PUT', pathOf('refused'), calling(url)), refusal, url);
    }
    assert.deepEqual(await admin.refusal('PUT', pathOf('refused'), { pattern: 'saga', steps: [{ action: allowed.url, compensate: other.url }] }), [403, 'ERR_FORBIDDEN']);

    const inside = ['/api', '/api/', '/api?a=../b', '/api/a.b/c%20d?e=%2F'];
    for (const path of inside) assert.equal((await carryOut(admin, calling(origin.toUpperCase() + path))).state, 'committed');
    assert.deepEqual([allowed.calls.map((call) => call.path), other.connections], [inside, 0]);
  });

  test('calls are signed with the secret of the longest destination, and share a connection', async () => {
    const participant = await Participant.allowed(cluster);
    const inner = await admin.must('PUT', '/v1/destinations/inner', { url: `${participant.url}/inner` });
    const payload = { text: 'naïve 😀 \ud800', list: [1.5, null] };
    const { id } = await carryOut(admin, { pattern: 'saga', steps: [participant.sagaStep(payload), { action: `${inner.url}/x` }] });
    const [first, second] = participant.calls;
    assert.deepEqual([JSON.parse(first.body), second.body], [payload, 'null']);
    assert.deepEqual([first.headers['webhook-id'], first.headers['idempotency-key'], first.headers['content-type']], [`${id}:0:action`, `${id}:0:action`, 'application/json']);
    assert.ok(Math.abs(first.headers['webhook-timestamp'] - Date.now() / 1000) < 300);
    assert.deepEqual([participant.isSigned(first), participant.isSigned(second)], [true, false]);
    participant.secret = inner.secret;
    assert.ok(participant.isSigned(second));
    assert.equal(participant.connections, 1);
  });

  test('a destination is checked again at each call, also after a wait in its queue', async () => {
    const participant = await Participant.allowed(cluster, { concurrency: 1 });
    participant.answer = () => null;
    const ids = [await submit(admin, participant.saga(1)), await submit(admin, participant.saga(1))];
    const held = await participant.hears(ids[0], 'action 0');
    await admin.must('DELETE', `/v1/destinations/${participant.name}`);
    held.response.writeHead(500).end();
    for (const id of ids) await recordWhen(admin, id, (record) => /no destination allows/.test(record.steps[0].error));
    assert.equal(participant.calls.length, 1);

    participant.answer = () => 200;
    await participant.allow();
    for (const id of ids) assert.equal((await ended(admin, id)).state, 'committed');
    assert.ok(participant.isSigned(participant.calls.at(-1)));
  });

  test('a destination for webhooks signs nothing that a submitter chose', async () => {
    const receiver = await Participant.allowed(cluster);
    receiver.answer = () => null;
    const id = await submit(admin, { pattern: 'saga', steps: [{ action: receiver.url }, { action: receiver.url }] });
    const held = await receiver.hears(id, 'action 0');
    await receiver.allow({ participants: false });
    held.response.end();
    await recordWhen(admin, id, (record) => /only for webhooks/.test(record.steps[1].error));
    await admin.must('POST', pathOf(id, '/abort'));
    assert.deepEqual(await admin.refusal('PUT', pathOf('forged'), receiver.saga(1)), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await admin.refusal('PUT', `/v1/destinations/${receiver.name}`, { url: receiver.url }), [409, 'ERR_CHANGE_REFUSED']);
    assert.equal(receiver.calls.length, 1);
  });

  test('a redirect is a failure, and is not followed', async () => {
    const [participant, other] = [await Participant.allowed(cluster), await Participant.allowed(cluster)];
    participant.answer = () => [307, '', { location: other.url }];
    assert.equal(await failureOf(participant.url), 'HTTP 307');
    assert.equal(other.connections, 0);
  });

  test('a reply is cut short, and what it says stays one line of text', async () => {
    const participant = await Participant.allowed(cluster);
    participant.answer = ({ response }) => {
      const pour = () => response.write('x'.repeat(65_536));
      response.on('drain', pour);
      pour();
      return null;
    };
    assert.equal((await carryOut(admin, participant.saga(1))).state, 'committed');
    participant.answer = () => [200, '', Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`x-${i}`, 'x'.repeat(8000)]))];
    assert.match(await failureOf(participant.url), /headers are too long/);
    participant.answer = () => [500, `a\r\n\0\x1b😀${'é'.repeat(1000)}`];
    assert.equal(await failureOf(participant.url), `HTTP 500: a    😀${'é'.repeat(75)}`);
    participant.answer = ({ response }) => (response.destroy(), null);
    assert.match(await failureOf(participant.url), /Empty reply|reset/);
  });

  test('a stalled destination has only so many calls in flight, and delays no other', async () => {
    const [stalled, quick] = [await Participant.allowed(cluster, { concurrency: 3, timeout: 300_000 }), await Participant.allowed(cluster)];
    let release;
    const released = new Promise((resolve) => (release = resolve));
    stalled.answer = () => released;
    const ids = await Promise.all(Array.from({ length: 10 }, () => submit(admin, stalled.saga(1))));
    await until('three calls', () => stalled.calls.length >= 3);
    assert.equal((await carryOut(admin, quick.saga(3))).state, 'committed');
    assert.equal(stalled.calls.length, 3);
    release(200);
    for (const id of ids) assert.equal((await ended(admin, id)).state, 'committed');
    assert.deepEqual([stalled.calls.length, stalled.connections], [10, 3]);
  });

  test('prepares that wait for a commit do not keep it out', async () => {
    const participant = await Participant.allowed(cluster, { concurrency: 1, timeout: 300_000 });
    participant.answer = () => null;
    const ids = [await submit(admin, participant.twoPhase(1)), await submit(admin, participant.twoPhase(1))];
    const first = await participant.hears(ids[0], 'prepare 0');
    participant.answer = ({ phase }) => (phase === 'prepare' ? participant.hears(ids[0], 'commit 0').then(() => 200) : 200);
    first.response.end();
    for (const id of ids) assert.equal((await ended(admin, id)).state, 'committed');
  });

  test('a call ends at its time limit', async () => {
    const participant = await Participant.allowed(cluster, { timeout: 50 });
    participant.answer = () => NEVER;
    assert.match(await failureOf(participant.url), /timed out/i);
  });

  test("a certificate must be signed by a trusted authority, and name the URL's host", async () => {
    const [own, misnamed] = [await tlsFor(HOST), await tlsFor('127.0.0.2')];
    const [participant, impostor] = [await Participant.listen(cluster, own), await Participant.listen(cluster, misnamed)];
    await participant.allow({ ca: own.cert });
    assert.equal((await carryOut(admin, participant.saga(2))).state, 'committed');
    assert.equal(participant.connections, 1);
    for (const ca of [undefined, misnamed.cert]) {
      await participant.allow({ ca });
      assert.match(await failureOf(participant.url), /certificate/);
    }
    await impostor.allow({ ca: misnamed.cert });
    assert.match(await failureOf(impostor.url), /subject name/);
    assert.deepEqual([participant.calls.length, impostor.calls.length], [2, 0]);
  });

  test('only a few handshakes with one destination are under way at once', async () => {
    const tls = await tlsFor(HOST);
    const [participant, quick] = [await Participant.listen(cluster, tls), await Participant.allowed(cluster)];
    const sockets = [];
    let greet = (socket) => sockets.push(socket);
    const gate = createServer({ pauseOnConnect: true }, (socket) => greet(socket));
    await once(gate.listen(0, HOST), 'listening');
    cluster.atTearDown(() => gate.close());
    await participant.allow({ url: `https://${HOST}:${gate.address().port}`, ca: tls.cert, timeout: 300_000 });

    const ids = await Promise.all(Array.from({ length: 24 }, () => submit(admin, participant.saga(1))));
    await until('16 connections', () => sockets.length >= 16);
    await carryOut(admin, quick.saga(3));
    assert.equal(sockets.length, 16);
    greet = (socket) => pipeline(socket, connect(participant.port, HOST), socket, () => {});
    sockets.forEach(greet);
    for (const id of ids) assert.equal((await ended(admin, id)).state, 'committed');
  });

  test('a proxy in the environment is not used', async () => {
    const [participant, proxy] = [await Participant.allowed(cluster), await Participant.listen(cluster)];
    await restartWith({ http_proxy: proxy.url, ALL_PROXY: proxy.url, no_proxy: '', NO_PROXY: '' });
    assert.equal((await carryOut(admin, participant.saga(1))).state, 'committed');
    assert.deepEqual([participant.calls.length, proxy.connections], [1, 0]);
  });

  test('a lookup or a call that never ends holds up neither the node nor its stop', async () => {
    const library = join(cluster.directory, 'slow_lookup.so');
    const compiler = await run('cc', ['-D_GNU_SOURCE', '-shared', '-fPIC', '-o', library, 'tests/coordinator/slow_lookup.c']);
    assert.equal(compiler.status, 0, compiler.stderr);
    await restartWith({ LD_PRELOAD: library, ASAN_OPTIONS: 'verify_asan_link_order=0' });
    const [silent, quick] = [await Participant.allowed(cluster, { timeout: 300_000 }), await Participant.allowed(cluster)];
    silent.answer = () => NEVER;
    await silent.hears(await submit(admin, silent.saga(1)), 'action 0');

    const url = 'http://stalled.invalid';
    await admin.must('PUT', '/v1/destinations/stalled', { url, timeout: 50 });
    assert.match(await failureOf(url), /Resolving timed out/);
    await admin.must('PUT', '/v1/destinations/stalled', { url, timeout: 300_000 });
    await submit(admin, calling(url));
    assert.equal((await carryOut(admin, quick.saga(1))).state, 'committed');
    await cluster.nodes[0].stop();
    assert.deepEqual(cluster.nodes[0].faults, []);
  });
});
