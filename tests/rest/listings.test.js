import assert from 'node:assert/strict';
import { before, it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { Rest, restAs } from '../support/rest.js';

describeWithCluster('listings', {}, (cluster) => {
  const rest = (node = 1) => new Rest(cluster.nodes[node]);
  const ids = async (query) => (await rest().list(`/v1/docs/wiki?limit=2&${new URLSearchParams(query)}`)).map(({ d }) => d).join(' ');

  before(async () => {
    for (const [id, title, folder] of [['a', 'Plan B', '2027'], ['b', 'plan A', '2027/q1'], ['c', '2027 + more', ''], ['d', 'Émile', '2027'], ['gone', 'Plan C', 'old'], ['zed']]) {
      await rest(0).must('PUT', `/v1/docs/wiki/${id}`, { title, folder });
    }
    await rest(0).must('DELETE', '/v1/docs/wiki/gone');
    await rest(0).must('PUT', '/v1/docs/binned/only', {});
    await rest(0).must('DELETE', '/v1/docs/binned/only');
  });

  it('pages by title, folder and prefix, before a merge and after a restart', async () => {
    for (const prepare of [() => {}, () => cluster.allMerged().then(() => cluster.nodes[1].stop()).then(() => cluster.startNodes())]) {
      await prepare();
      assert.equal(await ids({}), 'c b a zed d');
      assert.equal(await ids({ folder: '2027' }), 'a d');
      assert.equal(await ids({ folder: '' }), 'c zed');
      assert.equal(await ids({ prefix: 'PLAN ' }), 'b a');
      assert.equal(await ids({ prefix: '2027 +' }), 'c');
      assert.equal(await ids({ prefix: 'é', folder: '2027/' }), 'd');
      assert.equal(await ids({ trash: true }), 'gone');
      assert.deepEqual(await rest().list('/v1/folders/wiki?limit=1', 'folders'), ['2027', '2027/q1']);
      assert.deepEqual(await rest().list('/v1/docs?limit=1', 'collections'), ['binned', 'wiki']);
    }
  });

  it('lists what was just typed in first, on any node', async () => {
    for (const id of ['b', 'zed', 'a']) {
      await rest(0).must('POST', `/v1/docs/wiki/${id}/ops`, { op: [{ insert: 'x' }] });
      assert.equal((await rest(2).must('GET', '/v1/docs/wiki?sort=changed&limit=1')).docs[0].d, id);
    }
    assert.equal(await ids({ sort: 'changed', folder: '2027' }), 'a d');
  });

  it("names only the collections of a user's grants", async () => {
    const user = await restAs(cluster, { sub: 'ada', grants: { wiki: 'viewer', bin: 'editor' }, documents: { binned: { only: 'owner' } } });
    assert.deepEqual(await user.must('GET', '/v1/docs?limit=1'), { collections: ['wiki'], next: null });
  });

  it('refuses parameters that it cannot read', async () => {
    for (const query of ['limit=0', 'limit=1001', 'limit=many', 'sort=size', 'trash=1', 'after=%21', 'folder=a//b', 'prefix=%00', 'prefix=%ff']) {
      assert.deepEqual(await rest().refusal('GET', `/v1/docs/wiki?${query}`), [400, 'ERR_MESSAGE_BADLY_FORMED'], query);
    }
    assert.deepEqual((await rest().must('GET', `/v1/docs/wiki?after=${'_'.repeat(4000)}`)).docs, []);
  });
});
