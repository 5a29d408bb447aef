// Two ioredis clients, one for each protocol, contend for a lock with redlock. See clients.test.js.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import Redis from 'ioredis';
import Redlock from 'redlock';

const LEASE_MS = 15_000;
const PAUSE_MS = 60;

const [address, stopFile] = process.argv.slice(2);

/** Only for what may be done twice. */
async function insist(call) {
  for (;;) {
    try {
      return await call();
    } catch {
      await sleep(PAUSE_MS);
    }
  }
}

async function work(protocol) {
  const client = new Redis(`redis://${address}`, { password: process.env.TOKEN, protocol }).on('error', () => {});
  const redlock = new Redlock([client], { retryCount: 3, retryDelay: PAUSE_MS, retryJitter: PAUSE_MS / 2 });
  for (; !existsSync(stopFile); await sleep(PAUSE_MS)) {
    const lock = await redlock.acquire(['node:a', 'node:b'], LEASE_MS).catch(() => null);
    if (!lock) continue;
    const number = Number(await insist(() => client.get('count:redlock'))) + 1;
    await sleep(PAUSE_MS / 2);
    await insist(() => client.set('count:redlock', number));
    console.log(`redlock ${number}`);
    // A release that was sent again finds nothing to release.
    await lock.release().catch(() => {});
  }
  await client.quit();
}

await Promise.all([2, 3].map(work));
