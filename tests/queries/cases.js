// Random documents and queries, drawn from few names and values so that they often meet.
export const typeUri = (name) => `http://sharejs.org/types/${name}`;
export const [JSON0, RICH_TEXT, TEXT] = ['JSONv0', 'rich-text/v1', 'textv1'].map(typeUri);

const LONG = 'long '.repeat(700);
const SCALARS = [null, true, false, 0, 1, 1, 2, 2, -1, 1.5, -2.5, 1e300, '', 'a', 'a', 'b', 'ab', 'a\0', '1', '\uffff', '😀', 'é'];
const NAMES = ['a', 'a', 'a', 'b', 'b', 'c'];
const STEPS = [...NAMES, '0', '0', '1'];
const SPECIAL_PATHS = ['_data', '_data.a', '_data.0', '_v', 'ops', 'ops.insert', 'ops.1.insert', 'ops.0', 'ops.insert.a', 'ops.attributes.a', 'ops.attributes'];

// More elements than one slice of a match takes.
const MANY = 300;

function value(random, depth) {
  const kind = random.below(depth ? 10 : 1);
  if (kind < 4) return random.pick(SCALARS);
  return kind < 7 ? random.list(0, 3, () => value(random, depth - 1)) : object(random, depth - 1);
}

const object = (random, depth) => Object.fromEntries(random.list(0, 3, () => [random.pick(random.oneIn(6) ? STEPS : NAMES), value(random, depth)]));

// Neighbours differ in their attributes, so none are joined.
function runs(random, count) {
  return Array.from({ length: count }, (_, i) => ({
    insert: random.oneIn(4) ? { a: random.pick(SCALARS) } : random.pick(['a', 'b', 'ab', '😀', LONG]),
    ...(i % 2 && { attributes: { a: random.pick([1, 'a', true, [1, 2]]) } }),
  }));
}

function content(random) {
  const kind = random.below(24);
  if (kind === 0) return { type: null };
  if (kind === 1) return { type: TEXT, data: random.pick(['', 'a', 'b', LONG]) };
  if (kind < 4) return { type: RICH_TEXT, data: { ops: runs(random, random.oneIn(8) ? MANY : random.below(4)) } };
  if (kind < 6) return { type: JSON0, data: value(random, 3) };
  if (kind > 6) return { type: JSON0, data: object(random, 3) };
  const padding = Array(MANY).fill(random.pick([7, { a: 7 }, { b: [7] }]));
  return { type: JSON0, data: { a: [...padding, value(random, 2)], b: [{ a: [...padding, value(random, 1)] }, value(random, 2)] } };
}

/** A deleted one has been created first. */
export function randomSnapshots(random, count) {
  return Array.from({ length: count }, (_, i) => ({ id: `d${i}`, ...content(random) })).map((snapshot) => ({ ...snapshot, v: snapshot.type ? 1 : 2 }));
}

const plainPath = (random) => [random.pick(random.oneIn(12) ? STEPS : NAMES), ...random.list(0, random.below(4), () => random.pick(STEPS))].join('.');
const path = (random) => (random.oneIn(7) ? random.pick(SPECIAL_PATHS) : plainPath(random));
const operand = (random) => (random.oneIn(60) ? random.pick([LONG, `${LONG}!`, { insert: 'a' }, [{ insert: 'a' }]]) : value(random, random.below(3)));
const elementMatch = (random, depth) => (random.oneIn(2) ? operators(random, depth) : filter(random, depth));

function operator(random, depth) {
  const name = random.pick(['$eq', '$ne', '$gt', '$gte', '$lt', '$lte', '$in', '$nin', '$exists', '$size', '$all', ...(depth ? ['$not', '$elemMatch', '$elemMatch'] : [])]);
  if (name === '$all' && depth && random.oneIn(3)) return [name, random.list(1, 2, () => ({ $elemMatch: elementMatch(random, depth - 1) }))];
  if (['$in', '$nin', '$all'].includes(name)) return [name, random.list(0, 3, () => operand(random))];
  if (name === '$exists') return [name, random.pick([true, true, false, false, 0, 1, null, ''])];
  if (name === '$size') return [name, random.pick([0, 1, 2, 3, MANY])];
  if (name === '$not') return [name, operators(random, depth - 1)];
  return [name, name === '$elemMatch' ? elementMatch(random, depth - 1) : operand(random)];
}

const operators = (random, depth) => Object.fromEntries(random.list(1, random.oneIn(4) ? 2 : 1, () => operator(random, depth)));

function clause(random, depth) {
  if (depth && random.oneIn(5)) return [random.pick(['$and', '$or', '$nor']), random.list(1, 3, () => filter(random, depth - 1))];
  const id = () => `d${random.below(40)}`;
  if (random.oneIn(30)) return ['_id', random.pick([id(), { $in: [id(), id(), 1, 'absent'] }, { $gt: id() }, { $ne: id() }])];
  if (random.oneIn(30)) return ['_type', random.pick([null, JSON0, { $ne: JSON0 }, { $exists: true }])];
  return [path(random), random.oneIn(3) ? operand(random) : operators(random, depth)];
}

const filter = (random, depth) => Object.fromEntries(random.list(random.oneIn(10) ? 0 : 1, random.oneIn(4) ? 2 : 1, () => clause(random, depth)));

export function randomQuery(random) {
  const sorts = random.oneIn(3);
  // A name such as "0" would jump to the front of the object.
  const sortField = () => [path(random).replace(/^\d$/, 'c'), random.pick([1, -1])];
  return {
    ...(sorts && random.oneIn(2) ? {} : filter(random, 2)),
    ...(sorts && { $sort: Object.fromEntries(random.list(1, random.oneIn(2) ? 3 : 1, sortField)) }),
    ...(random.oneIn(8) && { $skip: random.below(5) }),
    ...(random.oneIn(6) && { $limit: random.between(-2, 8) }),
    ...(random.oneIn(12) && { $count: true }),
  };
}
