// Whom a fault strikes.

export function shuffled(items, random) {
  const rest = [...items];
  return items.map(() => rest.splice(random.below(rest.length), 1)[0]);
}

/** A random order. The leader is in front more often than not, since most can go wrong there. */
export function lineUp([leader, ...others], random) {
  return random.oneIn(2) ? [leader, ...shuffled(others, random)] : shuffled([leader, ...others], random);
}

export const minority = (nodes, random) => lineUp(nodes, random).slice(0, random.between(1, Math.floor(nodes.length / 2)));

/** Usually a minority, but up to all. */
export const some = (nodes, random) => (random.oneIn(3) ? lineUp(nodes, random).slice(0, random.between(1, nodes.length)) : minority(nodes, random));

export const named = (nodes) => nodes.map(({ name }) => name).join(' ');

export const callEach = (functions) => () => functions.forEach((call) => call());
