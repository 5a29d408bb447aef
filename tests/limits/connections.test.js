// Clients that are idle, slow or too many. In each test, somebody else goes on working.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { rawHttp } from '../support/http.js';
import { documentPath } from '../support/node.js';
import { UNFOUNDED, blankNode, found } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { run } from '../support/program.js';
import { until } from '../support/wait.js';
import { QUOTA, assertOthersWork, bareConnection, editor, head, hits, optionsOf } from './support.js';

const KIB = 1024;
const LARGE_TEXT = `${'x'.repeat(KIB - 1)}\n`.repeat(16 * KIB);

const uploadBytes = async (node) => (await node.metrics()).rowlock_upload_bytes;

describeWithCluster('a crowded node', { size: 1, settings: optionsOf({ 'max-connections': 32, 'max-idle-connections': 12, 'max-transfer-memory': '1MiB', 'request-timeout': '1h' }) }, (cluster) => {
  it('evicts the oldest of the connections that have shown no token', async () => {
    const [node] = cluster.nodes;
    const established = await cluster.socket();
    const silent = [];
    for (let i = 0; i < 100; i++) silent.push(await bareConnection(node));
    await until('evictions', () => silent.slice(0, 88).every((connection) => connection.closed));
    await assertOthersWork(cluster);
    assert.equal((await established.request({ a: 'pp' })).error, undefined);
    assert.ok(!silent.at(-1).closed && (await hits(node, 'idle_connections')) >= 88);
    for (const connection of silent) connection.destroy();
  });

  it('gives one user half at most, says when it is full, and still lets admins in', async () => {
    const [node] = cluster.nodes;
    const [first, second, third] = await Promise.all(['first', 'second', 'third'].map((name) => editor(cluster, name)));
    await until('earlier clients to leave', async () => (await node.metrics()).rowlock_clients === 1);
    for (let i = 0; i < 16; i++) await cluster.socket({ token: first.token });
    await assert.rejects(cluster.socket({ token: first.token }), /429/);
    for (let i = 0; i < 12; i++) await cluster.socket({ token: second.token });
    const { status, json } = await node.requestOnce('GET', '/v1/me', { token: third.token });
    assert.equal(status, 503);
    assert.match(json.detail, /max-connections/);
    assert.equal((await node.requestOnce('GET', '/v1/members')).status, 200);
  });

  it('takes only so many large bodies at once, of a user and of all', async () => {
    const [node] = cluster.nodes;
    const uploads = [];
    const beginUpload = async ({ token }, header = `Content-Length: ${260 * KIB}`) => {
      const connection = await bareConnection(node);
      uploads.push(connection);
      connection.write(head('PUT', documentPath(cluster.newDocumentId(), '/text'), token, header));
      return connection;
    };
    const users = await Promise.all([...'abcde'].map((name) => editor(cluster, name)));
    for (const [i, user] of users.slice(0, 4).entries()) {
      (await beginUpload(user)).write('x'.repeat(250 * KIB));
      await until('the body to come', async () => (await uploadBytes(node)) === (i + 1) * 250 * KIB);
    }
    const [second, chunked, fifth] = [await beginUpload(users[0]), await beginUpload(users[1], 'Transfer-Encoding: chunked'), await beginUpload(users[4])];
    chunked.write(`fffff\r\n${'x'.repeat(100 * KIB)}`);
    for (const [refused, reason] of [[second, /you are sending/], [chunked, /you are sending/], [fifth, /this node is receiving/]]) {
      assert.equal(await refused.status(), 429);
      assert.match(refused.received, reason);
      assert.ok(refused.received.includes(QUOTA));
    }
    await assertOthersWork(cluster);

    for (const connection of uploads.slice(1)) connection.destroy();
    await until('the others to be dropped', async () => (await uploadBytes(node)) === 250 * KIB);
    uploads[0].write('x'.repeat(10 * KIB));
    assert.equal(await uploads[0].status(), 201);
    uploads[0].destroy();
    await until('all to be freed', async () => (await uploadBytes(node)) === 0);
  });

  it('counts unfinished WebSocket messages with them', async () => {
    const [node] = cluster.nodes;
    const { token } = await editor(cluster, 'unfinished');
    const [one, other] = [await cluster.socket({ token }), await cluster.socket({ token })];
    const startOfMebibyte = Buffer.concat([Buffer.from('81ff000000000010000000000000', 'hex'), Buffer.alloc(200 * KIB, ' ')]);
    one.tcp.write(startOfMebibyte);
    await until('it to come', async () => (await uploadBytes(node)) === 200 * KIB);
    other.tcp.write(startOfMebibyte);
    assert.deepEqual(await other.closed(), { code: 1013, reason: 'you are sending too many large requests at once (max-transfer-memory)' });
    one.tcp.write('{"a":"pp"}'.padStart(824 * KIB));
    assert.equal((await one.next()).a, 'pp');
    assert.equal(await uploadBytes(node), 0);
  });

  it('closes connections whose unread answers take too much', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument(LARGE_TEXT);
    const { token } = await editor(cluster, 'never-reads');
    const before = await hits(node, 'transfer_memory');
    const deaf = await Promise.all(Array.from({ length: 10 }, () => bareConnection(node, { reads: false })));
    for (const connection of deaf) connection.write(head('GET', documentPath(id, '/text'), token));
    await until('some to be closed', async () => (await hits(node, 'transfer_memory')) > before);
    await assertOthersWork(cluster);
    for (const connection of deaf) connection.destroy();
  });

  it('slows a flood of forged tokens, and refuses each as such', async () => {
    const [node] = cluster.nodes;
    const forged = head('GET', '/v1/me', `${cluster.token.slice(0, -4)}AAAA`);
    const flood = () => rawHttp(node.port, forged.repeat(100) + head('GET', '/v1/me', 'forged', 'Connection: close'));
    await until('a delay', async () => {
      const [answers] = await Promise.all([flood(), assertOthersWork(cluster)]);
      assert.deepEqual(answers.map(({ status }) => status), Array(101).fill(401));
      return hits(node, 'bad_tokens');
    });
  });
});

describeWithCluster('slow HTTP clients', { size: 1, settings: optionsOf({ 'request-timeout': '1s', 'idle-timeout': '1s' }) }, (cluster) => {
  it('get 408 or are closed, while a socket may be quiet', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument(LARGE_TEXT);
    const { token } = await editor(cluster, 'slow');
    const quiet = await cluster.socket({ token });
    const [silent, inHead, inBody, keptAlive] = await Promise.all(Array.from({ length: 4 }, () => bareConnection(node)));
    const deaf = await bareConnection(node, { reads: false });
    inHead.write('GET /v1/me HTTP/1.1\r\nEndless: ');
    inBody.write(head('PUT', documentPath('trickled', '/text'), token, 'Content-Length: 100000'));
    keptAlive.write(head('GET', '/v1/me', token));
    deaf.write(head('GET', documentPath(id, '/text'), token));
    const trickle = until('both to be closed', () => [inHead, inBody].filter((connection) => !connection.closed && connection.write('x') !== null).length === 0);
    await Promise.all([trickle, assertOthersWork(cluster), until('the idle ones to be closed', () => silent.closed && keptAlive.closed)]);

    assert.deepEqual([silent.received, await keptAlive.status(), await inHead.status(), await inBody.status()], ['', 200, 408, 408]);
    assert.match(inHead.received, /ERR_REQUEST_TIMEOUT.*head did not come within request-timeout \(1000 ms\)/);
    assert.match(inBody.received, /16 KiB of the body/);
    await until('the deaf one to be closed', async () => (await hits(node, 'unread_response')) === 1);
    assert.ok((await hits(node, 'request_timeout')) >= 3);
    assert.equal((await node.request('GET', documentPath('trickled'))).status, 404);
    assert.equal((await quiet.request({ a: 'pp' })).error, undefined);
    deaf.destroy();
  });

  it('may take longer than the timeout for a body that keeps coming', async () => {
    const connection = await bareConnection(cluster.nodes[0]);
    const pieces = 150;
    let sent = 0;
    connection.write(head('PUT', documentPath('steady', '/text'), cluster.token, `Content-Length: ${pieces * 16 * KIB}`));
    await until('all to be sent', () => (connection.write('x'.repeat(16 * KIB)), ++sent === pieces));
    assert.equal(await connection.status(), 201);
    connection.destroy();
  });
});

testWithCluster('a TLS handshake that trickles in is closed', UNFOUNDED, async (cluster) => {
  const [cert, key] = ['crt', 'key'].map((suffix) => join(cluster.directory, `node.${suffix}`));
  await run('openssl', ['req', '-x509', '-newkey', 'ed25519', '-nodes', '-subj', '/CN=node', '-addext', `subjectAltName=IP:${HOST}`, '-out', cert, '-keyout', key]);
  const node = await found(cluster, blankNode(cluster, { ca: readFileSync(cert, 'utf8') }), optionsOf({ 'tls-cert': cert, 'tls-key': key, 'request-timeout': '1s' }));
  const slow = await bareConnection(node);
  const headOfLongRecord = Buffer.from('1603013fff', 'hex');
  slow.write(headOfLongRecord);
  await Promise.all([until('it to be closed', () => (slow.write(Buffer.of(1)), slow.closed)), node.putText('honest', 'works')]);
  assert.ok(await hits(node, 'request_timeout'));
});
