// The document page's model, against the packages of the types, on random documents and changes.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import textUnicode from 'ot-text-unicode';

import { Random } from '../support/random.js';

const MODEL = fileURLToPath(new URL('../../web/app/document/model/', import.meta.url));
const MODULES = ['content', 'edits', 'marks', 'projection', 'types'];
const contents = `export { default as Delta } from 'quill-delta'; ${MODULES.map((name) => `export * from './${name}';`).join('')}`;
const { outputFiles } = createRequire(MODEL)('esbuild').buildSync({ stdin: { contents, resolveDir: MODEL }, bundle: true, format: 'esm', write: false });
const model = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
const { Content, Delta, textOf } = model;

const ROUNDS = 1000;
const PLAIN = ['a', 'bc', '\n', '\n', 'd\ne'];
const FOREIGN = [...PLAIN, '\r\n', '\r', '\uFEFF', { chart: 1 }];

function randomChange(random, length, pieces, formats = []) {
  const change = new Delta();
  const format = () => (formats.length && random.oneIn(3) ? random.pick(formats) : undefined);
  for (let left = length, steps = random.between(1, 6); steps > 0; steps--) {
    const count = random.between(0, Math.min(left, 5));
    const kind = count ? random.below(4) : 0;
    if (kind === 0) change.insert(random.pick(pieces), format());
    else if (kind === 1) change.delete(count);
    else change.retain(count, format());
    if (kind) left -= count;
  }
  return change.chop();
}

const randomDocument = (random, ...options) => Array.from({ length: 3 }).reduce((document) => document.concat(randomChange(random, 0, ...options)), new Delta());
const deltaOf = (ops) => ops.reduce((delta, op) => delta.push(op), new Delta());
const opsOf = (content) => deltaOf(content.rows.flatMap((row) => row.ops)).ops;

function property(name, check) {
  test(name, () => {
    const random = new Random(name);
    for (let round = 0; round < ROUNDS; round++) check(random);
  });
}

property('rows follow a change as a Delta does, and its inverse takes it back', (random) => {
  const formats = [{ bold: true }, { odd: { deep: 1 } }];
  const document = randomDocument(random, FOREIGN, formats);
  const content = Content.EMPTY.apply(document);
  const change = randomChange(random, content.length, FOREIGN, formats);
  const after = content.apply(change);
  assert.deepEqual(opsOf(after), document.compose(change).ops);
  assert.deepEqual(after.rows.map(({ text }) => text.replace(/\n$/, '')), textOf(opsOf(after)).split('\n'));
  assert.deepEqual(opsOf(after.apply(content.invert(change))), document.ops);
});

property('a change of the view does the same to what is shown of the document', (random) => {
  const shownText = (content, hasFalseEnd) => textOf((hasFalseEnd ? content.rows : content.rows.slice(0, -1)).flatMap((row) => model.showRow(row)));
  const content = Content.EMPTY.apply(randomDocument(random, FOREIGN, [{ odd: 1 }]));
  const hasFalseEnd = random.oneIn(2) || content.rows.length === 1 || content.rows.at(-1).shownLength > 0;
  const before = shownText(content, hasFalseEnd);
  const shownChange = randomChange(random, before.length, PLAIN, [{ bold: true }, { header: 1 }]);
  const expected = textOf(new Delta().insert(before).compose(shownChange).ops);
  if (!expected.endsWith('\n')) return; // Quill would not do that
  const result = model.changeOfDocument(content, shownChange, { isRich: true, hasFalseEnd });
  const after = content.apply(result.change);
  assert.equal(shownText(after, result.hasFalseEnd), expected);
  const hidden = (of) => of.textBetween(0, of.length).replace(/[^\uFEFF]/g, '');
  if (!shownChange.ops.some((op) => op.delete) && !content.rows.at(-1).text.endsWith('\uFEFF')) assert.equal(hidden(after), hidden(content));
});

property('text-unicode ops mean the same as their Deltas', (random) => {
  const pieces = ['a', '😀', '好😀😀', '\n'];
  const data = textOf(randomDocument(random, pieces).ops);
  const op = textUnicode.type.normalize(randomChange(random, [...data].length, pieces).map((part) => part.insert ?? part.retain ?? { d: part.delete }));
  const type = model.textType(textUnicode.type.uri);
  const change = type.toDelta(op, data);
  assert.equal(type.after(change, data), textUnicode.type.apply(data, op));
  assert.equal(textUnicode.type.apply(data, type.fromDelta(change, data)), textUnicode.type.apply(data, op));
});

property('an edit that is let past a lock leaves its rows whole', (random) => {
  const [above, below] = [textOf(randomDocument(random, PLAIN).ops) + '\n', textOf(randomDocument(random, PLAIN).ops)];
  const content = Content.EMPTY.apply(new Delta().insert(`${above}XY\nZ\n${below}`));
  const start = Math.max(above.length + random.between(-3, 6), 0);
  const change = new Delta().retain(start).insert(random.pick(['', ...PLAIN])).delete(Math.min(random.below(3), content.length - start)).chop();
  const after = content.apply(change);
  const isWhole = /(^|\n)XY\nZ\n/.test(after.textBetween(0, after.length));
  const isRefused = model.firstDisturbed(content, change, [{ index: above.length, length: 5 }]) !== undefined;
  assert.ok(isRefused || isWhole, JSON.stringify([above, below, change]));
  if (start > above.length + 5 || start + 2 < above.length) assert.equal(isRefused, false);
});

property('a marked version holds both the text before and the text after', (random) => {
  const base = Content.EMPTY.apply(randomDocument(random, PLAIN));
  let content = base;
  const edits = ['ada', 'bob', 'ada'].map((user) => {
    const change = randomChange(random, content.length, PLAIN, [{ bold: true }]);
    content = content.apply(change);
    return { user, change };
  });
  const marked = opsOf(model.withMarks(base, edits));
  const without = (kind) => textOf(marked.filter(({ attributes }) => !attributes || model.markOf(attributes)?.kind !== kind));
  assert.equal(without('added'), textOf(opsOf(base)));
  assert.equal(without('removed'), textOf(opsOf(content)));
});
