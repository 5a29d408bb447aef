// The members' addresses: those that were given, and those that the cluster has named.

const LEARNT_MAX = 32;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const UNSPECIFIED = /^(0\.0\.0\.0|\[::\])$/;

function parse(address: unknown): URL | null {
  try {
    const url = new URL(String(address));
    return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : null;
  } catch {
    return null;
  }
}

const baseOf = (url: URL) => url.origin + url.pathname.replace(/\/+$/, '');

export class Endpoints {
  readonly #given: URL[];
  #all: string[] = [];
  #current: string;

  constructor(addresses: readonly string[]) {
    this.#given = addresses.map((address) => {
      const url = parse(address);
      if (!url) throw new TypeError(`an endpoint must be an http or https URL without a password: ${JSON.stringify(address)}`);
      return url;
    });
    if (!this.#given[0]) throw new TypeError('at least one endpoint is needed');
    this.#current = baseOf(this.#given[0]);
    this.learn([]);
  }

  get all(): readonly string[] {
    return this.#all;
  }

  /** The one to try next. The socket and HTTP share it, so each profits from what the other finds. */
  get current(): string {
    return this.#current;
  }

  /** Starting with the current one, or `skipped` after it. */
  inTurn(skipped = 0): string[] {
    const first = (Math.max(0, this.#all.indexOf(this.#current)) + skipped) % this.#all.length;
    return [...this.#all.slice(first), ...this.#all.slice(0, first)];
  }

  failed(endpoint: string): void {
    if (endpoint === this.#current) this.#current = this.inTurn()[1] ?? endpoint;
  }

  worked(endpoint: string): void {
    if (this.#all.includes(endpoint)) this.#current = endpoint;
  }

  /** Replaces what was learnt before, so that removed members are forgotten. */
  learn(addresses: readonly unknown[]): void {
    const learnt = addresses.map(parse).filter((url): url is URL => url !== null && this.#mayGetToken(url));
    this.#all = [...new Set([...this.#given, ...learnt.slice(0, LEARNT_MAX)].map(baseOf))];
    if (!this.#all.includes(this.#current)) this.#current = this.#all[0] ?? this.#current;
  }

  /** Never in the clear after TLS; and a remote cluster's loopback is some other program here. */
  #mayGetToken(url: URL): boolean {
    if (url.protocol === 'http:' && this.#given.some((given) => given.protocol === 'https:')) return false;
    if (LOOPBACK.test(url.hostname)) return this.#given.some((given) => LOOPBACK.test(given.hostname));
    return !UNSPECIFIED.test(url.hostname);
  }
}
