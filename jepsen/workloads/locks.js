// Sessions that never expire contend for one row.
import { setTimeout as sleep } from 'node:timers/promises';

import { LONG_TTL_MS } from '../../tests/support/session.js';
import { checkFencesRise } from '../checks/fences.js';
import { checkLocks } from '../checks/linearizable.js';
import { Keys } from '../generator.js';
import { Holder } from './holder.js';

const TURNS_PER_KEY = 150;
const MAX_HOLD_MS = 40;
const TEXT = 'a row\n';

/** If the answer that opens a session is lost, so is its secret. So that happens on a row of no interest. */
async function openSession(holder) {
  for (let attempt = 0; ; attempt++) {
    const { type } = await holder.acquire(await holder.open(`anchor-${holder.name}-${attempt}`, TEXT), { isAnchor: true });
    if (type === 'ok') return;
  }
}

async function takeTurn(holder, key, random) {
  const doc = await holder.open(key, TEXT);
  const { result: grant } = await holder.acquire(doc);
  if (!grant) return;
  await sleep(random.below(MAX_HOLD_MS));
  if (random.oneIn(5)) await holder.acquire(doc);
  await holder.release(key, grant.fence);
  if (random.oneIn(5)) await holder.release(key, grant.fence);
  if (random.oneIn(20)) await holder.renew();
}

async function start({ cluster, generator, history }) {
  const keys = new Keys('locks', TURNS_PER_KEY);
  for (const index of cluster.nodes.keys()) {
    const name = `locker${index + 1}`;
    const holder = new Holder(name, await cluster.connect(name, index), history, LONG_TTL_MS);
    await openSession(holder);
    generator.spawn(name, (random) => takeTurn(holder, keys.draw(), random));
  }
  return () => {};
}

export const locks = { start, checks: { linearizable: checkLocks, 'fences rise': checkFencesRise } };
