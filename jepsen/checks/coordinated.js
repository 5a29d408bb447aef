// Sagas and two-phase transactions end fully done or fully undone, as their records say.
//
// `submit` has the `pattern` and the `steps`, each `{account}` for a document or `{}` for a participant.
// Participants note each `call`, with `isApplied` unless they failed or refused it.
import { idsIn, leftInDoubt } from './transfers.js';
import { conclude, earliest, groupBy, notesOf, only, succeeded } from './verdict.js';

const DECISIONS = { committing: 'commit', committed: 'commit', aborting: 'undo', aborted: 'undo' };
const ROLES = { action: 'first', prepare: 'first', commit: 'commit', compensate: 'undo', abort: 'undo' };

export const hasEnded = (record) => ['committed', 'aborted'].includes(record?.state);

/** Each step has the times at which it first `heard` and first `applied` the call of each role, or Infinity. */
function transactionsOf(history) {
  const calls = groupBy(notesOf(history, 'call'), ({ id, step, phase }) => `${id} ${step} ${ROLES[phase]}`);
  const entered = new Set(succeeded(history.ops, 'read').flatMap(({ result }) => [...idsIn(result)]));
  const timesOf = (id, step, counts) => Object.fromEntries(['first', 'commit', 'undo'].map((role) => (
    [role, earliest((calls.get(`${id} ${step} ${role}`) ?? []).filter(counts), 'time')]
  )));
  return [...groupBy(history.ops.filter(({ transaction }) => transaction), ({ transaction }) => transaction)].map(([id, own]) => {
    const submissions = only(own, 'submit');
    const [{ pattern, steps }] = submissions;
    const reports = own.filter(({ type }) => type === 'ok');
    return {
      id, pattern, reports,
      isRefused: submissions.every(({ type }) => type === 'fail'),
      ending: reports.find(({ result }) => hasEnded(result)),
      steps: steps.map(({ account }, index) => ({
        name: `step ${index} of ${id}`, account, isEntered: entered.has(`${id}-${index}`),
        heard: timesOf(id, index, () => true), applied: timesOf(id, index, ({ isApplied }) => isApplied),
      })),
    };
  });
}

function* faultsOfStep({ name, account, isEntered, applied }, pattern, { result: { state }, end }) {
  if (account) {
    if (isEntered !== (state === 'committed')) yield `${name} is ${isEntered ? 'in' : 'missing from'} ${account}, but it was reported ${state}`;
  } else if (state === 'committed') {
    if (applied.first > end || (pattern === 'two-phase' && applied.commit > end)) yield `${name} was not done when it was reported committed`;
  } else if (applied.first < Infinity && applied.undo > end) {
    yield `${name} was not undone when it was reported aborted`;
  }
}

export function checkAllOrNothing(history) {
  const problems = leftInDoubt(history);
  const seen = { 'sagas committed': 0, 'sagas aborted': 0, 'two-phase committed': 0, 'two-phase aborted': 0, 'steps in documents': 0 };
  const isComplete = notesOf(history, 'in-doubt').length > 0;
  for (const { id, pattern, steps, isRefused, ending } of isComplete ? transactionsOf(history) : []) {
    if (ending) {
      seen[`${pattern === 'saga' ? 'sagas' : pattern} ${ending.result.state}`]++;
      seen['steps in documents'] += steps.filter(({ isEntered }) => isEntered).length;
      problems.push(...steps.flatMap((step) => [...faultsOfStep(step, pattern, ending)]));
    } else if (!isRefused) {
      problems.push(`${id} never ended`);
    } else if (steps.some(({ heard, isEntered }) => heard.first < Infinity || isEntered)) {
      problems.push(`${id} was refused, and ran`);
    }
  }
  return conclude({ problems, seen });
}

/** All participants and all reports tell of the same decision. */
export function checkOneDecision(history) {
  const problems = [];
  let told = 0;
  for (const { id, steps, reports } of transactionsOf(history)) {
    const heard = steps.flatMap((step) => ['commit', 'undo'].filter((role) => step.heard[role] < Infinity).map((role) => [role, `${step.name} heard ${role}`]));
    const reported = reports.map(({ result: { state } }) => [DECISIONS[state], `it was reported ${state}`]);
    const witnesses = new Map([...reported, ...heard]);
    told += heard.length;
    if (witnesses.has('commit') && witnesses.has('undo')) problems.push(`${id} has two decisions: ${witnesses.get('commit')}, and ${witnesses.get('undo')}`);
  }
  return conclude({ problems, seen: { 'decisions heard': told } });
}

/** First calls go in order, commits after all of them, and a saga's compensations in reverse. */
export function checkCallOrder(history) {
  const problems = [];
  let pairs = 0;
  for (const { pattern, steps } of transactionsOf(history)) {
    const called = steps.filter(({ account, heard }) => !account && Math.min(...Object.values(heard)) < Infinity);
    for (const [index, step] of steps.entries()) {
      if (step.account) continue;
      if (called.some(({ heard }) => heard.commit < step.applied.first)) problems.push(`a commit was sent before ${step.name} was prepared`);
      for (const later of steps.slice(index + 1).filter((other) => called.includes(other))) {
        pairs++;
        if (later.heard.first < step.applied.first) problems.push(`${later.name} was begun before ${step.name} was done`);
        if (pattern === 'saga' && step.heard.undo < later.applied.undo) problems.push(`${step.name} was compensated before ${later.name}`);
      }
    }
  }
  return conclude({ problems, seen: { 'pairs of steps': pairs } });
}
