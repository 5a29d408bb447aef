import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, existsSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { connect } from 'node:tls';

import { makeCertificate } from '../support/certificate.js';
import { at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { Hellos } from '../support/hellos.js';
import { httpRequest } from '../support/http.js';
import { EXIT, UNFOUNDED, assertEnded, assertRefused, blankNode, found, placeOf, rowlock, succeed } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { within } from '../support/wait.js';

const CROWD = 800;

async function presentedBy(node) {
  const socket = connect({ host: HOST, port: node.port, ca: node.ca });
  await once(socket, 'secureConnect');
  const { subject } = new X509Certificate(socket.getPeerCertificate().raw);
  socket.destroy();
  return subject;
}

testWithCluster("the client port uses the administrator's certificate, and SIGHUP reads it again", UNFOUNDED, async (cluster) => {
  const [first, second] = [await makeCertificate(cluster, 'first'), await makeCertificate(cluster, 'second')];
  const paths = ['--tls-cert', relative('.', first.cert), '--tls-key', relative('.', first.key)];
  const node = await found(cluster, blankNode(cluster, { ca: [first.pem, second.pem] }), paths);
  const id = await cluster.createDocument('over TLS');
  const client = cluster.client();
  const doc = await client.subscribe(id);
  client.connection.on('disconnected', () => client.errors.push('disconnected'));
  assert.equal(await presentedBy(node), 'CN=first');
  await assert.rejects(httpRequest(node.port, 'GET', '/healthz'));
  assert.match(await succeed(cluster, ['status', '--cacert', first.cert]), /Node 1 leads/);
  assertEnded(await rowlock(cluster, ['status', '--cacert', second.cert]), EXIT.unreachable, /certificate/);
  assertEnded(await rowlock(cluster, ['status']), EXIT.unreachable, /certificate/);
  assert.ok(Math.abs((await node.metrics()).rowlock_tls_certificate_left_seconds - 2 * 86_400) < 3600);

  // A renewal writes two files, and the signal may come at any point of it.
  writeFileSync(first.cert, second.pem.slice(0, 200));
  node.signal('SIGHUP');
  await node.logged(/keeping the old certificate: cannot read \S+first.crt as a certificate/);
  writeFileSync(first.cert, second.pem);
  node.signal('SIGHUP');
  await node.logged(/keeping the old certificate: cannot use \S+first.key as the certificate's key/);
  assert.equal(await presentedBy(node), 'CN=first');

  copyFileSync(second.key, first.key);
  node.signal('SIGHUP');
  await node.logged(/read the client port's certificate again/);
  assert.equal(await presentedBy(node), 'CN=second');

  const long = 'more than one TLS record holds '.repeat(50_000);
  await call(doc, 'submitOp', at(0, { insert: long }));
  assert.equal(await node.text(id), `${long}over TLS`);
  assert.deepEqual(client.errors, []);
});

testWithCluster('SIGHUP does not end a node without a certificate', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  node.signal('SIGHUP');
  await node.logged(/there is no certificate to read again/);
  assert.equal(await node.putText('still-served', 'text'), 1);
});

testWithCluster('listening beyond loopback needs TLS, or word of a proxy', UNFOUNDED, async (cluster) => {
  const certificate = await makeCertificate(cluster, 'own');
  const other = await makeCertificate(cluster, 'other');
  const node = blankNode(cluster);
  // None of these is started, so nothing ever listens there.
  const init = (target, ...args) => ['init', ...placeOf(cluster, target), '--listen', `0.0.0.0:${target.port}`, ...args];

  assertEnded(await rowlock(cluster, init(node)), EXIT.usage, /would cross the network unencrypted. Set tls-cert and tls-key, or behind-proxy/);
  assertEnded(await rowlock(cluster, init(node, '--listen', `[::]:${node.port}`)), EXIT.usage, /unencrypted/);
  assertEnded(await rowlock(cluster, init(node, '--tls-cert', certificate.cert)), EXIT.usage, /tls-cert and tls-key go together/);
  assert.equal(existsSync(node.directory), false);
  await assertRefused(cluster, init(node, ...certificate.options, '--tls-key', other.key), /cannot use \S+other.key/);
  await succeed(cluster, init(node, ...certificate.options));

  const proxied = blankNode(cluster);
  await succeed(cluster, init(proxied, '--behind-proxy'));
  assert.match(proxied.readFile('rowlock.conf'), /^behind-proxy = true$/m);
  // An address that is reserved for examples, so that not even a broken guard could bind it.
  proxied.environment = { ROWLOCK_BEHIND_PROXY: 'false' };
  assertEnded(await proxied.runToEnd(['--listen', `192.0.2.1:${proxied.port}`]), EXIT.usage, /unencrypted/);
});

testWithCluster('a crowd of handshakes does not go before the clients that are there', UNFOUNDED, async (cluster, t) => {
  const { pem, options } = await makeCertificate(cluster, 'own');
  const node = await found(cluster, blankNode(cluster, { ca: pem }), options);
  const doc = await cluster.client().subscribe(await cluster.createDocument('text'));
  const hellos = await Hellos.connect(node.port, CROWD);
  t.after(() => hellos.close());
  await node.status(); // it has accepted them all by now

  node.signal('SIGSTOP');
  const answers = hellos.send();
  const fetched = call(doc, 'fetch');
  node.signal('SIGCONT');
  await fetched;
  assert.ok(hellos.answered < CROWD / 2, `${hellos.answered} went first`);
  await within('the handshakes', answers);
});
