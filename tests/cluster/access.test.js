import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { run } from '../support/program.js';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const ADMIN_CLAIMS = encode({ sub: 'mallory', admin: true });

function signedWith(key) {
  const signed = `${encode({ alg: 'HS256', typ: 'JWT' })}.${ADMIN_CLAIMS}`;
  return `${signed}.${createHmac('sha256', key).update(signed).digest('base64url')}`;
}

describeWithCluster('access', {}, (cluster) => {
  async function assertUnauthorized(token) {
    const [node] = cluster.nodes;
    for (const path of ['/v1/status', documentPath('any'), '/ws']) {
      const { status, json } = await node.request('GET', path, { token });
      assert.deepEqual([status, json.code], [401, 'ERR_UNAUTHORIZED']);
    }
    await assert.rejects(cluster.socket({ token }), /401/);
  }

  for (const [name, grants, mayView, mayEdit] of [
    ['an editor', { [COLLECTION]: 'editor' }, true, true],
    ['a viewer', { [COLLECTION]: 'viewer' }, true, false],
    ['a viewer of every collection', { '*': 'viewer' }, true, false],
    ['an editor of another collection', { [`${COLLECTION}2`]: 'editor' }, false, false],
    ['a user with no grants', {}, false, false],
  ]) {
    it(`gives ${name} exactly those rights`, async () => {
      const node = cluster.nodes[1];
      const token = await cluster.nodes[0].createToken({ sub: 'ada', grants });
      const id = await cluster.createDocument('text');
      const socket = await cluster.socket({ node, token });
      const overHttp = async (...request) => {
        const response = await node.request(request[0], request[1], { token, body: request[2] });
        return { error: response.status === 200 ? undefined : response.json };
      };
      const assertAllowed = (isAllowed, answers) =>
        assert.deepEqual(answers.map(({ error }) => error?.code), answers.map(() => (isAllowed ? undefined : 'ERR_FORBIDDEN')));

      assertAllowed(mayView, [
        await socket.ask('f', id),
        await socket.ask('s', id, { v: 0 }),
        await socket.request({ a: 'bs', c: COLLECTION, b: [id] }),
        ...(await Promise.all(['', '/text', '/rows'].map((view) => overHttp('GET', documentPath(id, view))))),
      ]);
      assertAllowed(mayEdit, [
        await overHttp('PUT', documentPath(id, '/text'), 'changed'),
        await socket.submit(id, 1, { op: [{ insert: 'x' }] }),
        await socket.ask('lock', id, { index: 0 }),
        await socket.submit(id, 1, { del: true }),
        await socket.submit(cluster.newDocumentId(), 0, { create: { type: 'rich-text' } }),
      ]);
      assertAllowed(false, [await overHttp('POST', '/v1/tokens', '{"sub":"ada","admin":true}')]);
      assert.equal(socket.inbox.length > 0, mayView);
      assert.equal((await (await cluster.socket()).ask('f', id)).data.v, mayEdit ? 4 : 1);
    });
  }

  for (const [name, forge] of [
    ['no token', () => ''],
    ['a token that is no JWT', () => 'letmein'],
    ['alg none', () => `${encode({ alg: 'none', typ: 'JWT' })}.${ADMIN_CLAIMS}.`],
    ['a token signed with another key', () => signedWith('another key')],
    ['a token signed with the empty key', () => signedWith('')],
    ['a real token with other claims', (real) => real.replace(/\..*\./, `.${ADMIN_CLAIMS}.`)],
    ['a real token without its signature', (real) => real.replace(/[^.]*$/, '')],
  ]) {
    it(`turns away ${name}`, async () => assertUnauthorized(forge(await cluster.tokenFor('ada'))));
  }

  it('closes a socket with 1008 when its token expires, and then turns the token away', async () => {
    const token = await cluster.nodes[0].createToken({ sub: 'ada', expires_in: 3 });
    assert.equal((await (await cluster.socket({ token })).closed()).code, 1008);
    await assertUnauthorized(token);
  });

  it('takes a token in the URL only for the WebSocket, and needs none for health checks', async () => {
    const statusOf = async (path) => (await cluster.nodes[0].request('GET', path, { token: '' })).status;
    assert.deepEqual([await statusOf(`/v1/status?token=${cluster.token}`), await statusOf('/healthz'), await statusOf('/readyz')], [401, 200, 200]);
  });

  it("does not let a user send ops under another's client id", async () => {
    const id = await cluster.createDocument('text');
    const ada = await cluster.socket({ token: await cluster.tokenFor('ada') });
    const bob = await cluster.socket({ token: await cluster.tokenFor('bob'), id: ada.id });
    assert.notEqual(bob.id, ada.id);
    assert.equal((await bob.submit(id, 1, { op: [{ insert: 'x' }], src: ada.id })).error.code, 'ERR_FORBIDDEN');
  });

  it('token create prints a token and nothing else', async () => {
    const args = ['token', 'create', '--user', 'ada', '--grant', `${COLLECTION}:viewer`];
    const { status, stdout, stderr } = await run(cluster.program, args, cluster.environment);
    assert.deepEqual([status, stderr], [0, '']);
    assert.match(stdout, /^[\w-]+\.[\w-]+\.[\w-]+\n$/);

    const token = stdout.trim();
    const path = documentPath(await cluster.createDocument('text'), '/text');
    assert.equal((await cluster.nodes[2].request('GET', path, { token })).text, 'text');
    assert.equal((await cluster.nodes[2].request('PUT', path, { token })).status, 403);
    const refused = await run(cluster.program, args, { ...cluster.environment, ROWLOCK_TOKEN: token });
    assert.notEqual(refused.status, 0);
    assert.equal(refused.stdout, '');
  });
});
