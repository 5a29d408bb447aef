import { json, type HttpAnswer, type HttpRequest } from '../http.js';

export const segment = encodeURIComponent;

export interface Requester {
  request(method: string, path: `/${string}`, request?: HttpRequest): Promise<HttpAnswer>;
}

/** A group of routes that take and answer JSON. */
export abstract class Service {
  readonly #api: Requester;

  constructor(api: Requester) {
    this.#api = api;
  }

  protected call<Result>(method: string, path: string, request?: HttpRequest): Promise<Result> {
    return json(this.#api.request(method, `/v1/${path}`, { ...request, accept: 'application/json' }));
  }
}
