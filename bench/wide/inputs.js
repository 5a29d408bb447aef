// What the cases write. A size is in bytes, as UTF-8 or as JSON.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** As many as fit into `size`, and at least two. All must be equally large. */
const filling = (size, make, measure) => times(Math.max(2, Math.floor(size / Buffer.byteLength(measure(make(0))))), make);
const numbered = (index) => String(index).padStart(7, '0');
const textOf = (row) => (size) => filling(size, (index) => row(numbered(index)), String).join('');

export const prose = textOf((number) => `${number} is a row of a long and rather dull text..\n`);
export const otherProse = textOf((number) => `quite other words now stand in line ${number} here.\n`);
export const cjk = textOf((number) => `${number} 多人同时编辑の文書😀한국어👩‍👩‍👧 é🎉\n`);
export const oneLine = textOf((number) => `word ${number} `);

export const formatted = (size) =>
  filling(size, (index) => [
    { insert: numbered(index), attributes: { bold: true } },
    { insert: ' <b> & *', attributes: { color: '#336699', italic: true } },
    { insert: 'a link', attributes: { link: `https://example.com/${numbered(index)}` } },
    { insert: '\n', attributes: { list: 'bullet' } },
  ], JSON.stringify).flat();

export const records = (size) => ({
  items: filling(size, (index) => ({ id: `r${numbered(index)}`, done: false, score: 1.5, tags: ['red', 'blue'], owner: { name: 'Ada', team: 7 } }), (item) => `${JSON.stringify(item)},`),
});

export const wideObject = (size) => Object.fromEntries(filling(size, (index) => [`key${numbered((index * 7919) % 9_999_991)}`, true], JSON.stringify));

const rich = (text) => (size) => ({ ops: [{ insert: text(size) }] });

/** Each has a type, and makes data of a size. */
export const CONTENTS = {
  prose: { type: 'rich-text', make: rich(prose) },
  'CJK and emoji': { type: 'rich-text', make: rich(cjk) },
  'one line': { type: 'rich-text', make: rich(oneLine) },
  formatting: { type: 'rich-text', make: (size) => ({ ops: formatted(size) }) },
  text: { type: 'text', make: prose },
  'text-unicode': { type: 'text-unicode', make: cjk },
  JSON: { type: 'json0', make: records },
  'JSON of many keys': { type: 'json0', make: wideObject },
};

export const plainText = (data) => data.ops?.map(({ insert }) => insert).join('') ?? data;

/** For each type, an op that inserts `text` at `index`, which in JSON is that of a record. */
export const INSERTS = {
  'rich-text': (index, text) => ({ ops: [...(index ? [{ retain: index }] : []), { insert: text }] }),
  text: (index, text) => (index ? [index, text] : [text]),
  'text-unicode': (index, text) => INSERTS.text(index, text),
  json0: (index, text) => [{ p: ['items', index, 'id', 0], si: text }],
};

/** Recordings of real typing: gzipped JSON with `startContent`, and `txns` of `patches`, each `[position, deleted, inserted]` in code points. */
export function readTraces(folder) {
  const names = readdirSync(folder).filter((name) => name.endsWith('.json.gz'));
  if (!names.length) throw new Error(`${folder} has no .json.gz files`);
  return names.map((name) => {
    const { startContent, txns } = JSON.parse(gunzipSync(readFileSync(join(folder, name))));
    return { name: name.replace('.json.gz', ''), start: startContent, patches: txns.flatMap(({ patches }) => patches) };
  });
}
