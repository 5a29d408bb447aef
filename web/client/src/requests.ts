// Rowlock's own requests on the socket. The stock client neither queues nor resends them.
import { errorFrom, type RowlockError } from './errors.js';
import type { Message, StockConnection } from './stock.js';

const ANSWERS = new Set(['lock', 'waiting', 'unlock', 'break', 'mode', 'renew', 'end', 'token']);

export interface Request<Answer extends Message = Message> {
  /** Called for each send. `isResend` means that an earlier one may have been carried out. */
  message(isResend: boolean): object;
  /** A `waiting` leaves the request open. */
  answered(answer: Answer): void;
  failed(error: RowlockError): void;
}

export class Requests {
  readonly #connection: StockConnection;
  readonly #open = new Map<unknown, { request: Request; wasSent: boolean }>();
  #lastId = 0;
  #isOnline = false;
  #failure: RowlockError | undefined;

  constructor(connection: StockConnection) {
    this.#connection = connection;
  }

  /** Sends it now or after the next handshake, and again after each until it is answered. Returns a way to withdraw it if it has not left. */
  start<Answer extends Message>(request: Request<Answer>): () => boolean {
    const id = ++this.#lastId;
    const entry = { request, wasSent: false };
    if (this.#failure) request.failed(this.#failure);
    else this.#open.set(id, entry);
    if (this.#isOnline) this.#send(id, entry);
    return () => !entry.wasSent && this.#open.delete(id);
  }

  /** `doneIfResent` is the refusal that a resend gets when the first send was carried out. */
  call(message: object, doneIfResent?: string): Promise<void> {
    let wasResent = false;
    return new Promise((resolve, reject) => {
      this.start({
        message: (isResend) => ((wasResent = isResend), message),
        answered: ({ error }) => (!error || (wasResent && error.code === doneIfResent) ? resolve() : reject(errorFrom(error))),
        failed: reject,
      });
    });
  }

  /** Whether `message` is an answer of ours. */
  receive(message: Message): boolean {
    if (!ANSWERS.has(message.a)) return false;
    const entry = this.#open.get(message.id);
    if (message.a !== 'waiting') this.#open.delete(message.id);
    entry?.request.answered(message);
    return true;
  }

  online(): void {
    this.#isOnline = true;
    for (const [id, entry] of [...this.#open]) this.#send(id, entry);
  }

  offline(): void {
    this.#isOnline = false;
  }

  end(error: RowlockError): void {
    this.#failure = error;
    this.#isOnline = false;
    const entries = [...this.#open.values()];
    this.#open.clear();
    for (const { request } of entries) request.failed(error);
  }

  #send(id: unknown, entry: { request: Request; wasSent: boolean }): void {
    const message = entry.request.message(entry.wasSent);
    entry.wasSent = true;
    this.#connection.send({ ...message, id });
  }
}
