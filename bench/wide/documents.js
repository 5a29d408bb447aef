// The cases about one document. wide.js describes a case.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { CONTENTS, INSERTS, otherProse, plainText, prose, times } from './inputs.js';
import { EVERYWHERE, OVER_HTTP, pipeline, SOCKETS } from './interfaces.js';

const MB = 1e6;
const MIB = 2 ** 20;
const KEYS = 200;
const CHANGED_ROWS = 10;

// Not assert's own, which would take minutes to describe a difference between megabytes.
const assertSame = (found, expected) => assert.ok(isDeepStrictEqual(found, expected), 'the content is wrong');
const assertText = async ({ rest, d }, expected) => assertSame(await rest.export(d, 'text'), expected);

async function stored({ rest, d, size, content: { type, make } }) {
  const data = make(size);
  await rest.create(d, type, data);
  return data;
}

async function create({ via, rest, d, size, timed, content: { type, make } }) {
  const data = make(size);
  await timed(() => via.create(d, type, data));
  assertSame(await rest.fetch(d), data);
}

const reading = (verb) => async (trial) => {
  const data = await stored(trial);
  assertSame(await trial.timed(() => trial.via[verb](trial.d)), data);
};

async function readCold(trial) {
  const data = await stored(trial);
  await trial.restart();
  assertSame(await trial.timed(() => trial.via.fetch(trial.d)), data);
}

const typing = (count, send) => async (trial) => {
  const { type } = trial.content;
  await stored(trial);
  const ops = times(count, () => INSERTS[type](1, '§'));
  await trial.timed(() => send(trial, ops));
  assert.equal(JSON.stringify(await trial.rest.fetch(trial.d)).split('§').length - 1, count);
};

const edit = typing(1, ({ via, d }, [op]) => via.edit(d, 1, op));
const type = typing(KEYS, ({ via, d }, ops) => via.type(d, 1, ops));

/** Until another client has it too. */
async function paste(trial) {
  const { via, ws, rest, d, size, timed, content } = trial;
  const op = content.make(size);
  await rest.put(d, 'end');
  await ws.subscribe(d);
  const heard = new Promise((resolve) => (ws.socket.onOp = resolve));
  await timed(() => Promise.all([via.edit(d, 1, op), heard]));
  await assertText(trial, `${plainText(op)}end`);
}

async function formatAll(trial) {
  const { length } = plainText(await stored(trial));
  await trial.timed(() => trial.via.edit(trial.d, 1, { ops: [{ retain: length, attributes: { underline: true } }] }));
  assert.ok((await trial.rest.fetch(trial.d)).ops.every(({ attributes }) => attributes.underline));
}

async function putNew(trial) {
  const text = plainText(trial.content.make(trial.size));
  await trial.timed(() => trial.via.put(trial.d, text));
  await assertText(trial, text);
}

async function fetchText({ via, rest, d, size, timed, content }) {
  const text = plainText(content.make(size));
  await rest.put(d, text);
  assertSame(plainText(await timed(() => via.fetch(d))), text);
}

async function merge(trial) {
  const text = plainText(trial.content.make(trial.size));
  await trial.rest.put(trial.d, text);
  await trial.timed(trial.merged);
  await assertText(trial, text);
}

const replacing = (change) => async (trial) => {
  const text = change(plainText(await stored(trial)), trial.size);
  await trial.timed(() => trial.via.put(trial.d, text));
  await assertText(trial, text);
};

const putFew = replacing((text, size) => {
  const step = Math.ceil(size / 100 / CHANGED_ROWS);
  return text.replace(/\d{7}/g, (number) => (number % step || number / step >= 2 * CHANGED_ROWS ? number : 'changed'));
});
const putAll = replacing((text, size) => otherProse(size));

async function rows(trial) {
  const text = plainText(await stored(trial));
  assertSame((await trial.timed(() => trial.via.rows(trial.d))).map((row) => row.text).join(''), text);
}

async function append(trial) {
  const text = plainText(await stored(trial));
  await trial.timed(() => trial.via.append(trial.d, 'one more'));
  await assertText(trial, `${text}one more\n`);
}

const exporting = (format) => async (trial) => {
  const numbers = (text) => text.replaceAll(/example\.com\/\d+/g, '').match(/\d{7}/g);
  const text = plainText(await stored(trial));
  assertSame(numbers(await trial.timed(() => trial.via.export(trial.d, format))), numbers(text));
};

/** Leaves the document at version 2, and returns version 1. */
async function edited(trial) {
  const data = await stored(trial);
  await trial.rest.edit(trial.d, 1, INSERTS[trial.content.type](1, '§'));
  return data;
}

async function past(trial) {
  const data = await edited(trial);
  assertSame(await trial.timed(() => trial.via.past(trial.d, 1)), data);
}

async function restore(trial) {
  const data = await edited(trial);
  await trial.timed(() => trial.via.restore(trial.d, 1));
  assertSame(await trial.rest.fetch(trial.d), data);
}

async function remove(trial) {
  await stored(trial);
  await trial.timed(() => trial.via.delete(trial.d, 1));
  await assert.rejects(trial.rest.fetch(trial.d), { status: 404 });
}

async function copy(trial) {
  const data = await stored(trial);
  await trial.timed(() => trial.via.copy(trial.d, `${trial.d}-copy`));
  assertSame(await trial.rest.fetch(`${trial.d}-copy`), data);
}

/** Until the stores have dropped it too. */
const purging = (prepare) => async (trial) => {
  await prepare(trial);
  await trial.merged();
  await trial.timed(() => trial.via.purge(trial.d).then(trial.merged));
  await assert.rejects(trial.rest.past(trial.d, 1), ({ status }) => status === 404 || status === 410);
};

async function typed({ ws, d, size }) {
  await ws.create(d, 'text', '');
  await ws.type(d, 1, times(size, (key) => INSERTS.text(key >> 1, 'x')));
}

async function history(trial) {
  await typed(trial);
  assertSame((await trial.timed(() => trial.via.history(trial.d))).map(({ v }) => v), times(trial.size + 1, Number));
}

async function lateEdit(trial) {
  await typed(trial);
  await trial.timed(() => trial.via.edit(trial.d, 1, ['§']));
  assert.equal((await trial.rest.fetch(trial.d)).replace('§', ''), 'x'.repeat(trial.size));
}

/** The paste has left memory by then. */
async function keyBehindPaste(trial) {
  const { via, rest, d, size, timed, merged, content } = trial;
  await rest.put(d, 'end');
  await rest.edit(d, 1, content.make(size));
  await merged();
  await timed(() => via.edit(d, 1, [{ retain: 3 }, { insert: '§' }]));
  assert.ok((await rest.export(d, 'text')).endsWith('end§'));
}

/** Twice round, so that each has left the cache before its turn comes again. */
async function pastTheCache({ via, rest, d, size, timed }) {
  const count = 100;
  const text = prose(size / count);
  await pipeline(count, (index) => rest.put(`${d}-${index}`, text), 1);
  await timed(() => pipeline(2 * count, async (turn) => {
    const [id, round] = [`${d}-${turn % count}`, Math.floor(turn / count)];
    await via.edit(id, 1 + round, INSERTS['rich-text'](0, '§'));
    assertSame(plainText(await via.fetch(id)), '§'.repeat(round + 1) + text);
  }, 1));
}

export function traceCases({ name, start, patches }) {
  async function replay(trial) {
    const characters = [...start];
    const ops = patches.slice(0, trial.size).map(([position, deleted, inserted]) => {
      characters.splice(position, deleted, ...inserted);
      return [position, inserted, deleted && { d: deleted }].filter(Boolean);
    });
    await trial.rest.create(trial.d, 'text-unicode', start);
    await trial.timed(() => trial.via.type(trial.d, 1, ops));
    await assertText(trial, characters.join(''));
  }
  return [
    [`replay ${name}`, replay, SOCKETS, patches.length, 'edits'],
    // The stock type goes through the whole text for each edit, and the text grows with the edits.
    [`replay ${name}`, replay, ['js'], patches.length, 'edits', 'square'],
  ];
}

const TEXTS = ['prose', 'CJK and emoji', 'formatting'];
const TYPES = ['prose', 'text', 'text-unicode', 'JSON'];
const USUAL = [...TEXTS, 'JSON'];
const LARGE = [...USUAL, 'one line'];
const PROGRAMS_OVER_TLS = ['cli+tls', 'c+tls'];

/** One case for each of the contents. */
const each = (size) => ([feature, play, through, contents, growth]) =>
  contents.map((content) => [`${feature}, ${content}`, (trial) => play({ ...trial, content: CONTENTS[content] }), through, size, 'bytes', growth]);

export const DOCUMENT_CASES = [
  ...[
    ['create', create, EVERYWHERE, USUAL],
    ['fetch', reading('fetch'), EVERYWHERE, USUAL],
    ['subscribe', reading('subscribe'), [...SOCKETS, 'js'], USUAL],
    ['edit', edit, EVERYWHERE, TYPES, 'flat'],
    [`type ${KEYS} keys`, type, SOCKETS, TYPES, 'flat'],
    [`open and type ${KEYS} keys`, type, ['js'], TYPES],
    ['PUT of a few rows', putFew, OVER_HTTP, ['prose', 'CJK and emoji']],
    ['PUT of all rows', putAll, OVER_HTTP, ['prose']],
    ['read rows', rows, OVER_HTTP, TEXTS],
    ['add a row', append, OVER_HTTP, ['prose'], 'flat'],
    ['export HTML', exporting('html'), OVER_HTTP, TEXTS],
    ['export Markdown', exporting('markdown'), OVER_HTTP, TEXTS],
    ['past version', past, EVERYWHERE, ['prose', 'JSON']],
    ['restore', restore, EVERYWHERE, ['prose', 'JSON']],
    ['delete', remove, EVERYWHERE, ['prose']],
    ['copy', copy, ['rest', 'rest+tls'], ['prose', 'JSON']],
    ['create', create, PROGRAMS_OVER_TLS, ['prose']],
    ['fetch', reading('fetch'), PROGRAMS_OVER_TLS, ['prose']],
    ['edit', edit, PROGRAMS_OVER_TLS, ['prose'], 'flat'],
  ].flatMap(each(200_000)),
  ['history', history, OVER_HTTP, 10_000, 'edits'],
  // As with a merge, its time is mostly the pause before one.
  ['purge of a long history', purging(typed), ['rest'], 300_000, 'edits', 'unjudged'],
  ['edit from long ago', lateEdit, ['ws', 'rest'], 10_000, 'edits'],
  ...[
    ['large create', create, ['ws'], [...LARGE, 'JSON of many keys']],
    ['large create', create, ['msgpack+tls', 'rest'], ['JSON']],
    ['large PUT', putNew, ['rest', 'cli'], ['prose']],
    // Its time is mostly the pause before it.
    ['large merge', merge, ['rest'], ['prose'], 'unjudged'],
    ['large fetch', reading('fetch'), ['ws'], LARGE],
    ['large fetch', reading('fetch'), ['msgpack+tls', 'c'], ['JSON']],
    ['large cold read', readCold, ['rest'], ['prose', 'JSON']],
    ['large paste', paste, ['ws'], ['prose', 'formatting']],
    ['large paste, a key from before it', keyBehindPaste, ['ws'], ['prose', 'formatting']],
    [`large, type ${KEYS} keys`, type, ['ws'], ['one line', 'JSON'], 'flat'],
    ['large, format all', formatAll, ['ws'], ['formatting']],
    ['large PUT of a few rows', putFew, ['rest'], ['prose', 'one line']],
    ['large PUT of all rows', putAll, ['rest'], ['prose']],
    ['large, read rows', rows, ['rest', 'cli'], ['prose']],
    ['large, read rows', rows, ['c'], ['one line']],
    ['large export HTML', exporting('html'), ['rest'], ['formatting']],
    ['large export Markdown', exporting('markdown'), ['rest'], ['formatting', 'one line']],
    ['large past version', past, ['rest'], ['prose']],
    ['large restore', restore, ['rest'], ['prose', 'JSON']],
    ['large delete', remove, ['rest'], ['prose']],
    ['large copy', copy, ['rest'], ['prose', 'JSON']],
    ['large purge', purging(stored), ['rest'], ['prose'], 'unjudged'],
  ].flatMap(each(10 * MB)),
  // JSON adds a byte to each row, and the message has an envelope.
  ...each(0.98 * 16 * MIB)(['largest message', paste, ['ws'], ['prose']]),
  ...[
    ['largest document, PUT', putNew, ['rest'], ['prose']],
    ['largest document, fetch', fetchText, ['ws'], ['prose']],
  ].flatMap(each(64 * MIB)),
  ['larger than the cache', pastTheCache, ['ws'], 160 * MB, 'bytes'],
];
