// What sharedb-mongo and MongoDB would answer, worked out plainly on JavaScript values.
const isObject = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);
const isIndex = (step) => /^(0|[1-9]\d*)$/.test(step);
const child = (parent, step) => (Object.hasOwn(parent, step) && (isObject(parent) || isIndex(step)) ? parent[step] : undefined);

const NO_ELEMENTS = Symbol('what an empty array sorts by');

function rank(value) {
  if (value === NO_ELEMENTS) return 0;
  if (value === null || value === undefined) return 1;
  return Array.isArray(value) ? 5 : { number: 2, string: 3, object: 4, boolean: 6 }[typeof value];
}

function compare(a, b) {
  if (rank(a) !== rank(b) || rank(a) < 2) return rank(a) - rank(b);
  if (typeof a === 'string') return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (typeof a !== 'object') return a - b;
  const [ours, theirs] = [Object.entries(a), Object.entries(b)];
  for (let i = 0; i < Math.min(ours.length, theirs.length); i++) {
    const order = rank(ours[i][1]) - rank(theirs[i][1]) || compare(ours[i][0], theirs[i][0]) || compare(ours[i][1], theirs[i][1]);
    if (order) return order;
  }
  return ours.length - theirs.length;
}

/** The values that a path leads to; undefined for a missing one. */
function reach(container, [step, ...rest], opensArrays) {
  const value = child(container, step);
  if (!rest.length) return Array.isArray(value) && opensArrays ? [...value, value] : [value];
  if (Array.isArray(value)) return reachInArray(value, rest, opensArrays);
  return isObject(value) ? reach(value, rest, opensArrays) : [undefined];
}

function reachInArray(array, steps, opensArrays) {
  const found = array.filter(isObject).flatMap((element) => reach(element, steps, opensArrays));
  const [element, rest] = [child(array, steps[0]), steps.slice(1)];
  if (element !== undefined && !rest.length) return [...found, element];
  if (Array.isArray(element)) return [...found, ...reachInArray(element, rest, opensArrays)];
  return isObject(element) ? [...found, ...reach(element, rest, opensArrays)] : found;
}

const LOGICAL = {
  $and: (outcomes) => outcomes.every(Boolean),
  $or: (outcomes) => outcomes.some(Boolean),
  $nor: (outcomes) => !outcomes.some(Boolean),
};
const startsWithOperator = (value) => isObject(value) && Object.keys(value)[0]?.startsWith('$');

function elementMatches(element, condition) {
  if (startsWithOperator(condition) && !LOGICAL[Object.keys(condition)[0]]) return meets(() => [element], condition);
  return element !== null && typeof element === 'object' && matches(element, condition);
}

const comparison = (holds) => (values, operand) => values(true).some((value) => rank(value) === rank(operand) && holds(compare(value, operand)));

const OPERATORS = {
  $eq: comparison((order) => order === 0),
  $gt: comparison((order) => order > 0),
  $gte: comparison((order) => order >= 0),
  $lt: comparison((order) => order < 0),
  $lte: comparison((order) => order <= 0),
  $ne: (values, operand) => !OPERATORS.$eq(values, operand),
  $in: (values, list) => list.some((operand) => OPERATORS.$eq(values, operand)),
  $nin: (values, list) => !OPERATORS.$in(values, list),
  $not: (values, operators) => !meets(values, operators),
  $exists: (values, wanted) => values(true).some((value) => value !== undefined) === ![0, false, null].includes(wanted),
  $size: (values, size) => values(false).some((value) => Array.isArray(value) && value.length === size),
  $all: (values, list) => list.length > 0 && list.every((item) => meets(values, startsWithOperator(item) ? item : { $eq: item })),
  $elemMatch: (values, condition) => values(false).some((value) => Array.isArray(value) && value.some((element) => elementMatches(element, condition))),
};

const meets = (values, operators) => Object.entries(operators).every(([name, operand]) => OPERATORS[name](values, operand));

function matches(root, filter) {
  return Object.entries(filter).every(([name, operand]) => {
    if (LOGICAL[name]) return LOGICAL[name](operand.map((part) => matches(root, part)));
    return meets((opensArrays) => reach(root, name.split('.'), opensArrays), startsWithOperator(operand) ? operand : { $eq: operand });
  });
}

/** The values of the fields, `[name, remaining steps]`, that `order` puts first. An array is opened once for all. */
function keyOf(order, value, fields, isElement = false, isIndexed = false) {
  if (!fields.length) return {};
  const ended = fields.filter(([, steps]) => !steps.length);
  if (isIndexed && ended.length && Array.isArray(value) && value.length) {
    return { ...keyOf(order, value, fields.filter((field) => !ended.includes(field))), ...keyOf(order, value, ended, true) };
  }
  const opens = Array.isArray(value) && !isElement;
  const step = opens || isObject(value) ? fields.map(([, steps]) => steps[0]).find((name) => name && child(value, name) !== undefined) : undefined;
  if (step) {
    const inner = fields.filter(([, steps]) => steps[0] === step).map(([name, steps]) => [name, steps.slice(1)]);
    return { ...keyOf(order, child(value, step), inner, false, opens), ...keyOf(order, value, fields.filter(([, steps]) => steps[0] !== step), isElement) };
  }
  if (opens && value.length) return value.map((element) => keyOf(order, element, fields, true)).sort(order)[0];
  return Object.fromEntries(fields.map(([name, steps]) => [name, steps.length ? null : opens ? NO_ELEMENTS : value]));
}

function sorted(records, sort) {
  const order = (a, b) => Object.entries(sort).reduce((found, [name, sign]) => found || sign * compare(a[name], b[name]), 0);
  const fields = Object.keys(sort).map((name) => [name, name.split('.')]);
  const keyed = records.map((record) => ({ id: record._id, key: keyOf(order, record, fields) }));
  return keyed.sort((a, b) => order(a.key, b.key) || (a.id < b.id ? -1 : 1)).map(({ id }) => id);
}

function recordOf({ id, v, type, data }) {
  return { ...(isObject(data) ? data : type ? { _data: data } : {}), _id: id, _type: type, _v: v };
}

/** The ids that the query gives among `snapshots`, or with `$count` their number. */
export function answer(snapshots, { $sort = {}, $skip = 0, $limit, $count, ...filter }) {
  const records = snapshots.filter(({ type }) => type || '_type' in filter).map(recordOf);
  const ids = sorted(records.filter((record) => matches(record, filter)), $sort).slice($skip).slice(0, Math.abs($limit) || Infinity);
  return $count === undefined ? ids : ids.length;
}
