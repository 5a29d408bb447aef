// What the toolbar and the keyboard can do to the text.
import {
  Bold, Code, type IconNode, ImagePlus, Italic, Link, List, ListChecks, ListIndentDecrease, ListIndentIncrease, ListOrdered, Redo2,
  RemoveFormatting, Strikethrough, Underline, Undo2,
} from 'lucide';
import Quill from 'quill/core';

import { h } from '../ui/dom';
import { IMAGE_TYPES, insertImage } from './clipboard';
import type { Editor } from './editor';
import { askForLink } from './links';
import { t } from './messages';
import { ROW_KINDS } from './model/formats';

export type Formats = Record<string, unknown>;

/** Always with Ctrl, or on a Mac with Command. `key` is a letter or a digit. */
export interface Shortcut {
  key: string;
  shift?: true;
}

export interface Command {
  label: string;
  icon: IconNode;
  shortcuts?: Shortcut[];
  run(): unknown;
  /** Makes it a toggle. */
  isOn?(formats: Formats): boolean;
  isAvailable?(): boolean;
}

const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);

export const shortcutText = ({ key, shift }: Shortcut) => (IS_MAC ? `${shift ? '⇧' : ''}⌘${key.toUpperCase()}` : `Ctrl+${shift ? 'Shift+' : ''}${key.toUpperCase()}`);

export function isPressed({ key, shift }: Shortcut, event: KeyboardEvent): boolean {
  // Where the layout gives no Latin letter, the key's place counts.
  const pressed = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, '');
  return (IS_MAC ? event.metaKey : event.ctrlKey) && !event.altKey && event.shiftKey === Boolean(shift) && pressed.toLowerCase() === key;
}

export const formatsOf = ({ view: { quill } }: Editor): Formats => quill.getFormat(quill.selection.savedRange);

export function setFormat({ view: { quill } }: Editor, name: string, value: unknown): void {
  quill.history.cutoff();
  quill.format(name, value, Quill.sources.USER);
  quill.history.cutoff();
}

export function makeNormalText(editor: Editor): void {
  for (const kind of ROW_KINDS.keys()) setFormat(editor, kind, false);
}

function clearFormats(editor: Editor): void {
  const { quill } = editor.view;
  const { index, length } = quill.getSelection(true);
  if (length) quill.removeFormat(index, length, Quill.sources.USER);
  else for (const name of Object.keys(formatsOf(editor))) setFormat(editor, name, false);
}

function chooseImage(editor: Editor): void {
  const input: HTMLInputElement = h('input', { type: 'file', accept: IMAGE_TYPES.join(), onchange: () => input.files?.[0] && insertImage(editor, input.files[0]) });
  input.click();
}

export function commandsFor(editor: Editor) {
  const toggle = (label: string, icon: IconNode, name: string, shortcut?: Shortcut, values: unknown[] = [true]): Command => {
    const isOn = (formats: Formats) => values.includes(formats[name]);
    return { label, icon, shortcuts: shortcut && [shortcut], isOn, run: () => setFormat(editor, name, isOn(formatsOf(editor)) ? false : values[0]) };
  };
  return {
    undo: { label: t.undo, icon: Undo2, shortcuts: [{ key: 'z' }], run: () => editor.step('undo'), isAvailable: () => editor.canStep('undo') },
    redo: { label: t.redo, icon: Redo2, shortcuts: [{ key: 'z', shift: true }, { key: 'y' }], run: () => editor.step('redo'), isAvailable: () => editor.canStep('redo') },
    bold: toggle(t.bold, Bold, 'bold', { key: 'b' }),
    italic: toggle(t.italic, Italic, 'italic', { key: 'i' }),
    underline: toggle(t.underline, Underline, 'underline', { key: 'u' }),
    strike: toggle(t.strike, Strikethrough, 'strike', { key: 'x', shift: true }),
    code: toggle(t.code, Code, 'code', { key: 'e' }),
    ordered: toggle(t.numberedList, ListOrdered, 'list', { key: '7', shift: true }, ['ordered']),
    bullet: toggle(t.bulletedList, List, 'list', { key: '8', shift: true }, ['bullet']),
    checklist: toggle(t.checklist, ListChecks, 'list', { key: '9', shift: true }, ['unchecked', 'checked']),
    outdent: { label: t.outdent, icon: ListIndentDecrease, run: () => setFormat(editor, 'indent', '-1') },
    indent: { label: t.indent, icon: ListIndentIncrease, run: () => setFormat(editor, 'indent', '+1') },
    link: { label: t.link, icon: Link, shortcuts: [{ key: 'k' }], run: () => askForLink(editor) },
    image: { label: t.insertImage, icon: ImagePlus, run: () => chooseImage(editor) },
    clear: { label: t.clearFormats, icon: RemoveFormatting, run: () => clearFormats(editor) },
  } satisfies Record<string, Command>;
}

/** A click on an item's box ticks it, and so does Ctrl+Enter. Also the browser's own menu of undo and redo. */
export function handleOtherInput(editor: Editor): void {
  const { quill } = editor.view;
  const tick = (index: number) => {
    const { list } = quill.getFormat(index);
    if (list === 'checked' || list === 'unchecked') quill.formatLine(index, 0, 'list', list === 'checked' ? 'unchecked' : 'checked', Quill.sources.USER);
  };
  quill.root.addEventListener('mousedown', (event) => {
    const item = event.target;
    if (!(item instanceof HTMLElement) || !item.dataset.list?.endsWith('checked') || (event.offsetX >= 0 && event.offsetX <= item.offsetWidth)) return;
    event.preventDefault();
    tick(quill.getIndex(quill.scroll.find(item)!));
  });
  quill.root.addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && tick(quill.selection.savedRange.index));
  quill.root.addEventListener('beforeinput', (event) => {
    if (!/^(history|format)/.test(event.inputType)) return;
    event.preventDefault();
    if (event.inputType.startsWith('history')) editor.step(event.inputType === 'historyUndo' ? 'undo' : 'redo');
  });
}
