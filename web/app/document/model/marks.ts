// A version of a document with the edits that led to it marked in it, each by its author.
import Delta, { type AttributeMap, Op } from 'quill-delta';

import type { Content } from './content';

export interface Mark {
  kind: 'removed' | 'added' | 'formatted';
  user: string;
}

/** Marks travel as formats, under names that no document can know and so forge. */
const SECRET = crypto.getRandomValues(new Uint32Array(2)).join();
const KINDS = ['removed', 'added', 'formatted'] as const;

export function markOf(attributes: AttributeMap): Mark | undefined {
  const kind = KINDS.find((name) => name + SECRET in attributes);
  return kind && { kind, user: attributes[kind + SECRET] as string };
}

const marked = (op: Op, kind: Mark['kind'], user: string): Op => ({ ...op, attributes: { ...op.attributes, [kind + SECRET]: user } });

/** What was typed and deleted again within `edits` does not show. */
export function withMarks(base: Content, edits: { user: string; change: Delta }[]): Content {
  let content = base;
  let wayBack = new Delta();
  for (const { user, change } of edits) {
    wayBack = new Delta(content.invert(change).map((op) => (op.insert ? marked(op, 'removed', user) : op))).compose(wayBack);
    content = content.apply(new Delta(change.map((op) => (op.insert ? marked(op, 'added', user) : op.attributes ? marked(op, 'formatted', user) : op))));
  }
  return content.apply(new Delta(wayBack.map((op) => (op.insert ? op : { retain: Op.length(op) }))));
}
