// Every route and every WebSocket action, with the rights that docs/access.md says it needs:
//
//   view, edit, own   that role on the document
//   manage            its owner, or an editor whose token says so
//   list, create      a role on the whole collection; that of an editor
//   token, jwt        any token or link; no link
//   admin
//   locks-view, ids-edit, transactions-own, ...   that role on the service
//
// A request gets what it refers to from a `Scene`, which makes each thing when it is first asked for.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';

import { Rest } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { within } from '../support/wait.js';
import { IN_TRASH, READ, action, route, withSecret } from './entries.js';
import { SERVICE_ACTIONS, SERVICE_ROUTES } from './service-requests.js';

/** A collection that the tokens of most roles may write to. */
export const HOME = 'home';

const DOC = '/v1/docs/{c}/{d}';
const RICH_TEXT = 'http://sharejs.org/types/rich-text/v1';
const KEY_SECRET = 'what the application signs its tokens with';
const UPGRADE = { connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': '13', 'sec-websocket-key': `${'A'.repeat(22)}==` };

const FRONT = new URL('../../src/front/', import.meta.url);
const source = (path) => readFileSync(new URL(path, FRONT), 'utf8');
const allSources = () => readdirSync(FRONT, { recursive: true }).filter((path) => path.endsWith('.c')).map(source);

/** Such as `GET /v1/docs/*`. */
export const servedRoutes = () => [...allSources().join().matchAll(/\{\s*"([A-Z]+)",\s*"(\/[^"]*)"/g)].map(([, method, path]) => `${method} ${path}`).sort();
export const servedActions = () => [...source('websocket/connection.c').matchAll(/ACTION\(\s*"([^"]+)"/g)].map(([, name]) => name).sort();
export const withStars = (route) => route.replace(/\{\w+\}/g, '*');

let sceneCount = 0;

/** One document, and a caller. */
export class Scene {
  #made = new Map();

  /** `role.enter(scene)` gives the caller's token, and `role.rights` says what it may do. */
  static async make(cluster, node, role, { c, isTrashed }) {
    const name = String(++sceneCount).padStart(5, '0');
    const scene = Object.assign(new Scene(), { cluster, node, role, c, d: `doc-${name}`, user: `user-${name}`, admin: new Rest(node) });
    const creator = role.isCreator ? new Rest(node, await scene.token({ grants: { [c]: 'editor' } })) : scene.admin;
    await creator.must('PUT', scene.path(), { text: 'one\ntwo\nthree\n' });
    scene.caller = new Rest(node, await role.enter(scene));
    if (isTrashed) await scene.admin.must('DELETE', scene.path());
    return scene;
  }

  path(view = '', d = this.d) {
    return `/v1/docs/${this.c}/${d}${view}`;
  }

  token(claims) {
    return this.node.createToken({ sub: this.user, ...claims });
  }

  may(needs) {
    return needs.every((right) => this.role.rights.includes(right));
  }

  #once(name, make) {
    if (!this.#made.has(name)) this.#made.set(name, make());
    return this.#made.get(name);
  }

  row = () => this.#once('row', async () => (await this.admin.must('GET', this.path('/rows'))).rows[0].id);
  name = () => this.#once('name', () => this.admin.must('PUT', this.path('/names/first')).then(() => 'first'));
  member = () => this.#once('member', () => this.admin.must('PUT', this.path('/members/bystander'), { role: 'viewer' }).then(() => 'bystander'));
  link = () => this.#once('link', () => this.admin.must('POST', this.path('/links'), { role: 'viewer' }));
  key = () => this.#once('key', () => this.admin.must('PUT', '/v1/keys/app', { secret: KEY_SECRET }).then(() => 'app'));
  session = () => this.#once('session', () => this.caller.must('POST', '/v1/sessions', { ttl: LONG_TTL_MS }));
  othersToken = () => this.#once('others token', () => this.token({ sub: `not-${this.user}`, grants: { [this.c]: 'editor' } }));
  othersLock = () => this.#once('others lock', async () => new Rest(this.node, await this.othersToken()).must('POST', this.path('/locks'), { index: 8, ttl: LONG_TTL_MS }));

  /** Somebody else's, for a caller who cannot take one. */
  async ownLock() {
    if (!this.may(['edit'])) return this.othersLock();
    const { secret } = await this.session();
    return { secret, ...(await this.caller.must('POST', this.path('/locks'), { index: 4 }, { 'rowlock-session': secret })) };
  }

  /** The caller's, which acts for its session. */
  socket() {
    return this.#once('socket', async () => {
      const { session, secret } = await this.session();
      return this.cluster.socket({ node: this.node, token: this.caller.token, rowlock: { session, secret } });
    });
  }

  get spareNode() {
    return this.cluster.nodes.findLast((node) => node !== this.node);
  }
}

const jtiOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).jti;
const tokenOf = (scene) => (scene.may(['jwt']) ? scene.token() : scene.caller.token);

async function anyAsset({ admin }) {
  return { file: (await admin.send('GET', '/')).text.match(/\/assets\/([^"]+)"/)[1] };
}

export const ROUTES = [
  route('GET /', '', 200),
  route('GET /assets/{file}', '', 200, anyAsset),
  route('GET /v1/openapi.json', '', 200),
  route('GET /healthz', '', 200),
  route('GET /readyz', '', 200),

  route('GET /ws', 'token', 101, { headers: UPGRADE }),
  route('GET /v1/status', 'token', 200),
  route('GET /v1/endpoints', 'token', 200),
  route('GET /metrics', 'jwt', 200),
  route('GET /v1/me', 'token', 200),
  route('GET /v1/shared', 'token', 200),
  route('GET /v1/docs', 'token', 200),
  route('GET /v1/sessions', 'token', 200),
  route('POST /v1/sessions', 'token', 201, { body: { ttl: 500 } }),
  route('POST /v1/sessions/{session}/renew', 'token', 200, async (s) => withSecret(await s.session())),
  route('DELETE /v1/sessions/{session}', 'token', 200, async (s) => withSecret(await s.session()), { usesUp: true }),
  route('DELETE /v1/sessions/{session}', 'admin', 200, async (s) => withSecret(await s.othersLock()), { usesUp: true }),
  route('POST /v1/tokens/revoke', 'jwt', 200, async (s) => ({ body: { token: await tokenOf(s) } })),
  route('POST /v1/tokens/revoke', 'admin', 200, async (s) => ({ body: { token: await s.othersToken() } }), { usesUp: true }),
  route('POST /v1/tokens/revoke', 'admin', 200, async (s) => ({ body: { jti: jtiOf(await s.othersToken()) } }), { usesUp: true }),
  route('POST /v1/tokens/revoke', 'admin', 200, (s) => ({ body: { sub: `not-${s.user}` } }), { usesUp: true }),

  route('GET /v1/folders/{c}', 'list', 200),
  route('GET /v1/docs/{c}', 'list', 200),
  route('GET /v1/docs/{c}', 'list', 200, { query: 'trash=true' }, IN_TRASH),
  route('POST /v1/docs/{c}', 'create', 201, { body: { text: 'new', title: 'New', folder: 'a/b' } }),

  route(`GET ${DOC}`, 'view', 200),
  route(`GET ${DOC}`, 'view', 200, { query: 'consistency=stale' }),
  route(`GET ${DOC}`, 'view', 200, { query: 'v=1' }, IN_TRASH),
  route(`GET ${DOC}/text`, 'view', 200, async (s) => ({ query: `name=${await s.name()}` })),
  route(`GET ${DOC}/export`, 'view', 200, { query: 'format=html' }),
  route(`GET ${DOC}/meta`, 'view', 200),
  route(`GET ${DOC}/meta`, 'view', 200, {}, IN_TRASH),
  route(`GET ${DOC}/mode`, 'view', 200),
  route(`GET ${DOC}/rows`, 'view', 200),
  route(`GET ${DOC}/rows/{row}`, 'view', 200, async (s) => ({ row: await s.row() })),
  route(`GET ${DOC}/ops`, 'view', 200),
  route(`GET ${DOC}/names`, 'view', 200),
  route(`GET ${DOC}/locks`, 'view', 200),
  route(`GET ${DOC}/presence`, 'view', 200),
  route(`POST ${DOC}/copy`, 'view create', 201),
  route(`POST ${DOC}/copy`, 'view jwt', 201, { body: { c: HOME } }),

  route(`PUT ${DOC}`, 'edit', 200, { body: { data: [{ insert: 'one\ntwo\nthree\nfour\n' }], title: 'Replaced' } }),
  route(`PUT ${DOC}/text`, 'edit', 200, { body: 'one\ntwo\nthree\nfive\n' }),
  route(`POST ${DOC}/ops`, 'edit', 200, { body: { v: 1, op: [{ retain: 1 }, { insert: 'x' }] } }),
  route(`PATCH ${DOC}/meta`, 'edit', 200, { body: { title: 'Renamed' } }),
  route(`POST ${DOC}/rows`, 'edit', 201, async (s) => ({ body: { text: 'new', after: await s.row() } })),
  route(`PUT ${DOC}/rows/{row}`, 'edit', 200, async (s) => ({ row: await s.row(), body: { text: 'once' } })),
  route(`PUT ${DOC}/names/{name}`, 'edit', 201, { name: 'new', body: { v: 1 } }),
  route(`POST ${DOC}/restore`, 'edit', 200, { body: { v: 1 } }),
  route(`POST ${DOC}/revert`, 'edit', 200, async (s) => ({ body: { v: (await s.admin.must('POST', s.path('/ops'), { op: [{ insert: 'x' }] })).v - 1 } }), { usesUp: true }),
  route(`DELETE ${DOC}/names/{name}`, 'edit', 200, async (s) => ({ name: await s.name() })),
  route(`DELETE ${DOC}/locks/{fence}`, 'edit', 200, async (s) => withSecret(await s.ownLock())),
  route(`DELETE ${DOC}/rows/{row}`, 'edit', 200, async (s) => ({ row: await s.row() }), { usesUp: true }),
  route(`POST ${DOC}/locks`, 'edit', 201, { body: { index: 0 } }, { usesUp: true }),
  route(`PUT ${DOC}/mode`, 'edit', 200, { body: { mode: 'strict' } }, { usesUp: true }),

  route(`PATCH ${DOC}/meta`, 'manage', 200, { body: { folder: 'moved' } }),
  route(`PUT ${DOC}`, 'manage', 200, { body: { text: 'one\ntwo\nthree\n', folder: 'put' } }),
  route(`PUT ${DOC}/text`, 'manage', 200, { body: 'one\ntwo\nthree\n', query: 'folder=put/text' }),
  route(`DELETE ${DOC}`, 'manage', 200, {}, { usesUp: true }),
  route(`POST ${DOC}/undelete`, 'manage', 201, {}, { ...IN_TRASH, usesUp: true }),
  route(`POST ${DOC}/revert`, 'manage', 201, { body: { v: 1 } }, { ...IN_TRASH, usesUp: true }),
  route(`POST ${DOC}/restore`, 'manage', 201, { body: { v: 1 } }, { ...IN_TRASH, usesUp: true }),
  route(`PUT ${DOC}`, 'manage', 201, { body: { type: 'json0', data: { anew: true } } }, { ...IN_TRASH, usesUp: true }),
  route(`PUT ${DOC}/text`, 'manage', 201, { body: 'anew', query: 'type=text&title=Anew' }, { ...IN_TRASH, usesUp: true }),

  route(`PUT ${DOC}/members/{user}`, 'own', 200, { user: 'friend', body: { role: 'editor' } }),
  route(`PUT ${DOC}/members/{user}`, 'own', 200, (s) => ({ user: s.user, body: { role: 'owner' }, headers: { 'idempotency-key': s.path('/members') } })),
  route(`POST ${DOC}/links`, 'own', 201, { body: { role: 'editor', expires_in: 3600 } }),
  route(`GET ${DOC}/access`, 'own', 200),
  route(`DELETE ${DOC}/members/{user}`, 'own', 200, async (s) => ({ user: await s.member() })),
  route(`DELETE ${DOC}/links/{link}`, 'own', 200, async (s) => ({ link: (await s.link()).id })),
  route(`DELETE ${DOC}/locks/{fence}`, 'own', 200, async (s) => ({ fence: (await s.othersLock()).fence, query: 'break=true' }), { usesUp: true }),
  route(`PATCH ${DOC}/meta`, 'own', 200, (s) => ({ body: { owner: s.user } }), { usesUp: true }),
  route(`POST ${DOC}/purge`, 'own', 200, {}, { usesUp: true }),
  route(`POST ${DOC}/purge`, 'own', 200, (s) => ({ headers: { 'idempotency-key': s.path('/purge') } }), { ...IN_TRASH, usesUp: true }),

  ...SERVICE_ROUTES,

  route('POST /v1/tokens', 'admin', 201, (s) => ({ body: { sub: s.user, admin: true, grants: { a: 'owner' }, documents: { b: { c: 'viewer' } }, expires_in: 60 } })),
  route('POST /v1/tokens/rotate', 'admin', 201, { body: { grace: 3600 } }),
  route('PUT /v1/keys/{name}', 'admin', 201, (s) => ({ name: `new-${s.d}`, body: { secret: KEY_SECRET, algorithm: 'HS256', issuer: 'shop', audience: 'rowlock', admin: true } })),
  route('PUT /v1/keys/{name}', 'admin', 200, async (s) => ({ name: await s.key(), body: { secret_base64: btoa(KEY_SECRET) } })),
  route('GET /v1/keys', 'admin', 200),
  route('DELETE /v1/keys/{name}', 'admin', 200, async (s) => ({ name: await s.key() })),
  route('POST /v1/import', 'admin', 200, (s) => ({ body: { edits: [{ c: s.c, d: `imported-${s.d}`, v: 0, ts: 1, user: 'old', create: { type: 'text', data: 'old' } }] } })),
  route('GET /v1/backup', 'admin', 200),
  route('POST /v1/checks', 'admin', 202),
  route('GET /v1/members', 'admin', 200),
  route('POST /v1/invites', 'admin', 201, { body: { standby: true, expires_in: 60 } }),
  route('POST /v1/leader', 'admin', 202, async (s) => ({ body: { id: (await s.cluster.leader()).id } })),
  route('POST /v1/members/{id}/promote', 'admin', 202, (s) => ({ id: s.spareNode.id })),
  route('POST /v1/members/{id}/demote', 'admin', 202, (s) => ({ id: s.spareNode.id })),
  route('DELETE /v1/members/{id}', 'admin', 202, async (s) => {
    if (s.may(['admin'])) await s.spareNode.stop(); // or it would end by itself
    return { id: s.spareNode.id };
  }),
];

const about = (more) => ({ c, d }, id) => ({ id, c, d, ...more });
const edit = (more) => ({ c, d }, seq) => ({ c, d, seq, ...more });

export const ACTIONS = [
  ...SERVICE_ACTIONS,
  action('hs', 'token', () => ({ id: null, protocol: 1, protocolMinor: 2 })),
  action('pp', 'token', () => ({}), READ),
  action('token', 'token', (s, id) => ({ id, token: s.caller.token })),
  action('renew', 'token', (_, id) => ({ id })),
  action('qu', 'token', (_, id) => ({ id }), READ),
  action('ps', 'jwt', (_, seq) => ({ ch: 'lobby', seq }), READ),
  action('p', 'jwt', (s, pv) => ({ ch: 'lobby', id: `in-lobby-${s.user}`, pv, p: 'here' })),
  action('pr', 'token', ({ c, d }) => ({ ch: `${c}.${d}` }), READ),
  action('pu', 'token', ({ c, d }, seq) => ({ ch: `${c}.${d}`, seq }), READ),

  action('qf', 'list', ({ c }, id) => ({ id, c, q: {} }), READ),
  action('qs', 'list', ({ c, d }, id) => ({ id, c, q: { _id: d } }), READ),

  action('f', 'view', about(), READ),
  action('f', 'view', about({ v: 0 }), { ...READ, ...IN_TRASH }),
  action('s', 'view', about({ v: 0 }), READ),
  action('u', 'view', about(), READ),
  action('bf', 'view', ({ c, d }) => ({ c, b: [d] }), READ),
  action('bs', 'view', ({ c, d }) => ({ c, b: { [d]: 0 } }), READ),
  action('bu', 'view', ({ c, d }) => ({ c, b: [d] }), READ),
  action('bf', 'view list', ({ c, d }) => ({ c, b: [d, 'not-granted'] }), READ),
  action('nf', 'view', about({ v: 1 }), READ),
  action('nt', 'view', about({ ts: null }), READ),
  action('who', 'view', about(), READ),
  action('ps', 'view', ({ c, d }, seq) => ({ ch: `${c}.${d}`, seq }), READ),
  action('p', 'view', ({ c, d }, pv) => ({ ch: `${c}.${d}`, id: 'plain', pv, p: 'here' })),
  action('p', 'view', ({ c, d }, pv) => ({ ch: `${c}.${d}`, id: 'cursor', pv, c, d, v: 1, t: RICH_TEXT, p: { index: 0, length: 0 } })),

  action('op', 'edit', edit({ v: 1, op: [{ insert: 'x' }] })),
  action('restore', 'edit', about({ v: 1 })),
  action('unlock', 'edit', async (s, id) => ({ id, fence: (await s.ownLock()).fence })),
  action('lock', 'edit', about({ index: 0 })),
  action('break', 'own', async (s, id) => ({ id, c: s.c, d: s.d, fence: (await s.othersLock()).fence })),
  action('mode', 'edit', about({ mode: 'strict' })),
  action('end', 'token', (_, id) => ({ id }), { usesUp: true }),

  action('op', 'manage', edit({ v: 1, del: true }), { usesUp: true }),
  action('op', 'manage', edit({ v: 2, create: { type: 'text' } }), { ...IN_TRASH, usesUp: true, endsMembership: true }),
  action('restore', 'manage', about({ v: 1 }), { ...IN_TRASH, usesUp: true }),
];

async function sendUpgrade({ node, token }, { path, headers }) {
  const sent = get(node.url + path, { agent: false, headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) } });
  const [response, upgraded] = await within('a handshake', Promise.race([once(sent, 'response'), once(sent, 'upgrade')]));
  upgraded?.destroy();
  const text = upgraded ? '' : Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, headers: response.headers, text, json: text && JSON.parse(text) };
}

/** Sends what an entry has prepared, as the scene's caller. */
export async function send(scene, request) {
  if (request.headers?.upgrade) return sendUpgrade(scene.caller, request);
  if (request.method) return scene.caller.send(request.method, request.path, request.body, request.headers);
  const socket = await scene.socket();
  if (request.a === 'op') return socket.request(request).catch((error) => ({ error: { code: socket.closure?.code ?? error } }));
  socket.send(request);
  // The server also sends `pr` and `p` unasked.
  return socket.take((reply) => reply.a === request.a && (reply.a === 'pr' ? !reply.ch : reply.a !== 'p' || (reply.id === request.id && reply.pv === request.pv)));
}

/** Sends each entry in order, and calls `check(entry, answer, request)`. `makeScene(isTrashed)` replaces scenes that are used up. */
export async function sendEach(entries, makeScene, check) {
  const scenes = new Map();
  for (const entry of entries) {
    const isTrashed = Boolean(entry.isTrashed);
    if (!scenes.has(isTrashed)) scenes.set(isTrashed, await makeScene(isTrashed));
    const request = await entry.prepare(scenes.get(isTrashed));
    check(entry, await send(scenes.get(isTrashed), request), request);
    if (entry.usesUp) scenes.delete(isTrashed);
  }
}
