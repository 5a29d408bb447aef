import assert from 'node:assert/strict';

import { randomOp, randomValue, spoil } from './json0-random.js';
import { refuseListedForms, type } from './json0-reference.js';
import { richText } from './rich-text.js';

// An object of this size may once have had more than the 64 members whose order is kept.
const MANY_MEMBERS = 30;

// Formats and embeds come back with their keys sorted.
function assertSameKeyOrder(actual, expected) {
  if (actual === null || typeof actual !== 'object' || 'ops' in actual) return;
  const keys = Object.keys(actual);
  if (keys.length < MANY_MEMBERS) assert.equal(JSON.stringify(keys), JSON.stringify(Object.keys(expected)));
  for (const key of keys) assertSameKeyOrder(actual[key], expected[key]);
}

// An o without a t means nothing.
function written({ o, ...component }) {
  if (!component.t) return component;
  return { ...component, o: component.t === 'rich-text' ? richText.written(o) : o };
}

export const json0 = {
  name: 'json0',
  create: type.create,
  apply: type.apply,
  transform: (op, other) => type.transform(op, other, 'left'),
  refuseListedForms,
  written: (op) => op.map(written),
  assertSameData(actual, expected) {
    assert.deepEqual(actual, expected);
    assertSameKeyOrder(actual, expected);
  },
  assertRestored: assert.deepEqual,
  randomData: (random, large) => (random.oneIn(100) ? undefined : randomValue(random, large ? 2 : random.between(1, 3), large)),
  randomOp,
  spoil,
};
