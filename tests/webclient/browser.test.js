// The default storage, in real Chromium: with Web Locks, and with the leases that pages on plain HTTP get.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

import { describeWithBrowser } from '../support/browser.js';
import { standIn } from '../support/http.js';
import { COLLECTION } from '../support/node.js';
import { until } from '../support/wait.js';
import { WEB } from './support.js';

const { buildSync } = createRequire(WEB)('esbuild');
const [bundle] = buildSync({ entryPoints: [`${WEB}client/src/index.ts`], bundle: true, globalName: 'rowlock', write: false }).outputFiles;

describeWithBrowser('the client in a browser', { size: 1 }, ({ cluster, browser, test }) => {
  for (const hasWebLocks of [true, false]) {
    test(`${hasWebLocks ? 'with' : 'without'} Web Locks, edits outlast a reload and a closed tab, and merge once`, async () => {
      const [node] = cluster.nodes;
      const id = await cluster.createDocument('text\n');
      const url = await standIn(cluster, (_, response) => response.writeHead(200, { 'content-type': 'text/html', connection: 'close' }).end());
      const context = await browser.newContext();
      if (!hasWebLocks) await context.addInitScript(() => delete Navigator.prototype.locks);

      /** Loads the page anew, and returns the text that the document opens with. */
      async function load(page, offline) {
        await page.goto(url);
        await page.addScriptTag({ content: bundle.text });
        return page.evaluate(
          async ({ options, collection, id, offline }) => {
            globalThis.offline = offline;
            const createSocket = (address) => (globalThis.offline ? null : (globalThis.socket = new WebSocket(address)));
            globalThis.opened = await globalThis.rowlock.connect({ ...options, createSocket }).open(collection, id);
            return globalThis.opened.shared.data.ops[0].insert;
          },
          { options: { endpoints: [node.url], token: cluster.token, heartbeatMs: 300 }, collection: COLLECTION, id, offline },
        );
      }
      const typeOffline = (page, insert) =>
        page.evaluate((insert) => {
          globalThis.offline = true;
          globalThis.socket?.close();
          globalThis.opened.shared.submitOp({ ops: [{ insert }] });
        }, insert);

      const [writer, other] = [await context.newPage(), await context.newPage()];
      await load(writer, false);
      await typeOffline(writer, 'a');
      assert.equal(await load(writer, true), 'atext\n');
      await typeOffline(writer, 'b');
      assert.equal(await load(other, false), 'text\n');
      await writer.close({ runBeforeUnload: true });
      await until('the edits to arrive', async () => (await node.text(id)) === 'batext\n');
      await other.waitForFunction(() => !Object.keys(globalThis.localStorage).some((key) => key.startsWith('rowlock.draft/')));
      assert.equal(await node.text(id), 'batext\n');
    });
  }
});
