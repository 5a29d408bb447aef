// docs/openapi.json against the server. Here an object may have only the members that its schema names.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { it, test } from 'node:test';

import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';

import { describeWithCluster } from '../support/cluster.js';
import { Rest } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { until } from '../support/wait.js';
import { ROUTES, Scene, send, sendEach, servedRoutes, withStars } from './requests.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const TEXT = read('docs/openapi.json');

/** Those of HTTP itself, and those that only browsers act on. */
const GENERAL_HEADER = /^(accept|connection|upgrade|sec-websocket-.*|content-(type|length|security-policy)|transfer-encoding|cache-control|vary|x-content-type-options|referrer-policy|cross-origin-opener-policy|service-worker-allowed)$/;

const closed = (_, value) => (value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value);
const { paths, components } = JSON.parse(TEXT.replaceAll('#/components/schemas/', 'schemas#/$defs/'), closed);
const resolve = (item) => (item.$ref ? item.$ref.split('/').slice(2).reduce((holder, key) => holder[key], components) : item);

const ajv = new Ajv({ strictTypes: false }).addSchema({ $defs: components.schemas }, 'schemas');
const assertFits = (schema, value, what) => assert.ok(ajv.validate(schema, value), `${what}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);

/** A parameter or header is text, which may stand for a number or a boolean. */
function assertTextFits(schema, text, what) {
  if (!(/^(\d+|true|false)$/.test(text) && ajv.validate(schema, JSON.parse(text)))) assertFits(schema, String(text), what);
}

const OPERATIONS = Object.entries(paths).flatMap(([path, { parameters = [], ...methods }]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    name: `${method.toUpperCase()} ${path}`,
    pattern: new RegExp(`^${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, '(?<$1>[^/]*)')}$`),
    parameters: [...parameters, ...(operation.parameters ?? [])].map(resolve),
  })),
);

function assertRequestIsDescribed(operation, { method, path, body, headers = {} }) {
  const url = new URL(path, 'http://node');
  const given = {
    path: Object.entries(`${method} ${url.pathname}`.match(operation.pattern).groups ?? {}),
    query: [...url.searchParams],
    header: Object.entries(headers).filter(([name]) => !GENERAL_HEADER.test(name)),
  };
  for (const [place, entries] of Object.entries(given)) {
    for (const [name, text] of entries) {
      const parameter = operation.parameters.find((each) => each.in === place && each.name.toLowerCase() === name);
      assertTextFits(parameter?.schema ?? assert.fail(`${operation.name} has no parameter ${name}`), text, `${name} of ${operation.name}`);
    }
  }
  if (body === undefined) assert.ok(!operation.requestBody?.required, `${operation.name} needs no body`);
  else assertFits(operation.requestBody.content[typeof body === 'string' ? 'text/plain' : 'application/json'].schema, body, `the body of ${operation.name}`);
}

/** Returns the key of the response that describes it. */
function assertAnswerIsDescribed(operation, answer) {
  const what = `${answer.status} of ${operation.name}`;
  const key = [String(answer.status), `${String(answer.status)[0]}XX`].find((each) => operation.responses[each]) ?? assert.fail(`nothing describes ${what}: ${answer.text}`);
  const { headers = {}, content } = resolve(operation.responses[key]);

  const described = new Map(Object.entries(headers).map(([name, header]) => [name.toLowerCase(), resolve(header)]));
  for (const [name, { required }] of described) assert.ok(!required || answer.headers[name], `${what} lacks ${name}`);
  for (const [name, text] of Object.entries(answer.headers).filter(([name]) => !GENERAL_HEADER.test(name))) {
    assertTextFits(described.get(name)?.schema ?? assert.fail(`${what} has ${name}`), text, `${name} of ${what}`);
  }

  if (!content) {
    assert.equal(answer.text, '', what);
    return key;
  }
  const [type] = answer.headers['content-type'].split(';');
  const { schema } = content[type] ?? content['*/*'] ?? assert.fail(`${what} is ${type}`);
  if (schema) assertFits(schema, type.endsWith('json') ? answer.json : answer.text, what);
  return key;
}

test('a stock validator takes the description, and all of its schemas compile', async () => {
  const validator = new Validator();
  assert.deepEqual(await validator.validate(JSON.parse(TEXT)), { valid: true });
  assert.equal(validator.version, '3.1');
  validator.resolveRefs();
  for (const schema of Object.values(components.schemas)) ajv.compile(schema);
  assert.equal(new Set(OPERATIONS.map(({ operationId }) => operationId)).size, OPERATIONS.length);
});

test('the description has exactly the routes of the server, and only its error codes', () => {
  assert.deepEqual(OPERATIONS.map(({ name }) => withStars(name)).sort(), servedRoutes());
  const codes = read('src/base/error.h').match(/ERR_\w+/g);
  assert.deepEqual(TEXT.match(/ERR_\w+/g).filter((code) => !codes.includes(code)), []);
});

test('the description asks for a token where the server does', () => {
  const open = OPERATIONS.filter(({ security }) => security?.length === 0);
  assert.deepEqual(open.map(({ name }) => name).sort(), ROUTES.filter(({ needs }) => !needs.length).map(({ name }) => name).sort());
});

describeWithCluster('real answers fit the description', { settings: ['--max-user-sessions', '4'] }, (cluster) => {
  const unseen = new Set(OPERATIONS.flatMap(({ name, responses }) => Object.keys(responses).map((key) => `${name} ${key}`)));
  const ADMIN = { enter: (scene) => scene.token({ admin: true }), rights: ['jwt', 'edit', 'admin', 'locks-edit', 'transactions-edit'] };
  const makeScene = (isTrashed, role = ADMIN) => Scene.make(cluster, cluster.nodes[0], role, { c: 'described', isTrashed });

  function check(request, answer) {
    const line = `${request.method} ${request.path.split('?')[0]}`;
    const operation = OPERATIONS.find(({ pattern }) => pattern.test(line));
    unseen.delete(`${operation.name} ${assertAnswerIsDescribed(operation, answer)}`);
    if (answer.status < 400) assertRequestIsDescribed(operation, request);
    return answer;
  }

  async function expect(status, user, method, path, body, headers) {
    const answer = check({ method, path, body, headers }, await user.send(method, path, body, headers));
    assert.equal(answer.status, status, `${method} ${path}: ${answer.text}`);
    return answer;
  }

  it('serves the file as it is', async () => {
    assert.equal((await new Rest(cluster.nodes[0], '').send('GET', '/v1/openapi.json')).text, TEXT);
  });

  it('for callers without a token, and without rights', async () => {
    const scene = await makeScene(false, { enter: (s) => s.token(), rights: ['token', 'jwt'] });
    const nobody = { caller: new Rest(scene.node, '') };
    for (const entry of ROUTES) {
      const request = await entry.prepare(scene);
      check(request, await send(nobody, request));
      if (!scene.may(entry.needs)) check(request, await send(scene, request));
    }
  });

  it('for a document that does not exist, and for bad bodies', async () => {
    const scene = await makeScene();
    for (const entry of ROUTES.filter(({ name }) => name.includes('{d}'))) {
      const request = await entry.prepare(scene);
      for (const odd of [{ path: request.path.replace(scene.d, `no-${entry.name.replace(/\W/g, '')}`) }, ...(request.body ? [{ body: Buffer.of(255) }] : [])]) {
        check({ ...request, ...odd }, await send(scene, { ...request, ...odd }));
      }
    }
  });

  it('for a document with locks, presence, sharing and a refused edit', async () => {
    const scene = await makeScene();
    const { admin, c, d } = scene;
    const [{ token }] = await Promise.all([scene.link(), scene.member(), scene.name(), scene.othersLock()]);
    await admin.must('POST', scene.path('/links'), { role: 'editor', expires_in: 600 });
    const socket = await scene.socket();
    await socket.request({ a: 'p', ch: `${c}.${d}`, id: 'cursor', pv: 1, c, d, v: 1, t: 'rich-text', p: { index: 0, length: 0 } });
    assert.ok((await socket.request({ a: 'op', c, d, v: 1, seq: 1, op: [{ retain: 9 }, { insert: 'x' }] })).refused);
    for (const view of ['/ops', '/names', '/access', '/locks', '/presence', '/rows?start=1&limit=2', `/rows?from=${await scene.row()}`, '/export', '/export?format=json&v=1', '/export?format=markdown']) {
      await expect(200, admin, 'GET', scene.path(view));
    }
    await expect(200, admin, 'GET', '/v1/sessions?limit=1&after=');
    await expect(200, admin, 'GET', `/v1/docs/${c}?limit=1&sort=changed&folder=&prefix=d`);
    await expect(200, admin, 'PUT', scene.path('/names/first'));
    await expect(200, new Rest(scene.node, token), 'GET', '/v1/me');
    await expect(200, new Rest(scene.node, token), 'GET', scene.path('/meta'));
    await expect(200, new Rest(scene.node, await scene.token({ sub: 'bystander' })), 'GET', '/v1/shared');
    await expect(423, admin, 'DELETE', scene.path());
    await expect(423, admin, 'POST', scene.path('/locks'), { whole: true });

    const json = `${scene.path()}-json`;
    await expect(201, admin, 'PUT', json, { type: 'json0', data: { list: [1] } }, { 'if-none-match': '*' });
    const { secret, fence } = (await expect(201, admin, 'POST', `${json}/locks`, { path: ['list', 0], ttl: LONG_TTL_MS })).json;
    await expect(423, admin, 'POST', `${json}/ops`, { op: [{ p: ['list', 0], na: 1 }] });
    await expect(200, admin, 'POST', `${json}/ops`, { op: [{ p: ['list', 0], na: 1 }] }, { 'rowlock-session': secret, 'rowlock-fence': fence, 'if-match': '"1"' });
    await expect(201, admin, 'POST', `${json}/locks`, { whole: true, wait: 1000 }, { 'rowlock-session': secret });
    for (const view of ['', '/ops', '/locks', '/presence', '/meta']) await expect(200, admin, 'GET', json + view);
    await expect(409, admin, 'GET', `${json}/rows`);
    await expect(200, admin, 'GET', `/v1/docs/${c}?consistency=stale`);
  });

  it('for conditions, retries and other refusals', async () => {
    const scene = await makeScene();
    const { admin } = scene;
    const asset = await ROUTES.find(({ name }) => name.includes('assets')).prepare(scene);
    for (const path of ['/', asset.path, '/v1/openapi.json', scene.path(), scene.path('/text')]) {
      await expect(304, admin, 'GET', path, undefined, { 'if-none-match': (await admin.send('GET', path)).headers.etag });
    }
    await expect(200, admin, 'PUT', scene.path('/mode'), { mode: 'strict' }, { 'idempotency-key': 'once' });
    for (const [status, method, view, body, headers] of [
      [422, 'PUT', '/mode', { mode: 'open' }, { 'idempotency-key': 'once' }],
      [423, 'PUT', '/text', 'unlocked'],
      [412, 'PATCH', '/meta', { title: 'Late' }, { 'if-match': '"0"' }],
      [413, 'PATCH', '/meta', { title: 'x'.repeat(513) }],
      [409, 'PUT', '/members/ada', { role: 'viewer' }, { 'rowlock-fence': 1 }],
      [409, 'GET', '?v=99&consistency=stale'],
      [409, 'PUT', '', {}],
      [400, 'PUT', '', { type: 'unknown' }],
      [400, 'POST', '/ops', { op: [{ retain: 99 }, { insert: 'x' }] }],
      [501, 'GET', '/rows?v=1'],
      [200, 'POST', '/purge'],
      [410, 'GET', '/text?v=1'],
      [410, 'POST', '/ops', { v: 1, op: [] }],
    ]) {
      await expect(status, admin, method, scene.path(view), body, headers);
    }
    for (const status of [201, 201, 201, 201, 429]) await expect(status, scene.caller, 'POST', '/v1/sessions', { ttl: LONG_TTL_MS });
    await expect(404, admin, 'GET', '/assets/none');
    await expect(409, admin, 'POST', '/v1/sessions/1/renew', undefined, { 'rowlock-session': 'ended' });
    await expect(404, admin, 'DELETE', '/v1/members/99');
    const late = { c: scene.c, d: scene.d, v: 9, ts: 2, after: 1, src: 'old', seq: 1, del: true };
    assert.equal((await expect(200, admin, 'POST', '/v1/import', { edits: [late] })).json.problems.length, 1);
  });

  it('for transactions that are refused or unfinished', async () => {
    const admin = new Rest(cluster.nodes[0], await cluster.nodes[0].createToken({ sub: 'coordinator', admin: true }));
    await expect(409, admin, 'POST', '/v1/transactions/refused/prepare', { if: [{ fence: 1 }], do: [] });
    await expect(409, admin, 'POST', '/v1/transactions/refused/commit');
    await expect(200, admin, 'GET', '/v1/transactions/refused');
    await expect(404, admin, 'POST', '/v1/transactions', { do: [{ c: 'described', d: 'none', del: true }] });

    const { url } = await admin.must('PUT', '/v1/destinations/deaf', { url: `${admin.node.url}/deaf` });
    const saga = { pattern: 'saga', steps: [{ action: url, compensate: url }, { action: url, compensate: url }] };
    await expect(202, admin, 'POST', '/v1/coordinated', saga);
    await expect(202, admin, 'PUT', '/v1/coordinated/stuck', { pattern: 'two-phase', steps: [{ transaction: { do: [] } }, { prepare: url, commit: url, abort: url }] });
    await until('its second step', async () => (await expect(202, admin, 'GET', '/v1/coordinated/stuck')).json.steps[1].attempts);
    for (const verb of ['retry', 'abort']) await expect(202, admin, 'POST', `/v1/coordinated/stuck/${verb}`);
    await until('its first step to be undone', async () => (await admin.must('GET', '/v1/coordinated/stuck')).steps[0].state === 'aborted');
    await expect(202, admin, 'POST', '/v1/coordinated/stuck/resolve', { step: 0 });
  });

  it('for every request that succeeds', async () => {
    await sendEach(ROUTES, makeScene, (entry, answer, request) => assert.equal(check(request, answer).status, entry.status, entry.name));
  });

  it('for a node without a quorum', async () => {
    const [node, ...others] = cluster.nodes;
    await Promise.all(others.map((other) => other.kill()));
    await until('the node to notice', async () => check({ method: 'GET', path: '/readyz' }, await node.requestOnce('GET', '/readyz')).status === 503);
    await expect(200, new Rest(node), 'GET', '/v1/members');
  });

  it('and each success and refusal that it describes has been seen', () => {
    assert.deepEqual([...unseen].filter((name) => !name.endsWith('5XX')), []);
  });
});
