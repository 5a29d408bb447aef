// One node's HTTP interface. Each call is one attempt, and tells a refusal from an unknown outcome.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';

import { documentPath } from '../../tests/support/node.js';
import { Refusal } from '../history.js';

const TIMEOUT_MS = 6000;

export class Api {
  #agent = new Agent({ keepAlive: true });

  constructor(url) {
    this.url = url;
  }

  socketUrl(token) {
    return `${this.url.replace('http', 'ws')}/ws?token=${token}`;
  }

  /** Returns a successful response, whose body is still to be read. */
  async open(method, path, { body, headers, token = this.token, timeoutMs = TIMEOUT_MS } = {}) {
    const options = { method, agent: this.#agent, headers: { authorization: `Bearer ${token}`, ...headers }, signal: AbortSignal.timeout(timeoutMs) };
    const sent = request(this.url + path, options).on('error', () => {}); // one may follow the response
    const [response] = await once(sent.end(body), 'response').catch((error) => {
      throw error.code === 'ECONNREFUSED' ? new Refusal(error) : error;
    });
    if (response.statusCode < 300) return response;
    const problem = await json(response);
    throw problem.outcome === 'refused' ? new Refusal(problem) : new Error(problem.code);
  }

  async call(method, path, body, options) {
    return json(await this.open(method, path, { body: body && JSON.stringify(body), ...options }));
  }

  /** Null if the node does not answer soon. */
  status() {
    return this.call('GET', '/v1/status', undefined, { timeoutMs: 300 }).catch(() => null);
  }

  /** Returns `{v, data}`, or null if there is no such document. */
  read(key, options) {
    return this.call('GET', documentPath(key), undefined, options).catch((error) => {
      if (error.message !== 'ERR_DOC_DOES_NOT_EXIST') throw error;
      return null;
    });
  }

  async write(key, text, options) {
    await json(await this.open('PUT', documentPath(key, '/text'), { body: text, ...options }));
  }
}
