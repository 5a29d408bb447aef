// The HTTP routes. Every method takes RequestOptions last, and rejects with a RowlockError.
import { Credentials } from './credentials.js';
import { Endpoints } from './endpoints.js';
import { Http, json, textOf, type HttpAnswer, type HttpRequest, type RequestOptions as Options } from './http.js';
import type { ApiOptions } from './interface.js';
import type * as R from './records.js';
import { Coordinator } from './services/coordinator.js';
import { Feed } from './services/feed.js';
import { Ids } from './services/ids.js';
import { Locks } from './services/locks.js';
import { segment } from './services/service.js';
import { Transactions } from './services/transactions.js';
import type { RichText, TypeName } from './sharedb.js';

/** The routes alone, with no socket. */
export function createApi(options: ApiOptions): Api {
  return new Api(new Http(new Endpoints(options.endpoints), new Credentials(options.token), options));
}

export class Api {
  readonly locks = new Locks(this);
  readonly ids = new Ids(this);
  readonly transactions = new Transactions(this);
  readonly coordinator = new Coordinator(this);
  readonly feed = new Feed(this);
  readonly #http: Http;

  constructor(http: Http) {
    this.#http = http;
  }

  /** The members that are known now: given and learnt. */
  get endpoints(): readonly string[] {
    return this.#http.endpoints.all;
  }

  /** Asks the cluster for its members now. It also happens by itself. */
  async discover(options?: Options): Promise<readonly string[]> {
    await this.#http.discover(options);
    return this.endpoints;
  }

  /** Any route, with the answer's headers. */
  request(method: string, path: `/${string}`, request: HttpRequest = {}): Promise<HttpAnswer> {
    return this.#http.send(method, path, request);
  }

  #get<Result>(path: `/${string}`, query: object | undefined, options: Options | undefined): Promise<Result> {
    return json(this.request('GET', path, { ...options, query }));
  }

  #post<Result>(path: `/${string}`, body: object, options: Options | undefined): Promise<Result> {
    return json(this.request('POST', path, { ...options, json: body }));
  }

  document(collection: string, id: string): DocumentApi {
    return new DocumentApi(this, collection, id);
  }

  /** Creates a document with a random id. */
  create(collection: string, content: R.Content = {}, options?: Options): Promise<R.Created> {
    return this.#post(`/v1/docs/${segment(collection)}`, content, options);
  }

  list(collection: string, listing?: R.Listing, options?: Options): Promise<R.Page<'docs', R.Meta>> {
    return this.#get(`/v1/docs/${segment(collection)}`, listing, options);
  }

  folders(collection: string, paging?: R.Paging, options?: Options): Promise<R.Page<'folders', string>> {
    return this.#get(`/v1/folders/${segment(collection)}`, paging, options);
  }

  collections(paging?: R.Paging, options?: Options): Promise<R.Page<'collections', string>> {
    return this.#get('/v1/docs', paging, options);
  }

  /** The documents that the caller is a member of. */
  shared(paging?: R.Paging, options?: Options): Promise<R.Page<'docs', R.Meta>> {
    return this.#get('/v1/shared', paging, options);
  }

  me(options?: Options): Promise<R.Me> {
    return this.#get('/v1/me', undefined, options);
  }

  createToken(claims: R.Rights & { sub: string; expires_in?: number }, options?: Options): Promise<{ token: string }> {
    return this.#post('/v1/tokens', claims, options);
  }

  async revokeToken(which: { token: string } | { jti: string } | { sub: string }, options?: Options): Promise<void> {
    await this.#post('/v1/tokens/revoke', which, options);
  }

  openSession(settings: { ttl?: number } = {}, options?: Options): Promise<{ session: string; secret: string; ttl: number }> {
    return this.#post('/v1/sessions', settings, options);
  }

  renewSession(id: string, secret: string, options?: Options): Promise<{ session: string; ttl: number }> {
    return json(this.request('POST', `/v1/sessions/${segment(id)}/renew`, { ...options, session: secret }));
  }

  /** All but admins need its secret, as `options.session`. */
  async endSession(id: string, options?: Options): Promise<void> {
    await this.request('DELETE', `/v1/sessions/${segment(id)}`, options);
  }

  sessions(paging?: R.Paging, options?: Options): Promise<R.Page<'sessions', R.SessionRecord>> {
    return this.#get('/v1/sessions', paging, options);
  }

  status(options?: Options): Promise<R.Status> {
    return this.#get('/v1/status', undefined, options);
  }

  /** For admins. */
  members(options?: Options): Promise<R.Overview & { members: R.Member[] }> {
    return this.#get('/v1/members', undefined, options);
  }

  /** Each node counts for itself, so name one of `endpoints` as `options.endpoint` to compare figures over time. */
  async metrics(options?: Options): Promise<R.Metrics> {
    const lines = textOf(await this.request('GET', '/metrics', options)).matchAll(/^([^#\n].*) (\S+)$/gm);
    return Object.fromEntries(Array.from(lines, ([, name = '', figure]) => [name, Number(figure)]));
  }
}

export class DocumentApi {
  readonly #api: Api;
  readonly #collection: string;
  readonly #id: string;
  readonly #sessionSecret: () => string | undefined;

  /** Writes act as the session whose secret `sessionSecret` gives, unless they name their own. */
  constructor(api: Api, collection: string, id: string, sessionSecret: () => string | undefined = () => undefined) {
    this.#sessionSecret = sessionSecret;
    this.#api = api;
    this.#collection = collection;
    this.#id = id;
  }

  async #send(method: string, route: string, request: HttpRequest | undefined): Promise<HttpAnswer> {
    return this.#api.request(method, `/v1/docs/${segment(this.#collection)}/${segment(this.#id)}${route}`, request);
  }

  #get<Result>(route: string, query: object | undefined, options: Options | undefined): Promise<Result> {
    return json(this.#send('GET', route, { ...options, query }));
  }

  #write<Result = R.Version>(method: string, route: string, body: object | undefined, options: HttpRequest | undefined): Promise<Result> {
    // A lock in a live client's session would be renewed with no handle to release it.
    const session = route === '/locks' ? undefined : this.#sessionSecret();
    return json(this.#send(method, route, { ...(session && { session }), ...options, json: body }));
  }

  snapshot<Data = RichText>(moment?: R.Moment, options?: Options): Promise<R.Snapshot<Data>> {
    return this.#get('', moment, options);
  }

  async text(moment?: R.Moment, options?: Options): Promise<string> {
    return textOf(await this.#send('GET', '/text', { ...options, query: moment }));
  }

  /** Creates or replaces it. */
  put(content: R.Content, options?: Options): Promise<R.Version> {
    return this.#write('PUT', '', content, options);
  }

  /** Creates or replaces it. Pass a file as it is, to keep its bytes. */
  putText(text: string | Blob | ArrayBuffer | Uint8Array, settings?: R.Placement & { type?: TypeName }, options?: Options): Promise<R.Version> {
    return this.#write('PUT', '/text', undefined, { ...options, body: text, query: settings });
  }

  submit(edit: { op: unknown; v?: number }, options?: Options): Promise<R.Version> {
    return this.#write('POST', '/ops', edit, options);
  }

  async export(format: R.ExportFormat, options?: Options): Promise<Blob> {
    const { body, headers } = await this.#send('GET', '/export', { ...options, query: { format } });
    return new Blob([body], { type: headers.get('Content-Type') ?? '' });
  }

  copy(to: R.Placement & { c?: string; d?: string } = {}, options?: Options): Promise<R.Created> {
    return this.#write('POST', '/copy', to, options);
  }

  /** Moves it to the trash. */
  delete(options?: Options): Promise<R.Version> {
    return this.#write('DELETE', '', undefined, options);
  }

  undelete(options?: Options): Promise<R.Version> {
    return this.#write('POST', '/undelete', undefined, options);
  }

  purge(options?: Options): Promise<R.Version> {
    return this.#write('POST', '/purge', undefined, options);
  }

  meta(options?: Options): Promise<R.Meta> {
    return this.#get('/meta', undefined, options);
  }

  /** Renames it, moves it or hands it over. */
  setMeta(changes: R.Placement & { owner?: string }, options?: Options): Promise<R.Version> {
    return this.#write('PATCH', '/meta', changes, options);
  }

  async mode(options?: Options): Promise<R.Mode> {
    return (await this.#get<{ mode: R.Mode }>('/mode', undefined, options)).mode;
  }

  setMode(mode: R.Mode, options?: Options): Promise<R.Version> {
    return this.#write('PUT', '/mode', { mode }, options);
  }

  rows(range?: { from?: string; start?: number; limit?: number }, options?: Options): Promise<R.Version & { total: number; start: number; rows: R.Row[] }> {
    return this.#get('/rows', range, options);
  }

  row(id: string, options?: Options): Promise<R.Version & R.Row & { index: number }> {
    return this.#get(`/rows/${segment(id)}`, undefined, options);
  }

  insertRows(rows: { text: string; before?: string; after?: string }, options?: Options): Promise<R.Version & { id: string }> {
    return this.#write('POST', '/rows', rows, options);
  }

  setRow(id: string, text: string, options?: Options): Promise<R.Version & { id: string }> {
    return this.#write('PUT', `/rows/${segment(id)}`, { text }, options);
  }

  deleteRow(id: string, options?: Options): Promise<R.Version> {
    return this.#write('DELETE', `/rows/${segment(id)}`, undefined, options);
  }

  locks(options?: Options): Promise<R.Version & { mode: R.Mode; locks: (R.LockHolder & R.Extent)[] }> {
    return this.#get('/locks', undefined, options);
  }

  /** Nothing renews this lock's session. `LiveDocument.lock` does. */
  lock(request: R.LockTarget & { v?: number; wait?: number; ttl?: number }, options?: Options): Promise<R.Grant> {
    return this.#write('POST', '/locks', request, { ...options, waitMs: request.wait });
  }

  async unlock(fence: number, secret: string, options?: Options): Promise<void> {
    await this.#send('DELETE', `/locks/${segment(fence)}`, { ...options, session: secret });
  }

  async breakLock(fence: number, options?: Options): Promise<void> {
    await this.#send('DELETE', `/locks/${segment(fence)}`, { ...options, query: { break: true } });
  }

  ops<Op = RichText>(range?: { from?: number; limit?: number }, options?: Options): Promise<R.Version & { oldest: number; ops: R.Edit<Op>[] }> {
    return this.#get('/ops', range, options);
  }

  async names(options?: Options): Promise<R.NamedVersion[]> {
    return (await this.#get<{ names: R.NamedVersion[] }>('/names', undefined, options)).names;
  }

  /** Names version `v`, or the latest. */
  setName(name: string, v?: number, options?: Options): Promise<R.Version> {
    return this.#write('PUT', `/names/${segment(name)}`, { v }, options);
  }

  deleteName(name: string, options?: Options): Promise<R.Version> {
    return this.#write('DELETE', `/names/${segment(name)}`, undefined, options);
  }

  restore(moment: R.Moment, options?: Options): Promise<R.Version> {
    return this.#write('POST', '/restore', moment, options);
  }

  /** Undoes the edit that was applied to version `v`, and keeps those since. */
  revert(v: number, options?: Options): Promise<R.Version> {
    return this.#write('POST', '/revert', { v }, options);
  }

  presence(options?: Options): Promise<R.Attendance> {
    return this.#get('/presence', undefined, options);
  }

  access(options?: Options): Promise<R.Access> {
    return this.#get('/access', undefined, options);
  }

  async setMember(user: string, role: R.Role, options?: Options): Promise<void> {
    await this.#write('PUT', `/members/${segment(user)}`, { role }, options);
  }

  async removeMember(user: string, options?: Options): Promise<void> {
    await this.#send('DELETE', `/members/${segment(user)}`, options);
  }

  /** `expires_in` is in seconds. */
  createLink(link: { role: 'viewer' | 'editor'; expires_in?: number }, options?: Options): Promise<{ id: string; token: string }> {
    return this.#write('POST', '/links', link, options);
  }

  async revokeLink(id: string, options?: Options): Promise<void> {
    await this.#send('DELETE', `/links/${segment(id)}`, options);
  }
}
