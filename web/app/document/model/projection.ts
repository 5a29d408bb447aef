// Between a document and what Quill holds of it. Quill needs a final newline, turns carriage returns
// into newlines and drops what it does not know, so it only ever gets a projection.
import Delta, { Op } from 'quill-delta';

import { appendRun, type Content, HIDDEN, type Row } from './content';
import { formatChange, inlineFormats, inlineImage, rowFormats } from './formats';

type Embed = Record<string, unknown>;

const LONE_SURROGATE = /\p{Surrogate}/gu;

/** The view holds each embed that it cannot show as `{opaque: JSON}`, so cut and paste keep it. */
const showEmbed = (embed: Embed): Embed => (inlineImage(embed) ? embed : { opaque: JSON.stringify(embed) });

export function parseOpaque(json: unknown): Embed | undefined {
  try {
    const embed: unknown = JSON.parse(String(json), (key, value: unknown) => (key === '__proto__' ? undefined : value));
    return typeof embed === 'object' && embed && !Array.isArray(embed) ? (embed as Embed) : undefined;
  } catch {
    return undefined;
  }
}

const keepEmbed = (shown: Embed) => (inlineImage(shown) ? shown : parseOpaque(shown.opaque));

/** A row as the view shows it. The last op is always its newline. */
export function showRow(row: Row, formatsOfRun = inlineFormats): Op[] {
  const ops: Op[] = [];
  for (const run of row.runs) {
    const shown = typeof run.insert === 'string' ? run.insert.replace(HIDDEN, '') : showEmbed(run.insert!);
    if (shown) appendRun(ops, shown, formatsOfRun(run.attributes));
  }
  const attributes = rowFormats(row.end?.attributes);
  return [...ops, attributes ? { insert: '\n', attributes } : { insert: '\n' }];
}

function writeInsert(change: Delta, { insert, attributes }: Op, lineEnd: string, isRich: boolean): void {
  const inline = isRich ? inlineFormats(attributes) : undefined;
  if (typeof insert !== 'string') {
    const embed = isRich && keepEmbed(insert!);
    if (embed) change.insert(embed, inline);
    return;
  }
  const ofRow = isRich ? rowFormats(attributes) : undefined;
  const text = (isRich ? insert : insert.replace(LONE_SURROGATE, '\uFFFD')).replace(/\r\n?/g, '\n').replace(HIDDEN, '');
  if (!inline && !ofRow) return void change.insert(text.replaceAll('\n', lineEnd));
  text.split('\n').forEach((line, i) => {
    if (i > 0) change.insert(lineEnd.slice(0, -1)).insert('\n', ofRow);
    change.insert(line, inline);
  });
}

function writeFormats(change: Delta, text: string, attributes: NonNullable<Op['attributes']>): void {
  const [inline, ofRow] = [formatChange(attributes, false), formatChange(attributes, true)];
  for (const [piece] of text.matchAll(/[^\r\n\uFEFF]+|./gs)) {
    change.retain(piece.length, piece === '\n' ? ofRow : piece === '\r' || piece === '\uFEFF' ? undefined : inline);
  }
}

function translate(content: Content, shownChange: Delta, isRich: boolean): Delta {
  const change = new Delta();
  let [shownIndex, index] = [0, content.fromShown(0)];
  change.retain(index);
  for (const op of shownChange.ops) {
    if (op.insert !== undefined) {
      writeInsert(change, op, content.lineEnd, isRich);
      continue;
    }
    const end = content.fromShown((shownIndex += Op.length(op)));
    if (op.delete) change.delete(end - index);
    else if (op.attributes && isRich) writeFormats(change, content.textBetween(index, end), op.attributes);
    else change.retain(end - index);
    index = end;
  }
  return change.chop();
}

function reachOf(change: Delta): number {
  return change.reduce((reach, op) => (op.insert === undefined ? reach + Op.length(op) : reach), 0);
}

/**
 * Turns a change made in the view into one of the document. With `hasFalseEnd`, the view's last
 * newline is not the document's, and becomes so only when it gets a format.
 */
export function changeOfDocument(content: Content, shownChange: Delta, { isRich, hasFalseEnd }: { isRich: boolean; hasFalseEnd: boolean }): { change: Delta; hasFalseEnd: boolean } {
  if (!hasFalseEnd || reachOf(shownChange) <= content.shownLength) return { change: translate(content, shownChange, isRich), hasFalseEnd };

  const addEnd = new Delta().retain(content.length).insert(content.lineEnd);
  const ended = content.apply(addEnd);
  const change = translate(ended, shownChange, isRich);
  const result = ended.apply(change);
  const lastRow = result.rows.at(-2);
  if (lastRow?.end?.attributes) return { change: addEnd.compose(change), hasFalseEnd: false };
  if (!lastRow || result.rows.at(-1)!.shownLength) return { change: addEnd.compose(change), hasFalseEnd };
  const start = result.fromShown(result.shownLength - 1);
  return { change: addEnd.compose(change).compose(new Delta().retain(start).delete(result.length - start)), hasFalseEnd };
}
