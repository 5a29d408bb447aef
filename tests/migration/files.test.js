// What `import sharedb --dry-run` makes of files, as people really make them.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { FAULT_REPORT } from '../support/node.js';
import { EXIT, assertEnded } from '../support/operator.js';
import { SANITIZED, run, startOnTerminal } from '../support/program.js';
import { Random } from '../support/random.js';
import { KINDS } from './edits.js';
import { EXIT_INCOMPLETE, Exported, asLines, filesOf, writeFiles } from './exports.js';

const scratch = mkdtempSync(join(tmpdir(), 'rowlock-test-'));
after(() => rmSync(scratch, { recursive: true }));

async function dryRunOn(...args) {
  const result = await run(SANITIZED, ['import', 'sharedb', '--dry-run', ...args]);
  assert.doesNotMatch(result.stderr, FAULT_REPORT);
  return result;
}

const dryRun = (files, ...args) => dryRunOn(writeFiles(scratch, files), ...args);

async function reportOn(files, status = EXIT.done, ...args) {
  const result = await dryRun(files, '--json', ...args);
  assertEnded(result, status, /^$/);
  return JSON.parse(result.stdout);
}

const random = new Random('files');
const documents = Object.keys(KINDS).map((kind) => new Exported(kind, kind).create().editRandomly(random, 20).del().create().editRandomly(random, 20));
// Longer than what is read at a time, with pairs of surrogates at both alignments.
documents.push(new Exported('long').create(`${'😀'.repeat(20_000)}.${'😀'.repeat(20_000)}`).edit(['x']), new Exported('gone').create().del());
const edits = documents.reduce((sum, { now }) => sum + now.v, 0);
const clean = {
  complete: true, documents: documents.length, edits_written: edits, edits_present: 0, edits_with_author: edits,
  orphan_ops: documents.flatMap(({ ops }) => ops).length - edits, skipped: [], partial: [], ignored: [],
};

const wrapNumbers = (wrap) => (records) => asLines(records, (_, item) => (typeof item === 'number' ? wrap(item) : item));
const utf16 = (records) => Buffer.from(`\ufeff${asLines(records).replaceAll('\n', '\r\n')}`, 'utf16le');

for (const [name, write, extension] of [
  ['JSON lines', asLines],
  ['--jsonArray', JSON.stringify],
  ['--pretty', (records) => records.map((record) => JSON.stringify(record, null, '\t')).join('\n')],
  ['--jsonArray --pretty', (records) => JSON.stringify(records, null, '\t')],
  ['canonical numbers', wrapNumbers((n) => (n === (n | 0) ? { $numberInt: `${n}` } : { $numberDouble: n.toExponential().toUpperCase() }))],
  ['legacy numbers', wrapNumbers((n) => (Number.isSafeInteger(n) ? { $numberLong: `${n}` } : n))],
  ['a byte-order mark and CRLF', (records) => `\ufeff${asLines(records).replaceAll('\n', '\r\n')}`],
  ['UTF-16', utf16, '.JSON'],
  ['big-endian UTF-16', (records) => utf16(records).swap16()],
  ['gzip', (records) => gzipSync(asLines(records)), '.json.gz'],
  ['UTF-16 in gzip', (records) => gzipSync(utf16(records)), '.jsonl.gz'],
  ['names without an extension', asLines, ''],
  ['records in any order', (records) => asLines(records.map((record) => [random.below(1e9), record]).sort(([a], [b]) => a - b).map(([, record]) => record))],
]) {
  test(`it reads ${name}`, async () => assert.deepEqual(await reportOn(filesOf(documents, write, extension)), clean));
}

test('files can be listed, repeated or joined, and other collections are passed over', async () => {
  const files = filesOf(documents);
  const directory = writeFiles(scratch, files);
  const listed = await dryRunOn('--json', ...['o_notes.json', 'notes.json', 'notes.json'].map((name) => join(directory, name)));
  assert.deepEqual(JSON.parse(listed.stdout), clean);
  assert.deepEqual(await reportOn({ 'notes.json': Object.values(files).join('\ufeff') }), clean);

  const others = { 'README': 'Exported on Monday', 'empty.json': '', 'm_notes.json': '{"id":"a","v":1,"type":null}', 'users.json': '{"_id":1,"__v":0,"d":1,"v":2}' };
  const mixed = await reportOn({ ...files, ...others });
  assert.deepEqual({ ...mixed, ignored: mixed.ignored.map(({ file }) => file.split('/').at(-1)) }, { ...clean, ignored: Object.keys(others) });
});

test('a file that cannot be used stops it, with the cause', async () => {
  const files = filesOf(documents);
  const ops = files['o_notes.json'];
  const bson = Buffer.from('\x16\0\0\0\x07_id\0twelve bytes\0', 'latin1');
  for (const [changed, message] of [
    [{ 'o_notes.json': ops.slice(0, ops.indexOf('\n') + 30) }, /o_notes\.json is cut short: the record on line 2 does not end/],
    [{ 'o_notes.json': `${ops.slice(0, 20)}\n${ops}` }, /cut short or wrapped inside a string, on line 1/],
    [{ 'o_notes.json': JSON.stringify(documents[0].ops).slice(0, -1) }, /is cut short/],
    [{ 'o_notes.json': utf16(documents[0].ops).subarray(0, -1) }, /is cut short/],
    [{ 'o_notes.json.gz': gzipSync(ops).subarray(0, -4) }, /gzip file that is cut short/],
    [{ 'o_notes.json': Buffer.from('{}\n{"d":"caf\xe9"}', 'latin1') }, /record on line 2 that is not JSON in UTF-8/],
    [{ 'o_notes.json': `2021-03-04T10:00:00 connected to: mongodb://db/\n${ops}` }, /other than a JSON object on line 1/],
    [{ 'o_notes.json': `${'{"a":'.repeat(600)}1${'}'.repeat(600)}` }, /nested deeper/],
    [{ 'notes.bson': bson }, /notes\.bson is BSON, as mongodump writes it/],
    [{ 'notes.bson.gz': gzipSync(bson) }, /is BSON/],
    [{ 'ops.json': ops }, /ops\.json holds ops, but no file holds snapshots of 'ops'/],
    [{ 'notes.json': '', 'o_notes.json': '' }, /found no snapshots or ops/],
  ]) {
    const result = await dryRun({ ...files, ...changed });
    assertEnded(result, EXIT.refused, message);
    assert.equal(result.stdout, '');
  }
  assertEnded(await dryRun(files, '--author-field', 'userid'), EXIT.usage, /no op has a name at 'userid'/);
  assertEnded(await dryRunOn(join(scratch, 'nowhere')), EXIT.usage, /cannot read .*nowhere/);
});

test('all that is left out is named, with its reason', async () => {
  const cases = [
    ['expired', 'partial', /only the snapshot.* op at version 0 is missing/, ({ ops }) => ops.shift()],
    ['bare', 'partial', /only the snapshot.* none of its ops/, ({ ops }) => ops.splice(0)],
    ['unlinked', 'partial', /op at version 1 is missing/, ({ ops }) => (ops[1]._id = { $oid: '0'.repeat(24) })],
    ['refused', 'partial', /op at version 1 is refused: .*past the end/, ({ ops }) => (ops[1].op = [99, 'x'])],
    ['altered', 'partial', /do not lead to its snapshot/, ({ now }) => (now.data = 'set by a script')],
    ['live', 'partial', /^ops after the snapshot/, (document) => document.orphan({ op: ['late'] })],
    ['foreign', 'skipped', /not json1/, ({ now }) => (now.type = 'json1')],
    ['bell\x07', 'skipped', /control character/, () => {}],
  ];
  const damaged = cases.map(([id, , , damage]) => {
    const document = new Exported(id).create().edit(['a']).edit(['b']);
    damage(document);
    return document;
  });
  const files = filesOf(damaged);
  files['o_notes.json'] += asLines([...new Exported('headless').create().ops, ...new Exported('deleted long ago').create().del().ops]);
  files['notes.json'] += '{"_id":"stray"}';

  const report = await reportOn(files, EXIT_INCOMPLETE);
  for (const [id, kind, reason] of [...cases, ['headless', 'skipped', /ops, but no snapshot/], [undefined, 'skipped', /neither snapshots nor ops: 1, the first on line 9/]]) {
    assert.match(report[kind].find((finding) => finding.id === id).reason, reason);
  }
  assert.deepEqual([report.complete, report.documents, report.edits_written, report.skipped.length, report.partial.length], [false, 7, 10, 4, 6]);
  const { stdout } = await dryRun(files);
  assert.match(stdout, /^ {2}notes\/bell\?: .*control character$[^]*would be incomplete: 4 skipped, 6 without full history/m);
});

test('it shows progress on a terminal', async () => {
  const child = startOnTerminal(SANITIZED, ['import', 'sharedb', '--dry-run', writeFiles(scratch, filesOf(documents))]);
  assert.equal(await child.ended(), EXIT.done);
  assert.match(child.stdout, /Reading \[[# ]+\] +\d+%[^]*would be complete/);
});
