// An application moves from a real ShareDB on a real MongoDB. `make test-migration` runs this.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

import WebSocketJSONStream from '@teamwork/websocket-json-stream';
import { WebSocketServer } from 'ws';

import { Client, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { assertEnded, rowlock } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { Child, run } from '../support/program.js';
import { Random } from '../support/random.js';
import { until } from '../support/wait.js';
import { KINDS, atTime, atVersion, essence } from './edits.js';
import { EXIT_INCOMPLETE } from './exports.js';

const installed = createRequire(resolve('build/migration/package.json'));
const [Backend, ShareDbMongo] = ['sharedb', 'sharedb-mongo'].map((name) => installed(name));
for (const { type } of Object.values(KINDS)) if (type.name !== 'json0') Backend.types.register(type);

const WRITERS = 3;
const EDITS_PER_ROUND = 20;
const DOCUMENTS = Object.keys(KINDS).flatMap((kind) => ['kept', 'recreated', 'deleted'].map((id) => ({ kind, collection: `app.${kind}`, id })));
const LAYOUTS = { lines: [], array: ['--jsonArray', '--pretty'], canonical: ['--jsonFormat=canonical', '--pretty', '--sort={"_id":-1}'] };

async function startMongo(cluster) {
  const [port, data] = [cluster.ports.spare(), join(cluster.directory, 'mongo')];
  mkdirSync(data);
  const mongod = new Child('mongod', ['--dbpath', data, '--bind_ip', HOST, '--port', port, '--nounixsocket']);
  await until('mongod to listen', () => {
    assert.ok(mongod.isRunning, mongod.stdout + mongod.stderr);
    return mongod.stdout.includes('Waiting for connections');
  });
  return { mongod, uri: `mongodb://${HOST}:${port}/app` };
}

async function startShareDb(cluster, { mongod, uri }) {
  const db = new ShareDbMongo(`${uri}?w=1`);
  // It removes the op that lost a race, unless it dies first. Here it never does.
  db._deleteOp = (collection, id, done) => done();
  const backend = new Backend({ db });
  backend.use('submit', (request, next) => {
    request.op.m.by = { name: 'ada', at: new Date() };
    next();
  });
  const port = cluster.ports.spare();
  const server = new WebSocketServer({ host: HOST, port });
  server.on('connection', (socket) => backend.listen(new WebSocketJSONStream(socket).on('error', () => {})));
  await once(server, 'listening');
  cluster.atTearDown(async () => {
    server.close();
    await promisify(backend.close.bind(backend))();
    await mongod.stop();
  });
  return { url: `ws://${HOST}:${port}`, database: await promisify(db.getDbs.bind(db))() };
}

async function editConcurrently(docs, kind, random) {
  await Promise.all(docs.map(async (doc) => {
    const own = random.fork();
    for (let i = 0; i < EDITS_PER_ROUND; i++) await call(doc, 'submitOp', KINDS[kind].op(own, doc.data));
  }));
  await Promise.all(docs.map((doc) => call(doc, 'fetch')));
}

async function live(writers, { kind, collection, id }, random) {
  const docs = writers.map((writer) => writer.connection.get(collection, id));
  for (let round = 0; round < (id === 'recreated' ? 2 : 1); round++) {
    if (round) await call(docs[1], 'del');
    await call(docs[round], 'create', KINDS[kind].initial(), KINDS[kind].type.uri);
    await Promise.all(docs.map((doc) => call(doc, 'subscribe')));
    await editConcurrently(docs, kind, random);
  }
  if (id === 'deleted') await call(docs[2], 'del');
}

async function exportAll({ uri }, database, directory, options) {
  for (const { name } of await database.listCollections().toArray()) {
    const args = ['--uri', uri, '--collection', name, '--out', join(directory, `${name}.json`), ...options];
    assertEnded(await run('mongoexport', args), 0, /exported/);
  }
  if (process.env.KEEP_EXPORT) cpSync(directory, join(process.env.KEEP_EXPORT, directory.split('/').at(-1)), { recursive: true });
}

async function assertSameHistory(old, moved, database, { collection, id }) {
  const { v: last } = await atVersion(old, collection, id, null);
  for (let v = 0; v <= last; v++) {
    assert.deepEqual(await atVersion(moved, collection, id, v), await atVersion(old, collection, id, v), `${collection}/${id} at ${v}`);
  }
  // Past its last op's time, ShareDB answers with the latest version, even if earlier ops are stamped later.
  const { _m: { mtime } } = await database.collection(collection).findOne({ _id: id });
  const times = await database.collection(`o_${collection}`).distinct('m.ts', { d: id });
  for (const time of times.filter((each) => each <= mtime)) {
    assert.deepEqual(await atTime(moved, collection, id, time), await atTime(old, collection, id, time), `${collection}/${id} at ${time} ms`);
  }
  return last;
}

testWithCluster('an application moves from ShareDB and MongoDB', {}, async (cluster, t) => {
  const random = new Random('migration');
  const mongo = await startMongo(cluster);
  const { url, database } = await startShareDb(cluster, mongo);
  let writersUrl = url;
  const writers = Array.from({ length: WRITERS }, () => new Client(() => [writersUrl]));
  const old = new Client([url]);
  t.after(() => [old, ...writers].forEach((client) => client.close()));

  const expired = { kind: 'text', collection: 'app.text', id: 'expired' };
  await Promise.all([...DOCUMENTS, expired].map((document) => live(writers, document, random.fork())));
  await database.collection('o_app.text').deleteMany({ d: 'expired', v: { $lt: 10 } });
  await database.collection('users').insertOne({ name: 'ada', joined: new Date() });
  await Promise.all(writers.map((writer) => writer.goOffline()));

  const reports = [];
  for (const [name, options] of Object.entries(LAYOUTS)) {
    const directory = join(cluster.directory, name);
    await exportAll(mongo, database, directory, options);
    const result = await rowlock(cluster, ['import', 'sharedb', directory, '--author-field', 'by.name', '--json']);
    assertEnded(result, EXIT_INCOMPLETE, /^$/);
    reports.push(JSON.parse(result.stdout));
  }
  const [first, ...repeats] = reports;
  for (const { documents, skipped, partial, ignored } of reports) {
    assert.deepEqual([documents, skipped, partial.map(({ id }) => id), ignored.length], [DOCUMENTS.length + 1, [], ['expired'], 1]);
  }
  for (const repeat of repeats) assert.deepEqual([repeat.edits_written, repeat.edits_present], [0, first.edits_written]);
  assert.ok(first.orphan_ops > 0, 'no op lost a race');

  const moved = cluster.client();
  const versions = await Promise.all(DOCUMENTS.map((document) => assertSameHistory(old, moved, database, document)));
  assert.equal(first.edits_with_author, versions.reduce((sum, count) => sum + count));
  assert.deepEqual(await atVersion(moved, 'app.text', 'expired', null), await atVersion(old, 'app.text', 'expired', null));
  t.diagnostic(`${first.edits_with_author} versions are the same; ${first.orphan_ops} orphan ops were passed over`);

  // The same clients type while they are away, and then find another server at the other end.
  const alive = [...DOCUMENTS, expired].filter(({ id }) => id !== 'deleted');
  const docsOf = ({ collection, id }) => writers.map((writer) => writer.connection.get(collection, id));
  const editing = Promise.all(alive.map((document) => editConcurrently(docsOf(document), document.kind, random.fork())));
  writersUrl = cluster.nodes[0].socketUrl();
  await Promise.all([editing, ...writers.map((writer) => writer.goOnline())]);
  for (const document of alive) {
    const [before, after] = await Promise.all([old, moved].map((client) => atVersion(client, document.collection, document.id, null)));
    assert.equal(after.v, before.v + WRITERS * EDITS_PER_ROUND);
    for (const { version, type, data } of docsOf(document)) assert.deepEqual(essence({ v: version, type, data }), after);
  }
  assert.deepEqual(writers.flatMap((writer) => writer.errors), []);
});
