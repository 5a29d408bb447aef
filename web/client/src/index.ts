import { RowlockError } from './errors.js';
import type { Client, ClientOptions } from './interface.js';

export { createApi, type Api, type DocumentApi } from './api.js';
export type { Listenable } from './emitter.js';
export { RowlockError, type Outcome } from './errors.js';
export type { HttpAnswer, HttpRequest, RequestOptions } from './http.js';
export type * from './interface.js';
export type * from './records.js';
export type * from './sharedb.js';
export { describeUser, guestToken, isLinkToken, linkUrl, randomSecret } from './tokens.js';

/** Returns at once, and connects in the background. */
export function connect(options: ClientOptions): Client {
  throw new RowlockError('ERR_CLIENT', `the live client is not built yet, so ${options.endpoints.join()} can only be reached with createApi`);
}
