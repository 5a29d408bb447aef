// Creates many documents, and reads pages of their listings.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { Random } from '../tests/support/random.js';
import { allMerged, heapBytes, wholeNumber, quantile } from './scenario.js';

const DOCS = '/v1/docs/library';
const CREATORS = 192;
const FOLDERS = 1000;
const PAGES = 300;
const HEAP_SAMPLE_MS = 100;
const GOALS = { pageMs: 10, heapBytes: 200e6 };

/** Over connections that stay open, to each node in turn. */
function caller({ addresses, token, interrupted }, agent) {
  let turn = 0;
  return async (method, path, body) => {
    interrupted.throwIfAborted();
    const began = performance.now();
    const sent = request(`http://${addresses[turn++ % addresses.length]}${path}`, { method, agent, headers: { authorization: `Bearer ${token}` } });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${text.trim()}`);
    return { ms: performance.now() - began, ...JSON.parse(text) };
  };
}

const wordFrom = (random) => random.below(36 ** 6).toString(36);
const folderFrom = (random) => `teams/${random.below(FOLDERS)}`;

async function create(run, call, random) {
  const began = performance.now();
  let left = run.documents;
  async function creator() {
    while (left-- > 0) await call('POST', DOCS, { title: `${wordFrom(random)} notes`, folder: folderFrom(random), text: 'A first row\nand a second\n' });
  }
  await Promise.all(Array.from({ length: CREATORS }, creator));
  return (1000 * run.documents) / (performance.now() - began);
}

/** Each kind of page: its query, which may go on from the last page, and what its entries must be. */
const KINDS = {
  'by title': (random, next) => [`after=${next}`, (each, previous) => each.title >= previous.title],
  'by prefix': (random, next, prefix = wordFrom(random).slice(0, 2)) => [`prefix=${prefix}`, (each) => each.title.startsWith(prefix)],
  'by folder': (random, next, folder = folderFrom(random)) => [`folder=${folder}`, (each) => each.folder === folder],
  'by recent change': (random, next) => [`sort=changed&after=${next}`, (each, previous) => each.changed <= previous.changed],
};

async function readPages(call, random, kind) {
  const times = [];
  let entries = 0;
  for (let next = ''; times.length < PAGES; ) {
    const [query, fits] = KINDS[kind](random, next);
    const page = await call('GET', `${DOCS}?${query}`);
    if (!page.docs.every((each, i) => fits(each, page.docs[i - 1] ?? each))) throw new Error(`the page of ${query} is wrong`);
    times.push(page.ms);
    entries += page.docs.length;
    next = page.next ?? '';
  }
  return { kind, entries: entries / PAGES, p50_ms: quantile(times, 0.5), p99_ms: quantile(times, 0.99) };
}

async function countAll(call) {
  let count = 0;
  for (let page = { next: '' }; page.next !== null; count += page.docs.length) page = await call('GET', `${DOCS}?limit=1000&after=${page.next}`);
  return count;
}

async function measure(run) {
  const [agent, random] = [new Agent({ keepAlive: true }), new Random(1)];
  const call = caller(run, agent);
  const figures = { pages: [], heap_bytes: 0 };
  const sampler = setInterval(() => (figures.heap_bytes = Math.max(figures.heap_bytes, ...run.pids.map(heapBytes))), HEAP_SAMPLE_MS);
  try {
    figures.creates_per_s = await create(run, call, random);
    await allMerged(run);
    for (const kind of Object.keys(KINDS)) figures.pages.push(await readPages(call, random, kind));
    if ((await countAll(call)) !== run.documents) throw new Error('the listing does not have each document once');
    return figures;
  } finally {
    clearInterval(sampler);
    agent.destroy();
  }
}

const judge = (figures) => [
  { name: 'creating', figure: `${Math.round(figures.creates_per_s)} documents/s` },
  ...figures.pages.map(({ kind, entries, p50_ms: median, p99_ms: p99 }) => ({
    name: `a page ${kind}`,
    figure: `${Math.round(entries)} entries, median ${median.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`,
    goal: `under ${GOALS.pageMs} ms`,
    isMet: p99 < GOALS.pageMs,
  })),
  { name: 'peak heap of any node', figure: `${Math.round(figures.heap_bytes / 1e6)} MB`, goal: `under ${GOALS.heapBytes / 1e6} MB`, isMet: figures.heap_bytes < GOALS.heapBytes },
];

export const benchmarkListings = {
  name: 'listings',
  options: {
    documents: wholeNumber('in one collection', 1_000_000, 100),
  },
  measure,
  judge,
};
