// The three text types behind one face: their plain text, and their ops as lists of changes.
// Positions are in the type's own units, which are code points for text-unicode.
import type { Path } from './records.js';
import type { DeltaOp, RichText } from './sharedb.js';
import type { OpBody, OtType } from './stock.js';

const EMBED = '\ufffc';
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

/** One contiguous replacement. */
export interface Change {
  position: number;
  oldLength: number;
  newPosition: number;
  newLength: number;
  text: string;
}

export interface Span {
  start: number;
  end: number;
}

type Kind = Pick<OtType, 'name'>;
type TextComponent = number | string | { d: number | string };

export const hasRows = (type: Kind): boolean => type.name !== 'json0';

const componentsOf = (delta: unknown): DeltaOp[] => (Array.isArray(delta) ? delta : ((delta as RichText | undefined)?.ops ?? [])) as DeltaOp[];
const insertOf = ({ insert }: DeltaOp): string => (typeof insert === 'string' ? insert : insert ? EMBED : '');

export function plainText(type: Kind, data: unknown): string {
  return type.name === 'rich-text' ? componentsOf(data).map(insertOf).join('') : typeof data === 'string' ? data : '';
}

/** The same rows as `text`, with one UTF-16 unit for each of the type's. */
export const inUnits = (type: Kind, text: string): string => (type.name === 'text-unicode' ? text.replace(SURROGATE_PAIR, EMBED) : text);

function stepsOf(type: Kind, op: unknown): { skip?: number; text?: string; remove?: number }[] {
  if (type.name === 'rich-text') {
    return componentsOf(op).map((part) => (part.retain ? { skip: Number(part.retain) || 1 } : { text: insertOf(part), remove: part.delete ?? 0 }));
  }
  return (op as TextComponent[]).map((part) => {
    if (typeof part === 'number') return { skip: part };
    if (typeof part === 'string') return { text: part };
    return { remove: typeof part.d === 'number' ? part.d : inUnits(type, part.d).length };
  });
}

export function changesOf(type: Kind, op: unknown): Change[] {
  const changes: Change[] = [];
  let position = 0;
  let newPosition = 0;
  let open: Change | undefined;
  for (const { skip = 0, text = '', remove = 0 } of stepsOf(type, op)) {
    const added = inUnits(type, text).length;
    if (skip) open = undefined;
    if (added || remove) {
      if (!open) changes.push((open = { position, oldLength: 0, newPosition, newLength: 0, text: '' }));
      open.oldLength += remove;
      open.newLength += added;
      open.text += text;
    }
    position += skip + remove;
    newPosition += skip + added;
  }
  return changes;
}

/** The changes that lead back, without their text. */
export const reversed = (changes: Change[]): Change[] =>
  changes.map((change) => ({ position: change.newPosition, oldLength: change.newLength, newPosition: change.position, newLength: change.oldLength, text: '' }));

/** Where `position` goes. From inside a change, it goes to its end; a change that starts right there counts only if it `pushes`. */
export function shift(changes: Change[], position: number, pushes: boolean): number {
  let low = 0;
  for (let high = changes.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((changes[middle] as Change).position < position + Number(pushes)) low = middle + 1;
    else high = middle;
  }
  const change = changes[low - 1];
  return change ? change.newPosition + change.newLength + Math.max(0, position - change.position - change.oldLength) : position;
}

/** Follows the characters of `span`, and takes in nothing that is added at its ends. */
export function followSelection(changes: Change[], span: Span): Span {
  const start = shift(changes, span.start, true);
  return { start, end: Math.max(start, shift(changes, span.end, false)) };
}

export function rowsUnder(text: string, { start, end }: Span): Span {
  const newline = text.indexOf('\n', Math.max(start, end - 1));
  return { start: start ? text.lastIndexOf('\n', start - 1) + 1 : 0, end: newline < 0 ? text.length : newline + 1 };
}

/** Null if `op` removes what is at `path`. */
export function followPath(type: OtType, path: Path, op: unknown): Path | null {
  // A probe just below the value moves with it, and an edit of the value itself leaves it alone.
  const [moved] = type.transform([{ p: [...path, '\0'], na: 0 }], op, 'right') as { p: Path }[];
  return moved ? moved.p.slice(0, -1) : null;
}

/** What `op` deletes from `data`. */
export function deletedText(type: Kind, data: unknown, op: unknown): string {
  const text = plainText(type, data);
  const units = type.name === 'text-unicode' ? Array.from(text) : text;
  const pieces = changesOf(type, op).map(({ position, oldLength }) => units.slice(position, position + oldLength));
  return joinPieces(pieces.map((piece) => (typeof piece === 'string' ? piece : piece.join(''))));
}

/** What a run of ops adds, net of what it deletes again. */
export function insertedText(ops: (OpBody & { type: OtType | null })[]): string {
  const pieces: string[] = [];
  let run: { type: OtType; op: unknown } | undefined;
  const endRun = () => {
    if (run) for (const change of changesOf(run.type, run.op)) pieces.push(change.text);
    run = undefined;
  };
  for (const { type, op, create } of ops) {
    if (type && hasRows(type) && op) {
      run = { type, op: run ? type.compose(run.op, op) : op };
      continue;
    }
    endRun();
    if (type && create && hasRows(type)) pieces.push(plainText(type, create.data));
    else if (op ?? create) pieces.push(JSON.stringify(op ?? create?.data) ?? '');
  }
  endRun();
  return joinPieces(pieces);
}

const joinPieces = (pieces: string[]) => pieces.filter(Boolean).join('\n');
