import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { guestToken, Rest, restAs } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { until } from '../support/wait.js';

const FORBIDDEN = [403, 'ERR_FORBIDDEN'];
const UNAUTHORIZED = [401, 'ERR_UNAUTHORIZED'];

describeWithCluster('sharing, and the end of rights', {}, (cluster) => {
  const admin = () => new Rest(cluster.nodes[0]);

  async function ownedDocument() {
    const owner = await restAs(cluster, { sub: 'owner', grants: { [COLLECTION]: 'editor' } });
    const { d } = await owner.must('POST', `/v1/docs/${COLLECTION}`, { text: 'a\nb\nc\n', folder: 'private' });
    return { owner, d, path: (view) => documentPath(d, view) };
  }

  /** On each node: a subscription, presence and a lock. */
  function settleIn(d, token) {
    return Promise.all(
      cluster.nodes.map(async (node, i) => {
        const socket = await cluster.socket({ node, token, rowlock: { ttl: LONG_TTL_MS } });
        for (const answer of [await socket.ask('s', d), await socket.request({ a: 'ps', ch: `${COLLECTION}.${d}`, seq: 1 }), await socket.ask('lock', d, { index: 2 * i })]) {
          assert.equal(answer.error, undefined);
        }
        return socket;
      }),
    );
  }

  async function assertThrownOut(d, sockets) {
    for (const socket of sockets) assert.equal((await socket.closed()).code, 1008);
    for (const node of cluster.nodes) {
      await until('presence and locks to end', async () => {
        const { users, locks } = await new Rest(node).must('GET', documentPath(d, '/presence'));
        return !users.length && !locks.length;
      });
    }
  }

  const member = (sub, claims) => restAs(cluster, { sub, grants: { [COLLECTION]: 'editor' }, ...claims });
  for (const [name, begin] of Object.entries({
    'a revoked link': async ({ owner, path }) => {
      const { id, token } = await owner.must('POST', path('/links'), { role: 'editor' });
      return [guestToken(token, 'Guest'), () => owner.must('DELETE', path(`/links/${id}`))];
    },
    'a link to a purged document': async ({ owner, path }) => [(await owner.must('POST', path('/links'), { role: 'editor' })).token, () => owner.must('POST', path('/purge'))],
    'a token that its user revokes': async () => {
      const user = await member('leaver');
      return [user.token, () => user.must('POST', '/v1/tokens/revoke', { token: user.token })];
    },
    'a token revoked by its jti': async () => {
      const { token } = await member('known');
      return [token, () => admin().must('POST', '/v1/tokens/revoke', { jti: JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).jti })];
    },
    'a revoked user': async () => [(await member('banned')).token, () => admin().must('POST', '/v1/tokens/revoke', { sub: 'banned' })],
    'a removed member': async ({ owner, path }) => {
      await owner.must('PUT', path('/members/visitor'), { role: 'editor' });
      return [(await restAs(cluster, { sub: 'visitor' })).token, () => owner.must('DELETE', path('/members/visitor')), FORBIDDEN];
    },
  })) {
    it(`ends all that rested on ${name}, before any later edit`, async () => {
      const document = await ownedDocument();
      const [token, end, refusal = UNAUTHORIZED] = await begin(document);
      const sockets = await settleIn(document.d, token);
      await end();
      await cluster.nodes[0].putText(document.d, 'a secret');
      for (const node of cluster.nodes) assert.deepEqual(await new Rest(node, token).refusal('GET', document.path()), refusal);
      await assertThrownOut(document.d, sockets);
      for (const socket of sockets) assert.doesNotMatch(JSON.stringify(socket.inbox), /secret/);
    });
  }

  it('ends all that rested on a token or link once it expires, unless the token was refreshed', async () => {
    const [linked, plain, refreshed] = [await ownedDocument(), await ownedDocument(), await ownedDocument()];
    // On a busy machine, they can expire before they are in use.
    for (let seconds = 2; ; seconds *= 2) {
      const link = await linked.owner.must('POST', linked.path('/links'), { role: 'editor', expires_in: seconds });
      const [brief, lasting] = [await member('brief', { expires_in: seconds }), await member('brief')];
      const settled = await Promise.all([settleIn(linked.d, link.token), settleIn(plain.d, brief.token), settleIn(refreshed.d, brief.token)])
        .then(async (all) => (await Promise.all(all[2].map((socket) => socket.request({ a: 'token', token: lasting.token })))) && all)
        .catch((error) => assert.ok(seconds < 16, error));
      if (!settled) continue;
      await assertThrownOut(linked.d, settled[0]);
      await assertThrownOut(plain.d, settled[1]);
      assert.equal((await admin().must('GET', refreshed.path('/locks'))).locks.length, 3);
      for (const socket of settled[2]) assert.equal((await socket.ask('f', refreshed.d)).error, undefined);
      assert.deepEqual((await linked.owner.must('GET', linked.path('/access'))).links, []);
      return;
    }
  });

  it('refreshes a socket only with a token of its user, and starts anew with one that grants less', async () => {
    const socket = await cluster.socket({ token: (await member('ada')).token });
    assert.equal((await socket.request({ a: 'token', token: (await member('bob')).token })).error.code, 'ERR_FORBIDDEN');
    assert.equal((await socket.request({ a: 'token', token: 'forged' })).error.code, 'ERR_UNAUTHORIZED');
    assert.equal((await socket.request({ a: 'token', token: (await member('ada')).token })).expires, null);
    socket.send({ a: 'token', token: (await restAs(cluster, { sub: 'ada' })).token });
    assert.equal((await socket.closed()).code, 1008);
  });

  it('does not let a token without rights keep locks alive', async () => {
    const { path } = await ownedDocument();
    const [strong, weak] = [await member('holder'), await restAs(cluster, { sub: 'holder' })];
    const { session, secret } = await strong.must('POST', path('/locks'), { whole: true, ttl: LONG_TTL_MS });
    await weak.must('POST', `/v1/sessions/${session}/renew`, undefined, { 'rowlock-session': secret });
    await admin().must('POST', '/v1/tokens/revoke', { token: strong.token });
    assert.deepEqual((await admin().must('GET', path('/locks'))).locks, []);
  });

  it('gives a user new tokens right after revoking the old', async () => {
    for (let i = 0; i < 5; i++) {
      const old = await member('again');
      await old.must('GET', '/v1/me');
      await admin().must('POST', '/v1/tokens/revoke', { sub: 'again' });
      assert.deepEqual(await old.refusal('GET', '/v1/me'), UNAUTHORIZED);
    }
  });

  it('keeps a demoted member watching, without locks or edits', async () => {
    const { owner, d, path } = await ownedDocument();
    await owner.must('PUT', path('/members/cy'), { role: 'editor' });
    const cy = await restAs(cluster, { sub: 'cy' });
    const sockets = await settleIn(d, cy.token);
    assert.deepEqual((await cy.list('/v1/shared')).map((meta) => [meta.d, meta.role, meta.folder]), [[d, 'editor', undefined]]);
    await owner.must('PUT', path('/members/cy'), { role: 'viewer' });
    for (const socket of sockets) {
      assert.equal((await socket.submit(d, 1, { op: [{ insert: 'x' }] })).error.code, 'ERR_FORBIDDEN');
      assert.equal((await socket.take(({ freed }) => freed)).freed[0].reason, 'broken');
    }
  });

  it('honours a new link or member on a node that is behind, and not a revoked one', async () => {
    const { owner, d, path } = await ownedDocument();
    const leader = (owner.node = await cluster.leader());
    const behind = cluster.nodes.find((node) => node !== leader);
    const late = await cluster.socket({ node: behind, token: (await restAs(cluster, { sub: 'late' })).token });
    const old = await owner.must('POST', path('/links'), { role: 'editor' });
    const stale = await cluster.socket({ node: behind, token: old.token });
    behind.signal('SIGSTOP');
    // So much that it takes many turns to catch up.
    await leader.putText(cluster.newDocumentId(), 'x'.repeat(4_000_000));
    const { token } = await owner.must('POST', path('/links'), { role: 'viewer' });
    await owner.must('PUT', path('/members/late'), { role: 'viewer' });
    await owner.must('DELETE', path(`/links/${old.id}`));
    stale.send(stale.opMessage(d, 1, { op: [{ insert: 'x' }] }));
    const answers = [late.ask('f', d), new Rest(behind, token).send('GET', path()), new Rest(behind, old.token).refusal('PUT', path('/text'), 'x'), new Rest(behind, old.token).refusal('GET', path())];
    behind.signal('SIGCONT');
    assert.deepEqual([(await answers[0]).data.v, (await answers[1]).status, await answers[2], await answers[3]], [1, 200, UNAUTHORIZED, UNAUTHORIZED]);
    assert.equal((await stale.closed()).code, 1008);
    assert.equal((await leader.snapshot(d)).v, 1);
  });

  it('names each guest, who cannot pass for another', async () => {
    const { owner, d, path } = await ownedDocument();
    const { id, token } = await owner.must('POST', path('/links'), { role: 'editor' });
    const me = (presented) => new Rest(cluster.nodes[1], presented).must('GET', '/v1/me');
    assert.deepEqual(await me(token), { user: `link:${id}`, admin: false, grants: {}, documents: {}, expires: null, link: { c: COLLECTION, d, role: 'editor' } });
    const { user } = await me(guestToken(token, '小明 😀'));
    assert.match(user, /^guest:[\w-]{12}:小明 😀$/u);
    assert.notEqual((await me(guestToken(token, '小明 😀', 'the-secret-of-another'))).user, user);
    for (const bad of [`${token}.`, guestToken(token, ''), guestToken(token, 'a', 'short'), guestToken(token, 'a\nb'), guestToken(token, 'x'.repeat(65)), guestToken(token, Buffer.of(255))]) {
      assert.deepEqual(await new Rest(cluster.nodes[1], bad).refusal('GET', '/v1/me'), UNAUTHORIZED);
    }
    const guest = await cluster.socket({ token });
    assert.equal((await guest.request({ a: 'ps', ch: 'lobby', seq: 1 })).error.code, 'ERR_FORBIDDEN');
  });

  it('keeps sharing through the trash, but not for a new document, whose creator is no owner', async () => {
    const { owner, path } = await ownedDocument();
    const guest = new Rest(cluster.nodes[1], (await owner.must('POST', path('/links'), { role: 'editor' })).token);
    const other = await member('other');
    assert.deepEqual(await guest.refusal('DELETE', path()), FORBIDDEN);
    await other.must('DELETE', path());
    assert.deepEqual(await guest.refusal('PUT', path('/text'), 'anew'), FORBIDDEN);
    assert.deepEqual(await guest.refusal('POST', path('/restore'), { v: 1 }), FORBIDDEN);
    await other.must('POST', path('/undelete'));
    await guest.must('GET', path());
    await other.must('DELETE', path());
    await other.must('PUT', path('/text'), 'anew');
    assert.deepEqual(await guest.refusal('GET', path()), UNAUTHORIZED);
    assert.deepEqual(await other.refusal('POST', path('/purge')), FORBIDDEN);
    assert.equal((await other.must('GET', path('/meta'))).folder, '');
  });

  it('hands a document over, and never lets a viewing token do more for being the owner', async () => {
    const { owner, path } = await ownedDocument();
    const viewing = await restAs(cluster, { sub: 'owner', grants: { [COLLECTION]: 'viewer' } });
    assert.deepEqual(await viewing.refusal('PUT', path('/text'), 'x'), FORBIDDEN);
    assert.deepEqual(await (await member('other')).refusal('PATCH', path('/meta'), { owner: 'other' }), FORBIDDEN);
    await owner.must('PATCH', path('/meta'), { owner: 'heir' });
    assert.deepEqual(await owner.refusal('GET', path('/access')), FORBIDDEN);
    assert.equal((await (await restAs(cluster, { sub: 'heir' })).must('GET', path('/access'))).owner, 'heir');
  });

  it("does not show a client another user's op under its own id", async () => {
    const { d } = await ownedDocument();
    const victim = await cluster.socket({ token: (await member('ada')).token, id: 'from-an-earlier-server' });
    const impostor = await cluster.socket({ token: (await member('mallory')).token, id: victim.id });
    await victim.ask('s', d);
    await impostor.submit(d, 1, { op: [{ insert: 'm' }] });
    assert.deepEqual(await victim.next(), { a: 'op', c: COLLECTION, d, v: 1, op: { ops: [{ insert: 'm' }] } });
    assert.equal((await victim.submit(d, 1, { src: victim.id, op: [{ insert: 'a' }] })).v, 2);
  });
});
