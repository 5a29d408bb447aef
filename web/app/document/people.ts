// Who is in the document, and where. A presence is anybody's claim, so only two numbers are taken
// from it. Names come from the server.
import type { Client, LiveDocument, LocalPresence, Presence } from 'rowlock-client';
import type Delta from 'quill-delta';

import type { Span } from './model/content';
import { Signal, untilAborted } from './signal';

const SEND_EVERY_MS = 60;
const ASK_AT_MOST_EVERY_MS = 1000;
const ASK_AT_LEAST_EVERY_MS = 30_000;

/** Those who have no cursor yet say `away`. */
type Claim = Span & { away?: true };

export interface Visitor {
  user: string;
  /** In UTF-16 units, whatever the type. */
  cursor: Span | undefined;
  /** When it last moved or typed, by `performance.now()`. */
  activeAt: number;
}

function cursorOf(claim: unknown): Span | undefined {
  const { index, length, away } = Object(claim) as Partial<Claim>;
  const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
  return isCount(index) && isCount(length) && !away ? { index, length } : undefined;
}

export class People {
  readonly changed = new Signal();
  readonly #visitors = new Map<string, Visitor>();
  /** Subscribers without a presence, such as programs. */
  #silent: string[] = [];
  readonly #live: LiveDocument<unknown, unknown>;
  readonly #connection: Client['connection'];
  readonly #local: LocalPresence<Claim>;
  readonly #signal: AbortSignal;
  /** ShareDB moves the cursors of rich text over edits. Other types have only a plain channel. */
  readonly #isMovedForUs: boolean;
  #ownCursor: () => Span | undefined = () => undefined;
  #isSendDue = false;
  #isAskDue = false;
  #isApplyingOp = false;

  constructor(client: Client, live: LiveDocument<unknown, unknown>, isRich: boolean, signal: AbortSignal) {
    [this.#live, this.#signal, this.#isMovedForUs] = [live, signal, isRich];
    const connection = (this.#connection = client.connection);
    const presence: Presence<Claim> = isRich ? connection.getDocPresence(live.collection, live.id) : connection.getPresence(`${live.collection}.${live.id}`);
    const receive = (id: string, claim: unknown) => this.#receive(id, client.presenceUser(id), claim);
    // Presence is a courtesy, and whatever goes wrong with it must not disturb the writing.
    const ignore = () => undefined;
    presence.on('receive', receive).on('error', ignore).subscribe(ignore);
    this.#local = presence.create();
    for (const [id, claim] of Object.entries(presence.remotePresences)) receive(id, claim);

    const noteOp = () => {
      this.#isApplyingOp = true;
      queueMicrotask(() => (this.#isApplyingOp = false));
    };
    live.shared.on('before op', noteOp);
    const asking = setInterval(() => document.hidden || this.#askSoon(), ASK_AT_LEAST_EVERY_MS);
    untilAborted(signal, client.on('state', () => this.#greet()), () => {
      clearInterval(asking);
      live.shared.off('before op', noteOp);
      presence.off('receive', receive).destroy(ignore);
    });
    this.#greet();
  }

  get visitors(): ReadonlyMap<string, Visitor> {
    return this.#isOnline ? this.#visitors : new Map();
  }

  /** Each name once, in order. */
  get users(): string[] {
    return this.#isOnline ? [...new Set([...[...this.#visitors.values()].map(({ user }) => user), ...this.#silent])].sort() : [];
  }

  get #isOnline(): boolean {
    return this.#live.saveState !== 'offline';
  }

  /** `cursor` is called once the edits so far are saved, because others cannot place it before. */
  tell(cursor = this.#ownCursor): void {
    this.#ownCursor = cursor;
    if (this.#isSendDue) return;
    this.#isSendDue = true;
    const send = () => {
      this.#isSendDue = false;
      if (this.#signal.aborted || !this.#live.shared.type) return;
      this.#local.submit(this.#ownCursor() ?? { index: 0, length: 0, away: true }, () => undefined);
    };
    setTimeout(() => this.#live.shared.whenNothingPending(send), SEND_EVERY_MS);
  }

  follow(change: Delta): void {
    if (this.#isMovedForUs) return;
    for (const visitor of this.#visitors.values()) {
      if (!visitor.cursor) continue;
      const index = change.transformPosition(visitor.cursor.index);
      visitor.cursor = { index, length: change.transformPosition(visitor.cursor.index + visitor.cursor.length) - index };
    }
  }

  #greet(): void {
    this.tell();
    this.#askSoon();
    this.changed.emit();
  }

  #receive(id: string, user: string | undefined, claim: unknown): void {
    const known = this.#visitors.get(id);
    const isHere = claim !== null && user !== undefined;
    if (isHere) this.#visitors.set(id, { user, cursor: cursorOf(claim), activeAt: this.#isApplyingOp && known ? known.activeAt : performance.now() });
    else this.#visitors.delete(id);
    if (known && !isHere) this.#askSoon();
    this.changed.emit();
  }

  #askSoon(): void {
    if (this.#isAskDue) return;
    this.#isAskDue = true;
    setTimeout(async () => {
      const answer = this.#isOnline && !this.#signal.aborted ? await this.#live.api.presence({ signal: this.#signal }).catch(() => undefined) : undefined;
      this.#isAskDue = false;
      if (!answer) return;
      this.#silent = answer.users.filter(({ clients }) => clients.some(({ id, presence }) => !presence.length && id !== this.#connection.id)).map(({ user }) => user);
      this.changed.emit();
    }, ASK_AT_MOST_EVERY_MS);
  }
}
