import { COLLECTION } from '../support/node.js';
import { Rest } from '../support/rest.js';

export const c = COLLECTION;
export const pathOf = (d, view = '') => `/v1/docs/${c}/${d}${view}`;
export const add = (d, amount, key = 'n') => ({ c, d, op: [{ p: [key], na: amount }] });

let idCount = 0;

/** The admin, or a user with that token. */
export class Teller extends Rest {
  async create(type, data) {
    return (await this.must('POST', `/v1/docs/${c}`, { type, data })).d;
  }

  async data(d) {
    return (await this.must('GET', pathOf(d))).data;
  }

  async counter(name) {
    return (await this.must('POST', '/v1/read', { counters: [name] })).counters[0].value;
  }

  run(transaction, headers) {
    return this.must('POST', '/v1/transactions', transaction, headers);
  }

  /** The code of the refusal, and the condition or step that it names. */
  async refused(path, body, headers) {
    const { code, condition, step } = (await this.send('POST', `/v1/transactions${path}`, body, headers)).json;
    return JSON.parse(JSON.stringify({ code, condition, step }));
  }

  /** Returns the id. */
  async prepare(transaction, headers) {
    return (await this.say(`xid-${++idCount}`, 'prepare', transaction, headers)).id;
  }

  say(id, verb, ...rest) {
    return this.must('POST', `/v1/transactions/${encodeURIComponent(id)}/${verb}`, ...rest);
  }
}
