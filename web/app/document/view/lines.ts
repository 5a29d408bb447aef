// Keeps Quill's lines and the document's rows in step, at a cost that follows the size of a change.
//
// Quill's own `Editor` puts the whole document together again after most edits, in quadratic time.
// This one remembers what each line held, and compares only the lines that Quill has touched.
import Delta, { type Op } from 'quill-delta';
import type Block from 'quill/blots/block';
import Inline from 'quill/blots/inline';
import type Scroll from 'quill/blots/scroll';
import { Parchment, type Range } from 'quill/core';
import Editor from 'quill/core/editor';

import { appendRun, type Row } from '../model/content';
import { ROW_KINDS } from '../model/formats';
import type { Section } from './section';

const SECTION_ROWS = 100;
const NESTING = [...Inline.order, 'mark'];

/** `shown` is what the line held when last seen, and `row` is set while that is known to show the row. */
export type Line = Block & { shown: Delta; row?: Row; number?: string | number };

function createRun(scroll: Scroll, { insert, attributes = {} }: Op): Parchment.Blot {
  const [name, value] = typeof insert === 'string' ? ['text', insert] : Object.entries(insert!)[0]!;
  let blot = scroll.create(name, value);
  const names = Object.keys(attributes);
  if (!names.length) return blot;
  for (const wrapper of NESTING) if (wrapper in attributes) blot = blot.wrap(wrapper, attributes[wrapper]);
  for (const style of names.filter((other) => !NESTING.includes(other))) {
    if (!(blot instanceof Inline)) blot = blot.wrap('inline');
    (blot as Inline).format(style, attributes[style]);
  }
  return blot;
}

/** `ops` end with the row's newline. */
export function createLine(scroll: Scroll, ops: Op[]): Line {
  const formats = ops.at(-1)!.attributes ?? {};
  const kind = Object.keys(formats).find((name) => ROW_KINDS.has(name));
  const line = scroll.create(kind ?? 'block', kind && formats[kind]) as Line;
  for (const [name, value] of Object.entries(formats)) if (name !== kind) line.format(name, value);
  for (const op of ops.slice(0, -1)) line.appendChild(createRun(scroll, op));
  if (ops.length === 1) line.appendChild(scroll.create('break'));
  line.cache.delta = line.shown = new Delta(ops);
  return line;
}

function joined(deltas: Op[][]): Delta {
  const ops: Op[] = [];
  for (const delta of deltas) for (const op of delta) appendRun(ops, op.insert!, op.attributes);
  return new Delta(ops);
}

const isSame = (a: Op[], b: Op[]) => {
  const canonical = (ops: Op[]) => JSON.stringify(joined([ops]).map((op) => [op.insert, Object.entries(op.attributes ?? {}).sort()]));
  return canonical(a) === canonical(b);
};

/** How many items two lists have in common at their start, and after that at their end. */
function commonEnds<A, B>(a: readonly A[], b: readonly B[], matches: (a: A, b: B) => boolean): [number, number] {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && matches(a[head]!, b[head]!)) head++;
  while (head + tail < most && matches(a[a.length - 1 - tail]!, b[b.length - 1 - tail]!)) tail++;
  return [head, tail];
}

/** `change` without its first `index` units, unless it changes those. */
function from(change: Delta, index: number): Delta | undefined {
  const [first] = change.ops;
  return index === 0 || (Number(first?.retain) >= index && !first?.attributes) ? change.slice(index) : undefined;
}

export class Lines extends Editor {
  all: Line[] = this.#read();
  /** How many lines at the start, and at the end, Quill has left alone since they were last drawn. */
  #untouched = { head: Infinity, tail: Infinity };

  constructor(scroll: Scroll) {
    super(scroll);
    for (const line of this.all) line.shown = line.delta();
  }

  #read(): Line[] {
    const lines: Line[] = [];
    for (let child = this.scroll.children.head; child; child = child.next) {
      if (!(child instanceof Parchment.ContainerBlot)) lines.push(child as Line);
      else for (let line = child.children.head; line; line = line.next) lines.push(line as Line);
    }
    return lines;
  }

  /** Quill calls this once the page has changed, for the change. `intended` may or may not be it. */
  override update(intended: Delta | null, _mutations?: MutationRecord[], selection?: { oldRange: Range; newRange: Range }): Delta {
    const [old, now] = [this.all, this.#read()];
    let [head, tail] = commonEnds(old, now, (a, b) => a === b && a.cache.delta === a.shown);
    if (head === old.length && head === now.length) return new Delta();
    // A newline can be said to belong to either of two lines.
    if (old.length !== now.length) [head, tail] = [Math.max(head - 1, 0), Math.max(tail - 1, 0)];

    const before = joined(old.slice(head, old.length - tail).map((line) => line.shown.ops));
    const touched = now.slice(head, now.length - tail);
    for (const line of touched) if (line.shown !== line.delta()) Object.assign(line, { shown: line.delta(), row: undefined });
    const after = joined(touched.map((line) => line.shown.ops));
    this.all = now;
    this.#untouched = { head: Math.min(head, this.#untouched.head), tail: Math.min(tail, this.#untouched.tail) };

    const index = touched[0]?.offset(this.scroll) ?? 0;
    const shift = (range: Range) => ({ index: range.index - index, length: range.length });
    let change = intended && from(intended, index);
    if (!change || !isSame(before.compose(change).ops, after.ops)) {
      change = before.diff(after, selection && { oldRange: shift(selection.oldRange), newRange: shift(selection.newRange) });
    }
    return new Delta().retain(index).concat(change).chop();
  }

  override isBlank(): boolean {
    const [first, second] = this.all;
    return !second && first?.domNode.tagName === 'P' && first.length() === 1;
  }

  override getContents(index: number, length: number): Delta {
    const lines = this.scroll.lines(index, length) as Line[];
    const start = index - (lines[0]?.offset(this.scroll) ?? index);
    return joined(lines.map((line) => line.delta().ops)).slice(start, start + length);
  }

  /** Makes the lines show `rows`, leaving alone those that do. Quill does not hear of it. */
  draw(rows: readonly Row[], show: (row: Row) => Op[]): void {
    const old = this.all;
    const [head, tail] = commonEnds(old, rows, (line, row) => line.row === row);
    const [spare, wanted] = [old.slice(head, old.length - tail), rows.slice(head, rows.length - tail)];
    const places = new Map(spare.map((line, place) => [line.row, place]));
    const stays = new Set<Row | undefined>(wanted);
    const lines = old.slice(0, head);
    const sections = new Set<Parchment.Parent>();
    let next = 0;
    for (const row of wanted) {
      const place = places.get(row);
      if (place !== undefined) {
        lines.push(spare[place]!);
        next = place + 1;
        continue;
      }
      const ops = show(row);
      let line = spare[next] && !stays.has(spare[next]!.row) ? spare[next++] : undefined;
      if (!line || !isSame(line.shown.ops, ops)) sections.add(this.#insert((line = createLine(this.scroll, ops)), lines.at(-1)));
      lines.push(Object.assign(line, { row }));
    }
    for (const line of spare) {
      if (stays.has(line.row)) continue;
      sections.add(line.parent);
      line.remove();
    }
    for (const section of sections) this.#tidy(section);
    this.all = lines.concat(old.slice(old.length - tail));
    this.#number(Math.min(head, this.#untouched.head), this.all.length - Math.min(tail, this.#untouched.tail));
    this.#untouched = { head: Infinity, tail: Infinity };
    this.scroll.observer.takeRecords();
  }

  /** Returns the section that it went into. */
  #insert(line: Line, previous: Line | undefined): Section {
    let section = (previous?.parent ?? this.scroll.children.head) as Section;
    let next = previous ? previous.next : section.children.head;
    // Moving a line would end a composition in it.
    if (previous && section.children.length >= SECTION_ROWS && !this.scroll.batch) {
      if (next) this.#tidy(section.splitAfter(previous));
      if (section.children.length >= SECTION_ROWS) section = section.splitAfter(previous) as Section;
      next = null;
    }
    section.insertBefore(line, next);
    return section;
  }

  #tidy(section: Parchment.Parent): void {
    if (section.children.length) section.domNode.style.setProperty('--rows', String(section.children.length));
    else section.remove();
  }

  /** Numbers the lists that reach these lines. CSS counters do not count across sections. */
  #number(start: number, end: number): void {
    const formatsAt = (place: number) => this.all[place]?.shown.ops.at(-1)!.attributes;
    while (formatsAt(start - 1)?.list) start--;
    const counts: number[] = [];
    for (let place = start; place < end || formatsAt(place)?.list; place++) {
      const [line, formats] = [this.all[place]!, formatsAt(place)];
      const depth = formats?.list ? Number(formats.indent ?? 0) : 0;
      const isNumbered = formats?.list === 'ordered';
      if (counts.length > depth) counts.length = isNumbered ? depth + 1 : depth;
      if (!isNumbered) continue;
      counts[depth] = (counts[depth] ?? 0) + 1;
      const number = depth ? counts.filter(Boolean).join('.') : counts[0];
      if (line.number !== number) line.domNode.style.setProperty('--number', `"${(line.number = number)}. "`);
    }
  }
}
