import assert from 'node:assert/strict';
import richTextPackage from 'rich-text';

import { lengthAfter, randomDocument, randomOp } from '../deltas.js';
import { clone, isLength, isObject, refuseUnless, withInserted } from './reference.js';

const { Delta, type } = richTextPackage;

const BAD_COMPONENTS = [
  ...[{ retain: 0 }, { delete: 0 }, { delete: -1 }, { retain: 1.5 }, { retain: { image: 1 } }, { insert: '' }, { insert: 5 }],
  ...[{}, null, 'a', { insert: 'a', delete: 1 }, { retain: 1, attributes: 5 }, { retain: 1, attributes: { toString: 1 } }],
  ...[{ delete: 1 }, { delete: 40 }, { retain: 3 }, { retain: 40 }, { retain: 40, attributes: { bold: null } }],
];

export const componentsOf = (op) => (Array.isArray(op) ? op : op?.ops);

export function refuseListedForms(op) {
  refuseUnless(Array.isArray(componentsOf(op)), 'neither an array nor {ops}');
  for (const component of componentsOf(op)) {
    refuseUnless(isObject(component), 'a component that is no object');
    const { attributes = {}, ...rest } = component;
    const [[name, operand] = [], ...more] = Object.entries(rest);
    refuseUnless(name && !more.length, 'not exactly one instruction');
    refuseUnless(name === 'insert' ? isObject(operand) || operand.length > 0 : isLength(operand), 'a bad length or insert');
    refuseUnless(isObject(attributes) && !Object.keys(attributes).some((key) => key in {}), 'bad attributes');
  }
}

export function apply(document, op) {
  const result = type.apply(document, op);
  refuseUnless(result.ops.every((run) => run.insert), 'a change past the end');
  return result;
}

export const spoil = (random, op) =>
  random.chance(10) ? random.pick([null, 'a', {}, { ops: 1 }]) : withInserted(random, componentsOf(op), random.pick(BAD_COMPONENTS));

// The package leaves the runs that it does not touch unjoined.
const joined = (delta) => delta.ops.reduce((result, run) => result.push(run), new Delta()).ops;

const assertSameData = (actual, expected) => assert.deepEqual(joined(actual), joined(expected));

export const richText = {
  name: 'rich-text',
  create: type.create,
  apply,
  transform: (op, other) => type.transform(op, other, 'left'),
  refuseListedForms,
  written: (op) => ({ ops: clone(componentsOf(op)) }),
  assertSameData,
  assertRestored: assertSameData,
  spoil,
  randomData(random, large) {
    if (random.oneIn(50)) return undefined;
    return large ? randomDocument(random, ...random.pick([[20, 1000], [300, 4]])) : randomDocument(random, 4, 4);
  },
  randomOp(random, document, large) {
    const ops = randomOp(random, lengthAfter(document.ops), large ? 500 : 3);
    return random.chance(50) ? ops : { ops };
  },
};
