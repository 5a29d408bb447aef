// Each type, through the interface that the server uses, against its npm package. A case creates a
// document, edits it, submits an op that has missed the latest edits, and restores the first version.
import assert from 'node:assert/strict';
import test from 'node:test';

import { checkAnswers } from './oracle.js';
import { generateBatches } from './random.js';
import { json0 } from './types/json0.js';
import { text, textUnicode } from './types/plain-text.js';
import { clone, ListedRefusal } from './types/reference.js';
import { richText } from './types/rich-text.js';

const USUAL_CASES = new Map([[richText, 1500], [text, 2500], [textUnicode, 2500], [json0, 8000]]);

function randomCase(type, random, seed) {
  const large = seed <= 15 || random.oneIn(2000);
  const data = type.randomData(random, large);
  let document = type.create(clone(data));
  const edit = () => {
    const op = type.randomOp(random, document, large);
    document = type.apply(document, clone(op));
    return op;
  };
  const history = random.list(0, large ? 12 : 1, edit);
  const op = type.randomOp(random, document, large);
  const concurrent = random.list(random.chance(90) ? 1 : 0, random.chance(75) ? 1 : 5, edit);
  return { verb: 'serve', type: type.name, data, history, concurrent, op: random.chance(12) ? type.spoil(random, op) : op };
}

function reference(type, { data, history, concurrent, op }) {
  const before = clone([...history, ...concurrent]).reduce(type.apply, type.create(clone(data)));
  try {
    type.refuseListedForms(op);
    const transformed = clone(concurrent.reduce(type.transform, op));
    return { before, transformed, after: type.apply(clone(before), clone(transformed)) };
  } catch (thrown) {
    return { thrown };
  }
}

// Returns the kind of outcome.
function judge(type, answer, question) {
  const { thrown, before, transformed, after } = reference(type, question);
  if (thrown) {
    assert.match(answer.error ?? 'accepted', /^ERR_OT_OP_(NOT_APPLIED|BADLY_FORMED)$/, `should be refused: ${thrown.stack}`);
    assert.equal(answer.committed, undefined);
    return thrown instanceof ListedRefusal ? 'refused as listed' : 'refused by both';
  }
  assert.equal(answer.message, undefined);
  assert.deepEqual(answer.transformed, type.written(transformed));
  type.assertSameData(answer.data, after);
  type.assertSameData(answer.data, type.apply(before, answer.committed));
  const original = type.create(question.data);
  type.assertRestored(answer.restored, original);
  type.assertRestored(type.apply(after, answer.diff), original);
  return 'equal';
}

for (const [type, usualCases] of USUAL_CASES) {
  if (process.env.TYPE && process.env.TYPE !== type.name) continue;
  test(`${type.name} behaves as its package does`, (t) => {
    const tally = { equal: 0, 'refused by both': 0, 'refused as listed': 0 };
    for (const batch of generateBatches(type.name, usualCases, (...dice) => randomCase(type, ...dice))) {
      checkAnswers(batch, (answer, question) => tally[judge(type, answer, question)]++);
    }
    t.diagnostic(JSON.stringify(tally));
    const total = Object.values(tally).reduce((sum, count) => sum + count);
    assert.ok(total < 1000 || (tally.equal > 0.75 * total && tally.equal < total), 'the cases are lopsided');
  });
}

test('TYPE, if set, names a type', () => {
  assert.ok(!process.env.TYPE || [...USUAL_CASES.keys()].some(({ name }) => name === process.env.TYPE));
});
