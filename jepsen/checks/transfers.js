// Transfers between the accounts of a bank, which all start at 0.
//
// The operations on a transfer name it and its `legs`, the amounts by account. A `read` answers with
// `{balance, entries}` by account, where each entry is a transfer's id and its amount. A counter has no entries.
import { byKey, conclude, earliest, groupBy, notesOf, only, succeeded } from './verdict.js';

/** These say that the request did not get to be judged. */
const OUTAGES = ['ECONNREFUSED', 'ERR_NO_QUORUM', 'ERR_UNREACHABLE'];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const unlessRefused = (ops) => ops.filter(({ type }) => type !== 'fail');
const byTransfer = (ops) => groupBy(ops.filter(({ transfer }) => transfer), ({ transfer }) => transfer);

export const idsIn = (accounts) => new Set(Object.values(accounts).flatMap(({ entries = [] }) => entries.map(([id]) => id)));

/** Yields what is wrong with the entries of a transfer that shows in `accounts`. */
function* faultsOfLegs(id, legs, accounts) {
  for (const [account, { entries }] of Object.entries(accounts)) {
    const amounts = entries?.filter(([other]) => other === id).map(([, amount]) => amount).join();
    if (entries && amounts !== String(legs[account] ?? '')) yield `${id} shows as [${amounts}] in ${account}, and should as [${legs[account] ?? ''}]`;
  }
}

/** Each read adds up to 0, and shows each transfer in both its accounts or in neither. */
export function checkTotals({ ops }) {
  const transfers = byTransfer(ops);
  const problems = new Set();
  const reads = succeeded(ops, 'read');
  for (const { key, result } of reads) {
    const total = sum(Object.values(result).map(({ balance }) => balance));
    if (total) problems.add(`${key} was read with a total of ${total}`);
    for (const id of idsIn(result)) for (const fault of faultsOfLegs(id, transfers.get(id)?.[0].legs ?? {}, result)) problems.add(fault);
  }
  return conclude({ problems: [...problems], seen: { 'reads that show a transfer': reads.filter(({ result }) => idsIn(result).size).length } });
}

function* faultsOfOutcome(id, own, reads) {
  const [commits, reverts] = [only(own, 'transact', 'commit'), only(own, 'revert')];
  const showing = reads.filter(({ ids }) => ids.has(id));
  const committed = earliest([...commits.filter(({ type }) => type === 'ok'), ...showing], 'end');
  if (committed < Infinity && succeeded(own, 'abort').length) yield `${id} was both committed and aborted`;
  if (committed < Infinity && own[0].isDoomed) yield `${id} was committed under a false condition`;
  if (earliest(showing, 'end') < earliest(unlessRefused(commits), 'start')) yield `${id} showed without a commit`;
  const [mayBeReverted, reverted] = [earliest(unlessRefused(reverts), 'start'), earliest(succeeded(reverts, 'revert'), 'end')];
  if (reads.some(({ ids, start, end }) => !ids.has(id) && start > committed && end < mayBeReverted)) yield `${id} was committed, and then missing`;
  if (showing.some(({ start }) => start > reverted)) yield `${id} still showed after its revert`;
}

/** A transfer shows from its commit to its revert, and never if it was refused or aborted. */
export function checkOutcomes({ ops }) {
  const problems = [];
  const doubts = [];
  for (const [key, ofKey] of byKey(ops.filter(({ f, transfer }) => transfer || f === 'read'))) {
    const reads = succeeded(ofKey, 'read').map((read) => ({ ...read, ids: idsIn(read.result) }));
    if (!reads.some(({ isFinal }) => isFinal)) doubts.push(`${key} was not read at the end`);
    for (const [id, own] of byTransfer(ofKey)) problems.push(...faultsOfOutcome(id, own, reads));
  }
  const seen = {
    'atomic transfers': succeeded(ops, 'transact').length,
    'false conditions': ops.filter(({ isDoomed, error }) => isDoomed && error === 'ERR_PRECONDITION_FAILED').length,
    commits: succeeded(ops, 'commit').length,
    aborts: succeeded(ops, 'abort').length,
    reverts: succeeded(ops, 'revert').length,
  };
  return conclude({ problems, doubts, seen });
}

export const leftInDoubt = (history) => notesOf(history, 'in-doubt').flatMap(({ ids }) => ids.map((id) => `${id} is still prepared at the end`));

/** Without a deadline, what is prepared can be committed. Nothing is prepared after its abort. */
export function checkPromises(history) {
  const problems = leftInDoubt(history);
  const seen = { 'prepared commits': 0, 'late prepares': 0 };
  for (const [id, own] of byTransfer(history.ops)) {
    const aborted = earliest(succeeded(own, 'abort'), 'end');
    const late = only(own, 'prepare').filter(({ start }) => start > aborted);
    seen['late prepares'] += late.length;
    if (succeeded(late, 'prepare').length) problems.push(`${id} was prepared after its abort`);

    const prepared = earliest(succeeded(own, 'prepare').filter(({ timeout }) => !timeout), 'end');
    const mayBeAborted = earliest(unlessRefused(only(own, 'abort')), 'start');
    const commits = only(own, 'commit').filter(({ start, end }) => start > prepared && end < mayBeAborted);
    seen['prepared commits'] += succeeded(commits, 'commit').length;
    const failed = commits.find(({ type, error }) => type === 'fail' && !OUTAGES.includes(error));
    if (failed) problems.push(`${id} was prepared, and its commit failed with ${failed.error}`);
  }
  return conclude({ problems, seen });
}

/** Those who edit other rows are never locked out, and some do so between a prepare and its decision. */
export function checkOtherRowsStayOpen({ ops }) {
  const inserts = only(ops, 'insert');
  const problems = inserts.filter(({ error }) => error === 'ERR_ROW_LOCKED').map(({ key, value }) => `${key}: ${value} was locked out`);
  const edits = byKey(succeeded(inserts, 'insert'));
  const editedMeanwhile = [...byTransfer(ops).values()].filter((own) => {
    const [from, to] = [earliest(succeeded(own, 'prepare'), 'end'), earliest(succeeded(own, 'commit'), 'start')];
    return to < Infinity && Object.keys(own[0].legs).some((account) => edits.get(account)?.some(({ start, end }) => start > from && end < to));
  });
  return conclude({ problems, seen: { 'commits over an edit of another row': editedMeanwhile.length } });
}
