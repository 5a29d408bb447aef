// Stock clients that insert and delete tokens in one document, all at once.
import { setImmediate } from 'node:timers/promises';

import { at, textOf } from '../../tests/support/client.js';
import { checkConvergence } from '../checks/convergence.js';
import { checkExactlyOnce } from '../checks/exactly-once.js';
import { checkStreams } from '../checks/streams.js';
import { Keys } from '../generator.js';
import { Editor, noteFinalCopies, tokenAt } from './editor.js';

const EDITS_PER_KEY = 400;
const FIRST_TOKEN = ';';

function editTokens(editor, doc, random) {
  const tokens = [...textOf(doc.data).matchAll(/([^;]*);/g)];
  const { index, 0: whole, 1: value } = random.pick(tokens);
  if (value && random.oneIn(5)) return editor.submit(doc, at(index, { delete: whole.length }), { f: 'delete', value });
  // Often at the very start, where concurrent inserts tie.
  return editor.insert(doc, tokenAt(random.oneIn(2) ? 0 : index));
}

/** Spawns `count` editors, who call `edit(editor, doc, random)` again and again. Returns them. */
export async function spawnTypists({ cluster, generator, history }, keys, { count, content, edit }) {
  const editors = [];
  for (let index = 0; index < count; index++) {
    const name = `${keys.prefix}-typist${index + 1}`;
    const editor = new Editor(name, await cluster.connect(name, index), history);
    editors.push(editor);
    generator.spawn(name, async (random) => {
      const doc = await editor.open(keys.draw(), content);
      // A second edit waits in the client, and is transformed there over all that comes meanwhile.
      await Promise.all([edit(editor, doc, random), random.oneIn(3) && setImmediate().then(() => doc.type && edit(editor, doc, random))]);
    });
  }
  return editors;
}

async function start(context) {
  const keys = new Keys('edits', EDITS_PER_KEY);
  const editors = await spawnTypists(context, keys, { count: context.cluster.nodes.length + 1, content: FIRST_TOKEN, edit: editTokens });
  return () => noteFinalCopies(context, keys.used, editors);
}

export const edits = { start, checks: { 'exactly once': checkExactlyOnce, streams: checkStreams, convergence: checkConvergence } };
