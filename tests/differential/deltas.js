// Random rich-text documents and ops, in any form that a client may send: like neighbours are not
// joined, and a delete may come before an insert. Few distinct values, so that they often meet.
export const CHARACTERS = ['a', 'b', '\n', '\0', '"', '\\', 'é', '한', '\uffff', '😀', '👍', '\ud83d', '\ude00'];
const NAMES = ['bold', 'link', '', '2', '10', '😀', '\uffff'];
const VALUES = [
  ...[null, null, true, true, false, 0, 1, -1, 1.5, 2 ** 53, 1e21, '', '1', '\ud83d', [], {}],
  ...[[1, null], { x: 1, y: { p: [{ m: 1, n: 2 }], q: null } }, { x: 1, y: 2 }, 'long'.repeat(500)],
];

function withShuffledKeys(random, value) {
  if (Array.isArray(value)) return value.map((item) => withShuffledKeys(random, item));
  if (value === null || typeof value !== 'object') return value;
  const entries = random.shuffled(Object.entries(value));
  return Object.fromEntries(entries.map(([key, item]) => [key, withShuffledKeys(random, item)]));
}

function maybeAttributes(random) {
  if (random.chance(50)) return {};
  const name = () => (random.chance(60) ? 'bold' : random.pick(NAMES));
  const entries = random.list(1, 3, () => [name(), random.pick(VALUES)]);
  return { attributes: withShuffledKeys(random, Object.fromEntries(entries)) };
}

function randomInsert(random, longest) {
  const insert = random.chance(85)
    ? random.list(1, longest, () => random.pick(CHARACTERS)).join('')
    : withShuffledKeys(random, { image: random.chance(5) ? 'x'.repeat(5000) : 'x', size: random.pick(VALUES) });
  return { insert, ...maybeAttributes(random) };
}

export function randomDocument(random, mostRuns, longestRun) {
  return random.list(0, mostRuns, () => randomInsert(random, longestRun));
}

// Lengths count units, so they cut surrogate pairs freely.
export function randomOp(random, documentLength, longestInsert = 3) {
  const op = [];
  let left = documentLength;
  for (let count = random.below(9); count > 0; count--) {
    if (!left || random.chance(30)) {
      op.push(randomInsert(random, longestInsert));
      continue;
    }
    const length = 1 + random.below(random.chance(60) ? Math.min(left, 3) : left);
    op.push(random.chance(35) ? { delete: length } : { retain: length, ...maybeAttributes(random) });
    left -= length;
  }
  return random.chance(5) ? [...op, { retain: left + 1 + random.below(3) }] : op;
}

export function lengthAfter(op, length = 0) {
  const added = ({ insert }) => (typeof insert === 'string' ? insert.length : insert ? 1 : 0);
  return op.reduce((sum, component) => sum + added(component) - (component.delete ?? 0), length);
}
