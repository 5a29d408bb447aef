// Every request of requests.js, from every kind of caller. What each may do is from docs/access.md.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { before, it, test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { guestToken, Rest } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { clockToPass, until } from '../support/wait.js';
import { ACTIONS, HOME, ROUTES, Scene, send, sendEach, servedActions, servedRoutes, withStars } from './requests.js';

const ENTRIES = [...ROUTES, ...ACTIONS];

const APP_SECRET = 'the secret of an application that is trusted';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const claimsOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));

function signedWith(secret, claims, kid) {
  const signed = `${encode({ alg: 'HS256', typ: 'JWT', kid })}.${encode(claims)}`;
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`;
}

async function byApplication({ admin, user, c }, name = 'shop') {
  await admin.must('PUT', `/v1/keys/${name}`, { secret: APP_SECRET + name });
  return signedWith(APP_SECRET + name, { sub: user, admin: true, grants: { [c]: 'viewer', [HOME]: 'editor' } }, name);
}

const granted = (claims) => (s) => {
  const { grants, ...rest } = claims(s);
  return s.token({ grants: { [HOME]: 'editor', ...grants }, ...rest });
};
const plainUser = granted(() => ({}));
const onCollection = (role, name) => granted(({ c }) => ({ grants: { [name ?? c]: role } }));
const onDocument = (role) => granted(({ c, d }) => ({ documents: { [c]: { [d]: role } } }));
const asMember = (role) => async (s, d) => (await s.admin.must('PUT', s.path(`/members/${s.user}`, d), { role })) && plainUser(s);
const byLink = (role) => async (s, d) => (await s.admin.must('POST', s.path('/links', d), { role })).token;
const asGuest = (role) => async (s, d) => guestToken(await byLink(role)(s, d), 'Guest');
const asHeir = async (s) => (await s.admin.must('PATCH', s.path('/meta'), { owner: s.user })) && plainUser(s);
const asAdmin = (s) => s.token({ admin: true });

/** The same on a neighbour, whose id starts like the document's. */
const nextDoor = (enter) => async (s) => (await s.admin.must('PUT', s.path('', `${s.d}-2`))) && enter(s, `${s.d}-2`);

const role = (name, enter, rights, traits) => ({ name, enter, rights: ['token', ...rights.split(' ')], ...traits });

const LEVELS = { viewer: ['view'], editor: ['view', 'edit'], owner: ['view', 'edit', 'own'] };
const rightsOn = (roles) => Object.entries(roles).flatMap(([service, name]) => LEVELS[name].map((level) => `${service}-${level}`)).join(' ');
const onServices = (roles) =>
  role(`a user with ${JSON.stringify(roles)}`, granted(() => ({ grants: Object.fromEntries(Object.entries(roles).map(([service, name]) => [`@${service}`, name])) })), `jwt ${rightsOn(roles)}`);

const OUTSIDERS = [
  role('a user without grants', (s) => s.token(), 'jwt'),
  role('an owner of another collection', granted(({ c }) => ({ grants: { [`${c}2`]: 'owner', [c.slice(0, -1)]: 'owner' } })), 'jwt'),
  role('an owner of other documents by token', granted(({ c, d }) => ({ documents: { [c]: { [`${d}-2`]: 'owner', '*': 'owner' }, [`${c}2`]: { [d]: 'owner' } } })), 'jwt'),
  role('an owner of another document by membership', nextDoor(asMember('owner')), 'jwt'),
  role('a guest of another document', nextDoor(asGuest('editor')), ''),
];

const ROLES = [
  ...OUTSIDERS,
  role('a viewer of the collection', onCollection('viewer'), 'jwt view list'),
  role('an editor of the collection', onCollection('editor'), 'jwt view edit manage list create'),
  role('an owner of the collection', onCollection('owner'), 'jwt view edit manage own list create'),
  role('a viewer of all collections', onCollection('viewer', '*'), 'jwt view list locks-view ids-view transactions-view'),
  role("a viewer by an application's token, whose claim to be an admin does not count", byApplication, 'jwt view list'),
  role('a viewer of the document by token', onDocument('viewer'), 'jwt view'),
  role('an editor of the document by token', onDocument('editor'), 'jwt view edit manage'),
  role('an owner of the document by token', onDocument('owner'), 'jwt view edit manage own'),
  role('a viewer by membership', asMember('viewer'), 'jwt view'),
  role('an editor by membership', asMember('editor'), 'jwt view edit'),
  role('an owner by membership', asMember('owner'), 'jwt view edit manage own', { isMember: true }),
  role('the creator', onCollection('editor'), 'jwt view edit manage own list create', { isCreator: true }),
  role('the creator with a token for viewing', onCollection('viewer'), 'jwt view list', { isCreator: true }),
  role('the creator with a token for elsewhere', plainUser, 'jwt', { isCreator: true }),
  role('a user who was handed the document', asHeir, 'jwt view edit manage own', { isMember: true }),
  role('a view link', byLink('viewer'), 'view'),
  role('an edit link', byLink('editor'), 'view edit'),
  role('a guest by a view link', asGuest('viewer'), 'view'),
  role('a guest by an edit link', asGuest('editor'), 'view edit'),
  onServices({ locks: 'viewer', ids: 'editor', transactions: 'owner' }),
  onServices({ locks: 'editor', ids: 'owner', transactions: 'viewer' }),
  onServices({ locks: 'owner', ids: 'viewer', transactions: 'editor' }),
];

const ADMIN = role('an admin', asAdmin, `jwt view edit manage own list create admin ${rightsOn({ locks: 'owner', ids: 'owner', transactions: 'owner' })}`);

const revoked = (bodyFor) => async (s, real) => (await s.admin.must('POST', '/v1/tokens/revoke', bodyFor(real))) && real;

/** Each makes its credential from an admin's real token. `old` has some that were made long before. */
const BAD_CREDENTIALS = {
  'no token': () => '',
  'a token that is no JWT': () => 'letmein',
  'alg none': (_, real) => `${encode({ alg: 'none', typ: 'JWT' })}.${real.split('.')[1]}.`,
  'a token signed with another key': (_, real) => signedWith('another key', claimsOf(real)),
  'a token signed with the empty key': (_, real) => signedWith('', claimsOf(real)),
  'a real token with other claims': async (s, real) => (await s.token()).replace(/\..*\./, `.${real.split('.')[1]}.`),
  'a real token without its signature': (_, real) => real.replace(/[^.]*$/, ''),
  'a token revoked as such': revoked((token) => ({ token })),
  'a token revoked by its jti': revoked((token) => ({ jti: claimsOf(token).jti })),
  'a token of a revoked user': revoked((token) => ({ sub: claimsOf(token).sub })),
  'a token whose key is retired': (_, __, old) => old.retired,
  'an expired token': (_, __, old) => clockToPass(claimsOf(old.expired).exp * 1000).then(() => old.expired),
  async 'a token of an application that is no longer trusted'(s) {
    const token = await byApplication(s, 'former');
    await new Rest(s.node, token).must('GET', '/v1/me');
    await s.admin.must('DELETE', '/v1/keys/former');
    return token;
  },
  'a forged link': () => `rl_${'A'.repeat(32)}`,
  async 'a guest by a revoked link'(s) {
    const { id, token } = await s.admin.must('POST', s.path('/links'), { role: 'editor' });
    await s.admin.must('DELETE', s.path(`/links/${id}`));
    return guestToken(token, 'Guest');
  },
  async 'an expired link'(s) {
    const { token } = await s.admin.must('POST', s.path('/links'), { role: 'editor', expires_in: 1 });
    await clockToPass(Date.now() + 1000);
    return token;
  },
};

const describe = (entry, request) => `${entry.name}, which needs ${entry.needs.join(' and ') || 'nothing'}: ${JSON.stringify(request)}`;

/** An HTTP status, or for an action `done`; the code of a refusal; or that with which the socket closed. */
function outcomeOf(entry, answer) {
  if (entry.isAction) return answer.error?.code ?? 'done';
  return answer.status < 400 ? answer.status : `${answer.status} ${answer.json.code} ${answer.json.outcome}`;
}

/** All that an admin can see of a scene, and how many writes have succeeded through its node. */
async function stateOf(scene) {
  const { admin, node, c } = scene;
  const paths = [...['', '/meta', '/ops', '/names', '/locks', '/access'].map((view) => scene.path(view)), `/v1/docs/${c}`, `/v1/docs/${c}?trash=true`];
  const [metrics, { members }, ...views] = await Promise.all([node.metrics(), admin.must('GET', '/v1/members'), ...paths.map((path) => admin.send('GET', path))]);
  return {
    writes: metrics['rowlock_writes_total{outcome="committed"}'] ?? assert.fail('no count of writes'),
    members: members.map(({ id, wanted }) => [id, wanted]),
    views: views.map(({ text }) => text),
  };
}

test('the table has every route and every action', () => {
  const namesOf = (entries) => [...new Set(entries.map(({ name }) => withStars(name)))].sort();
  assert.deepEqual(namesOf(ROUTES), servedRoutes());
  assert.deepEqual(namesOf(ACTIONS), servedActions());
});

describeWithCluster('roles', {}, (cluster) => {
  const old = {};
  let follower;
  let collectionCount = 0;

  before(async () => {
    const leader = await cluster.leader();
    follower = cluster.nodes.find((node) => node !== leader);
    old.retired = cluster.token;
    cluster.token = (await new Rest(leader).must('POST', '/v1/tokens/rotate')).token;
    for (const node of cluster.nodes) node.token = cluster.token;
    old.expired = await follower.createToken({ sub: 'late', admin: true, expires_in: 1 });
  });

  function scenesFor(role) {
    const c = `shelf-${++collectionCount}-x`;
    return (isTrashed) => Scene.make(cluster, follower, role, { c, isTrashed });
  }

  /** `beforeSending` comes once all that the requests refer to exists. */
  async function assertRefused(scene, entries, expected, beforeSending) {
    const requests = [];
    for (const entry of entries) requests.push(await entry.prepare(scene));
    await beforeSending();
    const before = await stateOf(scene);
    for (const [i, entry] of entries.entries()) assert.equal(outcomeOf(entry, await send(scene, requests[i])), expected(entry), describe(entry, requests[i]));
    assert.deepEqual(await stateOf(scene), before);
  }

  function testRole(role) {
    it(`gives ${role.name} exactly its rights`, async () => {
      const makeScene = scenesFor(role);
      const isAllowed = (entry) => entry.needs.every((right) => role.rights.includes(right));
      for (const isTrashed of [false, true]) {
        const refused = ENTRIES.filter((entry) => !isAllowed(entry) && Boolean(entry.isTrashed) === isTrashed);
        if (!refused.length) continue;
        const scene = await makeScene(isTrashed);
        await assertRefused(scene, refused, (entry) => (entry.isAction ? 'ERR_FORBIDDEN' : '403 ERR_FORBIDDEN refused'), () => scene.socket());
      }
      const expected = (entry) => entry.status ?? (entry.endsMembership && role.isMember ? 1008 : 'done');
      for (const entries of [ACTIONS, ROUTES]) {
        await sendEach(entries.filter(isAllowed), makeScene, (entry, answer, request) => assert.equal(outcomeOf(entry, answer), expected(entry), describe(entry, request)));
      }
    });
  }

  ROLES.forEach(testRole);

  for (const [name, spoil] of Object.entries(BAD_CREDENTIALS)) {
    it(`turns away ${name}`, async () => {
      const scene = await scenesFor({ enter: asAdmin, rights: ['jwt', 'edit'] })();
      const guarded = ROUTES.filter(({ needs }) => needs.length);
      await assertRefused(scene, guarded, () => '401 ERR_UNAUTHORIZED refused', async () => (scene.caller.token = await spoil(scene, scene.caller.token, old)));
      const { token } = scene.caller;
      await sendEach(ROUTES.filter(({ needs }) => !needs.length), () => scene, (entry, answer) => assert.equal(answer.status, entry.status, entry.name));

      // No action can be sent without a socket, and none takes it over.
      await assert.rejects(cluster.socket({ node: follower, token }), /401/);
      const socket = await cluster.socket({ node: follower, token: await scene.token() });
      assert.equal((await socket.request({ a: 'token', token })).error.code, 'ERR_UNAUTHORIZED');
      assert.equal((await socket.request({ a: 'f', c: scene.c, d: scene.d })).error.code, 'ERR_FORBIDDEN');
    });
  }

  const MARKED = ['content', 'title', 'folder', 'id', 'collection', 'author', 'member', 'version', 'presence', 'lobby', 'live'];
  const marker = (kind) => `classified-${kind}`;

  /** Fills the scene's document and its surroundings with markers. Returns a function that adds more, for those who listen. */
  async function plant(scene) {
    const { admin, c, d } = scene;
    const author = new Rest(follower, await scene.token({ sub: marker('author'), grants: { '*': 'owner' } }));
    const described = { text: `one\ntwo\nthree\n${marker('content')}\n`, title: marker('title'), folder: marker('folder') };
    for (const path of [scene.path(), scene.path('', marker('id')), scene.path('', `bin${d.slice(3)}`), `/v1/docs/${marker('collection')}/${d}`]) await author.must('PUT', path, described);
    await author.must('DELETE', scene.path('', `bin${d.slice(3)}`));
    await author.must('PUT', scene.path(`/members/${marker('member')}`), { role: 'viewer' });
    await author.must('PUT', scene.path(`/names/${marker('version')}`));
    await author.must('POST', scene.path('/locks'), { index: 14, ttl: LONG_TTL_MS });
    const socket = await cluster.socket({ node: follower, token: author.token });
    const cursor = (ch, name, pv) => socket.request({ a: 'p', ch, id: `${name} ${d}`, pv, c, d, v: 1, t: 'rich-text', p: { index: 0, length: 0, name } });
    await cursor(`${c}.${d}`, marker('presence'), 1);
    return async () => {
      await admin.must('POST', scene.path('/ops'), { op: [{ insert: marker('live') }] });
      await cursor('lobby', marker('lobby'), 1);
      // Once this has come, so has whatever of the lobby was set before it.
      await (await cluster.socket({ node: follower })).request({ a: 'p', ch: 'lobby', id: `last ${d}`, pv: 1, p: 'last' });
    };
  }

  const transcriptOf = (answer) => (answer.headers ? JSON.stringify([answer.status, answer.headers, answer.text]) : JSON.stringify(answer));

  /** All that the caller can get to see by reading, paging and listening. */
  async function lookAround(scene, plantMore) {
    const seen = [];
    const socket = await scene.socket();
    for (const entry of ENTRIES.filter(({ isRead, needs, name }) => isRead && needs.length && name !== 'GET /v1/backup')) seen.push(transcriptOf(await send(scene, await entry.prepare(scene))));
    for (const path of ['/v1/docs', '/v1/shared', '/v1/sessions']) {
      for (let after = ''; after !== null; ) {
        const page = await scene.caller.must('GET', `${path}?limit=${scene.may(['admin']) ? 1000 : 1}&after=${after}`);
        seen.push(JSON.stringify(page), Buffer.from((after = page.next) ?? '', 'base64url').toString());
      }
    }
    await plantMore();
    if (scene.may(['jwt'])) await until('the presence in the lobby', () => socket.inbox.some(({ id }) => id === `last ${scene.d}`));
    await socket.request({ a: 'nf', id: 0, c: scene.c, d: scene.d });
    return [...seen, JSON.stringify(socket.inbox)].join('\n');
  }

  it('shows an admin every marker', async () => {
    const scene = await scenesFor(ADMIN)();
    const seen = await lookAround(scene, await plant(scene));
    assert.deepEqual(MARKED.filter((kind) => !seen.includes(marker(kind))), []);
  });

  for (const outsider of OUTSIDERS) {
    it(`tells ${outsider.name} nothing, not even whether the document exists`, async () => {
      const scene = await scenesFor(outsider)();
      const plantMore = await plant(scene);
      // Of equal lengths, as are then the answers: a document in the trash, one never written, and an empty collection.
      const standIns = [[scene.d, `bin${scene.d.slice(3)}`], [scene.d, `nil${scene.d.slice(3)}`], [scene.c, `empty${scene.c.slice(5)}`]];
      let seen = '';
      for (const entry of ENTRIES.filter(({ needs }) => !scene.may(needs))) {
        const request = JSON.stringify(await entry.prepare(scene));
        const answer = transcriptOf(await send(scene, JSON.parse(request)));
        for (const [real, other] of standIns.filter(([real]) => request.includes(real))) {
          assert.equal(transcriptOf(await send(scene, JSON.parse(request.replaceAll(real, other)))).replaceAll(other, real), answer, request);
        }
        seen += answer;
      }
      assert.deepEqual((seen + (await lookAround(scene, plantMore))).match(/.{0,200}classified.{0,100}/gi), null);
    });
  }

  // Last, since it removes a node.
  testRole(ADMIN);
});
