// What the references of all types share.

// Something that docs/types.md says Rowlock refuses, whatever the package would do.
export class ListedRefusal extends Error {}

export function refuseUnless(condition, what) {
  if (!condition) throw new ListedRefusal(what);
}

export const clone = (value) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

export const isObject = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);

export const isLength = (value) => Number.isInteger(value) && value >= 1 && value <= 2 ** 30;

export function withInserted(random, list, item) {
  const at = random.below(list.length + 1);
  return [...list.slice(0, at), item, ...list.slice(at)];
}
