// The ways to follow the feed. Each `step` reads for a while from one node, so the next resumes on another.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

import { IMPATIENT_MS, Socket } from '../cluster/socket.js';
import { Refusal } from '../history.js';
import { Caller } from './caller.js';
import { Receiver } from './receiver.js';

export const LEDGER = 'ledger';

const MAX_STAY_MS = 3000;
const EVENTS_PER_STAY = 30;
const PAGE_WAIT_MS = 300;
const MAX_BATCH = 20;
const WEBHOOK_POLL_MS = 200;

const summarize = ({ cursor, commit, last, kind, d, v, op, message }) => ({ cursor, commit, last, kind, d, v, op: op && JSON.stringify(op), transfer: message?.transfer });

class Reader extends Caller {
  /** That of the last event that it got. */
  reached = '';

  /** `cursor` is where it starts. */
  constructor(context, process, cursor) {
    super(context, process);
    this.cursor = cursor;
  }

  hear(events, fields) {
    if (!events.length) return;
    this.history.note('events', { process: this.process, events: events.map(summarize), ...fields });
    if (events.at(-1).cursor > this.reached) this.reached = events.at(-1).cursor;
  }
}

/** `follow(stayMs)` yields `{event?, cursor}`. The reader may leave after any event, also inside a commit. */
class StreamReader extends Reader {
  step() {
    return this.perform({ f: 'follow' }, async () => {
      const deadline = performance.now() + this.random.between(IMPATIENT_MS / 3, MAX_STAY_MS);
      try {
        for await (const { event, cursor } of this.follow(() => Math.max(Math.ceil(deadline - performance.now()), 1))) {
          this.cursor = cursor;
          if (event) this.hear([event]);
          if (this.random.oneIn(EVENTS_PER_STAY)) return;
        }
      } catch (error) {
        if (error instanceof Refusal || performance.now() < deadline - 5) throw error;
      }
    });
  }
}

export class EventSourceReader extends StreamReader {
  async *follow(msLeft) {
    const response = await this.pickNode().api.open('GET', `/v1/changes?collection=${LEDGER}`, { headers: { 'last-event-id': this.cursor }, timeoutMs: msLeft() });
    let fields = {};
    try {
      for await (const line of createInterface({ input: response.on('error', () => {}) })) { // the loop throws it too
        const [, name, value] = line.match(/^(\w*):? ?(.*)$/s);
        fields[name] = value;
        if (line) continue;
        if (fields.event === 'error') throw new Refusal(JSON.parse(fields.data));
        if (fields.id) yield { cursor: fields.id, event: fields.data && JSON.parse(fields.data) };
        fields = {};
      }
    } finally {
      response.destroy();
    }
  }
}

export class SocketReader extends StreamReader {
  async *follow(msLeft) {
    const socket = new Socket(this.pickNode);
    try {
      await socket.request({ a: 'feed', collections: [LEDGER], after: this.cursor });
      for (;;) {
        const { events, cursor, error } = await socket.take(({ a }) => a === 'changes', msLeft());
        if (error) throw new Refusal(error);
        for (const event of events) yield { event, cursor: event.cursor };
        yield { cursor };
      }
    } finally {
      socket.close();
    }
  }
}

/** Leaves it to the cluster to know its place. `cursor` is the last one whose storing was acknowledged. */
export class Consumer extends Reader {
  #path = `/v1/consumers/${this.process}`;

  open() {
    return this.arrange('PUT', this.#path, { cursor: this.cursor });
  }

  async step() {
    const query = `collection=${LEDGER}&consumer=${this.process}&limit=${this.random.between(1, MAX_BATCH)}&wait=${PAGE_WAIT_MS}`;
    const { result: cursor } = await this.perform({ f: 'follow' }, async () => {
      const page = await this.send('GET', `/v1/changes?${query}`, undefined, { headers: { accept: 'application/json' } });
      this.hear(page.events, { stored: this.cursor });
      return page.cursor;
    });
    if (cursor && (await this.call({ f: 'store' }, 'PUT', this.#path, { cursor })).type === 'ok') this.cursor = cursor;
  }
}

export class Webhook extends Reader {
  async open() {
    this.receiver = await Receiver.open(this, 'webhook', ({ headers, body, isFailing }) => {
      if (!isFailing) this.hear(body.events, { delivery: headers['webhook-id'] });
      return 200;
    });
    await this.arrange('PUT', `/v1/webhooks/${this.process}`, { url: this.receiver.url, collections: [LEDGER], limit: MAX_BATCH });
  }

  step() {
    return sleep(WEBHOOK_POLL_MS);
  }
}
