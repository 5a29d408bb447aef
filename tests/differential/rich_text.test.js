// Our rich-text type against the npm package, which clients run.
import assert from 'node:assert/strict';
import test from 'node:test';
import richText from 'rich-text';

import { lengthAfter, randomDocument, randomOp } from './deltas.js';
import { checkAnswers } from './oracle.js';
import { generateCases } from './random.js';

const { Delta, type } = richText;

// The package's compose, which is also its apply, leaves the runs that it does not touch unjoined.
const normalised = (delta) => delta.ops.reduce((result, op) => result.push(op), new Delta()).chop();

const documentOf = (history) => history.reduce(type.apply, type.create());

const REFERENCE = {
  apply: ({ history }) => normalised(documentOf(history)),
  transform: ({ op, other, side }) => type.transform(op, other, side),
  compose: ({ first, second }) => normalised(type.compose(first, second)),
  invert: ({ history, op }) => new Delta(op).invert(documentOf(history)),
};

function compare(verb, questions) {
  checkAnswers(
    questions.map((question) => ({ verb, ...question })),
    (answer, question) => assert.deepEqual(answer.value.ops, REFERENCE[verb](question).ops),
  );
}

function randomHistory(random, { runs, longestRun, edits }) {
  const history = [randomDocument(random, runs, longestRun)];
  let length = lengthAfter(history[0]);
  while (history.length <= edits) {
    history.push(randomOp(random, length, longestRun));
    length = lengthAfter(history.at(-1), length);
  }
  return { history, length };
}

const SHAPES = [
  { name: 'short documents', cases: 2500, runs: 5, longestRun: 4, edits: 2 },
  { name: 'many chunks of long runs', cases: 40, runs: 20, longestRun: 1500, edits: 8 },
  { name: 'many chunks of short runs', cases: 25, runs: 600, longestRun: 4, edits: 8 },
];

for (const shape of SHAPES) {
  test(`apply, on ${shape.name}`, () => {
    compare('apply', generateCases('apply', shape.cases, (random) => randomHistory(random, shape)));
  });

  test(`invert, on ${shape.name}`, () => {
    const questions = generateCases('invert', shape.cases, (random) => {
      const { history, length } = randomHistory(random, { ...shape, edits: 1 });
      return { history, op: randomOp(random, length) };
    });
    compare('invert', questions);
  });
}

for (const side of ['left', 'right']) {
  test(`transform, as the ${side} side`, () => {
    const questions = generateCases(side, 6000, (random) => {
      const length = random.below(10);
      return { side, op: randomOp(random, length), other: randomOp(random, length) };
    });
    compare('transform', questions);
  });
}

test('compose', () => {
  const questions = generateCases('compose', 5000, (random) => {
    const length = random.below(10);
    const first = randomOp(random, length);
    return { first, second: randomOp(random, lengthAfter(first, length)) };
  });
  compare('compose', questions);
});

test('halves of a surrogate pair part and join again', () => {
  const edits = [
    [{ insert: '😀'.repeat(1000) }],
    [{ retain: 1 }, { insert: 'x' }, { retain: 700, attributes: { bold: true } }],
    [{ retain: 1 }, { delete: 1 }, { retain: 700, attributes: { bold: null } }],
    [{ retain: 1 }, { insert: '\ude01\ud83d' }, { retain: 998 }, { delete: 1000 }],
  ];
  compare('apply', edits.map((_, last) => ({ history: edits.slice(0, last + 1) })));
});
