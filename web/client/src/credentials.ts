// The token in use, and getting the next one.
import { Emitter } from './emitter.js';
import { RowlockError } from './errors.js';
import type { TokenSource } from './interface.js';
import { claimsOf, userKeyOf } from './tokens.js';

const REFRESH_AHEAD_MS = 60_000;
const SHORTEST_REFRESH_MS = 250;
const LONGEST_REFRESH_MS = 86_400_000;

export class Credentials extends Emitter<{ token: [token: string] }> {
  readonly #source: TokenSource;
  #token: string | undefined;
  #asking: Promise<string> | undefined;

  constructor(source: TokenSource) {
    super();
    if (!source) throw new TypeError('a token is needed');
    this.#source = source;
  }

  get(): Promise<string> {
    return this.#token === undefined ? this.refresh() : Promise.resolve(this.#token);
  }

  /** Callers that come together share one call of the source. */
  refresh(): Promise<string> {
    return (this.#asking ??= this.#ask().finally(() => (this.#asking = undefined)));
  }

  /** Another token in place of one that was refused, if there is one. */
  async replace(refused: string): Promise<string | null> {
    const token = this.#token === refused ? await this.refresh() : await this.get();
    return token === refused ? null : token;
  }

  /** Null if there is no need, or no way. */
  msUntilRefresh(): number | null {
    const { exp, iat } = claimsOf(this.#token ?? '');
    if (typeof this.#source === 'string' || typeof exp !== 'number') return null;
    // This clock may be wrong, but no token has longer left than its whole life.
    const lifeMs = typeof iat === 'number' ? (exp - iat) * 1000 : Infinity;
    const byClockMs = exp * 1000 - Date.now();
    const leftMs = Math.min(lifeMs, byClockMs > 0 ? byClockMs : REFRESH_AHEAD_MS);
    return Math.min(LONGEST_REFRESH_MS, Math.max(SHORTEST_REFRESH_MS, leftMs / 2, leftMs - REFRESH_AHEAD_MS));
  }

  async #ask(): Promise<string> {
    let token: unknown;
    try {
      token = typeof this.#source === 'string' ? this.#source : await this.#source();
    } catch (cause) {
      throw new RowlockError('ERR_NO_TOKEN', 'the token callback failed', { cause });
    }
    if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) throw new RowlockError('ERR_UNAUTHORIZED', 'that is not a token', { status: 401 });
    // Pending edits would otherwise be saved under another's name.
    if (this.#token !== undefined && userKeyOf(token) !== userKeyOf(this.#token)) {
      throw new RowlockError('ERR_UNAUTHORIZED', "the new token is another user's", { status: 401 });
    }
    const isNew = token !== this.#token;
    this.#token = token;
    if (isNew) this.emit('token', token);
    return token;
  }
}
