// `import sharedb` into a cluster, and the route behind it.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { call } from '../support/client.js';
import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { standIn } from '../support/http.js';
import { COLLECTION } from '../support/node.js';
import { EXIT, assertEnded, withQuorum } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { Random } from '../support/random.js';
import { KINDS, atTime, atVersion, essence } from './edits.js';
import { EXIT_INCOMPLETE, Exported, filesOf, writeFiles } from './exports.js';

const MAX_DOCUMENT_BYTES = 100_000;

function typed(id, count) {
  const document = new Exported(id).create('');
  while (document.now.v < count) document.edit(document.now.v % 2 ? ['ab'] : [{ d: 2 }]);
  return document;
}

describeWithCluster('importing', { settings: ['--max-document-size', MAX_DOCUMENT_BYTES] }, (cluster) => {
  const attempt = (documents, args = [], environment = {}) =>
    withQuorum(cluster, ['import', 'sharedb', writeFiles(cluster.directory, filesOf(documents)), '--json', ...args], { environment });

  async function importAll(documents, status = EXIT.done, environment = {}) {
    const result = await attempt(documents, [], environment);
    assert.equal(result.status, status, result.stdout + result.stderr);
    return JSON.parse(result.stdout);
  }

  const post = (edits, options) => cluster.nodes[0].request('POST', '/v1/import', { body: JSON.stringify({ edits }), ...options });

  async function assertHolds(client, document) {
    assert.deepEqual(await atVersion(client, COLLECTION, document.id, null), essence(document.now));
  }

  /** Passes requests on to a node that runs. `meddle` may return true to lose the answer. */
  async function through(meddle) {
    let count = 0;
    const url = await standIn(cluster, async (request, response) => {
      const body = Buffer.concat(await request.toArray());
      const answer = cluster.startedNodes[0].requestOnce('POST', request.url, { body }).catch(() => null);
      const [isLost, passed] = await Promise.all([meddle(++count), answer]);
      if (isLost || !passed) request.socket.destroy();
      else response.writeHead(passed.status).end(passed.body);
    });
    return { ROWLOCK_URL: url };
  }

  test('every version arrives with its time and source, and a second run changes nothing', async () => {
    const random = new Random('import');
    const documents = Object.keys(KINDS).map((kind) => new Exported(kind, kind).create().editRandomly(random, 15).del().create().editRandomly(random, 5));
    const first = await importAll(documents);
    assert.deepEqual([first.documents, first.edits_written, first.edits_present], [5, 5 * 23, 0]);
    const client = cluster.client();
    for (const { id, versions, ops } of documents) {
      for (const version of versions) assert.deepEqual(await atVersion(client, COLLECTION, id, version.v), essence(version));
      assert.equal((await atTime(client, COLLECTION, id, ops[0].m.ts + 7500)).v, 8);
    }
    const socket = await cluster.socket();
    socket.send({ a: 'f', c: COLLECTION, d: 'text', v: 22 });
    const [{ src, seq, op }, expected] = [await socket.next(), documents[1].ops.at(-1)];
    assert.deepEqual([src, seq, op], [expected.src, expected.seq, expected.op]);

    await call(await client.subscribe('text'), 'submitOp', ['typed since']);
    assert.deepEqual(await importAll(documents), { ...first, edits_written: 0, edits_present: 5 * 23 });
  });

  test('an op that ShareDB committed counts once when its client resends it, as whichever user', async () => {
    const document = typed('resent', 4);
    await importAll([document]);
    const { v, src, seq, op } = document.ops.at(-1);
    const socket = await cluster.socket({ token: await cluster.tokenFor('ada'), id: src });
    assert.equal((await socket.submit(document.id, v, { src, seq, op })).v, v);
    await assertHolds(cluster.client(), document);
  });

  test('a later export adds what is new, unless someone has written meanwhile', async () => {
    const documents = [typed('quiet', 3), typed('busy', 3)];
    await importAll(documents);
    const client = cluster.client();
    await call(await client.subscribe('busy'), 'submitOp', ['mine']);
    await cluster.nodes[0].putText('taken', 'mine');
    for (const document of documents) document.edit(['x']).edit(['y']).edit(['z']);
    const bare = typed('taken', 2);

    for (const keptOps of [2, 0]) {
      bare.ops.length = keptOps;
      const report = await importAll([...documents, bare], EXIT_INCOMPLETE);
      assert.deepEqual([report.documents, report.edits_written, report.skipped.map(({ id }) => id)], [1, keptOps ? 3 : 0, ['busy', 'taken']]);
      assert.match(report.skipped[0].reason, /has it at version 4, with edits that are not these/);
    }
    await assertHolds(client, documents[0]);
    assert.deepEqual([(await cluster.nodes[0].snapshot('busy')).v, await cluster.nodes[0].text('taken')], [4, 'mine']);
  });

  test('a snapshot without its ops keeps its version, and can be edited', async () => {
    const documents = [typed('expired', 9), typed('expired and deleted', 9).del()];
    for (const { ops } of documents) ops.shift();
    const first = await importAll(documents, EXIT_INCOMPLETE);
    assert.deepEqual([first.edits_written, first.partial.length, first.skipped], [2, 2, []]);
    const client = cluster.client();
    for (const document of documents) await assertHolds(client, document);
    const doc = await client.subscribe('expired');
    await call(doc, 'submitOp', ['more']);
    assert.equal(doc.version, 10);
    assert.deepEqual(await importAll(documents, EXIT_INCOMPLETE), { ...first, edits_written: 0, edits_present: 2 });
  });

  test("MongoDB's own types arrive as ShareDB's clients saw them", async () => {
    const wrapped = [
      { $date: '2021-03-04T10:00:00.5+0100' }, { $date: { $numberLong: '-1' } }, { $date: 86400000 }, { $oid: 'ab'.repeat(12) },
      { $numberDouble: 'NaN' }, { $binary: { base64: 'aGk=', subType: '00' } }, { $binary: 'aGk=', $type: '00' }, { $date: 'soon' },
    ];
    await importAll([new Exported('wrapped', 'list').create(wrapped)]);
    assert.deepEqual((await cluster.nodes[0].snapshot('wrapped')).data, [
      '2021-03-04T09:00:00.500Z', '1969-12-31T23:59:59.999Z', '1970-01-02T00:00:00.000Z', 'ab'.repeat(12), null, 'aGk=', 'aGk=', { $date: 'soon' },
    ]);
  });

  test('a refused edit stops its document there, and no other', async () => {
    const half = 'x'.repeat(0.6 * MAX_DOCUMENT_BYTES);
    const documents = [
      new Exported('grows').create(half).edit([half]).edit([{ d: 1 }]).del().create(),
      new Exported('huge').create(half + half).del().create(),
      typed('fits', 5),
    ];
    const report = await importAll(documents, EXIT_INCOMPLETE);
    assert.deepEqual([report.documents, report.edits_written, report.skipped.map(({ id }) => id)], [1, 6, ['grows', 'huge']]);
    for (const { reason } of report.skipped) assert.match(reason, /max-document-size/);
    const client = cluster.client();
    assert.deepEqual(await Promise.all(documents.map(async ({ id }) => (await atVersion(client, COLLECTION, id, null)).v)), [1, 0, 5]);
  });

  test('a delete does not start a document whose create was refused', async () => {
    const edit = { c: COLLECTION, d: 'never' };
    const { json } = await post([{ ...edit, v: 0, ts: 1, op: ['x'] }, { ...edit, v: 1, ts: 2, after: 1, del: true }]);
    assert.deepEqual([json.written, json.problems.map(({ code }) => code)], [0, ['ERR_DOC_DOES_NOT_EXIST']]);
    assert.equal((await post([{ ...edit, v: 1, ts: 2, after: 1, del: true }])).json.problems[0].code, 'ERR_VERSION_MISMATCH');
    assert.equal((await atVersion(cluster.client(), COLLECTION, 'never', null)).v, 0);
  });

  test('a malformed request, or one from a user, changes nothing', async () => {
    const good = { c: COLLECTION, d: 'malformed', v: 0, ts: 5, create: { type: 'text' } };
    const next = { c: COLLECTION, d: 'malformed', v: 1, ts: 6, after: 5, op: ['x'] };
    for (const change of [{ v: 2 }, { v: -1 }, { ts: 0 }, { after: 4 }, { d: '' }, { src: 'a' }, { user: 7 }, { del: true }]) {
      const { status, json } = await post([good, { ...next, ...change }]);
      assert.deepEqual([status, json.detail.slice(0, 7)], [400, 'edit 1:'], JSON.stringify(change));
    }
    assert.equal((await post([good, { ...good, d: 'between' }, next])).status, 400);
    assert.equal((await post(Array(2001).fill(0))).status, 413);
    assertEnded(await attempt([typed('malformed', 2)], [], { ROWLOCK_TOKEN: await cluster.tokenFor('ada') }), EXIT.refused, /admin/);
    assert.equal((await post([good, next])).json.written, 2);
  });

  test('it outlasts lost answers and a leader that dies', async () => {
    const documents = [typed('long', 4500), ...Array.from({ length: 300 }, (_, i) => typed(`short ${i}`, 3).del())];
    const environment = await through(async (count) => {
      if (count === 6) await cluster.replaceLeader();
      return count % 4 === 0;
    });
    environment.ROWLOCK_URL += `,http://${HOST}:${cluster.ports.spare()}`;
    const report = await importAll(documents, EXIT.done, environment);
    assert.equal(report.edits_written + report.edits_present, 4500 + 300 * 4);
    assert.ok(report.edits_present > 0);
    await cluster.leader();
    const client = cluster.client();
    await Promise.all(documents.map((document) => assertHolds(client, document)));
  });

  test('a run that was cut off is carried on by the next', async () => {
    const document = typed('cut off', 3000);
    const environment = await through((count) => count > 3);
    assertEnded(await attempt([document], ['--timeout', '1s'], environment), EXIT.unknown, /run the same command again/);
    const { v } = await cluster.nodes[0].snapshot(document.id);
    const report = await importAll([document]);
    assert.ok(v > 0 && v < 3000 && report.edits_present >= v, `it had reached ${v}`);
    await assertHolds(cluster.client(), document);
  });
});

testWithCluster('nothing is imported on top of an edit that someone makes meanwhile', { size: 1 }, async (cluster) => {
  const [node] = cluster.nodes;
  const socket = await cluster.socket();
  for (let round = 0; round < 5; round++) {
    const id = `raced ${round}`;
    const edits = Array.from({ length: 2000 }, (_, v) => ({ c: COLLECTION, d: id, v, ts: v + 1, after: v, ...(v ? { op: ['x'] } : { create: { type: 'text' } }) }));
    await socket.ask('s', id);
    const posting = node.request('POST', '/v1/import', { body: JSON.stringify({ edits }) });
    await socket.take(({ d, create }) => d === id && create);
    const { v } = await socket.submit(id, null, { op: ['mine'] });
    await posting;
    await socket.drain();
    assert.equal((await node.snapshot(id)).v, v + 1);
  }
});
