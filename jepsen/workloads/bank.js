// Banks, each with two accounts in json0 documents, two in the first row of a text, and one in a counter.
// A document keeps an entry for each transfer, so that a read shows which ones have happened.
import { textOf } from '../../tests/support/client.js';
import { until } from '../../tests/support/wait.js';
import { Keys } from '../generator.js';
import { Caller, insist } from './caller.js';

const DRAWS_PER_BANK = 40;
const DEADLINES_PASS_MS = 10_000;
const ENTRY = /\(([\w-]+)=(-?\d+)\)/g;

export const entryText = (id, amount) => `(${id}=${amount})`;

export const isText = (account) => account.includes('.text');

export const documentsOf = (bank) => ['json1', 'json2', 'text1', 'text2'].map((name) => `${bank}.${name}`);

export const accountsOf = (bank) => [...documentsOf(bank), `${bank}.counter`];

const creationOf = (account) => (
  isText(account) ? { type: 'rich-text', data: { ops: [{ insert: '#\nnotes;' }] } } : { type: 'json0', data: { balance: 0, entries: {}, notes: [] } }
);

function stateOf({ d, v, data }) {
  if (!isText(d)) return { v, balance: data.balance, entries: Object.entries(data.entries) };
  const entries = [...textOf(data).split('\n')[0].matchAll(ENTRY)].map(([, id, amount]) => [id, Number(amount)]);
  return { v, balance: entries.reduce((total, [, amount]) => total + amount, 0), entries };
}

export class Banks {
  #openings = new Map();
  #clerk;

  constructor(context, name, collection) {
    Object.assign(this, { name, collection });
    this.keys = new Keys(name, DRAWS_PER_BANK);
    this.#clerk = new Caller(context, `${name}-clerk`);
  }

  /** Returns the name of a bank that exists. It is `latest` until the next one does. */
  async draw() {
    const bank = this.keys.draw();
    if (!this.#openings.has(bank)) {
      const steps = documentsOf(bank).map((d) => ({ c: this.collection, d, create: creationOf(d) }));
      this.#openings.set(bank, this.#clerk.arrange('POST', `/v1/transactions/open-${bank}/commit`, { do: steps }).then(() => (this.latest = bank)));
    }
    await this.#openings.get(bank);
    return bank;
  }

  /** The step of a transaction that books `amount`. */
  step(account, id, amount) {
    if (account.endsWith('.counter')) return { counter: account, by: amount };
    const op = isText(account) ? [{ retain: 1 }, { insert: entryText(id, amount) }] : [{ p: ['balance'], na: amount }, { p: ['entries', id], oi: amount }];
    return { c: this.collection, d: account, op };
  }

  read(caller, bank, fields) {
    return caller.perform({ f: 'read', key: bank, ...fields }, async () => {
      const asked = { documents: documentsOf(bank).map((d) => ({ c: this.collection, d })), counters: [`${bank}.counter`] };
      const { documents, counters: [counter] } = await caller.send('POST', '/v1/read', asked);
      return { ...Object.fromEntries(documents.map((document) => [document.d, stateOf(document)])), [counter.name]: { balance: Number(counter.value) } };
    });
  }

  /** Reads every bank, and notes which of their transactions are left in doubt. Returns the reads. */
  async close() {
    const inDoubt = async () => (await this.#clerk.arrange('GET', '/v1/transactions?limit=1000')).transactions.map(({ id }) => id).filter((id) => id.includes(this.name));
    const ids = await until('deadlines to pass', async () => !(await inDoubt()).length && [], DEADLINES_PASS_MS).catch(inDoubt);
    const reads = [];
    for (const bank of this.keys.used) reads.push(await insist(`the accounts of ${bank}`, () => this.read(this.#clerk, bank, { isFinal: true })));
    this.#clerk.history.note('in-doubt', { ids });
    return reads;
  }
}
