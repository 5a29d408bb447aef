// A document's text as a list of rows, in UTF-16 units whatever its type.
//
// Both are immutable. An edit keeps the objects of the rows that it does not touch, so the view
// finds what to draw again by comparing references.
import Delta, { AttributeMap, Op, OpIterator } from 'quill-delta';

/** Carriage returns and byte-order marks are kept, but take no place in the view. */
export const HIDDEN = /[\r\uFEFF]/g;
const EMBED = '\uFFFC';

/** Past these a browser would hang, so nobody can make it try. */
const MAX_ROWS = 200_000;
const MAX_RUNS = 400_000;
const MAX_LENGTH = 16_000_000;
const MAX_ROW_LENGTH = 1_000_000;

export class TooLarge extends Error {}

export interface Span {
  index: number;
  length: number;
}

export const textOf = (ops: Op[], embed = EMBED) => ops.map(({ insert }) => (typeof insert === 'string' ? insert : insert ? embed : '')).join('');

/** `Delta.push` for inserts, without its deep copies. */
export function appendRun(runs: Op[], insert: NonNullable<Op['insert']>, attributes?: AttributeMap): void {
  const last = runs.at(-1);
  if (typeof insert === 'string' && typeof last?.insert === 'string' && (last.attributes === attributes || !AttributeMap.diff(last.attributes, attributes))) {
    runs[runs.length - 1] = { ...last, insert: last.insert + insert };
  } else {
    runs.push(attributes ? { insert, attributes } : { insert });
  }
}

export class Row {
  readonly runs: Op[];
  /** Its newline, which only the last row lacks. */
  readonly end: Op | undefined;
  readonly text: string;
  readonly shownLength: number;

  constructor(runs: Op[], end?: Op) {
    this.runs = runs;
    this.end = end;
    this.text = textOf(this.ops);
    if (this.text.length > MAX_ROW_LENGTH) throw new TooLarge();
    this.shownLength = this.text.replace(HIDDEN, '').length;
  }

  get ops(): Op[] {
    return this.end ? [...this.runs, this.end] : this.runs;
  }

  /** A place in the view lies before a carriage return, and after a byte-order mark. */
  offsetOfShown(shownOffset: number): number {
    if (this.shownLength === this.text.length) return shownOffset;
    let offset = 0;
    for (let left = shownOffset; left > 0 && offset < this.text.length; offset++) {
      if (this.text[offset] !== '\r' && this.text[offset] !== '\uFEFF') left--;
    }
    while (this.text[offset] === '\uFEFF') offset++;
    return offset;
  }
}

class RowWriter {
  readonly #rows: Row[] = [];
  #runs: Op[] = [];

  get isAtRowStart(): boolean {
    return this.#runs.length === 0;
  }

  keep(row: Row): void {
    if (this.#rows.push(row) > MAX_ROWS) throw new TooLarge();
  }

  write(insert: NonNullable<Op['insert']>, attributes?: AttributeMap): void {
    if (typeof insert !== 'string') return appendRun(this.#runs, insert, attributes);
    let start = 0;
    for (let end; (end = insert.indexOf('\n', start)) >= 0; start = end + 1) {
      if (end > start) appendRun(this.#runs, insert.slice(start, end), attributes);
      this.keep(new Row(this.#runs, attributes ? { insert: '\n', attributes } : { insert: '\n' }));
      this.#runs = [];
    }
    if (start < insert.length) appendRun(this.#runs, insert.slice(start), attributes);
  }

  finish(): Row[] {
    if (this.#rows.at(-1)?.end || !this.#rows.length) this.keep(new Row(this.#runs));
    return this.#rows;
  }
}

/** The last of the ascending `starts` that is not past `index`. */
function search(starts: Uint32Array, index: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (starts[middle]! <= index) low = middle;
    else high = middle - 1;
  }
  return low;
}

export class Content {
  static readonly EMPTY = new Content([new Row([])]);

  readonly rows: readonly Row[];
  readonly length: number;
  readonly shownLength: number;
  readonly #starts: Uint32Array;
  readonly #shownStarts: Uint32Array;

  private constructor(rows: Row[]) {
    this.rows = rows;
    this.#starts = new Uint32Array(rows.length);
    this.#shownStarts = new Uint32Array(rows.length);
    let [length, shownLength, runs] = [0, 0, 0];
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i]!;
      this.#starts[i] = length;
      this.#shownStarts[i] = shownLength;
      length += row.text.length;
      shownLength += row.shownLength;
      runs += row.runs.length;
    }
    if (length > MAX_LENGTH || runs > MAX_RUNS) throw new TooLarge();
    this.length = length;
    this.shownLength = shownLength;
  }

  /** Throws `TooLarge`. */
  apply(change: Delta): Content {
    const writer = new RowWriter();
    let next = 0;
    let rest = new OpIterator([]);
    const pass = (length: number, op: Op) => {
      while (length > 0) {
        if (rest.hasNext()) {
          const run = rest.next(length);
          length -= Op.length(run);
          if (!op.delete) writer.write(run.insert!, op.attributes ? AttributeMap.compose(run.attributes, op.attributes) : run.attributes);
          continue;
        }
        const row = this.rows[next++];
        if (!row) return;
        const isWhole = row.end ? length >= row.text.length : length === Infinity;
        if (isWhole && (op.delete || (!op.attributes && writer.isAtRowStart))) {
          if (!op.delete) writer.keep(row);
          length -= row.text.length;
        } else {
          rest = new OpIterator(row.ops);
        }
      }
    };
    for (const op of change.ops) {
      if (op.insert !== undefined) writer.write(op.insert, op.attributes);
      else pass(Op.length(op), op);
    }
    pass(Infinity, {});
    return new Content(writer.finish());
  }

  /** The change that takes `change` back. */
  invert(change: Delta): Delta {
    const inverse = new Delta();
    let index = 0;
    for (const op of change.ops) {
      const length = Op.length(op);
      if (op.insert !== undefined) {
        inverse.delete(length);
        continue;
      }
      if (op.delete) for (const run of this.slice(index, index + length)) inverse.push(run);
      else if (op.attributes) for (const run of this.slice(index, index + length)) inverse.retain(Op.length(run), AttributeMap.invert(op.attributes, run.attributes));
      else inverse.retain(length);
      index += length;
    }
    return inverse.chop();
  }

  slice(from: number, to: number): Op[] {
    const ops: Op[] = [];
    for (let number = this.rowAt(from); number < this.rows.length && this.startOf(number) < to; number++) {
      let index = this.startOf(number);
      for (const op of this.rows[number]!.ops) {
        const end = index + Op.length(op);
        if (end > from && index < to && from < to) ops.push(typeof op.insert === 'string' ? { ...op, insert: op.insert.slice(Math.max(from - index, 0), to - index) } : op);
        index = end;
      }
    }
    return ops;
  }

  textBetween(from: number, to: number): string {
    return textOf(this.slice(from, to));
  }

  /** Rows are numbered from 0. */
  rowAt(index: number): number {
    return search(this.#starts, index);
  }

  startOf(rowNumber: number): number {
    return this.#starts[rowNumber] ?? this.length;
  }

  /** The numbers of the first and the last row under a span. */
  rowsUnder({ index, length }: Span): [number, number] {
    return [this.rowAt(index), this.rowAt(index + Math.max(length - 1, 0))];
  }

  toShown(index: number): number {
    const number = this.rowAt(index);
    const before = this.rows[number]!.text.slice(0, Math.max(index - this.startOf(number), 0));
    return this.#shownStarts[number]! + before.replace(HIDDEN, '').length;
  }

  fromShown(shownIndex: number): number {
    const number = search(this.#shownStarts, shownIndex);
    return Math.min(this.startOf(number) + this.rows[number]!.offsetOfShown(shownIndex - this.#shownStarts[number]!), this.length);
  }

  /** What a new row ends with: the same as the first. */
  get lineEnd(): string {
    return this.rows[0]!.text.endsWith('\r\n') ? '\r\n' : '\n';
  }
}
