// What the stock Connection takes for one socket: a WebSocket to one member after another.
import type { Credentials } from './credentials.js';
import { Emitter } from './emitter.js';
import type { Endpoints } from './endpoints.js';
import type { RowlockError } from './errors.js';
import { backOffMs, type Timer } from './timing.js';

const NEXT_MEMBER_JITTER_MS = 50;
const LONGEST_PATIENCE_MS = 60_000;
// After this thread was blocked, timers run before the messages that came meanwhile.
const LAST_CHANCE_MS = 50;

type RawSocket = Pick<WebSocket, 'onopen' | 'onmessage' | 'onclose' | 'onerror' | 'send' | 'close'> & { terminate?(): void };

interface SocketEvents {
  /** Before the Connection hears of it. There is no `code` if this side gave up. */
  down: [details: { code: number | undefined; hadOpened: boolean }];
  'no token': [error: RowlockError];
}

async function defaultFactory(): Promise<(url: string) => unknown> {
  const Socket = (globalThis.WebSocket as typeof WebSocket | undefined) ?? ((await import('ws')) as { default: typeof WebSocket }).default;
  return (url) => new Socket(url);
}

export class FailoverSocket extends Emitter<SocketEvents> {
  readyState = 0;
  onopen: (() => void) | undefined;
  onmessage: ((event: { data: unknown }) => void) | undefined;
  onclose: ((reason?: string) => void) | undefined;
  endpoint: string;
  /** The one that the node knows this socket by. */
  token: string | undefined;

  readonly #endpoints: Endpoints;
  readonly #credentials: Credentials;
  readonly #heartbeatMs: number;
  #create: ((url: string) => unknown) | undefined;
  #raw: RawSocket | undefined;
  #timer: Timer;
  #isBackingOff = false;
  #isClosed = false;
  #failures = 0;
  #openedAt = 0;
  #heardAt = 0;
  /** Doubles while one socket after another times out, so that a large message gets through a slow link in the end. */
  #patienceMs: number;

  constructor(endpoints: Endpoints, credentials: Credentials, heartbeatMs: number, create?: (url: string) => unknown) {
    super();
    this.#endpoints = endpoints;
    this.#credentials = credentials;
    this.#heartbeatMs = heartbeatMs;
    this.#patienceMs = 2 * heartbeatMs;
    this.#create = create;
    this.endpoint = endpoints.current;
    void this.#dial();
  }

  send(text: string): void {
    if (this.readyState === 1) this.#raw?.send(text);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#detach()?.close();
    this.onclose?.('closed');
  }

  /** Gives this socket up, and tries the next member. */
  drop(code?: number): void {
    if (this.#isClosed) return;
    const hadOpened = this.readyState === 1;
    const raw = this.#detach();
    if (raw?.terminate) raw.terminate();
    else raw?.close();

    const members = this.#endpoints.all;
    this.#failures = hadOpened && this.#heardAt - this.#openedAt >= this.#heartbeatMs ? 1 : this.#failures + 1;
    this.#endpoints.failed(this.endpoint);
    this.endpoint = members[(members.indexOf(this.endpoint) + 1) % members.length] ?? this.endpoint;
    const rounds = this.#failures / members.length;
    this.#isBackingOff = true;
    this.#after(Number.isInteger(rounds) ? backOffMs(rounds - 1) : Math.random() * NEXT_MEMBER_JITTER_MS, () => void this.#dial());
    this.emit('down', { code, hadOpened });
    if (!this.#isClosed) this.onclose?.();
  }

  hurry(): void {
    this.#failures = 0;
    if (this.#isBackingOff) void this.#dial();
  }

  /** Goes back to the usual patience once all that was asked for has arrived. */
  relaxIf(isCaughtUp: () => boolean): void {
    if (this.#patienceMs > 2 * this.#heartbeatMs && isCaughtUp()) this.#patienceMs = 2 * this.#heartbeatMs;
  }

  #detach(): RawSocket | undefined {
    const raw = this.#raw;
    clearTimeout(this.#timer);
    this.#raw = undefined;
    this.#isBackingOff = false;
    this.readyState = 3;
    if (raw) raw.onopen = raw.onmessage = raw.onclose = null;
    return raw;
  }

  #after(ms: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }

  async #dial(): Promise<void> {
    clearTimeout(this.#timer);
    this.#isBackingOff = false;
    try {
      this.#create ??= await defaultFactory();
      this.token = await this.#credentials.get().catch((error: RowlockError) => {
        this.emit('no token', error);
        throw error;
      });
      if (!this.#isClosed) this.#attach(this.#create(`${this.endpoint.replace('http', 'ws')}/ws?token=${encodeURIComponent(this.token)}`) as RawSocket);
    } catch {
      this.drop();
    }
  }

  #attach(raw: RawSocket): void {
    this.#raw = raw;
    this.#giveUpLater();
    raw.onerror = () => undefined; // `close` follows
    raw.onclose = (event) => this.drop(event.code);
    raw.onopen = () => {
      this.readyState = 1;
      this.#openedAt = performance.now();
      this.#heard();
      this.onopen?.();
    };
    raw.onmessage = (event) => {
      this.#heard();
      this.onmessage?.(event);
    };
  }

  /** Each timer starts from a message, because hidden tabs slow down those that start from timers. */
  #heard(): void {
    this.#heardAt = performance.now();
    this.#after(this.#heartbeatMs, () => {
      this.send('{"a":"pp"}');
      this.#giveUpLater();
    });
  }

  #giveUpLater(): void {
    this.#after(this.#patienceMs, () =>
      this.#after(LAST_CHANCE_MS, () => {
        // Only an open socket can be busy with a large message. A slow link may need longer to open one, but not much.
        const longestMs = this.readyState === 1 ? LONGEST_PATIENCE_MS : 4 * this.#heartbeatMs;
        this.#patienceMs = Math.max(this.#patienceMs, Math.min(longestMs, 2 * this.#patienceMs));
        this.drop();
      }),
    );
  }
}
