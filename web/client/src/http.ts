// One HTTP request, tried on member after member until one gives a verdict.
import type { Credentials } from './credentials.js';
import type { Endpoints } from './endpoints.js';
import { RowlockError, type Outcome } from './errors.js';
import { backOffMs, sleep } from './timing.js';
import { randomSecret } from './tokens.js';

const DEFAULT_TIMEOUT_MS = 15_000;
// A node without a quorum says so within 5 s.
const ANSWER_MS = 6000;
const SLOWEST_UPLOAD_BYTES_PER_MS = 50;

export interface RequestOptions {
  signal?: AbortSignal;
  /** No new attempt starts after this long: 15,000 by default. With 0, each member is tried once. */
  timeoutMs?: number;
  /** Asks this member alone, once. */
  endpoint?: string;
  /** For reads: any node may answer from what it has, even without a quorum. */
  stale?: boolean;
  /** For writes. By default each call draws its own, and uses it for all its attempts. */
  idempotencyKey?: string;
  /** The write commits only if the document is at this version or ETag; or with `*`, exists. */
  ifMatch?: number | string;
  /** The write commits only if the document does not exist. */
  ifAbsent?: boolean;
  /** A session's secret, to act as that session. */
  session?: string;
  /** The edit commits only while this lock is held. */
  fence?: number;
}

export interface HttpRequest extends RequestOptions {
  query?: object | undefined;
  json?: unknown;
  body?: string | Blob | ArrayBuffer | Uint8Array;
  /** How long the node may rightly hold its answer back. */
  waitMs?: number | undefined;
  accept?: string;
  /** A POST that changes nothing. */
  isRead?: boolean;
  /** Starts that many members further on. */
  turn?: number;
}

export interface HttpAnswer {
  status: number;
  headers: Headers;
  body: ArrayBuffer;
}

// Response.text() would drop a byte-order mark.
export const textOf = (answer: HttpAnswer): string => new TextDecoder('utf-8', { ignoreBOM: true }).decode(answer.body);

export const json = async <Result>(answer: Promise<HttpAnswer>) => JSON.parse(textOf(await answer) || '{}') as Result;

// The routes take numbers of 64 bits as strings.
const stringify = (body: unknown) => JSON.stringify(body, (_, member: unknown) => (typeof member === 'bigint' ? String(member) : member));

function headersOf(request: HttpRequest): Record<string, string> {
  const { idempotencyKey, ifMatch, ifAbsent, session, fence, json, body, accept } = request;
  const headers = {
    Accept: accept,
    'Content-Type': json !== undefined ? 'application/json' : body !== undefined ? 'text/plain; charset=utf-8' : undefined,
    'Idempotency-Key': idempotencyKey,
    'If-Match': typeof ifMatch === 'number' ? `"${ifMatch}"` : ifMatch,
    'If-None-Match': ifAbsent ? '*' : undefined,
    'Rowlock-Session': session,
    'Rowlock-Fence': fence,
  };
  return present(headers);
}

const present = (fields: object): Record<string, string> =>
  Object.fromEntries(Object.entries(fields).flatMap(([name, value]) => (value === undefined || value === null ? [] : [[name, String(value)]])));

function queryOf({ query, stale }: HttpRequest): string {
  const fields = Object.entries<unknown>({ ...query, consistency: stale ? 'stale' : undefined });
  const pairs = fields.flatMap(([name, values]) => [values].flat().flatMap((value) => Object.entries(present({ [name]: value }))));
  return pairs.map(([name, value], i) => `${i ? '&' : '?'}${name}=${encodeURIComponent(value)}`).join('');
}

function problemOf(answer: HttpAnswer): RowlockError {
  const { status } = answer;
  const retryAfterMs = (status === 429 && 1000 * Number(answer.headers.get('Retry-After'))) || undefined;
  try {
    const problem = JSON.parse(textOf(answer)) as { code?: string; detail: string; outcome: Outcome; holder?: string; rows?: string[]; condition?: number; step?: number };
    if (problem.code) return new RowlockError(problem.code, problem.detail, { ...problem, status, retryAfterMs });
  } catch {
    // It came from a proxy.
  }
  return new RowlockError('ERR_HTTP', `HTTP status ${status}`, { status, retryAfterMs, outcome: status >= 500 ? 'unknown' : 'refused' });
}

const isVerdict = ({ code, status, outcome }: RowlockError) => outcome === 'refused' && status !== 503 && code !== 'ERR_UNREACHABLE';

/** Only Node tells. */
const neverConnected = (error: unknown) => (error as { cause?: { code?: string } } | null)?.cause?.code === 'ECONNREFUSED';

export class Http {
  readonly endpoints: Endpoints;
  readonly #credentials: Credentials;
  readonly #fetch: typeof fetch;
  readonly #discovers: boolean;
  #hasDiscovered = false;

  constructor(endpoints: Endpoints, credentials: Credentials, options: { fetch?: typeof fetch; discover?: boolean }) {
    this.endpoints = endpoints;
    this.#credentials = credentials;
    this.#fetch = options.fetch ?? ((url, init) => fetch(url, init));
    this.#discovers = options.discover ?? true;
  }

  /** Never rejects: the members that are known will do. */
  async discover(options: RequestOptions = {}): Promise<void> {
    if (!this.#discovers) return;
    this.#hasDiscovered = true;
    try {
      const answer = await this.send('GET', '/v1/endpoints', { timeoutMs: 0, ...options });
      this.endpoints.learn((JSON.parse(textOf(answer)) as { endpoints: unknown[] }).endpoints);
    } catch (error) {
      this.#hasDiscovered = error instanceof RowlockError && isVerdict(error);
    }
  }

  async send(method: string, path: string, options: HttpRequest): Promise<HttpAnswer> {
    // URL parsers resolve `.` and `..` even when they are escaped, which would address something else.
    if (/\/\.{0,2}(\/|$)/.test(path)) throw new RowlockError('ERR_MESSAGE_BADLY_FORMED', 'a name in a URL cannot be empty, "." or ".."');
    const isWrite = method !== 'GET' && !options.isRead;
    const request = isWrite ? { ...options, idempotencyKey: options.idempotencyKey ?? randomSecret() } : options;
    const target = path + queryOf(request);
    const headers = new Headers(headersOf(request));
    const body = request.json === undefined ? request.body : stringify(request.json);
    const deadline = performance.now() + (request.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    const size = body instanceof Blob ? body.size : typeof body === 'string' ? body.length : (body?.byteLength ?? 0);
    const patienceMs = ANSWER_MS + (request.waitMs ?? 0) + size / SLOWEST_UPLOAD_BYTES_PER_MS;
    const init = { method, headers, body: (body ?? null) as BodyInit | null, signal: request.signal ?? null };

    let mayHaveCommitted = false;
    let last: RowlockError | undefined;
    for (let round = 0; !request.signal?.aborted; round++) {
      for (const endpoint of request.endpoint ? [this.#known(request.endpoint)] : this.endpoints.inTurn(request.turn)) {
        try {
          const answer = await this.#sendWithToken(endpoint + target, init, patienceMs * 2 ** Math.min(round, 2));
          if (!request.endpoint) this.endpoints.worked(endpoint);
          if (!this.#hasDiscovered && path !== '/v1/endpoints') void this.discover();
          return answer;
        } catch (error) {
          if (!(error instanceof RowlockError)) throw error;
          last = error;
        }
        if (last.retryAfterMs && performance.now() + last.retryAfterMs < deadline && !request.endpoint) break;
        // A refusal for rights or limits comes before the key is looked up, so it says nothing of earlier attempts.
        if (isVerdict(last) && mayHaveCommitted && [undefined, 401, 403, 408, 429].includes(last.status)) throw failure(request, last, true);
        if (isVerdict(last)) throw last;
        mayHaveCommitted ||= isWrite && last.outcome === 'unknown';
        if (request.signal?.aborted) break;
        if (!request.endpoint) this.endpoints.failed(endpoint);
      }
      const pauseMs = last?.retryAfterMs ?? backOffMs(round);
      if (request.endpoint || request.signal?.aborted || performance.now() + pauseMs > deadline) break;
      await sleep(pauseMs);
    }
    throw failure(request, last, mayHaveCommitted);
  }

  #known(endpoint: string): string {
    const known = this.endpoints.all.find((other) => other === endpoint.replace(/\/+$/, ''));
    if (!known) throw new TypeError(`not one of this client's endpoints: ${JSON.stringify(endpoint)}`);
    return known;
  }

  async #sendWithToken(url: string, init: RequestInit, patienceMs: number): Promise<HttpAnswer> {
    const token = await this.#credentials.get();
    let answer = await this.#sendOnce(url, init, token, patienceMs);
    const next = answer.status === 401 && (await this.#credentials.replace(token));
    if (next) answer = await this.#sendOnce(url, init, next, patienceMs);
    if (answer.status >= 400) throw problemOf(answer);
    return answer;
  }

  /** Patience is for the head of the answer and for each piece of its body, so a long download is no failure. */
  async #sendOnce(url: string, init: RequestInit, token: string, patienceMs: number): Promise<HttpAnswer> {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    let timer = setTimeout(abort, patienceMs);
    init.signal?.addEventListener('abort', abort);
    if (init.signal?.aborted) abort();
    const headers = new Headers(init.headers);
    headers.set('Authorization', `Bearer ${token}`);
    try {
      const response = await this.#fetch(url, { ...init, headers, signal: attempt.signal, redirect: 'error', referrerPolicy: 'no-referrer', cache: 'no-store' });
      const pieces: BlobPart[] = [];
      for (const reader = response.body?.getReader(); reader; ) {
        clearTimeout(timer);
        timer = setTimeout(abort, patienceMs);
        const { value } = await reader.read();
        if (!value) break;
        pieces.push(value);
      }
      return { status: response.status, headers: response.headers, body: await new Blob(pieces).arrayBuffer() };
    } catch (cause) {
      throw new RowlockError('ERR_UNREACHABLE', `no answer from ${new URL(url).origin}`, { outcome: neverConnected(cause) ? 'refused' : 'unknown', cause });
    } finally {
      clearTimeout(timer);
      init.signal?.removeEventListener('abort', abort);
    }
  }
}

function failure({ signal, idempotencyKey }: HttpRequest, cause: RowlockError | undefined, mayHaveCommitted: boolean): RowlockError {
  const outcome = mayHaveCommitted ? 'unknown' : 'refused';
  const details = { outcome, idempotencyKey, cause, status: cause?.status } as const;
  if (signal?.aborted || !cause) return new RowlockError('ERR_ABORTED', 'the request was given up', details);
  if (mayHaveCommitted) return new RowlockError('ERR_OUTCOME_UNKNOWN', `the write may have committed: ${cause.message}`, details);
  return new RowlockError(cause.code, cause.message, details);
}
