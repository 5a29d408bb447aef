// Real Chromium on a real cluster. A test fails if a page throws, or breaks its security policy.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';

import axe from 'axe-core';
import { chromium } from 'playwright-core';

import { describeWithCluster } from './cluster.js';
import { COLLECTION } from './node.js';

// Far above what anything needs, because the machine may be busy.
const PATIENCE_MS = 45_000;
const FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const PHONE = { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true };

/** Text that does harm wherever it is taken for markup. */
export const HOSTILE = '<img src=x onerror=alert(1)>"\'&amp;';

export const documentRoute = (id, collection = COLLECTION) => `#/d/${encodeURIComponent(collection)}/${encodeURIComponent(id)}`;

// The headless shell is the same engine without the browser's own interface, which each profile would build.
function findChromium() {
  const places = ['chromium-headless-shell', 'chromium'].flatMap((name) => process.env.PATH.split(delimiter).map((directory) => join(directory, name)));
  const path = process.env.CHROMIUM ?? places.find(existsSync);
  assert.ok(path, 'chromium is not on PATH; `make test` installs it, or set CHROMIUM');
  return path;
}

export class Browser {
  #browser;
  #contexts = [];
  #faults = [];
  /** Every request and socket since the test began, as `{url, referrer}`. */
  requests = [];

  constructor(cluster) {
    this.cluster = cluster;
  }

  async start() {
    this.#browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  }

  stop() {
    return this.#browser?.close();
  }

  /** A profile of its own, as another person's browser has. `options` are Playwright's. */
  async newContext(options = {}) {
    const context = await this.#browser.newContext({ locale: 'en-US', viewport: { width: 1280, height: 800 }, reducedMotion: 'reduce', ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(PATIENCE_MS);
    await context.exposeFunction('reportViolation', (text) => this.#faults.push(`the policy was broken: ${text}`));
    await context.addInitScript(() => {
      addEventListener('securitypolicyviolation', (event) => window.reportViolation(`${event.effectiveDirective} ${event.blockedURI}`));
    });
    context.on('weberror', (event) => this.#faults.push(`a page threw: ${event.error().stack ?? event.error()}`));
    context.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') this.#faults.push(`a script opened a dialog: ${dialog.message()}`);
      dialog.accept().catch(() => {});
    });
    context.on('request', (request) => this.requests.push({ url: request.url(), referrer: request.headers().referer }));
    context.on('page', (page) => page.on('websocket', (socket) => this.requests.push({ url: socket.url() })));
    return context;
  }

  /** Opens `url` in a new profile. */
  async visit(url, options) {
    const page = await (await this.newContext(options)).newPage();
    await page.goto(url);
    return page;
  }

  /** Signs in, by default as the admin, and goes to `route`. */
  async open({ route, token = this.cluster.token, node = this.cluster.nodes[0], ...options } = {}) {
    const page = await this.visit(`${node.url}/#token=${token}${route ? `&next=${encodeURIComponent(route)}` : ''}`, options);
    await page.locator('.page[data-page]').waitFor();
    return page;
  }

  /** Opens a share link as a guest called `name`. */
  async openLink(link, { name = 'Guest', node = this.cluster.nodes[0], ...options } = {}) {
    const page = await this.visit(`${node.url}/#link=${link}`, options);
    await giveName(page, name);
    return page;
  }

  /** For a test that causes a fault on purpose. */
  takeFaults() {
    return this.#faults.splice(0);
  }

  async closeContexts() {
    await Promise.all(this.#contexts.splice(0).map((context) => context.close()));
    this.requests = [];
  }
}

export async function giveName(page, name) {
  await page.locator('input[name=guest-name]').fill(name);
  await page.keyboard.press('Enter');
  await page.locator('.page[data-page=guest]').waitFor();
}

/** Waits until a reload would work without the network. */
export const readyForOffline = (page) => page.evaluate(() => navigator.serviceWorker.ready.then(() => true));

/** Runs axe's rules for WCAG 2.2 AA and its best practices on what the page shows now. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } }));
  assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`)), []);
}

/**
 * A suite with one cluster and one browser. `options` are those of `Cluster`. `body` gets
 * `{cluster, browser, test}`, and that `test` closes its pages and fails on their faults.
 */
export function describeWithBrowser(name, options, body) {
  describeWithCluster(name, options, (cluster) => {
    const browser = new Browser(cluster);
    before(() => browser.start());
    after(() => browser.stop());
    const testInBrowser = (title, run) =>
      test(title, async (t) => {
        try {
          await run(t);
        } finally {
          await browser.closeContexts();
          // A page's fault is the likelier cause, so it replaces the test's own failure.
          assert.deepEqual(browser.takeFaults(), []);
        }
      });
    body({ cluster, browser, test: testInBrowser });
  });
}
