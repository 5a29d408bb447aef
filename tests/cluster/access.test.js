import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { run } from '../support/program.js';

describeWithCluster('access', {}, (cluster) => {
  it('closes a socket with 1008 when its token expires', async () => {
    const token = await cluster.nodes[0].createToken({ sub: 'ada', expires_in: 3 });
    assert.equal((await (await cluster.socket({ token })).closed()).code, 1008);
  });

  it('takes a token in the URL only for the WebSocket', async () => {
    assert.equal((await cluster.nodes[0].request('GET', `/v1/status?token=${cluster.token}`, { token: '' })).status, 401);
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
