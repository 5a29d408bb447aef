// Copy, cut, paste and drop. What comes in never becomes part of the page: it is turned into a change
// of the document, and drawn like anybody else's.
import Delta, { type Op } from 'quill-delta';
import Quill from 'quill/core';

import { h } from '../ui/dom';
import { toast } from '../ui/toast';
import type { Editor } from './editor';
import { t } from './messages';
import { Content, textOf } from './model/content';
import { inlineFormats, rowFormats } from './model/formats';
import { showRow } from './model/projection';
import { createLine } from './view/lines';
import type { View } from './view/view';

/** HTML loses tabs and runs of spaces, so this goes along for pastes into another of our pages. */
const OWN_TYPE = 'application/x-rowlock-delta+json';
export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const MAX_IMAGE_MIB = 2;

function asHtml(view: View, ops: Op[]): string {
  const holder = document.createElement('div');
  for (const row of Content.EMPTY.apply(new Delta(ops)).rows) {
    const line = createLine(view.quill.scroll, showRow(row)).domNode;
    const listTag = line.dataset.list && (line.dataset.list === 'ordered' ? 'OL' : 'UL');
    if (listTag && holder.lastElementChild?.tagName !== listTag) holder.append(document.createElement(listTag));
    if (listTag) holder.lastElementChild!.append(h('li', { class: line.className, 'data-list': line.dataset.list }, [...line.childNodes]));
    else if (row.end || (row.runs.length && holder.firstChild)) holder.append(line);
    else if (row.runs.length) holder.append(...line.childNodes);
  }
  // eslint-disable-next-line no-restricted-properties -- it is only read
  return holder.innerHTML;
}

function ownOps(json: string): Op[] | undefined {
  const isInsert = (op: Op | null) => Boolean(op?.insert) && ['string', 'object'].includes(typeof op!.insert) && ['undefined', 'object'].includes(typeof op!.attributes);
  try {
    const ops = JSON.parse(json) as Op[];
    return ops.every(isInsert) ? ops.map(({ insert, attributes }) => ({ insert, attributes })) : undefined;
  } catch {
    return undefined;
  }
}

export async function insertImage(editor: Editor, file: File): Promise<void> {
  if (file.size > MAX_IMAGE_MIB << 20) return void toast(t.imageTooLarge(MAX_IMAGE_MIB), { isError: true });
  const reader = new FileReader();
  reader.readAsDataURL(file);
  await new Promise((resolve) => (reader.onloadend = resolve));
  if (reader.result) editor.replaceSelection(new Delta().insert({ image: reader.result }));
}

function insert(editor: Editor, data: DataTransfer): void {
  const { quill, isRich } = editor.view;
  const [text, html] = [data.getData('text/plain'), isRich ? data.getData('text/html') : ''];
  const image = isRich && !text ? [...data.files].find((file) => IMAGE_TYPES.includes(file.type)) : undefined;
  if (image) return void insertImage(editor, image);
  const around = quill.getFormat(quill.selection.savedRange.index);
  const own = ownOps(data.getData(OWN_TYPE));
  const isPlain = around['code-block'] || !(own ?? html);
  const inserted = isPlain ? new Delta().insert(text, { ...inlineFormats(around), ...rowFormats(around) }) : own ? new Delta(own) : quill.clipboard.convert({ html });
  if (inserted.ops.length) editor.replaceSelection(inserted);
}

function caretAt({ clientX, clientY }: DragEvent): [Node, number] | undefined {
  const position = document.caretPositionFromPoint?.(clientX, clientY);
  if (position) return [position.offsetNode, position.offset];
  const range = document.caretRangeFromPoint?.(clientX, clientY);
  return range ? [range.startContainer, range.startOffset] : undefined;
}

export function handleClipboard(editor: Editor): void {
  const { view } = editor;
  const { quill } = view;
  quill.clipboard.addMatcher('script, noscript, iframe, title', () => new Delta());
  const on = <Type extends keyof HTMLElementEventMap>(type: Type, handle: (event: HTMLElementEventMap[Type]) => void) => {
    const takeOver = (event: HTMLElementEventMap[Type]) => {
      event.preventDefault();
      event.stopPropagation();
      handle(event);
    };
    view.element.addEventListener(type, takeOver, { capture: true });
  };
  const copy = ({ clipboardData }: ClipboardEvent): boolean => {
    const [range] = quill.selection.getRange();
    if (!range?.length || !clipboardData) return false;
    const { ops } = quill.getContents(range.index, range.length);
    clipboardData.setData('text/plain', textOf(ops, ''));
    if (view.isRich) clipboardData.setData('text/html', asHtml(view, ops));
    if (view.isRich) clipboardData.setData(OWN_TYPE, JSON.stringify(ops));
    return true;
  };
  on('copy', copy);
  on('cut', (event) => copy(event) && editor.replaceSelection(new Delta()));
  on('paste', ({ clipboardData }) => clipboardData && insert(editor, clipboardData));
  on('drop', (event) => {
    const caret = caretAt(event);
    if (!caret || !event.dataTransfer || !quill.isEnabled() || !quill.root.contains(caret[0])) return;
    quill.selection.setNativeRange(...caret);
    quill.selection.update(Quill.sources.USER);
    insert(editor, event.dataTransfer);
  });
}
