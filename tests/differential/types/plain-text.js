import assert from 'node:assert/strict';
import textPackage from 'ot-text';
import unicodePackage from 'ot-text-unicode';

import { CHARACTERS } from '../deltas.js';
import { isLength, refuseUnless, withInserted } from './reference.js';

const BAD_COMPONENTS = [0, -1, 1.5, 1, 40, 2 ** 31, '', null, true, {}, [], { d: 0 }, { d: 0.5 }, { d: '' }, { d: 'a' }, { d: 40 }, '\ud83d', { d: '\ude00a' }];

const hasLoneSurrogate = (string) => /\p{Surrogate}/u.test(string);

function plainText(type, countsPoints) {
  const characters = CHARACTERS.filter((character) => !countsPoints || !hasLoneSurrogate(character));
  const randomText = (random, fewest, most) => random.list(fewest, most, () => random.pick(characters)).join('');

  // Like neighbours are not joined, and a delete may reach past the end.
  function randomOp(random, document, large) {
    const units = countsPoints ? [...document] : document;
    const op = [];
    for (let count = random.below(7), at = 0; count > 0; count--) {
      const left = units.length - at;
      const length = 1 + random.below(Math.max(1, random.chance(60) ? Math.min(left, 3) : left));
      if (left <= 0 || random.chance(35)) {
        op.push(randomText(random, 1, large && random.chance(30) ? 2000 : 3));
        continue;
      }
      if (count > 1 && typeof op.at(-1) !== 'number' && random.chance(60)) op.push(length);
      else if (length === left && random.chance(10)) op.push({ d: length + 2 });
      else op.push({ d: countsPoints && random.chance(50) ? units.slice(at, at + length).join('') : length });
      at += length;
    }
    return op;
  }

  function refuseListedForms(op) {
    for (const component of Array.isArray(op) ? op : []) {
      const operand = component?.d ?? component;
      if (typeof operand === 'string') refuseUnless(!countsPoints || !hasLoneSurrogate(operand), 'a lone surrogate');
      else refuseUnless(isLength(operand) || operand <= 0 && typeof operand === 'number', 'a bad length or component');
    }
  }

  return {
    name: type.name,
    create: type.create,
    apply: type.apply,
    transform: (op, other) => type.transform(op, other, 'left'),
    refuseListedForms,
    written: (op) => op,
    assertSameData: assert.equal,
    assertRestored: assert.equal,
    randomData: (random, large) => (random.oneIn(50) ? undefined : randomText(random, 0, large ? 20000 : 10)),
    randomOp,
    spoil: (random, op) => (random.chance(10) ? random.pick([null, 'a', { ops: [] }]) : withInserted(random, op, random.pick(BAD_COMPONENTS))),
  };
}

export const text = plainText(textPackage.type, false);
export const textUnicode = plainText(unicodePackage.type, true);
