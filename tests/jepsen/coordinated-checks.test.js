import { test } from 'node:test';

import { checkAllOrNothing, checkCallOrder, checkOneDecision } from '../../jepsen/checks/coordinated.js';
import { assertVerdict, op, refused } from './made-up.js';

/**
 * Two participants and a document. `story` has calls, such as `action0`, or `action0?` for one that was not
 * applied, the states that were reported, and `entered` if the document's step shows at the end.
 */
function told(id, pattern, story, submission) {
  const history = { ops: [op('s', 'submit', 0, 1, { transaction: id, pattern, steps: [{}, {}, { account: 'a' }], result: { state: 'running' }, ...submission })], notes: [] };
  for (const [index, word] of story.split(' ').filter(Boolean).entries()) {
    const [time, [, phase, step, doubt] = []] = [index + 2, word.match(/(\D+)(\d)(\??)/) ?? undefined];
    if (phase) history.notes.push({ kind: 'call', time, id, step: Number(step), phase, isApplied: !doubt });
    else if (word === 'entered') history.ops.push(op('clerk', 'read', 98, 99, { result: { a: { entries: [[`${id}-2`, 1]] } } }));
    else history.ops.push(op('s', 'watch', time, time, { transaction: id, result: { state: word } }));
  }
  return history;
}

const EVERY_ENDING = [
  told('a', 'saga', 'action0? action0 action1 action0 committed entered'),
  told('b', 'saga', 'action0 action1? aborting compensate1 compensate0 aborted action1?'),
  told('c', 'two-phase', 'prepare0 prepare1 committing commit1 commit0? commit0 committed entered'),
  told('d', 'two-phase', 'prepare0 abort0 aborted'),
  told('e', 'saga', '', refused('ERR_NO_QUORUM')),
  { ops: [], notes: [{ kind: 'in-doubt', ids: [] }] },
];

const merged = (...histories) => ({ ops: histories.flatMap(({ ops }) => ops), notes: histories.flatMap(({ notes }) => notes) });

test('repeated, failed and late calls are in order', () => {
  for (const check of [checkAllOrNothing, checkOneDecision, checkCallOrder]) assertVerdict(check(merged(...EVERY_ENDING)), 'valid');
});

for (const [check, pattern, story, reason, submission] of [
  [checkAllOrNothing, 'saga', 'action0 action1? committed entered', /step 1 of t was not done/],
  [checkAllOrNothing, 'saga', 'action0 action1 committed', /step 2 of t is missing from a/],
  [checkAllOrNothing, 'saga', 'action0 compensate0? aborted', /step 0 of t was not undone/],
  [checkAllOrNothing, 'saga', 'action0 compensate0 aborted action1', /step 1 of t was not undone/],
  [checkAllOrNothing, 'saga', 'aborted entered', /step 2 of t is in a/],
  [checkAllOrNothing, 'saga', 'action0', /t was refused, and ran/, refused('ERR_NO_QUORUM')],
  [checkAllOrNothing, 'saga', '', /t never ended/, { type: 'info' }],
  [checkAllOrNothing, 'two-phase', 'prepare0 prepare1 commit0 committed commit1 entered', /step 1 of t was not done/],
  [checkOneDecision, 'two-phase', 'prepare0 prepare1 commit0? abort0', /step 0 of t heard commit, and step 0 of t heard undo/],
  [checkOneDecision, 'two-phase', 'prepare0 prepare1 commit0 abort1', /two decisions/],
  [checkOneDecision, 'two-phase', 'committing aborted', /reported committing, and it was reported aborted/],
  [checkOneDecision, 'saga', 'action0 action1 committed compensate1', /two decisions/],
  [checkCallOrder, 'saga', 'action0? action1', /step 1 of t was begun before step 0/],
  [checkCallOrder, 'saga', 'action0 action1 compensate1? compensate0', /step 0 of t was compensated before step 1/],
  [checkCallOrder, 'two-phase', 'prepare0 commit0', /a commit was sent before step 1 of t was prepared/],
]) {
  test(`${check.name} finds '${story}'`, () => assertVerdict(check(merged(...EVERY_ENDING, told('t', pattern, story, submission))), 'invalid', reason));
}

test('a document that is left prepared is not undone', () => {
  assertVerdict(checkAllOrNothing(merged(...EVERY_ENDING, { ops: [], notes: [{ kind: 'in-doubt', ids: ['d.2'] }] })), 'invalid', /d.2 is still prepared/);
});
