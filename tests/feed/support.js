// Readers of the change feed, over Server-Sent Events and in pages.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';

import { Rest } from '../support/rest.js';
import { until, within } from '../support/wait.js';

export class EventStream {
  events = [];
  /** The last `id`, with or without an event. */
  cursor = null;
  /** The data of `event: error`. */
  error = null;
  hasEnded = false;
  #unparsed = '';

  /** Returns once the stream has said where it starts. A `token` of null sends no header. */
  static async open(t, node, query = '', { token = node.token, headers } = {}) {
    const request = get(`${node.url}/v1/changes?${query}`, { agent: false, headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers } });
    t.after(() => request.destroy());
    request.on('error', () => {}); // `close` follows
    const stream = new EventStream();
    [stream.response] = await within('the stream to open', once(request, 'response'));
    assert.deepEqual([stream.response.statusCode, stream.response.headers['content-type']], [200, 'text/event-stream']);
    stream.response.setEncoding('utf8').on('data', (text) => stream.#take(text));
    stream.response.on('error', () => {}).on('close', () => (stream.hasEnded = true));
    await until('the first cursor', () => stream.cursor);
    return stream;
  }

  #take(text) {
    const blocks = (this.#unparsed + text).split('\n\n');
    this.#unparsed = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split(/\r\n|\r|\n/).map((line) => line.match(/^(id|data|event): (.*)$/s).slice(1)));
      this.cursor = fields.id ?? this.cursor;
      if (fields.event === 'error') this.error = JSON.parse(fields.data);
      else if (fields.data) this.events.push(JSON.parse(fields.data));
      if (fields.id && fields.data) assert.equal(this.events.at(-1).cursor, fields.id);
    }
  }

  /** Waits for that many events, and returns all that have come. */
  async first(count) {
    await until(`${count} events`, () => this.events.length >= count);
    return this.events;
  }

  /** Returns the code of the error that ended it. */
  async ending() {
    await until('the stream to end', () => this.hasEnded);
    return this.error?.code;
  }
}

const AS_JSON = { accept: 'application/json' };

export class Feed extends Rest {
  page(query = '') {
    return this.must('GET', `/v1/changes?${query}`, undefined, AS_JSON);
  }

  async now() {
    return (await this.page()).cursor;
  }

  async all(after, query = '') {
    const events = [];
    for (let page = { cursor: after, more: true }; page.more; events.push(...page.events)) page = await this.page(`limit=1000&after=${page.cursor}&${query}`);
    return events;
  }

  /** The same for a stream and for a page. */
  async refusalOf(query) {
    const refusal = await this.refusal('GET', `/v1/changes?${query}`, undefined, AS_JSON);
    assert.deepEqual(await this.refusal('GET', `/v1/changes?${query}`), refusal);
    return refusal;
  }

  write(c, d, text) {
    return this.must('PUT', `/v1/docs/${c}/${encodeURIComponent(d)}/text?type=text`, text);
  }

  commit(...steps) {
    return this.must('POST', '/v1/transactions', { do: steps });
  }

  /** Publishes `messages`, a hundred to a commit. */
  async publish(c, messages) {
    for (let i = 0; i < messages.length; i += 100) await this.commit(...messages.slice(i, i + 100).map((message) => ({ c, message })));
  }
}

export const numbers = (count) => Array.from({ length: count }, (_, i) => i);

/** Such as 'op orders/17@2', or 'message orders'. */
export const brief = (events) => events.map(({ kind, c, d, v }) => (d ? `${kind} ${c}/${d}@${v}` : `${kind} ${c}`));

export const eventsOf = (calls) => calls.flatMap(({ body }) => JSON.parse(body).events);

export const callsTo = (receiver, count) => until(`${count} calls`, () => receiver.calls.length >= count && receiver.calls);

export const webhookWhen = (feed, name, condition) =>
  until(`the webhook ${name} to meet ${condition}`, async () => {
    const webhook = await feed.must('GET', `/v1/webhooks/${name}`);
    return condition(webhook) && webhook;
  });
