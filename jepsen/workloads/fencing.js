// Holders with short sessions write into a row under their fences. Some stall past their session's
// end, or unlock, and write on as if nothing had happened. An intruder writes there with no lock.
import { setTimeout as sleep } from 'node:timers/promises';

import { checkConvergence } from '../checks/convergence.js';
import { checkExactlyOnce } from '../checks/exactly-once.js';
import { checkFencesRise } from '../checks/fences.js';
import { checkGuardedRow } from '../checks/guarded-row.js';
import { checkSessionsLast } from '../checks/sessions.js';
import { checkStreams } from '../checks/streams.js';
import { Keys } from '../generator.js';
import { Refusal } from '../history.js';
import { Editor, noteFinalCopies, tokenAt } from './editor.js';
import { FIRST_ROW, Holder } from './holder.js';

const TURNS_PER_KEY = 500;
const TTL_MS = 500;
const MAX_THOUGHT_MS = 40;
// Writes go between the two semicolons, where they cannot pass for a row before or after.
const ROW = { content: ';;\nanother row', target: () => FIRST_ROW, insertion: () => tokenAt(1) };

/** Returns what writes a token into the place, under a fence or without one. */
function writerFor(editor, place) {
  let currentFence;
  editor.client.connection.on('send', (message) => {
    if (message.a === 'op' && message.op) message.fence = currentFence;
  });
  return async (key, fence) => {
    const doc = await editor.open(key, place.content);
    currentFence = fence;
    return editor.insert(doc, place.insertion(doc), { fence, isGuarded: true }, () => {
      const { refused, v } = editor.lastAck;
      if (refused) throw new Refusal(refused);
      return { v };
    });
  };
}

async function takeTurn(holder, write, place, key, random) {
  const doc = await holder.open(key, place.content);
  const { result: grant } = await holder.acquire(doc, {}, place.target(doc));
  if (!grant) return;
  await holder.renew();
  for (let count = random.between(1, 4); count > 0; count--) {
    await sleep(random.below(MAX_THOUGHT_MS));
    await write(key, grant.fence);
  }
  if (random.oneIn(6)) {
    await sleep(random.between(TTL_MS / 2, TTL_MS * 3));
    await write(key, grant.fence);
  }
  await holder.release(key, grant.fence);
  if (random.oneIn(3)) await write(key, grant.fence);
}

/**
 * Spawns the holders and the intruder, and returns them. In a document that starts with `content`,
 * they lock `target(doc)`, and write there by `insertion(doc)`.
 */
export async function spawnContenders({ cluster, generator, history }, keys, place) {
  const intruderName = `${keys.prefix}-intruder`;
  const intruder = new Editor(intruderName, await cluster.connect(intruderName, 0), history);
  const intrude = writerFor(intruder, place);
  generator.spawn(intruder.name, () => intrude(keys.draw()));

  const editors = [intruder];
  for (const index of cluster.nodes.keys()) {
    const name = `${keys.prefix}-holder${index + 1}`;
    const holder = new Holder(name, await cluster.connect(name, index), history, TTL_MS);
    const write = writerFor(holder, place);
    editors.push(holder);
    generator.spawn(name, (random) => takeTurn(holder, write, place, keys.draw(), random));
  }
  return editors;
}

async function start(context) {
  const keys = new Keys('fencing', TURNS_PER_KEY);
  const editors = await spawnContenders(context, keys, ROW);
  return () => noteFinalCopies(context, keys.used, editors);
}

export const fencing = {
  start,
  checks: {
    'guarded row': checkGuardedRow,
    'fences rise': checkFencesRise,
    'sessions last': checkSessionsLast,
    'exactly once': checkExactlyOnce,
    streams: checkStreams,
    convergence: checkConvergence,
  },
};
