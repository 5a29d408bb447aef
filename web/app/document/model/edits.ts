// Which rows a change touches, by the rules of docs/locks.md. The server has the last word; this
// only spares the user from typing what it would take back.
import type Delta from 'quill-delta';
import { Op } from 'quill-delta';

import { type Content, type Span, textOf } from './content';

/** One contiguous part of a change: what was between `from` and `to` is formatted, or replaced with `text`. */
interface Edit {
  from: number;
  to: number;
  text: string;
  isFormat: boolean;
}

export function editsOf(change: Delta): Edit[] {
  const edits: Edit[] = [];
  let open: Edit | undefined;
  let index = 0;
  for (const op of change.ops) {
    const from = index;
    if (op.insert === undefined) index += Op.length(op);
    if (op.retain) {
      open = undefined;
      if (op.attributes) edits.push({ from, to: index, text: '', isFormat: true });
      continue;
    }
    if (!open) edits.push((open = { from, to: from, text: '', isFormat: false }));
    open.to = index;
    open.text += textOf([op]);
  }
  return edits;
}

function disturbs(content: Content, { from, to, text, isFormat }: Edit, run: Span): boolean {
  const [start, end] = [run.index, run.index + run.length];
  if (isFormat) return from < end && to > start;
  if (to < start || from > end) return false;
  const isClosed = run.length > 0 && content.textBetween(end - 1, end) === '\n';
  if (from === end && isClosed) return false;
  if (to === start && (text ? text.endsWith('\n') : content.startOf(content.rowAt(from)) === from)) return false;
  if (from === to && text.startsWith('\n')) return from !== (isClosed ? end - 1 : end);
  // Of two newlines in a row, it makes no difference which one goes.
  return !(isClosed && !text && from === end - 1 && to === end && content.textBetween(end, end + 1) === '\n');
}

/** The first of `runs` that `change` would not leave as it is. */
export function firstDisturbed<Run extends Span>(content: Content, change: Delta, runs: Run[]): Run | undefined {
  const edits = runs.length ? editsOf(change) : [];
  return runs.find((run) => edits.some((edit) => disturbs(content, edit, run)));
}

/** The runs of rows that strict mode wants held for `change`. */
export function rowsNeeded(content: Content, change: Delta): [first: number, last: number][] {
  const isRowStart = (index: number) => content.startOf(content.rowAt(index)) === index;
  return editsOf(change).map(({ from, to, text, isFormat }) => {
    const leavesNextRow = to > from && (isFormat || (isRowStart(to) && (text ? text.endsWith('\n') : isRowStart(from))));
    return [content.rowAt(from), content.rowAt(leavesNextRow ? to - 1 : to)];
  });
}
