// A person at the document page, who acts through keys, the mouse and an input method.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';

import { documentRoute } from './browser.js';
import { documentPath } from './node.js';
import { until } from './wait.js';

/** Waits for `read` to give `expected`, and otherwise fails with the difference. */
export async function eventually(read, expected) {
  let actual;
  await until('a value', async () => isDeepStrictEqual((actual = await read()), expected)).catch((error) => {
    assert.deepEqual(actual, expected);
    throw error;
  });
}

/** Calls a route of a document, as the admin unless `token` says otherwise. */
export async function call(cluster, method, id, view, json, token = cluster.token) {
  const response = await cluster.startedNodes[0].request(method, documentPath(id, view), { token, body: json && JSON.stringify(json) });
  assert.ok(response.status < 300, `${method} ${view}: ${response.text}`);
  return response.json;
}

export async function createDocument(cluster, content) {
  const id = cluster.newDocumentId();
  await call(cluster, 'PUT', id, '', content);
  return id;
}

export class Writer {
  #session;

  constructor(page) {
    this.page = page;
    this.keyboard = page.keyboard;
    this.text = page.locator('.document > .scroller .ql-editor');
    this.rows = this.text.locator('.rows > *');
  }

  /** `options` are those of `Browser.open`. */
  static async open(browser, id, user, { role = 'editor', ...options } = {}) {
    const token = options.token ?? (await browser.cluster.tokenFor(user, role));
    const writer = new Writer(await browser.open({ route: documentRoute(id), ...options, token }));
    await writer.page.locator(`.ql-editor[contenteditable=${role !== 'viewer'}]`).waitFor();
    return writer;
  }

  /** The rows on the page, joined by newlines. */
  read() {
    return this.rows.evaluateAll((rows) => rows.map((row) => row.textContent.replaceAll('\uFEFF', '')).join('\n'));
  }

  sees(text) {
    return eventually(() => this.read(), text);
  }

  /** Places are `[row, offset]`, from 0. An offset past the row's end means its end. */
  async select(anchor, focus = anchor) {
    await this.text.evaluate((root, places) => {
      const [from, to] = places.map(([number, offset]) => {
        const row = root.querySelectorAll('.rows > *')[number];
        const texts = root.ownerDocument.createTreeWalker(row, globalThis.NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
          if (offset <= texts.currentNode.length) return [texts.currentNode, offset];
          offset -= texts.currentNode.length;
        }
        return [row, row.textContent ? row.childNodes.length : 0];
      });
      root.focus({ preventScroll: true });
      root.ownerDocument.getSelection().setBaseAndExtent(...from, ...to);
    }, [anchor, focus]);
    // A key has the editor take note at once, and not after its timer.
    await this.keyboard.press('Shift');
  }

  async typeAt(place, text) {
    await this.select(place);
    await this.keyboard.type(text);
  }

  async press(...keys) {
    for (const key of keys) await this.keyboard.press(key);
  }

  async #send(method, parameters) {
    this.#session ??= await this.page.context().newCDPSession(this.page);
    await this.#session.send(method, parameters);
  }

  /** What an input method shows before a word is chosen. */
  compose(text) {
    return this.#send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length });
  }

  commit(text) {
    return this.#send('Input.insertText', { text });
  }

  /** `data` is by media type. */
  paste(data) {
    return this.text.evaluate((root, entries) => {
      const clipboardData = new globalThis.DataTransfer();
      for (const entry of entries) clipboardData.setData(...entry);
      root.dispatchEvent(new globalThis.ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    }, Object.entries(data));
  }

  async dropOnRow(number, text) {
    const { x, y, height } = await this.rows.nth(number).boundingBox();
    const drag = { x: x + 2, y: y + height / 2, data: { items: [{ mimeType: 'text/plain', data: text }], dragOperationsMask: 1 } };
    for (const type of ['dragEnter', 'dragOver', 'drop']) await this.#send('Input.dispatchDragEvent', { type, ...drag });
  }

  button(name) {
    return this.page.getByRole('button', { name, exact: true });
  }

  async choose(menu, item) {
    await this.button(menu).click();
    await this.page.locator('.menu button', { hasText: item }).click();
  }

  hasStatus(status) {
    return this.page.locator(`.status[data-status=${status}]`).waitFor();
  }

  seesLocks(...labels) {
    return eventually(() => this.page.locator('.lock-mark').evaluateAll((marks) => marks.map((mark) => mark.ariaLabel).sort()), labels);
  }

  /** Waits until the cluster holds `text`, and each of `writers` shows it. */
  static async allSee(cluster, id, writers, text, shown = text.replace(/\n$/, '')) {
    await eventually(() => cluster.startedNodes[0].text(id), text);
    for (const writer of writers) await writer.sees(shown);
  }
}
