// The examples for nginx and HAProxy, in front of a cluster, and of servers that fail on cue.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { after, afterEach, before, describe, test } from 'node:test';
import tls from 'node:tls';

import WebSocket from 'ws';

import { assertConverged, call, Client, textOf } from '../support/client.js';
import { makeCertificate } from '../support/certificate.js';
import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { HOST, reservePorts } from '../support/ports.js';
import { RELEASE } from '../support/program.js';
import { until, within } from '../support/wait.js';
import { scratchDirectory, succeed } from './support/commands.js';
import * as proxies from './support/proxies.js';

const MAX_DOCUMENT_BYTES = 64 << 20;

const credentials = await makeCertificate({ directory: scratchDirectory() }, 'tls');

// As NODE_EXTRA_CA_CERTS would, had the certificate been there when this process started.
const { createSecureContext } = tls;
tls.createSecureContext = (options) => createSecureContext({ ...options, ca: readFileSync(credentials.cert) });

const open = (port, method, path, headers) => request({ host: HOST, port, method, path, headers, agent: false });
const responseTo = async (sent) => (await within('a response', once(sent, 'response')))[0];

async function send(port, method, path, { headers, body } = {}) {
  const response = await responseTo(open(port, method, path, headers).end(body));
  return { status: response.statusCode, body: Buffer.concat(await response.toArray()) };
}

function shut(server) {
  server.close();
  server.closeAllConnections();
}

for (const [name, startProxy] of Object.entries(proxies)) {
  describeWithCluster(`${name} in front of a cluster`, { program: RELEASE }, (cluster) => {
    let port, proxy;
    const socketUrl = () => `wss://${HOST}:${port}/ws?token=${cluster.token}`;

    function testWithProxy(title, body) {
      test(title, async () => {
        port = cluster.ports.spare();
        proxy = await startProxy(port, cluster.nodes.map((node) => node.port), credentials);
        try {
          await body();
        } finally {
          await proxy.stop();
        }
      });
    }

    testWithProxy('stock clients type on while each node stops in turn, and no token is logged', async () => {
      const id = await cluster.createDocument('\n');
      const clients = cluster.nodes.map(() => new Client([socketUrl()]));
      let typed = 0;
      try {
        const docs = await Promise.all(clients.map((client) => client.subscribe(id)));
        const type = () => Promise.all(docs.map((doc) => (typed++, call(doc, 'submitOp', [{ insert: 'x' }]))));
        let reconnections = 0;
        for (const { connection } of clients) connection.on('connected', () => reconnections++);
        for (const node of cluster.nodes) {
          await Promise.all([type(), node.stop().then(type)]);
          await cluster.startNodes();
        }
        assert.equal(textOf((await assertConverged(docs, cluster.nodes)).data), `${'x'.repeat(typed)}\n`);
        assert.ok(reconnections >= clients.length);
        assert.deepEqual(clients.flatMap((client) => client.errors), []);
      } finally {
        for (const client of clients) client.close();
      }
      await until('a socket to be logged', () => proxy.logs().includes('"GET /ws" 101'));
      assert.ok(!proxy.logs().includes(cluster.token));
    });

    testWithProxy('a document goes in and out, and a backup is whole', async () => {
      const headers = { authorization: `Bearer ${cluster.token}` };
      const path = documentPath(cluster.newDocumentId(), '/text');
      const body = Buffer.alloc(2 << 20, `${'word '.repeat(200)}\n`);
      const settled = (...args) => until('a quorum', () => send(port, ...args).then((response) => response.status !== 503 && response));
      assert.ok((await settled('PUT', path, { headers, body })).status < 300);
      assert.ok((await settled('GET', path, { headers })).body.equals(body));

      await cluster.leader();
      const backup = join(scratchDirectory(), 'backup');
      const environment = { ROWLOCK_URL: `https://${HOST}:${port}`, ROWLOCK_TOKEN: cluster.token, ROWLOCK_CACERT: credentials.cert };
      const { bytes } = JSON.parse(await succeed(RELEASE, ['backup', '--json', backup], { environment }));
      assert.ok(bytes > body.length);
    });
  });

  describe(`${name} in front of stand-ins`, () => {
    let ports;
    before(async () => (ports = await reservePorts()));
    after(() => ports.release());

    // Node 18 does not run a test's own `after` inside a suite.
    const cleanUps = [];
    afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

    /** `handle` gets every request but the health checks. Returns the proxy, with its `port`. */
    async function startStandIns(handle, isReady = () => true) {
      const servers = [0, 1, 2].map((i) =>
        createServer((incoming, response) => {
          if (incoming.url === '/readyz') response.writeHead(isReady(i) ? 200 : 503).end();
          else handle(incoming, response, i);
        }).listen(ports.spare(), HOST),
      );
      cleanUps.push(() => servers.forEach(shut));
      await Promise.all(servers.map((server) => once(server, 'listening')));
      const port = ports.spare();
      const proxy = await startProxy(port, servers.map((server) => server.address().port), credentials);
      cleanUps.push(proxy.stop);
      return { ...proxy, port, servers };
    }

    test('a write that got no answer is not sent again', async () => {
      const seen = [];
      const { port } = await startStandIns((incoming) => {
        seen.push(incoming.method);
        incoming.resume().on('end', () => incoming.socket.destroy());
      });
      const writes = [['PUT', 'text'], ['PUT', ''], ['DELETE'], ['POST', '{}'], ['POST', '']];
      for (const [method, body] of writes) {
        // nginx rests a node that has failed, and then answers by itself.
        const before = seen.length;
        await until(`a ${method} to be passed on`, async () => {
          assert.equal((await send(port, method, '/v1/write', { body })).status, 502);
          return seen.length > before;
        });
      }
      assert.deepEqual(seen, writes.map(([method]) => method));
    });

    test('a body as large as a document passes', async () => {
      const { port } = await startStandIns(async (incoming, response) => response.end(Buffer.concat(await incoming.toArray())));
      const body = randomBytes(MAX_DOCUMENT_BYTES);
      const response = await send(port, 'PUT', '/v1/write', { body });
      assert.equal(response.status, 200);
      assert.ok(response.body.equals(body));
    });

    test('bodies stream in both directions', async () => {
      let received = '', finish;
      const { port } = await startStandIns((incoming, response) => {
        incoming.on('data', (piece) => (received += piece)).on('end', () => response.write('start'));
        finish = () => response.end();
      });
      const sent = open(port, 'PUT', '/v1/write', { 'content-length': 2 });
      sent.write('a');
      await until('the first half of the request', () => received === 'a');
      const response = await responseTo(sent.end('b'));
      assert.equal(String(await within('the start of the response', once(response, 'data'))), 'start');
      finish();
      await once(response, 'end');
    });

    test('reads pass over nodes that are down, and no token is logged when all are', async () => {
      const { port, servers, logs } = await startStandIns((_, response) => response.end());
      servers[0].close();
      for (let i = 0; i < 6; i++) assert.equal((await send(port, 'GET', '/v1/status')).status, 200);
      servers.forEach(shut);
      const [error] = await once(new WebSocket(`wss://${HOST}:${port}/ws?token=hush`), 'error');
      assert.match(error.message, /50[23]/);
      await until('the failure to be logged', () => /"GET \/ws" 50[23]/.test(logs()));
      assert.doesNotMatch(logs(), /hush/);
    });

    if (name !== 'haproxy') return;
    test('a node that is not ready gets no requests', async () => {
      const { port, logs } = await startStandIns((_, response, i) => response.end(`${i}`), (i) => i === 2);
      await until('both to be marked down', () => ['host1', 'host2'].every((host) => logs().includes(`${host} is DOWN`)));
      for (let i = 0; i < 6; i++) assert.equal(String((await send(port, 'GET', '/v1/status')).body), '2');
    });
  });
}
