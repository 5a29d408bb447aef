// Where drafts go by default: localStorage, with Web Locks to tell living tabs from dead ones.
import type { DraftStorage } from './interface.js';
import { sleep } from './timing.js';
import { randomSecret } from './tokens.js';

const LEASE_PREFIX = 'rowlock.lease/';
const LEASE_RENEWAL_MS = 10_000;
// A hidden tab's timers may run only once a minute.
const LEASE_MS = 150_000;
// How long another tab's write may take to show.
const SETTLE_MS = 30;

type Claim = DraftStorage['claim'];

const claimWithWebLock: Claim = (name) =>
  new Promise((resolve, reject) => {
    navigator.locks.request(name, { ifAvailable: true }, (lock) => (lock ? new Promise<void>((release) => resolve(release)) : resolve(null))).catch(reject);
  });

/** Pages on plain HTTP have no Web Locks. A lease ends when its page is left, or some time after it crashed. */
async function claimWithLease(store: Storage, name: string): Promise<(() => void) | null> {
  const key = LEASE_PREFIX + name;
  const tab = randomSecret();
  const read = () => (store.getItem(key) ?? ' 0').split(' ');
  const isOurs = () => read()[0] === tab;
  const write = () => store.setItem(key, `${tab} ${Date.now()}`);
  if (Math.abs(Date.now() - Number(read()[1])) < LEASE_MS) return null;
  write();
  await sleep(SETTLE_MS);
  if (!isOurs()) return null;

  const timer = setInterval(() => (isOurs() || !store.getItem(key)) && write(), LEASE_RENEWAL_MS);
  const lapse = () => isOurs() && store.removeItem(key);
  globalThis.addEventListener('pagehide', lapse);
  return () => {
    clearInterval(timer);
    globalThis.removeEventListener('pagehide', lapse);
    lapse();
  };
}

/** Where the browser forbids storage, every write fails, and documents say so in `storageError`. */
export function browserStorage(): DraftStorage {
  const readable = () => {
    try {
      return localStorage;
    } catch {
      return null;
    }
  };
  return {
    get: (key) => readable()?.getItem(key) ?? null,
    set: (key, value) => localStorage.setItem(key, value),
    remove: (key) => readable()?.removeItem(key),
    keys: () => Object.keys(readable() ?? {}),
    claim: async (name) => ('locks' in (navigator as object) ? claimWithWebLock(name) : claimWithLease(localStorage, name)),
  };
}
