// The three types of text document, behind one interface in Deltas and UTF-16 units.
import Delta from 'quill-delta';

import { textOf } from './content';

type TextOp = (number | string | { d: number | string })[];

/** `data` is always the document's data before the op. */
export interface TextType {
  readonly isRich: boolean;
  contents(data: unknown): Delta;
  toDelta(op: unknown, data: unknown): Delta;
  fromDelta(change: Delta, data: unknown): unknown;
  /** As much of the data after the op as the methods here need. */
  after(change: Delta, data: unknown): unknown;
  /** From the type's own positions, and back. */
  toIndex(position: number, data: unknown): number;
  toPosition(index: number, data: unknown): number;
}

const asDelta = (ops: unknown) => new Delta(ops as Delta);
const same = (index: number) => index;

const richText: TextType = { isRich: true, contents: asDelta, toDelta: asDelta, fromDelta: (change) => change, after: () => undefined, toIndex: same, toPosition: same };

/** How a type counts: the UTF-16 units in `count` of its own from `start`, and its own in `text`. */
interface Counting {
  units: (data: string, start: number, count: number) => number;
  count: (text: string) => number;
}

const PAIR = /[\uD800-\uDBFF][\uDC00-\uDFFF]/g;

const codePoints: Counting = {
  units(data, start, count) {
    let end = start + count;
    PAIR.lastIndex = start;
    while (PAIR.test(data) && PAIR.lastIndex - 2 < end) end++;
    return end - start;
  },
  count: (text) => text.length - (text.match(PAIR)?.length ?? 0),
};

function plainText({ units, count }: Counting): TextType {
  return {
    isRich: false,
    contents: (data) => new Delta().insert(data as string),
    toDelta(op, data) {
      const change = new Delta();
      let index = 0;
      for (const part of op as TextOp) {
        if (typeof part === 'string') {
          change.insert(part);
          continue;
        }
        const amount = typeof part === 'number' ? part : part.d;
        const length = units(data as string, index, typeof amount === 'string' ? count(amount) : amount);
        if (typeof part === 'number') change.retain(length);
        else change.delete(length);
        index += length;
      }
      return change.chop();
    },
    fromDelta(change, data) {
      let index = 0;
      const take = (length: number) => count((data as string).slice(index, (index += length)));
      return change.map((op) => (op.insert as string | undefined) ?? (op.delete ? { d: take(op.delete) } : take(op.retain as number)));
    },
    after: (change, data) => textOf(new Delta().insert(data as string).compose(change).ops),
    toIndex: (position, data) => units(data as string, 0, position),
    toPosition: (index, data) => count((data as string).slice(0, index)),
  };
}

const URI = 'http://sharejs.org/types/';

const TYPES = new Map([
  [`${URI}rich-text/v1`, richText],
  [`${URI}textv1`, plainText({ units: (_data, _start, count) => count, count: (text) => text.length })],
  [`${URI}text-unicode`, plainText(codePoints)],
]);

/** Undefined for `json0`. */
export const textType = (uri: string): TextType | undefined => TYPES.get(uri);
