import assert from 'node:assert/strict';
import { X509Certificate, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { connect as connectSecurely } from 'node:tls';

import { testWithCluster } from '../support/cluster.js';
import {
  EXIT, UNFOUNDED, admit, allWell, assertEnded, assertRefused, blankNode, enrol, found, grow, invite, membership, placeOf, rowlock, succeed,
} from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { Random } from '../support/random.js';
import { Typists } from '../support/typists.js';
import { clockToPass, until, within } from '../support/wait.js';

const NOT_INVITED = /join token .*(used|expired)/;

const joinWith = (cluster, token, node) => ['init', '--join', token, ...placeOf(cluster, node)];
const certificateOf = (node) => new X509Certificate(node.readFile('identity.pem'));

testWithCluster('a join token works once, and not after it has expired', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const [invited, late] = [blankNode(cluster), blankNode(cluster)];
  const brief = await invite(cluster, '--expires', '1s');
  const expiry = Date.now() + 1000;
  const token = await invite(cluster);

  // As it comes out of a mail program.
  await invited.start(['--join', token.replace(/.{40}/g, '$&\r\n '), ...placeOf(cluster, invited)]);
  await assertRefused(cluster, joinWith(cluster, token, late), NOT_INVITED);
  await clockToPass(expiry);
  await assertRefused(cluster, joinWith(cluster, brief, late), NOT_INVITED);
  assert.equal(await membership(cluster), '1:voter 2:voter');

  // A service's command line stays as it is, and a refusal leaves the directory fit for use.
  await invited.stop();
  await invited.start(['--join', token]);
  await admit(cluster, late);
  assert.equal(await membership(cluster), '1:voter 2:voter 3:voter');
});

testWithCluster('of several nodes that race with one token, one joins', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const token = await invite(cluster, '--standby');
  const results = await Promise.all([1, 2, 3].map(() => rowlock(cluster, joinWith(cluster, token, blankNode(cluster)))));
  assert.deepEqual(results.map(({ status }) => status).sort(), [EXIT.done, EXIT.refused, EXIT.refused]);
  assert.equal(JSON.parse(await succeed(cluster, ['member', 'list', '--json'])).length, 2);
});

testWithCluster('a mistyped token is noticed before anything is made', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const node = blankNode(cluster);
  const token = await invite(cluster);
  const changedAt = (index) => token.slice(0, index) + (token[index] === 'A' ? 'B' : 'A') + token.slice(index + 1);
  for (const mistyped of [changedAt(15), changedAt(50), changedAt(token.length - 8), token.slice(0, -5), `${token}AAAA`, cluster.token, '']) {
    assertEnded(await rowlock(cluster, joinWith(cluster, mistyped, node)), EXIT.usage, /not a whole join token/);
  }
  assert.equal(existsSync(node.directory), false);
});

testWithCluster("another cluster at a token's address is not trusted, and its nodes are turned away", UNFOUNDED, async (cluster) => {
  const original = await found(cluster);
  const [stray] = await grow(cluster, 1);
  const token = await invite(cluster);
  await Promise.all([original.stop(), stray.stop()]);

  const usurper = await found(cluster, blankNode(cluster, { port: original.port }));
  const joiner = blankNode(cluster);
  assertEnded(await rowlock(cluster, joinWith(cluster, token, joiner)), EXIT.unreachable, /is not a member of the cluster that made this token/);

  await stray.start();
  await stray.logged(/no link with node 1: .*certificate/);
  await usurper.logged(/turned away a connection to the peer port/);
  assert.doesNotMatch(usurper.log, /linked to/);
  assert.equal((await stray.status()).ready, false);
  assert.deepEqual((await usurper.request('GET', '/v1/members')).json.members.map(({ id }) => id), [1]);
});

testWithCluster("a node that lost its data cannot take a member's address until that is removed", {}, async (cluster) => {
  const wiped = cluster.nodes[2];
  await wiped.kill();
  rmSync(wiped.directory, { recursive: true });
  const token = await invite(cluster);
  await assertRefused(cluster, joinWith(cluster, token, wiped), /node 3 has the address \S+; remove that member first/);
  await succeed(cluster, ['member', 'remove', 3]);
  await wiped.start(['--join', token, ...placeOf(cluster, wiped)]);
  assert.equal(await membership(cluster), '1:voter 2:voter 4:voter');
});

// Members dial those with lower ids, so nobody would call the first one and the last calls everybody.
for (const id of [1, 3]) {
  testWithCluster(`node ${id}, removed while it was down, is turned away at each start`, {}, async (cluster) => {
    const removed = cluster.nodes[id - 1];
    await removed.kill();
    await succeed(cluster, ['member', 'remove', id]);
    const before = await membership(cluster);
    for (let start = 0; start < 2; start++) assertEnded(await removed.runToEnd(), EXIT.removed, /has been removed from the cluster/);
    assert.equal(await membership(cluster), before);
  });
}

testWithCluster("members' certificates are renewed, even after they have expired", { settings: ['--peer-cert-lifetime', '6s'] }, async (cluster) => {
  const typists = await Typists.start(cluster, 3, new Random(34));
  const [absent, ...others] = cluster.nodes;
  await absent.stop();
  const first = cluster.nodes.map(certificateOf);
  const lastExpiry = Math.max(...first.map(({ validTo }) => Date.parse(validTo)));
  assert.ok(lastExpiry <= Date.now() + 6000);
  await clockToPass(lastExpiry + 1000);

  // New links check the certificates of both ends.
  await absent.start();
  await allWell(cluster);
  for (const [i, node] of cluster.nodes.entries()) {
    assert.ok(Date.parse(certificateOf(node).validTo) > lastExpiry);
    assert.equal(certificateOf(node).subject, first[i].subject);
  }
  await others[0].stop();
  await typists.progress();
  await typists.finish(cluster.startedNodes);
});

testWithCluster('garbage on the peer port is harmless', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const address = { host: HOST, port: node.peerPort };
  const frame = (size, version, contents) => Buffer.concat([Buffer.from([0, 0, size >> 8, size & 255, version]), Buffer.from(contents)]);
  const garbage = [
    'GET / HTTP/1.1\r\nHost: rowlock\r\n\r\n',
    randomBytes(100_000),
    frame(60_000, 1, 'too large'),
    frame(3, 2, 'new'),
    frame(0, 1, ''),
    frame(3, 1, [0xc1, 0xc1, 0xc1]),
    frame(5, 1, [0xdd, 0xff, 0xff, 0xff, 0xff]),
    frame(5, 1, [0x94, 1, 2, 3, 4]),
    frame(500, 1, 'cut short'),
  ];
  const closed = (socket) => within('the node to hang up', new Promise((resolve) => socket.on('error', () => {}).on('close', resolve).resume()));
  await Promise.all(garbage.flatMap((bytes) => [connect(address), connectSecurely({ ...address, rejectUnauthorized: false })].map((socket) => {
    socket.write(bytes);
    return closed(socket);
  })));

  // More silent connections than it keeps do not keep a real node out.
  const silent = Array.from({ length: 100 }, () => connect(address).on('error', () => {}));
  cluster.atTearDown(() => silent.forEach((socket) => socket.destroy()));
  await Promise.all(silent.map((socket) => once(socket, 'connect')));
  await admit(cluster);
  assert.equal(await membership(cluster), '1:voter 2:voter');
  await until('the node to complain', () => node.log.includes('turned away'));
  assert.ok(node.log.match(/turned away/g).length < garbage.length, 'complaints do not flood the log');
});

testWithCluster('the invitations of removed members do not count as open', { size: 1 }, async (cluster) => {
  const MAX_OPEN = 32;
  const [first] = cluster.nodes;
  const { id } = await enrol(cluster);
  for (let count = 1; count < MAX_OPEN; count++) assert.equal((await first.request('POST', '/v1/invites', { body: '{}' })).status, 201);
  await assertRefused(cluster, ['member', 'invite'], /32 invitations are open already/);

  assert.equal((await first.request('DELETE', `/v1/members/${id}`)).status, 202);
  assert.match(await invite(cluster), /^rowlock-join-/);
  await assertRefused(cluster, ['member', 'invite'], /32 invitations are open already/);
});
