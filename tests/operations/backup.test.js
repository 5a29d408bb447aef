import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import richText from 'rich-text';

import { at, call, mergedRuns, textOf } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { standIn } from '../support/http.js';
import { COLLECTION, documentPath } from '../support/node.js';
import {
  EXIT, UNFOUNDED, assertEnded, assertRefused, blankNode, connectionTo, found, grow, membership, placeOf, restore, rowlock, succeed, succeedWithJson,
} from '../support/operator.js';
import { Child, run, startOnTerminal } from '../support/program.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const backupOf = (cluster) => join(cluster.directory, 'monday.backup');

async function wipe(cluster) {
  for (const node of cluster.startedNodes) {
    await node.kill();
    rmSync(node.directory, { recursive: true });
  }
}

/** Each edit of a document, as a client that has seen none of them catches up. */
async function historyOf(cluster, node, id) {
  const socket = await cluster.socket({ node });
  await socket.ask('f', id, { v: 0 });
  return socket.inbox.filter(({ a }) => a === 'op');
}

testWithCluster('a backup taken under load restores documents, history, row ids and tokens', {}, async (cluster) => {
  const [first] = cluster.nodes;
  const token = await cluster.tokenFor('ada', 'viewer');
  const quiet = await cluster.createDocument('one\ntwo\nthree\n');
  await first.putText(quiet, 'one\nnew\ntwo\nthree\n');
  const rows = await first.rows(quiet);
  const typists = await Typists.start(cluster, 4, new Random(71));
  const [busy] = typists.docs;
  await until('some history', () => busy.version > 100);

  const acknowledged = busy.version;
  const { bytes } = await succeedWithJson(cluster, ['backup', backupOf(cluster)]);
  assert.equal(statSync(backupOf(cluster)).size, bytes);
  await typists.progress();
  await typists.finish(cluster.nodes);
  const history = await historyOf(cluster, first, busy.id);
  cluster.closeConnections();
  await wipe(cluster);

  const restored = await restore(cluster, backupOf(cluster));
  const nodes = [restored, ...(await grow(cluster, 2))];
  assert.equal(await membership(cluster), '4:voter 5:voter 6:voter');
  for (const node of nodes) {
    const { v, data } = await node.snapshot(busy.id);
    assert.ok(v >= acknowledged && v < history.length, `version ${v} lies between ${acknowledged} and ${history.length}`);
    assert.deepEqual(await historyOf(cluster, node, busy.id), history.slice(0, v));
    const replayed = history.slice(1, v).reduce((delta, { op }) => richText.type.apply(delta, op), history[0].create.data);
    assert.deepEqual(mergedRuns(data), mergedRuns(replayed));
    assert.deepEqual(await node.rows(quiet), rows);
    assert.equal((await node.request('GET', documentPath(quiet), { token })).status, 200);
    assert.equal((await node.request('PUT', documentPath(quiet, '/text'), { token, body: '' })).status, 403);
  }

  const doc = cluster.client({ nodes }).get(quiet);
  doc.ingestSnapshot({ v: 0, type: null });
  await call(doc, 'subscribe');
  assert.deepEqual([doc.version, textOf(doc.data)], [2, 'one\nnew\ntwo\nthree\n']);
});

testWithCluster('restoring one backup twice repeats no fence or row id, and earlier clients are told', UNFOUNDED, async (cluster) => {
  const original = await found(cluster);
  const id = await cluster.createDocument('one\ntwo\n');
  const fences = [];
  const newRowIds = [];
  async function lockAndType(node) {
    const editor = await openEditor(cluster, 'ada', id);
    fences.push((await editor.session.lock(editor.doc, 0)).fence);
    if (!existsSync(backupOf(cluster))) await succeed(cluster, ['backup', backupOf(cluster)]);
    await call(editor.doc, 'submitOp', at(8, { insert: 'lost\nrow\n' }));
    newRowIds.push((await node.rows(id))[3].id);
    return editor;
  }

  let earlier = await lockAndType(original);
  for (let round = 0; round < 2; round++) {
    await wipe(cluster);
    earlier.doc.submitOp(at(0, { insert: 'typed offline ' }), () => {});
    await restore(cluster, backupOf(cluster), original);
    await until('the earlier client to be told', () => earlier.client.errors.some(({ code }) => code === 'ERR_CLUSTER_RESTORED'));
    assert.equal(await original.text(id), 'one\ntwo\n');
    assert.equal((await original.rows(id))[0].lock, null);

    const socket = await cluster.socket();
    const stale = await socket.request({ a: 'op', c: COLLECTION, d: id, v: 1, seq: 1, fence: fences.at(-1), op: [{ insert: 'stale' }] });
    assert.equal(stale.error.code, 'ERR_STALE_FENCE');
    earlier = await lockAndType(original);
  }
  assert.ok(fences[0] < fences[1] && fences[1] < fences[2], `fences rise: ${fences}`);
  assert.equal(new Set(newRowIds).size, 3);
});

testWithCluster('a backup that is not whole is refused, and the directory can be used again', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const text = 'a row of a document that takes several parts\n'.repeat(40_000);
  const id = await cluster.createDocument(text);
  await succeed(cluster, ['backup', backupOf(cluster)]);
  const whole = readFileSync(backupOf(cluster));
  const firstLine = whole.indexOf('\n') + 1;
  const firstPartEnd = firstLine + 4 + whole.readUInt32BE(firstLine);
  const flipped = (index) => Buffer.from(whole).fill(whole[index] ^ 1, index, index + 1);
  const cases = [
    [whole.subarray(0, -1), /is cut short/],
    [whole.subarray(0, firstPartEnd), /is cut short/],
    [Buffer.concat([whole.subarray(0, firstLine), whole.subarray(firstPartEnd)]), /is damaged/],
    [flipped(1000), /is damaged/],
    [flipped(whole.length - 10), /is damaged/],
    [Buffer.concat([whole, Buffer.from('\n')]), /something follows its end/],
    [gzipSync(whole), /is compressed; unpack it first/],
    [Buffer.concat([Buffer.from('rowlock backup 2\n'), whole.subarray(firstLine)]), /has a newer format/],
    [Buffer.alloc(0), /is not a Rowlock backup/],
  ];

  const node = blankNode(cluster);
  const bad = join(cluster.directory, 'bad.backup');
  for (const [bytes, reason] of cases) {
    writeFileSync(bad, bytes);
    await assertRefused(cluster, ['check', '--backup', bad], reason);
    await assertRefused(cluster, ['restore', bad, ...placeOf(cluster, node)], reason);
    assertEnded(await node.runToEnd(), EXIT.refused, /is not the data directory of a node/);
  }
  assert.equal(await succeed(cluster, ['check', '--backup', backupOf(cluster)]), 'No damage found.');
  await restore(cluster, backupOf(cluster), node);
  assert.equal(await node.text(id), text);
});

testWithCluster('a backup replaces a file only if told to, and goes through pipes', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const id = await cluster.createDocument('through a pipe');
  writeFileSync(backupOf(cluster), 'earlier');
  await assertRefused(cluster, ['backup', backupOf(cluster)], /exists; --force replaces it/);
  await assertRefused(cluster, ['backup', backupOf(cluster), '--force'], /admin/, { environment: { ROWLOCK_TOKEN: await cluster.tokenFor('ada') } });
  assertEnded(await rowlock(cluster, ['backup', cluster.directory, '--force']), EXIT.usage, /is not a file/);
  assert.equal(readFileSync(backupOf(cluster), 'utf8'), 'earlier');
  assert.match(await succeed(cluster, ['backup', backupOf(cluster), '--force']), /^Wrote and verified/);

  const node = blankNode(cluster);
  const pipeline = await run('sh', ['-c', '"$0" backup - | gzip | gunzip | "$0" restore - "$@"', cluster.program, ...placeOf(cluster, node)], connectionTo(cluster));
  assertEnded(pipeline, EXIT.done, /^$/);
  await node.start();
  assert.equal(await node.text(id), 'through a pipe');
});

testWithCluster('an interrupted backup leaves no file behind', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const members = (await node.request('GET', '/v1/members')).text;
  const stalling = await standIn(cluster, ({ url }, response) => (url === '/v1/members' ? response.end(members) : response.write('rowlock backup 1\n')));
  const drafts = () => readdirSync(cluster.directory).filter((name) => name.startsWith('monday'));
  for (const signal of ['SIGINT', 'SIGTERM']) {
    const backup = new Child(cluster.program, ['backup', backupOf(cluster), '--url', stalling], connectionTo(cluster));
    await until('the backup to begin', () => drafts().length);
    assert.equal(await backup.stop(signal), signal);
    assert.deepEqual(drafts(), []);
  }
});

testWithCluster('backup, check and restore show progress on a terminal, and only there', UNFOUNDED, async (cluster) => {
  await found(cluster);
  const file = backupOf(cluster);
  const cases = [
    [['backup', file, '--force'], 'Backing up'],
    [['check', '--backup', file], 'Checking'],
    [['restore', file, ...placeOf(cluster, blankNode(cluster))], 'Restoring'],
  ];
  for (const [args, label] of cases) {
    const terminal = startOnTerminal(cluster.program, args, connectionTo(cluster));
    assert.equal(await terminal.ended(), EXIT.done, terminal.stdout);
    assert.match(terminal.stdout, new RegExp(`${label} \\[[# ]+\\] +\\d+% [^\\n]*\\r\x1b\\[K\\w`), 'the bar is wiped before the result');
  }
  assertEnded(await rowlock(cluster, cases[0][0]), EXIT.done, /^$/);

  const terminal = startOnTerminal(cluster.program, ['backup', '-'], connectionTo(cluster));
  assert.equal(await terminal.ended(), EXIT.usage);
  assert.match(terminal.stdout, /a backup is not for a terminal/);
});
