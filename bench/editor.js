// How soon a long document can be edited in Chromium, and how soon a key shows, here and for another person.
/* global document, requestAnimationFrame, window, MutationObserver */
import { setTimeout as sleep } from 'node:timers/promises';

import { Browser, documentRoute } from '../tests/support/browser.js';
import { Writer } from '../tests/support/document-page.js';
import { COLLECTION, documentPath } from '../tests/support/node.js';
import { ask, quantile, wholeNumber } from './scenario.js';

const ID = 'long';
const OPENINGS = 5;
const TYPED = 'and so we type a line of text\n';
const BETWEEN_KEYS_MS = 60;
const GOALS = { openMs: 1000, keyMs: 50, remoteMs: 100 };

/** Of every ten rows, one is a heading, three are list items, and five have a bold word. */
function rowOps(number) {
  const attributes = number % 10 === 0 ? { header: 2 } : number % 10 > 6 ? { list: 'ordered' } : undefined;
  const word = { insert: 'brown', attributes: number % 2 ? { bold: true } : undefined };
  return [{ insert: `Row ${number}: the quick ` }, word, { insert: ' fox jumps over the lazy dog, again and again' }, { insert: '\n', attributes }];
}

/** Runs in each page before its own script. A task that is posted from a frame runs once that is painted. */
function watchPage() {
  const afterPaint = (times) =>
    requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => times.push(performance.timeOrigin + performance.now());
      port2.postMessage(null);
    });
  const times = (window.times = { editable: [], pressed: [], painted: [] });
  const opening = new MutationObserver(() => {
    const text = document.querySelector('.ql-editor[contenteditable=true]');
    if (!text) return;
    opening.disconnect();
    afterPaint(times.editable);
    new MutationObserver(() => afterPaint(times.painted)).observe(text, { subtree: true, childList: true, characterData: true });
  });
  opening.observe(document, { subtree: true, childList: true, attributeFilter: ['contenteditable'] });
  window.addEventListener('keydown', (event) => times.pressed.push(performance.timeOrigin + event.timeStamp), { capture: true });
}

/** Returns a function that gives the CPU time of the page's main thread, in milliseconds. */
async function cpuClock(page) {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async () => 1000 * (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ThreadTime').value;
}

/** In a new tab, from the start of navigation, for one who has signed in before. */
async function open(context, url) {
  const page = await context.newPage();
  const cpu = await cpuClock(page);
  await page.goto(url);
  const shown = await page.waitForFunction(() => window.times.editable[0] - performance.timeOrigin, null, { polling: 50 });
  return { writer: new Writer(page), cpu, openMs: await shown.jsonValue(), openCpuMs: await cpu() };
}

async function signIn(run, browser, user, address) {
  const { token } = JSON.parse(await ask(run, address, 'POST', '/v1/tokens', JSON.stringify({ sub: user, grants: { [COLLECTION]: 'editor' } })));
  const page = await browser.open({ token, node: { url: `http://${address}` } });
  const context = page.context();
  await context.addInitScript(watchPage);
  await page.close();
  return () => open(context, `http://${address}/${documentRoute(ID)}`);
}

async function type(run, typist, reader) {
  const middle = run.rows >> 1;
  await reader.writer.select([middle - 3, 0]);
  await reader.writer.press('Control+Shift+L');
  await typist.writer.select([middle + 1, 0]);
  for (const { writer } of [typist, reader]) await writer.rows.nth(middle).evaluate((row) => row.scrollIntoView({ block: 'start' }));
  await typist.writer.page.locator('.lock-mark').waitFor();
  await typist.writer.page.evaluate(() => (window.times.pressed.length = 0));

  const before = [await typist.cpu(), await reader.cpu()];
  for (let i = 0; i < run.keys; i++) {
    run.interrupted.throwIfAborted();
    await typist.writer.keyboard.type(TYPED[i % TYPED.length]);
    // The next key waits for this one, so that each paint belongs to one key.
    const pressedAt = await typist.writer.page.evaluate(() => window.times.pressed.at(-1));
    do await sleep(BETWEEN_KEYS_MS);
    while (!(await reader.writer.page.evaluate((since) => window.times.painted.at(-1) > since, pressedAt)));
  }
  const [keyCpuMs, remoteCpuMs] = [await typist.cpu(), await reader.cpu()].map((now, i) => (now - before[i]) / run.keys);
  const [own, others] = await Promise.all([typist, reader].map(({ writer }) => writer.page.evaluate(() => window.times)));
  const delays = ({ painted }) => own.pressed.map((pressedAt) => painted.find((at) => at > pressedAt) - pressedAt);
  if ((await typist.writer.read()) !== (await reader.writer.read())) throw new Error('the two pages differ');
  return { keyCpuMs, remoteCpuMs, local: delays(own), remote: delays(others) };
}

async function measure(run) {
  const ops = Array.from({ length: run.rows }, (_, number) => rowOps(number)).flat();
  await ask(run, run.addresses[0], 'PUT', documentPath(ID), JSON.stringify({ data: { ops } }));
  const browser = new Browser({ nodes: [] });
  await browser.start();
  try {
    const [openAsAda, openAsBob] = [await signIn(run, browser, 'ada', run.addresses[0]), await signIn(run, browser, 'bob', run.addresses[1])];
    const openings = [];
    for (let i = 0; i < OPENINGS; i++) {
      await openings.at(-1)?.writer.page.close();
      openings.push(await openAsAda());
    }
    const { keyCpuMs, remoteCpuMs, local, remote } = await type(run, openings.at(-1), await openAsBob());
    const faults = browser.takeFaults();
    if (faults.length) throw new Error(faults.join('\n'));
    const ofOpenings = (name, share) => quantile(openings.map((opening) => opening[name]), share);
    return {
      open_p50_ms: ofOpenings('openMs', 0.5),
      open_max_ms: ofOpenings('openMs', 1),
      open_cpu_ms: ofOpenings('openCpuMs', 0.5),
      key_p50_ms: quantile(local, 0.5),
      key_p95_ms: quantile(local, 0.95),
      key_cpu_ms: keyCpuMs,
      remote_p50_ms: quantile(remote, 0.5),
      remote_p95_ms: quantile(remote, 0.95),
      remote_cpu_ms: remoteCpuMs,
    };
  } finally {
    await browser.stop();
  }
}

function judge(figures) {
  const ms = (name) => `${figures[name].toFixed(figures[name] < 100 ? 1 : 0)} ms`;
  const latency = (name, key, goalMs) => ({ name, figure: `median ${ms(`${key}_p50_ms`)}, p95 ${ms(`${key}_p95_ms`)}`, goal: `p95 under ${goalMs} ms`, isMet: figures[`${key}_p95_ms`] < goalMs });
  return [
    { name: 'until it can be edited', figure: `median ${ms('open_p50_ms')}, at most ${ms('open_max_ms')}`, goal: `median under ${GOALS.openMs} ms`, isMet: figures.open_p50_ms < GOALS.openMs },
    latency('key to paint', 'key', GOALS.keyMs),
    latency('key to paint, on another node', 'remote', GOALS.remoteMs),
    { name: "CPU of the page's thread", figure: `${ms('open_cpu_ms')} to open, ${ms('key_cpu_ms')} a key, ${ms('remote_cpu_ms')} for another's key` },
  ];
}

export const benchmarkEditor = {
  name: 'editor',
  options: { rows: wholeNumber('of the document', 10_000, 10), keys: wholeNumber('to type', 200) },
  measure,
  judge,
};
