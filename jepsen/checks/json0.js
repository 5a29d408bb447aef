// What is particular to the JSON workload. Its copies hold the document as JSON text.
import { checkExactlyOnce } from './exactly-once.js';
import { checkGuardedRow } from './guarded-row.js';
import { byKey, conclude, notesOf, succeeded } from './verdict.js';

const TOKEN = /[\w-]+\.\d+/g;

const sumOf = (ops) => ops.reduce((sum, { value }) => sum + value, 0);

export const checkJsonExactlyOnce = (history) => checkExactlyOnce(history, TOKEN);

/** Each node's counter is the sum of the acknowledged additions. */
export function checkCounter(history) {
  const additions = byKey(history.ops.filter(({ f }) => f === 'add'));
  const problems = [];
  const doubts = [];
  let counters = 0;
  for (const { key, node, text } of notesOf(history, 'copy').filter((copy) => copy.node && additions.has(copy.key))) {
    const [sum, count] = [sumOf(succeeded(additions.get(key), 'add')), text ? JSON.parse(text).count : 0];
    counters++;
    if (count === sum) continue;
    const isOpen = additions.get(key).some(({ type }) => type === 'info');
    (isOpen ? doubts : problems).push(`${key}: ${node} counts ${count}, but ${sum} was added`);
  }
  return conclude({ problems, doubts, seen: { counters } });
}

/** The lock guards its element wherever that moves, and nothing else. */
export function checkGuardedPath({ ops }) {
  const isEditElsewhere = ({ f, isGuarded }) => ['insert', 'delete', 'move', 'add'].includes(f) && !isGuarded;
  const guard = checkGuardedRow({ ops: ops.filter((op) => !isEditElsewhere(op)) });
  const hindered = ops.filter((op) => isEditElsewhere(op) && op.type === 'fail' && op.error !== 'ERR_DISK_FULL');
  return conclude({
    problems: [...guard.problems, ...hindered.map(({ key, process, f, error }) => `${key}: ${process} got ${error} for a ${f} outside the lock`)],
    seen: { ...guard.seen, moves: succeeded(ops, 'move').length },
  });
}
