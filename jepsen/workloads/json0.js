// Stock clients shuffle a list, count and edit a string in one JSON document. Meanwhile those of the
// fencing workload contend for one element of that list, whose index keeps changing.
import { checkConvergence } from '../checks/convergence.js';
import { checkFencesRise } from '../checks/fences.js';
import { checkCounter, checkGuardedPath, checkJsonExactlyOnce } from '../checks/json0.js';
import { checkStreams } from '../checks/streams.js';
import { Keys } from '../generator.js';
import { noteFinalCopies } from './editor.js';
import { spawnTypists } from './edits.js';
import { spawnContenders } from './fencing.js';

const DRAWS_PER_KEY = 800;
// Short, so that concurrent edits keep meeting at one index.
const USUAL_LIST_LENGTH = 6;
// Large, so that a lost addition and a repeated one do not cancel out.
const MAX_ADDEND = 1e9;
const CONTENT = { list: [{ guarded: ';' }], count: 0, text: ';' };

const guardedPath = (doc) => ['list', doc.data.list.findIndex(({ guarded }) => guarded)];

const ELEMENT = {
  content: CONTENT,
  target: (doc) => ({ path: guardedPath(doc) }),
  insertion: (doc) => (token) => [{ p: [...guardedPath(doc), 'guarded', 0], si: `${token};` }],
};

function editList(editor, doc, random) {
  const { list } = doc.data;
  const index = random.below(list.length);
  const { token } = list[index];
  if (token && random.below(2 * USUAL_LIST_LENGTH) < list.length) {
    return editor.submit(doc, [{ p: ['list', index], ld: { token } }], { f: 'delete', value: token });
  }
  return editor.insert(doc, (value) => [{ p: ['list', random.below(list.length + 1)], li: { token: value } }]);
}

function move(editor, doc, random) {
  const { length } = doc.data.list;
  return editor.submit(doc, [{ p: ['list', random.below(length)], lm: random.below(length) }], { f: 'move' });
}

function add(editor, doc, random) {
  const value = random.between(1, MAX_ADDEND);
  return editor.submit(doc, [{ p: ['count'], na: value }], { f: 'add', value });
}

function editText(editor, doc, random) {
  const { index, 0: whole, 1: value } = random.pick([...doc.data.text.matchAll(/([^;]*);/g)]);
  if (value && random.oneIn(3)) return editor.submit(doc, [{ p: ['text', index], sd: whole }], { f: 'delete', value });
  return editor.insert(doc, (token) => [{ p: ['text', random.oneIn(2) ? 0 : index], si: `${token};` }]);
}

const edit = (editor, doc, random) => random.pick([editList, editList, move, add, editText])(editor, doc, random);

async function start(context) {
  const keys = new Keys('json0', DRAWS_PER_KEY);
  const typists = await spawnTypists(context, keys, { count: context.cluster.nodes.length, content: CONTENT, edit });
  const contenders = await spawnContenders(context, keys, ELEMENT);
  return () => noteFinalCopies(context, keys.used, [...typists, ...contenders]);
}

export const json0 = {
  start,
  checks: {
    'exactly once': checkJsonExactlyOnce,
    counter: checkCounter,
    'guarded path': checkGuardedPath,
    'fences rise': checkFencesRise,
    streams: checkStreams,
    convergence: checkConvergence,
  },
};
