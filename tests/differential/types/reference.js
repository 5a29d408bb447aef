// What the references of all types share.

// Something that docs/compatibility.md says Rowlock refuses, whatever the package would do.
export class ListedRefusal extends Error {}

export function refuseUnless(condition, what) {
  if (!condition) throw new ListedRefusal(what);
}

// Several times quicker than a trip through JSON. Like that, it gives plain objects.
export function clone(value) {
  if (value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(clone);
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = clone(copy[key]);
  return copy;
}

export const isObject = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);

export const isLength = (value) => Number.isInteger(value) && value >= 1 && value <= 2 ** 30;

export function withInserted(random, list, item) {
  const at = random.below(list.length + 1);
  return [...list.slice(0, at), item, ...list.slice(at)];
}
