// Makes transfers between two accounts of a bank, in each of the ways that a transaction can go.
import { setTimeout as sleep } from 'node:timers/promises';

import { shuffled } from '../faults/victims.js';
import { accountsOf, entryText, isText } from './bank.js';
import { Caller, insist } from './caller.js';

const MAX_AMOUNT = 1000;
const MAX_THOUGHT_MS = 60;
const DEADLINE_MS = 100;
const MAX_ATTEMPTS = 3;
const DECIDED = ['ERR_TRANSACTION_ABORTED', 'ERR_TRANSACTION_COMMITTED', 'ERR_NOT_FOUND'];

class Transfer {
  /** `message` adds one to the transaction, between its edits. */
  constructor(teller, bank, id, message) {
    const { random, banks } = teller;
    const amount = random.between(1, MAX_AMOUNT);
    const [from, to] = shuffled(accountsOf(bank), random);
    Object.assign(this, { teller, random, id, from, to, amount, collection: banks.collection });
    this.fields = { key: bank, transfer: id, legs: { [from]: -amount, [to]: amount } };
    this.body = { do: [banks.step(from, id, -amount), ...(message ? [{ c: banks.collection, message: { transfer: id } }] : []), banks.step(to, id, amount)] };
  }

  #call(verb, body, id = this.id) {
    return this.teller.call({ f: verb, ...this.fields, timeout: body?.timeout }, 'POST', `/v1/transactions/${id}/${verb}`, body);
  }

  /** Sometimes twice, as if the answer had been lost. */
  async #decide(verb) {
    const attempt = () => insist(`${verb} of ${this.id}`, () => this.#call(verb), DECIDED);
    const op = await attempt();
    return this.random.oneIn(5) ? attempt() : op;
  }

  async atomically() {
    const options = { headers: { 'idempotency-key': this.id } };
    for (let attempt = 1; ; attempt++) {
      const op = await this.teller.call({ f: 'transact', ...this.fields }, 'POST', '/v1/transactions', this.body, options);
      if (op.type !== 'info' || attempt === MAX_ATTEMPTS) return op;
    }
  }

  underFalseCondition() {
    this.fields.isDoomed = true;
    this.body.if = [{ c: this.collection, d: `${this.fields.key}.json1`, exists: false }];
    return this.atomically();
  }

  /** Replaces a whole row, if its document is still as it was read. */
  async byRewritingRow() {
    const [c, d] = [this.collection, this.to];
    const read = isText(d) && (await this.teller.send('GET', `/v1/docs/${c}/${d}/rows?limit=1`).catch(() => null));
    if (read) {
      const [{ id, text }] = read.rows;
      this.body.if = [{ c, d, version: read.v }];
      this.body.do.splice(-1, 1, { c, d, row: id, text: text.trimEnd() + entryText(this.id, this.amount) });
    }
    return this.atomically();
  }

  /** `meanwhile` is called while it is prepared. */
  async inTwoPhases({ verb = 'commit', timeout, meanwhile = () => sleep(this.random.below(timeout ? 2 * timeout : MAX_THOUGHT_MS)) } = {}) {
    const { type } = await this.#call('prepare', { ...this.body, timeout });
    if (type === 'ok') await meanwhile(this);
    return this.#decide(type === 'ok' ? verb : 'abort');
  }

  async abortedFirst() {
    await this.#decide('abort');
    return this.#call('prepare', this.body);
  }

  async revert(id) {
    for (let count = this.random.between(1, 2); count > 0; count--) await this.#call('revert', undefined, id);
  }
}

const WAYS = [
  (transfer) => transfer.atomically(),
  (transfer, meanwhile) => transfer.inTwoPhases({ meanwhile }),
  (transfer) => transfer.atomically(),
  (transfer) => transfer.inTwoPhases(),
  (transfer) => transfer.byRewritingRow(),
  (transfer) => transfer.underFalseCondition(),
  (transfer) => transfer.inTwoPhases({ verb: 'abort' }),
  (transfer) => transfer.inTwoPhases({ timeout: DEADLINE_MS }),
  (transfer) => transfer.abortedFirst(),
];

export class Teller extends Caller {
  #count = 0;

  /** `habits` may have `attachesMessages`, and `meanwhile`, to call with some prepared transfers. */
  constructor(context, process, banks, habits) {
    super(context, process);
    Object.assign(this, { banks, habits });
  }

  async transfer(way = this.random.pick(WAYS), reverts = this.random.oneIn(4)) {
    const transfer = new Transfer(this, await this.banks.draw(), `${this.process}-${++this.#count}`, this.habits.attachesMessages);
    const { result } = await way(transfer, this.habits.meanwhile);
    if (result?.state === 'committed' && reverts) await transfer.revert(result.id);
  }

  /** So that even a short run has seen each. */
  async transferInEveryWay() {
    for (const [index, way] of WAYS.entries()) await this.transfer(way, index < 2);
  }
}
