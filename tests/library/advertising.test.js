// The URL that a node advertises when it has TLS.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { attempt, scratchDirectory, succeed } from '../deployment/support/commands.js';
import { makeCertificate } from '../support/certificate.js';
import { testWithCluster } from '../support/cluster.js';
import { EXIT, UNFOUNDED, assertEnded, blankNode, found, rowlock } from '../support/operator.js';
import { SANITIZED } from '../support/program.js';
import { endpointsOf } from './support.js';

testWithCluster('it is the address that the certificate covers, and a watch works over it', UNFOUNDED, async (cluster) => {
  const { cert, key } = await makeCertificate(cluster, 'tls');
  const node = await found(cluster, blankNode(cluster, { ca: readFileSync(cert) }), ['--tls-cert', cert, '--tls-key', key]);
  assert.deepEqual(await endpointsOf(node), [node.url]);
  const id = await cluster.createDocument('over TLS');
  const watched = await rowlock(cluster, ['doc', 'watch', `notes/${id}`, '--since', 0, '--limit', 1, '--cacert', cert]);
  assert.equal(watched.stdout, '1  created\n', watched.stderr);

  for (const args of [['--behind-proxy'], ['--advertise-url', 'none']]) {
    await node.stop();
    await node.start(args);
    assert.deepEqual(await endpointsOf(node), []);
  }
  await node.stop();
  assertEnded(await node.runToEnd(['--advertise-url', 'host1:7700']), EXIT.usage, /advertise-url must be none or like https/);
});

// In namespaces, the node has a name of our choosing, and listening everywhere exposes nothing.
const UNSHARE = ['--map-root-user', '--net', '--uts', '--pid', '--fork', '--kill-child', '--mount-proc'];
const skip = (await attempt('unshare', [...UNSHARE, 'true'])).status !== 0 && 'needs namespaces';

const ASK_NODE = `ip link set lo up; hostname host2
  "$0" init --data "$1" --peer-address 127.0.0.1 --listen 0.0.0.0:7700 --tls-cert "$2" --tls-key "$3" >&2
  "$0" serve --data "$1" &
  until curl -fsk https://127.0.0.1:7700/readyz >&2; do kill -0 $!; sleep 0.05; done
  curl -fsk -H "Authorization: Bearer $(cat "$1/admin.token")" https://127.0.0.1:7700/v1/endpoints`;

test('on all addresses, it is a name in the certificate that must be this node', { skip }, async () => {
  await Promise.all([
    ['DNS:host1.example,DNS:host2.example,DNS:host20.example', ['https://host2.example:7700']],
    ['DNS:localhost,DNS:docs.example,IP:10.0.0.2', ['https://docs.example:7700']],
    ['IP:127.0.0.1,IP:fd00::2', ['https://[fd00::2]:7700']],
    ['DNS:a.example,DNS:b.example,DNS:*.example', []],
  ].map(async ([names, endpoints]) => {
    const { cert, key } = await makeCertificate({ directory: scratchDirectory() }, 'tls', names);
    const answer = await succeed('unshare', [...UNSHARE, 'sh', '-ec', ASK_NODE, SANITIZED, scratchDirectory(), cert, key]);
    assert.deepEqual(JSON.parse(answer), { endpoints }, names);
  }));
});
