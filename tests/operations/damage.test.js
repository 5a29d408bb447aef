import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, readdirSync, renameSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { Syncs, alter, damage, fingerprint, segmentsOf } from '../support/disks.js';
import { documentPath } from '../support/node.js';
import {
  EXIT, UNFOUNDED, allWell, assertEnded, assertRefused, enrol, found, makeLeader, placeOf, rowlock, succeed, withQuorum,
} from '../support/operator.js';
import { Random } from '../support/random.js';
import { Typists } from '../support/typists.js';

const MARKED = 'a text to look for on the disk';
const DAMAGED_RECORD = /the store's record [0-9a-f]+ is damaged/;
const DAMAGED_SEGMENT = /the log's segment-\d+ is damaged, at byte \d+/;

// A whole vote file, with its checksum, that says it is of format 2.
const NEWER_VOTE = Buffer.from('0b29c4ab85b01e3d02'.padEnd(64, '0'), 'hex');

const storeOf = (node) => join(node.directory, 'store.mdb');
const voteOf = (node) => join(node.directory, 'log', 'vote');
const identityOf = (node) => join(node.directory, 'identity.pem');
const checkFiles = (cluster, node) => rowlock(cluster, ['check', '--data', node.directory]);

/** Returns the id of a document that is in every store, and in every log with more behind it. */
async function writeMarked(cluster) {
  // The first text lies next to where revocations would be, so each request would meet its damage.
  await cluster.createDocument('an earlier entry');
  const id = await cluster.createDocument(MARKED);
  await cluster.allMerged();
  await cluster.createDocument('a later entry');
  await cluster.allMerged();
  return id;
}

async function stoppedNode(cluster) {
  const node = await found(cluster);
  const id = await writeMarked(cluster);
  await node.stop();
  return { node, id };
}

async function assertNamedByCheckAndServe(cluster, node, message) {
  const before = fingerprint(node.directory);
  assertEnded(await checkFiles(cluster, node), EXIT.refused, message);
  assert.deepEqual(fingerprint(node.directory), before);
  assertEnded(await node.runToEnd(), EXIT.refused, message);
}

/** What `check` says of each member, which must be bad news. */
async function verdicts(cluster) {
  const result = await withQuorum(cluster, ['check', '--json']);
  assertEnded(result, EXIT.refused, /replace each member that is damaged or differs/);
  return JSON.parse(result.stdout).members.map(({ result, detail }) => `${result} ${detail}`.trim());
}

for (const [file, name] of [['segment-', /cannot sync \S+segment-\d+: Input\/output error/], ['store.mdb', /cannot write and sync the store store.mdb: Input\/output error/]]) {
  testWithCluster(`a failed sync of ${file} stops the leader, and loses nothing`, {}, async (cluster) => {
    const [node] = cluster.nodes;
    const syncs = await Syncs.of(cluster, node);
    await node.stop();
    await node.start();
    await makeLeader(cluster, node);
    const typists = await Typists.start(cluster, 3, new Random(61));

    syncs.fail(file);
    assertEnded(await node.ended(), EXIT.refused, name);
    await typists.progress();
    syncs.mend();
    await node.start();
    await typists.finish(cluster.nodes);
    assert.match(await succeed(cluster, ['check']), /All members are whole, and equal/);
  });
}

testWithCluster('a write whose sync fails is not acknowledged', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const syncs = await Syncs.of(cluster, node);
  await node.stop();
  await node.start();
  await cluster.createDocument('synced');
  syncs.fail('segment-');
  await assert.rejects(node.requestOnce('PUT', documentPath('unsynced', '/text'), { body: 'text' }), { code: 'ECONNRESET' });
  assertEnded(await node.ended(), EXIT.refused, /cannot sync/);
});

testWithCluster('only a large merge is written out in slices, and a slice that fails is a failed sync', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  const syncs = await Syncs.of(cluster, node);
  await node.stop();
  await node.start();
  syncs.failSlices('store.mdb');
  await cluster.createDocument('small');
  await cluster.allMerged();

  const text = 'a row of a large document\n'.repeat(120_000);
  const id = await cluster.createDocument(text);
  assertEnded(await node.ended(), EXIT.refused, /cannot write and sync the store store.mdb: Input\/output error/);
  syncs.mend();
  await node.start();
  await cluster.allMerged();
  assert.ok((await node.text(id)) === text);
});

testWithCluster('a torn write at the end of the log is cut off', UNFOUNDED, async (cluster) => {
  const { node, id } = await stoppedNode(cluster);
  const segment = segmentsOf(node).at(-1);
  const bytes = readFileSync(segment);
  truncateSync(segment, bytes.findLastIndex((byte) => byte) + 16);
  appendFileSync(segment, bytes.subarray(0, 20));
  assert.equal((await checkFiles(cluster, node)).stdout, 'No damage found.\n');

  await node.start();
  await node.logged(/cutting an unfinished write off the log/);
  assert.equal(await node.text(id), MARKED);
  assert.equal(await node.putText(id, 'goes on'), 2);
  await node.kill();
  await node.start();
  assert.equal(await node.text(id), 'goes on');
});

testWithCluster('a damaged log, vote or store header is named, by check and by serve', UNFOUNDED, async (cluster) => {
  const { node, id } = await stoppedNode(cluster);
  const cases = [
    [() => damage(segmentsOf(node)[0], MARKED), DAMAGED_SEGMENT],
    [() => alter(voteOf(node), (bytes) => (bytes[10] ^= 1)), /the log's file 'vote' is damaged/],
    [() => alter(voteOf(node), (bytes) => NEWER_VOTE.copy(bytes)), /'vote' has a newer format/],
    [() => alter(storeOf(node), (bytes) => bytes.fill(0xff, 0, 64)), /store.mdb, which is damaged/],
  ];
  for (const [spoil, message] of cases) {
    const undo = spoil();
    await assertNamedByCheckAndServe(cluster, node, message);
    undo();
  }
  await node.start();
  assert.equal(await node.text(id), MARKED);
});

testWithCluster('a missing file is named, and nothing is put in its place', UNFOUNDED, async (cluster) => {
  const { node, id } = await stoppedNode(cluster);
  const aside = join(cluster.directory, 'aside');
  for (const path of [storeOf(node), identityOf(node), voteOf(node), join(node.directory, 'log')]) {
    renameSync(path, aside);
    const names = readdirSync(node.directory);
    await assertNamedByCheckAndServe(cluster, node, new RegExp(`${basename(path)}'? is missing`));
    await assertRefused(cluster, ['init', ...placeOf(cluster, node)], /holds a node's data already/);
    assert.deepEqual(readdirSync(node.directory), names);
    renameSync(aside, path);
  }
  await node.start();
  assert.equal(await node.text(id), MARKED);
});

testWithCluster('damage to the key or either certificate of an identity is named', UNFOUNDED, async (cluster) => {
  const { node } = await stoppedNode(cluster);
  const pem = node.readFile('identity.pem');
  // In each: the key's secret or the certificate's dates, and then the public key or the signature.
  const places = [...pem.matchAll(/(-----BEGIN.*\n)([^-]+)/g)].flatMap(({ index, 1: head, 2: body }) => {
    return [body.length < 300 ? 70 : 140, body.length - 20].map((offset) => index + head.length + offset);
  });
  assert.equal(places.length, 6);
  for (const place of places) {
    const index = pem[place] === '\n' ? place - 1 : place;
    const undo = alter(identityOf(node), (bytes) => bytes.write(pem[index] === 'A' ? 'B' : 'A', index));
    await assertNamedByCheckAndServe(cluster, node, /identity.pem: it is damaged/);
    undo();
  }
});

testWithCluster('a damaged record is never served, backed up or copied', {}, async (cluster) => {
  const [spoiled, healthy] = cluster.nodes;
  const id = await writeMarked(cluster);
  await spoiled.stop();
  damage(storeOf(spoiled), MARKED);
  assertEnded(await checkFiles(cluster, spoiled), EXIT.refused, DAMAGED_RECORD);

  await spoiled.start();
  await allWell(cluster);
  const [first, ...others] = await verdicts(cluster);
  assert.match(first, DAMAGED_RECORD);
  assert.deepEqual(others, ['ok', 'ok']);
  assert.match(await succeed(cluster, ['status']), /^1 .* damaged$/m);
  assert.equal((await spoiled.metrics()).rowlock_damage_found, 1);

  const backup = join(cluster.directory, 'backup');
  assertEnded(await rowlock(cluster, ['backup', backup, '--url', spoiled.url]), EXIT.unreachable, DAMAGED_RECORD);
  assert.deepEqual(readdirSync(cluster.directory).filter((name) => name.startsWith('backup')), []);
  assertEnded(await withQuorum(cluster, ['backup', backup, '--url', `${spoiled.url},${healthy.url}`]), EXIT.done, DAMAGED_RECORD);
  await assert.rejects(spoiled.request('GET', '/v1/backup'), { code: 'ECONNRESET' });
  assert.ok(readFileSync(backup).includes(MARKED));

  await assert.rejects(spoiled.text(id), { code: 'ECONNRESET' });
  assertEnded(await spoiled.ended(), EXIT.refused, DAMAGED_RECORD);
  assert.equal(await healthy.text(id), MARKED);
});

testWithCluster('a leader that finds damage in what it is sending stops, and a healthy one sends it', { settings: ['--election-timeout', '1s'] }, async (cluster) => {
  const [spoiled] = cluster.nodes;
  const id = await writeMarked(cluster);
  await makeLeader(cluster, spoiled);
  damage(storeOf(spoiled), MARKED);
  const joiner = await enrol(cluster);
  joiner.launch();
  assertEnded(await spoiled.ended(), EXIT.refused, DAMAGED_RECORD);
  await cluster.leader();
  assert.equal(await joiner.text(id), MARKED);
});

// An election would write the vote anew.
testWithCluster("check finds damage to a running node's log, vote and identity", { settings: ['--election-timeout', '1s'] }, async (cluster) => {
  await writeMarked(cluster);
  const [first, second, third] = cluster.nodes;
  damage(segmentsOf(first)[0], MARKED);
  alter(voteOf(second), (bytes) => (bytes[10] ^= 1));
  alter(identityOf(third), (bytes) => bytes.fill('A', 100, 110));
  const said = await verdicts(cluster);
  assert.match(said[0], DAMAGED_SEGMENT);
  assert.match(said[1], /'vote' is damaged/);
  assert.match(said[2], /identity.pem: it is damaged/);
});

/** Unlinks from LMDB's leaf pages each record that holds `text`. Every checksum stays right. */
function dropRecords(bytes, text) {
  const [PAGE_SIZE_AT, FLAGS_AT, END_OF_POINTERS_AT, POINTERS_AT, LEAF] = [40, 10, 12, 16, 2];
  const pageSize = bytes.readUInt32LE(PAGE_SIZE_AT);
  for (let index = -1; (index = bytes.indexOf(text, index + 1)) >= 0; ) {
    const page = bytes.subarray(index - (index % pageSize)).subarray(0, pageSize);
    if (page.readUInt16LE(FLAGS_AT) !== LEAF) continue;
    const end = page.readUInt16LE(END_OF_POINTERS_AT);
    const pointers = Array.from({ length: (end - POINTERS_AT) / 2 }, (_, i) => page.readUInt16LE(POINTERS_AT + 2 * i));
    const holder = pointers.indexOf(Math.max(...pointers.filter((pointer) => pointer < index % pageSize)));
    if (holder < 0) continue;
    page.copy(page, POINTERS_AT + 2 * holder, POINTERS_AT + 2 * holder + 2, end);
    page.writeUInt16LE(end - 2, END_OF_POINTERS_AT);
  }
}

testWithCluster('check finds a replica that is whole but differs, and says which it could not check', {}, async (cluster) => {
  await writeMarked(cluster);
  const odd = cluster.nodes[1];
  await odd.stop();
  const incomplete = await withQuorum(cluster, ['check']);
  assertEnded(incomplete, EXIT.unknown, /not every member could be checked/);
  assert.match(incomplete.stdout, /^2 +- +not checked: unreachable$/m);

  alter(storeOf(odd), (bytes) => dropRecords(bytes, MARKED));
  await odd.start();
  await allWell(cluster);
  assert.deepEqual(await verdicts(cluster), ['ok', 'differs', 'ok']);
});

testWithCluster('no command opens the directory of a running node', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  for (const command of [['check'], ['recover', '--yes']]) {
    await assertRefused(cluster, [...command, '--data', node.directory], /in use by another process/);
  }
  await assertRefused(cluster, ['restore', '-', ...placeOf(cluster, node)], /holds a node's data already/);
  assert.equal(await node.putText('still-served', 'text'), 1);
});
