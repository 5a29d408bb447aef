/** `refused`: nothing changed. `unknown`: the write may have committed, or may yet. */
export type Outcome = 'refused' | 'unknown';

export interface ErrorDetails {
  outcome?: Outcome;
  status?: number | undefined;
  holder?: string | undefined;
  rows?: string[] | undefined;
  condition?: number | undefined;
  step?: number | undefined;
  idempotencyKey?: string | undefined;
  retryAfterMs?: number | undefined;
  cause?: unknown;
}

/**
 * `code` is the server's, or one of the client's own: `ERR_UNREACHABLE` (no member answered a read),
 * `ERR_OUTCOME_UNKNOWN` (none answered a write), `ERR_CLOSED` and `ERR_ABORTED`.
 */
export class RowlockError extends Error {
  override readonly name = 'RowlockError';
  readonly code: string;
  readonly outcome: Outcome;
  /** The HTTP status, if there was one. */
  readonly status: number | undefined;
  /** With `ERR_ROW_LOCKED`: who holds the rows, and their ids. */
  readonly holder: string | undefined;
  readonly rows: string[] | undefined;
  /** Of a transaction: the index of the part that was refused. */
  readonly condition: number | undefined;
  readonly step: number | undefined;
  /** With an unknown outcome: repeat the call with this key to settle it. */
  readonly idempotencyKey: string | undefined;
  /** With a limit that passes by itself: how long to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(code: string, message: string, details: ErrorDetails = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : {});
    this.code = code;
    this.outcome = details.outcome ?? 'refused';
    this.status = details.status;
    this.holder = details.holder;
    this.rows = details.rows;
    this.condition = details.condition;
    this.step = details.step;
    this.idempotencyKey = details.idempotencyKey;
    this.retryAfterMs = details.retryAfterMs;
  }
}

export interface WireError {
  code?: string;
  message: string;
  holder?: string;
  rows?: string[];
}

export function errorFrom(error: WireError): RowlockError {
  if (error instanceof RowlockError) return error;
  return new RowlockError(error.code ?? 'ERR_CLIENT', error.message, { holder: error.holder, rows: error.rows });
}

export const abortedError = () => new RowlockError('ERR_ABORTED', 'the request was given up');
