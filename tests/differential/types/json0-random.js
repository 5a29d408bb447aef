// Random JSON documents and ops. Few keys and short lists, so that edits often meet.
import { CHARACTERS, lengthAfter, randomDocument, randomOp as randomDelta } from '../deltas.js';
import { type } from './json0-reference.js';
import { clone, isObject, withInserted } from './reference.js';
import * as richText from './rich-text.js';

// Several of these are loosely equal to a number.
const KEYS = ['a', 'b', 'a', 'b', 'ab', '', '0', '1', '-1', '01', ' 1', '0x1', '1e0', 'é', '😀', '\ud83d', 'length'];
const SCALARS = [null, true, false, 0, 1, 1, -7, 0.1, 2 ** 53, -(2 ** 31), 1e21, 5e-324, '', 'a', '1'];
const AMOUNTS = [1, 1, -1, 0, 0.2, 1e15, -300, 70000, 2 ** 40, -1e300];
const BAD_STEPS = [-1, 0.5, 9, 2 ** 53, 2 ** 60, '01', '-1', 'a', 'length', '__proto__', 'constructor', null, true, ['a'], 0, 1];
const BAD_PARTS = [
  ...[{ si: 1 }, { sd: 'x' }, { si: 'a' }, { na: '1' }, { na: null }, { na: 1 }, { na: 1.7e308 }, { li: 1 }, { ld: 1 }, { li: 1, ld: 1 }],
  ...[{ lm: -1 }, { lm: '0' }, { lm: 0.5 }, { lm: 1 }, { oi: 1 }, { od: 1 }, { t: 'other', o: [] }, { t: 'text0' }, { t: 'text0', o: [] }],
  ...[[{ p: 0 }], [{ i: 'a' }], [{ p: -1, i: 'a' }], [{ p: 0, d: 'x' }], [{ p: 0, i: 'a' }], [null]].map((o) => ({ t: 'text0', o })),
  ...[[{ insert: 'a' }], [{ delete: 9 }]].map((o) => ({ t: 'rich-text', o })),
  {},
];

const randomText = (random, most) => random.list(0, most, () => random.pick(CHARACTERS)).join('');
const randomKey = (random, large) => (large && random.chance(90) ? `${random.pick(KEYS)}${random.below(300)}` : random.pick(KEYS));
const isRichText = (value) => isObject(value) && 'ops' in value;

// Long formats and embeds would take most of the time, and have their turn in large documents.
function withoutLongRuns(make) {
  const ops = make();
  return JSON.stringify(ops).length < 1000 ? ops : withoutLongRuns(make);
}

export function randomValue(random, depth, large = false) {
  const child = () => randomValue(random, depth - 1, large && random.oneIn(100));
  const kind = depth > 0 && random.chance(75) ? random.pick(['list', 'object']) : random.pick(['scalar', 'scalar', 'string', 'string', 'rich']);
  if (kind === 'scalar') return random.pick(SCALARS);
  if (kind === 'string') return randomText(random, large ? 3000 : 6);
  if (kind === 'rich') return { ops: large ? randomDocument(random, 80, 3) : withoutLongRuns(() => randomDocument(random, 2, 3)) };
  if (kind === 'list') return random.list(0, large ? 300 : 4, child);
  const entries = random.list(0, large ? 200 : 3, () => [randomKey(random, large), child()]);
  if (random.oneIn(40)) entries.push([random.pick(['constructor', '__proto__', 'toString']), child()]);
  return Object.fromEntries(entries);
}

// As the other of string and number, now and then.
function spelled(random, step) {
  if (typeof step === 'number') return random.chance(4) ? String(step) : step;
  return /^(0|-?[1-9]\d*)$/.test(step) && random.chance(40) ? Number(step) : step;
}

function stepsOf(value) {
  if (Array.isArray(value)) return [...value.keys()];
  return isObject(value) && !isRichText(value) ? Object.keys(value).filter((key) => !(key in {})) : [];
}

function randomPath(random, document) {
  const path = [];
  for (let value = document, steps; (steps = stepsOf(value)).length && random.chance(65); value = value[path.at(-1)]) {
    path.push(spelled(random, random.chance(40) ? steps[0] : random.pick(steps)));
  }
  return path;
}

function stringEdit(random, string) {
  const p = random.below(string.length + 1);
  if (random.chance(50)) return { p: random.oneIn(30) ? p + string.length : p, i: randomText(random, 3) };
  return { p, d: string.slice(p, p + random.below(string.length + 2)) };
}

function stringComponent(random, path, string, usesSubtype) {
  if (!usesSubtype) {
    const { p, i, d } = stringEdit(random, string);
    return i === undefined ? { p: [...path, p], sd: d } : { p: [...path, p], si: i };
  }
  const o = random.list(random.chance(5) ? 0 : 1, 3, () => {
    const part = stringEdit(random, string);
    string = type.apply(string, [{ p: [], t: 'text0', o: [part] }]);
    return part;
  });
  return { p: path, t: 'text0', o };
}

// Nothing checks what ld and od record.
const recorded = (random, value) => (value === undefined || random.oneIn(60) ? randomValue(random, 1) : clone(value));

function listComponent(random, path, list, near) {
  const index = (length) => (near >= 0 && near < length && random.chance(60) ? Number(near) : random.below(length));
  const at = (length) => (random.oneIn(40) ? length + random.below(2) : index(length));
  const p = (step) => [...path, spelled(random, step)];
  const kind = list.length ? random.pick(['li', 'ld', 'replace', 'lm', 'lm']) : 'li';
  if (kind === 'li') return { p: p(at(list.length + 1)), li: randomValue(random, 1) };
  if (kind === 'lm') return { p: p(index(list.length)), lm: at(list.length) };
  const step = kind === 'ld' ? at(list.length) : index(list.length);
  return { p: p(step), ld: recorded(random, list[step]), ...(kind === 'replace' && { li: randomValue(random, 1) }) };
}

function memberComponent(random, p, old) {
  const od = random.chance(old === undefined ? 5 : 90) && { od: recorded(random, old) };
  return { p, ...od, ...((!od || random.chance(50)) && { oi: randomValue(random, 1) }) };
}

function richTextComponent(random, path, value) {
  const ops = withoutLongRuns(() => randomDelta(random, lengthAfter(value?.ops ?? [])));
  return { p: path, t: 'rich-text', o: random.chance(50) ? ops : { ops } };
}

function randomComponent(random, document, { path, near, large }) {
  const value = path.reduce((outer, step) => outer?.[step], document);
  if (random.oneIn(80)) return memberComponent(random, [], document);
  if (typeof value === 'number') return { p: path, na: random.pick(AMOUNTS) };
  if (typeof value === 'string') return stringComponent(random, path, value, (path.length % 2 === 1) !== random.chance(10));
  if (Array.isArray(value)) return listComponent(random, path, value, near);
  if (isRichText(value) || (value === null && random.chance(20))) return richTextComponent(random, path, value);
  if (!isObject(value) || Object.hasOwn(value, 'constructor')) return undefined;
  const keys = stepsOf(value);
  const key = near !== undefined && random.chance(60) ? String(near) : keys.length && random.chance(50) ? random.pick(keys) : randomKey(random, large);
  if (!(key in value) && random.oneIn(20)) return richTextComponent(random, [...path, key]);
  return memberComponent(random, [...path, spelled(random, key)], value[key]);
}

function exists(document, path) {
  return path.every((step) => stepsOf(document).some((own) => String(own) === String(step)) && ((document = document[step]), true));
}

// Components often return to an earlier one's place, since those are merged if they come together.
export function randomOp(random, original, large) {
  let document = clone(original);
  const op = [];
  const places = [];
  for (let count = random.chance(40) ? 1 : random.below(random.chance(80) ? 5 : 12); count > 0; count--) {
    let place = places.length && random.chance(60) ? random.pick(places) : undefined;
    if (!place || !exists(document, place.path)) place = { path: randomPath(random, document), large };
    const component = randomComponent(random, document, place);
    if (!component) continue;
    op.push(component);
    places.push({ ...place, near: component.p[place.path.length] });
    document = type.apply(document, [component]);
  }
  return op;
}

export function spoil(random, op) {
  if (!op.length || random.chance(5)) return random.pick([null, {}, { p: [], oi: 1 }, [null], [{ oi: 1 }], [{ p: 'a', oi: 1 }]]);
  const index = random.below(op.length);
  const { p, ...instruction } = op[index];
  const spoilers = [
    () => ({ p, ...random.pick(BAD_PARTS) }),
    () => ({ p, ...instruction, ...random.pick(BAD_PARTS) }),
    () => ({ p: p.slice(0, -1), ...instruction }),
    () => ({ p: [...p.slice(0, -1), random.pick(BAD_STEPS)], ...instruction }),
    () => ({ p: withInserted(random, p, random.pick(BAD_STEPS)), ...instruction }),
    () => ({ p, t: 'rich-text', o: richText.spoil(random, []) }),
  ];
  return op.map((component, at) => (at === index ? random.pick(spoilers)() : component));
}
