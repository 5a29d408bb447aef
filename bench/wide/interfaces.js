// The ways into a node, behind one set of verbs. Each has only the verbs that it offers.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import WebSocket from 'ws';
import { RedisWire } from '../../tests/redis/wire.js';
import { ZooKeeperWire } from '../../tests/zookeeper/wire.js';
import { ask, until } from '../scenario.js';
import { BUILD_DIRECTORY, REDIS_PORT_OFFSET, ZOOKEEPER_PORT_OFFSET } from '../servers.js';
import { Socket } from '../socket.js';

const WEB = fileURLToPath(new URL('../../web/', import.meta.url));
const C = 'bench';
const IN_FLIGHT = 200;
const PAGE = 1000;
const IDS_AT_ONCE = 10_000;
// Longer than any case, so that nothing needs renewing.
export const TTL_MS = 600_000;

/** Calls `start` for 0 to `count - 1`, with `width` of them under way. */
export async function pipeline(count, start, width = IN_FLIGHT) {
  const results = [];
  let next = 0;
  await Promise.all(Array.from({ length: width }, async () => {
    for (let index; (index = next++) < count; ) results[index] = await start(index);
  }));
  return results;
}

const oneByOne = (count, start) => pipeline(count, start, 1);

async function allPages(member, read) {
  const pages = [await read({ limit: PAGE })];
  while (pages.at(-1).next) pages.push(await read({ limit: PAGE, after: pages.at(-1).next }));
  return pages.flatMap((page) => page[member]);
}

async function allEdits(read) {
  const edits = [];
  for (let page; !page || edits.length < page.v; edits.push(...page.ops)) page = await read({ from: edits.length, limit: PAGE });
  return edits;
}

const idsBy = (take) => async (count) =>
  (await oneByOne(Math.ceil(count / IDS_AT_ONCE), (turn) => take(Math.min(IDS_AT_ONCE, count - turn * IDS_AT_ONCE)))).flat();

async function openSocket(run, address, usesMsgpack) {
  const socket = await Socket.open(address, run.token, { ca: run.certificates[address], usesMsgpack });
  let id = 0;
  const request = (a, fields) => socket.ask(a, undefined, { id: ++id, ...fields });
  let hasSession = false;
  async function lockAll(targets) {
    hasSession = true;
    const lock = (target) => request('lock', { ttl: TTL_MS, ...target });
    return [await lock(targets[0]), ...(await pipeline(targets.length - 1, (index) => lock(targets[index + 1])))];
  }
  const unlockAll = async () => hasSession && ((hasSession = false), request('end'));
  return {
    socket,
    request,
    create: (d, type, data, c = C) => socket.submit(d, 0, { c, create: { type, data } }),
    fetch: async (d) => (await socket.ask('f', d)).data.data,
    subscribe: async (d) => (await socket.ask('s', d)).data.data,
    past: async (d, v) => (await request('nf', { d, v })).data,
    edit: (d, v, op) => socket.submit(d, v, { op }),
    type: (d, v, ops) => pipeline(ops.length, (index) => socket.submit(d, v + index, { op: ops[index] })),
    restore: (d, v) => request('restore', { d, v }),
    delete: (d, v) => socket.submit(d, v, { del: true }),
    query: (c, q, a = 'qf') => request(a, { c, q }),
    lockRows: (d, indexes) => lockAll(indexes.map((index) => ({ d, index }))),
    lockPaths: (d, paths) => lockAll(paths.map((path) => ({ d, path }))),
    lockNames: (names) => lockAll(names.map((name) => ({ name }))),
    unlockAll,
    ids: idsBy(async (count) => (await request('ids', { kind: 'snowflake', count })).ids),
    who: (d) => request('who', { d }),
    feed: (c, after, count) =>
      new Promise((resolve, reject) => {
        const events = [];
        socket.onPush = (news) => (news.error ? reject(new Error(news.error.message)) : events.push(...news.events) >= count && resolve(events));
        request('feed', { collections: [c], after }).catch(reject);
      }),
    close: () => unlockAll().finally(() => socket.close()),
  };
}

function openRest(run, address) {
  const agent = new (run.certificates[address] ? https : http).Agent({ keepAlive: true });
  const headers = { accept: 'application/json' };
  const send = (method, path, body) => ask({ ...run, agent, headers }, address, method, `/v1/${path}`, body);
  const call = async (method, path, body) => JSON.parse(await send(method, path, body && JSON.stringify(body)));
  const get = (path, query) => call('GET', `${path}?${new URLSearchParams(query)}`);
  let session;
  async function lockAll(targets, lock) {
    session = await call('POST', 'sessions', { ttl: TTL_MS });
    headers['rowlock-session'] = session.secret;
    return oneByOne(targets.length, (index) => lock(targets[index]));
  }
  return {
    call,
    create: (d, type, data) => call('PUT', `docs/${C}/${d}`, { type, data }),
    fetch: async (d, c = C) => (await get(`docs/${c}/${d}`)).data,
    past: async (d, v) => (await get(`docs/${C}/${d}`, { v })).data,
    edit: (d, v, op) => call('POST', `docs/${C}/${d}/ops`, { v, op }),
    put: (d, text) => send('PUT', `docs/${C}/${d}/text`, text),
    rows: async (d) => (await get(`docs/${C}/${d}/rows`)).rows,
    append: (d, text) => call('POST', `docs/${C}/${d}/rows`, { text }),
    export: (d, format) => send('GET', `docs/${C}/${d}/export?format=${format}`),
    history: (d) => allEdits((range) => get(`docs/${C}/${d}/ops`, range)),
    restore: (d, v) => call('POST', `docs/${C}/${d}/restore`, { v }),
    delete: (d) => call('DELETE', `docs/${C}/${d}`),
    copy: (d, to) => call('POST', `docs/${C}/${d}/copy`, { d: to }),
    purge: (d) => call('POST', `docs/${C}/${d}/purge`),
    list: (c) => allPages('docs', (page) => get(`docs/${c}`, page)),
    lockRows: (d, indexes) => lockAll(indexes, (index) => call('POST', `docs/${C}/${d}/locks`, { index })),
    lockNames: (names) => lockAll(names, (name) => call('POST', `locks/${name}`, {})),
    locks: async (d) => (await get(`docs/${C}/${d}/locks`)).locks,
    names: (prefix) => allPages('locks', (page) => get('locks', { prefix, ...page })),
    ids: idsBy(async (count) => (await call('POST', 'ids', { kind: 'snowflake', count })).ids),
    transact: (transaction) => call('POST', 'transactions', transaction),
    who: (d) => get(`docs/${C}/${d}/presence`),
    async feed(collection, after, count) {
      const events = [];
      for (let page = { cursor: after, more: true }; page.more && events.length < count; events.push(...page.events)) page = await get('changes', { collection, after: page.cursor, limit: PAGE });
      return events;
    },
    async close() {
      if (session) await call('DELETE', `sessions/${session.session}`);
      agent.destroy();
    },
  };
}

/** A function that runs the program once, and returns what it printed. */
const runnerOf = (program, { token, interrupted, data, certificates, authorityFile }, address) => async (args, input = '') => {
  const env = { ROWLOCK_URL: `${certificates[address] ? 'https' : 'http'}://${address}`, ROWLOCK_CACERT: authorityFile, ROWLOCK_TOKEN: token, TMPDIR: data };
  const running = promisify(execFile)(program, args.map(String), { env, signal: interrupted, maxBuffer: Infinity });
  running.child.stdin.on('error', () => {}).end(typeof input === 'string' ? input : JSON.stringify(input));
  return (await running).stdout;
};

const linesOf = (text) => text.split('\n').slice(0, -1);
const valuesOf = (text) => linesOf(text).map((line) => JSON.parse(line));

function openCli(run, address) {
  const command = runnerOf(run.rowlock, run, address);
  const doc = (verb, d, options = [], input = undefined) => command(['doc', verb, `${C}/${d}`, ...options], input);
  const json = async (args, input) => JSON.parse(await command([...args, '--json'], input));
  return {
    command: json,
    create: (d, type, data) => doc('put', d, ['--type', type, '--data'], JSON.stringify(data)),
    fetch: async (d) => (await json(['doc', 'cat', `${C}/${d}`])).data,
    past: async (d, v) => (await json(['doc', 'cat', `${C}/${d}`, '--version', v])).data,
    edit: (d, v, op) => doc('edit', d, ['--base', v], op),
    put: (d, text) => doc('put', d, [], text),
    rows: async (d) => (await json(['doc', 'rows', `${C}/${d}`])).rows,
    append: (d, text) => command(['row', 'insert', `${C}/${d}`], text),
    export: (d, format) => doc('export', d, ['--format', format]),
    history: (d) => json(['doc', 'log', `${C}/${d}`]),
    restore: (d, v) => doc('restore', d, ['--version', v]),
    delete: (d) => doc('rm', d),
    list: (c) => json(['doc', 'ls', c]),
    locks: async (d) => (await json(['doc', 'locks', `${C}/${d}`])).locks,
    names: (prefix) => json(['lock', 'ls', '--prefix', prefix]),
    ids: async (count) => linesOf(await command(['id', 'snowflake', '--count', count])),
    transact: (transaction) => json(['txn', 'run'], transaction),
    feed: async (c, after, count) => valuesOf(await command(['changes', '--collection', c, '--after', after, '--limit', count, '--no-follow', '--json'])),
  };
}

function openLibrary(run, address) {
  const program = runnerOf(join(BUILD_DIRECTORY, 'bench/library'), run, address);
  const call = (verb, { c = C, d = '', argument = '', body }) => program([verb, c, d, argument], body);
  const values = async (...args) => valuesOf(await call(...args));
  const past = async (d, v) => (await values('fetch', { d, argument: v }))[0].data;
  return {
    create: (d, type, data) => call('create', { d, argument: type, body: JSON.stringify(data) }),
    fetch: (d) => past(d, 0),
    past,
    edit: (d, v, op) => call('edit', { d, argument: v, body: op }),
    put: (d, text) => call('put', { d, body: text }),
    rows: (d) => values('rows', { d }),
    append: (d, text) => call('append', { d, body: text }),
    export: (d, format) => call('export', { d, argument: format }),
    history: (d) => values('history', { d }),
    restore: (d, v) => call('restore', { d, argument: v }),
    delete: (d) => call('delete', { d }),
    list: (c) => values('list', { c }),
    locks: async (d) => (await values('locks', { d }))[0].locks,
    names: (prefix) => values('names', { argument: prefix }),
    ids: async (count) => linesOf(await call('ids', { argument: count })),
    transact: async (transaction) => (await values('transact', { body: transaction }))[0],
    feed: (c, after, count) => values('feed', { c, d: after, argument: count }),
  };
}

let javaScriptClient;

/** Bundled beside the packages that it imports. */
function loadJavaScriptClient() {
  const outfile = join(WEB, 'node_modules/.cache/bench-client.mjs');
  createRequire(WEB)('esbuild').buildSync({ entryPoints: [join(WEB, 'client/src/index.ts')], outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return import(outfile);
}

async function openJavaScript(run, address) {
  const { connect } = await (javaScriptClient ??= loadJavaScriptClient());
  const client = connect({ endpoints: [`http://${address}`], token: run.token, createSocket: (url) => new WebSocket(url, { maxPayload: 0 }) });
  await until(run, 'the client to connect', () => client.state === 'online');
  const { api } = client;
  const at = (d) => api.document(C, d);
  const held = [];
  const dataOf = ({ shared: { data } }) => (data.ops ? { ops: data.ops } : data);
  return {
    create: (d, type, data) => at(d).put({ type, data }),
    fetch: async (d) => (await at(d).snapshot()).data,
    subscribe: async (d) => dataOf(await client.open(C, d)),
    past: async (d, v) => (await at(d).snapshot({ v })).data,
    edit: (d, v, op) => at(d).submit({ v, op }),
    async type(d, v, ops) {
      const document = await client.open(C, d);
      for (const op of ops) document.shared.submitOp(op);
      await document.saved();
    },
    put: (d, text) => at(d).putText(text),
    rows: async (d) => (await at(d).rows()).rows,
    append: (d, text) => at(d).insertRows({ text }),
    export: async (d, format) => (await at(d).export(format)).text(),
    history: (d) => allEdits((range) => at(d).ops(range)),
    restore: (d, v) => at(d).restore({ v }),
    delete: (d) => at(d).delete(),
    list: (c) => allPages('docs', (page) => api.list(c, page)),
    async lockRows(d, indexes) {
      const document = await client.open(C, d);
      await oneByOne(indexes.length, (turn) => document.lock({ index: indexes[turn] }));
    },
    lockNames: (names) => oneByOne(names.length, async (turn) => held.push(await api.locks.acquire(names[turn], { ttl: TTL_MS }))),
    locks: async (d) => (await at(d).locks()).locks,
    names: (prefix) => allPages('locks', (page) => api.locks.list({ prefix, ...page })),
    ids: idsBy((count) => api.ids.take('snowflake', count)),
    transact: (transaction) => api.transactions.run(transaction),
    who: (d) => at(d).presence(),
    async feed(c, after, count) {
      const events = [];
      for await (const event of api.feed.follow({ collections: [c], after })) if (events.push(event) === count) break;
      return events;
    },
    close: () => pipeline(held.length, (index) => held[index].release(), 8).finally(() => client.close()),
  };
}

const portOf = (address, offset) => Number(address.split(':')[1]) + offset;

async function openRedis({ token, certificates }, address) {
  const redis = await RedisWire.connect(portOf(address, REDIS_PORT_OFFSET), { ca: certificates[address] });
  await redis.call('AUTH', token);
  return redis;
}

const openZooKeeper = ({ token, certificates }, address) =>
  ZooKeeperWire.connect({ port: portOf(address, ZOOKEEPER_PORT_OFFSET), ca: certificates[address], token, timeout: 40_000 });

function openEventStream({ token, interrupted }, address) {
  async function feed(collection, after, count) {
    const request = http.get(`http://${address}/v1/changes?${new URLSearchParams({ collection, after, token })}`, { agent: false, signal: interrupted });
    const events = [];
    const [response] = await once(request, 'response');
    // Hanging up is an error too. Any other shows as missing events.
    for await (const line of createInterface(response).on('error', () => {})) {
      if (line.startsWith('data: ') && events.push(JSON.parse(line.slice('data: '.length))) === count) break;
    }
    request.destroy();
    return events;
  }
  return { feed };
}

/** `open(run, address)` gives the verbs, and perhaps `close`. */
export const INTERFACES = {
  ws: { open: (run, address) => openSocket(run, address, false) },
  msgpack: { open: (run, address) => openSocket(run, address, true) },
  'ws+tls': { open: (run, address) => openSocket(run, address, false), usesTls: true },
  'msgpack+tls': { open: (run, address) => openSocket(run, address, true), usesTls: true },
  rest: { open: openRest },
  'rest+tls': { open: openRest, usesTls: true },
  sse: { open: openEventStream },
  cli: { open: openCli },
  'cli+tls': { open: openCli, usesTls: true },
  c: { open: openLibrary },
  'c+tls': { open: openLibrary, usesTls: true },
  js: { open: openJavaScript },
  redis: { open: openRedis },
  'redis+tls': { open: openRedis, usesTls: true },
  zookeeper: { open: openZooKeeper },
  'zookeeper+tls': { open: openZooKeeper, usesTls: true },
};

export const SOCKETS = ['ws', 'msgpack', 'ws+tls', 'msgpack+tls'];
export const OVER_HTTP = ['rest', 'rest+tls', 'cli', 'c', 'js'];
export const EVERYWHERE = [...SOCKETS, ...OVER_HTTP];
