// Keeps a copy of the app, so that it comes up while its node is down or the browser is offline.
// It touches no request of the API, so it never holds a token or a document.
declare const self: ServiceWorkerGlobalScope;
/** The page and its files, and a hash of them all. The build fills these in. */
declare const FILES: string[];
declare const BUILD: string;

const CACHE = `rowlock-${BUILD}`;
const PAGE = '/';
const PATIENCE_MS = 3000;

async function dropOtherBuilds(): Promise<void> {
  const others = (await caches.keys()).filter((name) => name.startsWith('rowlock-') && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
}

const stored = (path: string) => caches.match(path, { cacheName: CACHE, ignoreVary: true });

/** The node's page comes first, because its policy names the members of today. */
async function page(): Promise<Response> {
  const copy = await stored(PAGE);
  if (!copy) return fetch(PAGE);
  const fresh = await fetch(PAGE, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (!fresh || fresh.status >= 500) return copy;
  // The page of another build needs files that this cache lacks.
  if (fresh.ok && (await fresh.clone().text()) === (await copy.text())) {
    await (await caches.open(CACHE)).put(PAGE, fresh.clone());
  }
  return fresh;
}

self.addEventListener('install', (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)).then(() => self.skipWaiting()));
});

self.addEventListener('activate', (event) => {
  event.waitUntil(dropOtherBuilds().then(() => self.clients.claim()));
});

self.addEventListener('fetch', (event) => {
  const { origin, pathname } = new URL(event.request.url);
  if (origin !== self.location.origin || event.request.method !== 'GET' || !FILES.includes(pathname)) return;
  event.respondWith(pathname === PAGE ? page() : stored(pathname).then((copy) => copy ?? fetch(event.request)));
});

export {};
