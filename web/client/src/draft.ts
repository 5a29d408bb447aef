// One document's pending edits in the storage.
//
// Every op gets its src and seq before it is first stored, so the cluster knows it again whoever
// sends it, and however old the stored copy is. A keystroke rewrites only the small head: the pending
// ops, and the ops that lead from the stored content to the present one. Large values are written
// under new keys before the head names them, so a failed write leaves the draft before it whole.
import type { SessionKey } from './session.js';
import { damagedRecord, HEAD, type Slot, type UnsentRecord } from './shelf.js';
import { pendingOf, seal, typeNamed, type OpBody, type PendingOp, type StockConnection, type StockDoc } from './stock.js';
import { insertedText } from './text.js';
import { randomSecret } from './tokens.js';

const FORMAT = 1;
const LARGE_OP_CHARACTERS = 2048;
const SHORTEST_TRAIL_CHARACTERS = 1024;

type StoredOp = { src: string; seq: number; type: string | null } & ({ body: OpBody } | { part: string });

interface Head {
  format: number;
  /** Makes an adopter's head differ from the one that it found. */
  writer: string;
  v: number;
  type: string | null;
  content: string;
  trail: unknown[];
  ops: StoredOp[];
  session?: SessionKey | undefined;
}

/** Balances the cost of the trail in every head against that of writing the content again. */
const trailLimitFor = (content: string) => Math.max(SHORTEST_TRAIL_CHARACTERS, 8 * Math.sqrt(content.length));

export class Draft {
  readonly #slot: Slot;
  readonly #doc: StockDoc;
  readonly #connection: StockConnection;
  readonly #writer = randomSecret();
  #parts = new Set<string>();
  #lastPart = 0;
  #head: string | null = null;
  #content: { part: string; trailLimit: number } | undefined;
  #trail = '';
  readonly #largeOps = new WeakMap<object, string>();
  /** Whom edits belong to that are made after a restore and before the first handshake. */
  #standIn: { src: string; seq: number } | undefined;

  constructor(slot: Slot, doc: StockDoc, connection: StockConnection) {
    this.#slot = slot;
    this.#doc = doc;
    this.#connection = connection;
  }

  /** Whether another tab has taken this one for dead, which only a lease can do. */
  get wasTaken(): boolean {
    return this.#head !== null && this.#slot.get(HEAD) !== this.#head;
  }

  /** Puts what is stored into the document, which must not be loaded. If it cannot, it returns what text it can find. */
  restore(): { session: SessionKey | undefined } | { damaged: UnsentRecord } {
    const stored = (this.#head = this.#slot.get(HEAD)) ?? '';
    this.#parts = new Set(this.#slot.parts().filter((part) => part !== HEAD));
    this.#lastPart = Math.max(0, ...Array.from(this.#parts, (part) => Number(part) || 0));
    let ops: PendingOp[] | undefined;
    try {
      const head = JSON.parse(stored) as Head;
      if (head.format !== FORMAT || !Number.isInteger(head.v)) throw new Error('unknown format');
      ops = head.ops.map((op) => this.#readOp(op));
      this.#doc.ingestSnapshot({ v: head.v, type: head.type, data: this.#readContent(head) });
      this.#doc.pendingOps = ops;
      this.#content = { part: head.content, trailLimit: trailLimitFor(this.#slot.get(head.content) ?? '') };
      this.#trail = JSON.stringify(head.trail).slice(1, -1);
      // The dead tab may have used later numbers than the storage has seen.
      this.#standIn = { src: head.ops[0]?.src ?? '', seq: 2 ** 40 + Math.floor(Math.random() * 2 ** 51) };
      return { session: head.session };
    } catch {
      return { damaged: damagedRecord(ops ? insertedText(ops) : stored) };
    }
  }

  /** Takes every op that is applied to the content, whoever made it. */
  noteOp(op: unknown): void {
    if (!this.#content) return;
    this.#trail += (this.#trail ? ',' : '') + JSON.stringify(op);
    if (this.#trail.length > this.#content.trailLimit) this.noteReplaced();
  }

  noteReplaced(): void {
    this.#content = undefined;
    this.#trail = '';
  }

  /** Throws if the storage is full. */
  save(session: SessionKey | undefined): void {
    const { version, type, data } = this.#doc;
    const pending = pendingOf(this.#doc);
    if (!pending.length || version === null) {
      // The content stays, for the next keystroke.
      if (this.#head !== null) this.#slot.remove(HEAD);
      this.#head = null;
      this.#keepOnly([]);
      return;
    }
    const ops = pending.map((op) => this.#writeOp(op));
    if (!this.#content) {
      const json = JSON.stringify(data ?? null);
      this.#content = { part: this.#writePart(json), trailLimit: trailLimitFor(json) };
    }
    const fields: Omit<Head, 'trail'> = { format: FORMAT, writer: this.#writer, v: version, type: type?.uri ?? null, content: this.#content.part, ops, session };
    const head = `{"trail":[${this.#trail}],${JSON.stringify(fields).slice(1)}`;
    if (head !== this.#head) this.#slot.set(HEAD, head);
    this.#head = head;
    this.#keepOnly(ops.flatMap((op) => ('part' in op ? [op.part] : [])));
  }

  /** Removes the content if no edit needs it. */
  shrink(): void {
    if (this.#head !== null) return;
    this.noteReplaced();
    this.#keepOnly([]);
  }

  /** Leaves any pending edits to whoever opens the document next. */
  release(): void {
    this.shrink();
    this.#slot.release();
  }

  erase(): void {
    this.#slot.erase();
  }

  #keepOnly(ops: string[]): void {
    for (const part of this.#parts) {
      if (part === this.#content?.part || ops.includes(part)) continue;
      this.#slot.remove(part);
      this.#parts.delete(part);
    }
  }

  #writePart(json: string): string {
    const part = String(++this.#lastPart);
    this.#slot.set(part, json);
    this.#parts.add(part);
    return part;
  }

  #writeOp(pending: PendingOp): StoredOp {
    if (pending.seq === undefined && !this.#connection.id && this.#standIn) Object.assign(pending, { src: this.#standIn.src, seq: this.#standIn.seq++ });
    pending.seq ??= this.#connection.seq++;
    const stored = { src: pending.src ?? this.#connection.id ?? '', seq: pending.seq, type: pending.type?.uri ?? null };

    // Transforming or composing an op replaces it, so its identity tells whether it is as it was written.
    const identity = (pending.op ?? pending.create ?? pending);
    const known = this.#largeOps.get(identity);
    if (known && this.#parts.has(known)) return { ...stored, part: known };
    const body = { op: pending.op, create: pending.create, del: pending.del } as OpBody;
    const json = JSON.stringify(body);
    if (json.length < LARGE_OP_CHARACTERS) return { ...stored, body };
    seal(pending);
    const part = this.#writePart(json);
    this.#largeOps.set(identity, part);
    return { ...stored, part };
  }

  #readPart(part: string): unknown {
    return JSON.parse(this.#slot.get(part) ?? '');
  }

  #readOp(stored: StoredOp): PendingOp {
    const { src, seq, type } = stored;
    const body = 'part' in stored ? (this.#readPart(stored.part) as OpBody) : stored.body;
    // Any of them may have been sent.
    return { ...body, src, seq, type: type ? typeNamed(type) : null, callbacks: [], source: true, sentAt: Date.now(), retries: 0 };
  }

  #readContent({ type: name, content, trail }: Head): unknown {
    if (!name) return undefined;
    const type = typeNamed(name);
    const data = this.#readPart(content);
    return trail.length ? type.apply(data, trail.reduce((first, second) => type.compose(first, second))) : data;
  }
}
