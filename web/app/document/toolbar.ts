// The toolbar is one stop for Tab, and the arrow keys move within it.
import { Baseline, ChevronDown, Highlighter, type IconNode, Lock, LockOpen, Pilcrow, Shield, TextAlignCenter, TextAlignEnd, TextAlignJustify, TextAlignStart } from 'lucide';
import type { LiveDocument, Mode } from 'rowlock-client';

import { button, icon, iconButton } from '../ui/controls';
import { h } from '../ui/dom';
import { type MenuItem, withMenu } from '../ui/menu';
import { type Command, commandsFor, type Formats, formatsOf, isPressed, makeNormalText, setFormat, shortcutText } from './commands';
import type { Editor } from './editor';
import type { Locking } from './locking';
import { t } from './messages';

const MAX_LOCKS_LISTED = 12;
const ROW_STYLES = [
  { label: t.heading(1), name: 'header', value: 1 },
  { label: t.heading(2), name: 'header', value: 2 },
  { label: t.heading(3), name: 'header', value: 3 },
  { label: t.quote, name: 'blockquote', value: true },
  { label: t.codeBlock, name: 'code-block', value: true },
];
const ALIGNMENTS = [
  [t.alignLeft, TextAlignStart, false],
  [t.alignCentre, TextAlignCenter, 'center'],
  [t.alignRight, TextAlignEnd, 'right'],
  [t.justify, TextAlignJustify, 'justify'],
] as const;
/** Each has a colour for text, and one to go behind it. */
const PALETTE = [
  [t.grey, '#646b78', '#e5e7eb'],
  [t.red, '#c5221f', '#fecaca'],
  [t.orange, '#b45309', '#fed7aa'],
  [t.yellow, '#856a00', '#fef08a'],
  [t.green, '#15803d', '#bbf7d0'],
  [t.blue, '#1d4ed8', '#bfdbfe'],
  [t.purple, '#7c3aed', '#e9d5ff'],
] as const;

const swatch = (fill: string): IconNode => [['circle', { cx: 12, cy: 12, r: 9, fill, 'stroke-width': 0.8 }]];

function setLabel(control: HTMLElement, text: string): void {
  const label = control.querySelector('span')!;
  if (label.textContent !== text) label.textContent = text;
}

export class Toolbar {
  readonly element: HTMLElement;
  readonly #editor: Editor;
  readonly #commands: Command[] = [];
  readonly #updates: ((formats: Formats) => void)[] = [];

  constructor(editor: Editor, locking: Locking, live: LiveDocument<unknown, unknown>) {
    this.#editor = editor;
    const commands = commandsFor(editor);
    const buttons = (...names: (keyof typeof commands)[]) => names.map((name) => this.#button(commands[name]));
    const formatting = () => [
      [this.#styleMenu()],
      [...buttons('bold', 'italic', 'underline', 'strike', 'code'), this.#colourMenu('color'), this.#colourMenu('background')],
      buttons('link', 'image'),
      [this.#alignMenu(), ...buttons('bullet', 'ordered', 'checklist', 'outdent', 'indent', 'clear')],
    ];
    const groups = [buttons('undo', 'redo'), ...(editor.view.isRich ? formatting() : [])].map((group) => h('div', { class: 'tool-group' }, group));
    this.element = h(
      'div',
      {
        class: 'toolbar',
        role: 'toolbar',
        'aria-label': t.toolbar,
        onkeydown: (event) => this.#moveFocus(event),
        // The text keeps the focus, and so its selection.
        onmousedown: (event) => event.preventDefault(),
      },
      h('div', { class: 'tools' }, groups),
      h('div', { class: 'lock-tools' }, this.#lockButton(locking), this.#modeMenu(locking, live)),
    );
    this.#controls.forEach((control, i) => (control.tabIndex = i ? -1 : 0));
    editor.view.element.addEventListener('keydown', (event) => this.#runShortcut(event), { capture: true });
  }

  update(): void {
    const formats = formatsOf(this.#editor);
    for (const update of this.#updates) update(formats);
  }

  get #controls(): HTMLElement[] {
    return [...this.element.querySelectorAll('button')];
  }

  #run(command: Command): void {
    this.#editor.view.quill.focus({ preventScroll: true });
    void command.run();
    this.#editor.moved.emit();
  }

  #wire(control: HTMLElement, command: Command): HTMLElement {
    const [shortcut] = command.shortcuts ?? [];
    if (shortcut) control.title = `${command.label} (${shortcutText(shortcut)})`;
    control.addEventListener('click', () => this.#run(command));
    this.#commands.push(command);
    this.#updates.push((formats) => {
      if (command.isOn) control.ariaPressed = String(command.isOn(formats));
      if (command.isAvailable) control.ariaDisabled = String(!command.isAvailable());
    });
    return control;
  }

  #button(command: Command): HTMLElement {
    return this.#wire(iconButton(command.icon, command.label), command);
  }

  /** A narrow window shows its icon in place of its label. */
  #dropDown(label: string, shapes: IconNode, items: () => MenuItem[]): HTMLElement {
    const control = button(label, { icon: shapes, class: 'tool-menu' });
    control.append(icon(ChevronDown));
    return withMenu(control, items);
  }

  #choice(label: string, name: string, value: unknown, shapes?: IconNode): MenuItem {
    return { label, icon: shapes, isChecked: (formatsOf(this.#editor)[name] ?? false) === value, run: () => setFormat(this.#editor, name, value) };
  }

  #styleMenu(): HTMLElement {
    const nameOf = (formats: Formats) => (typeof formats.header === 'number' ? t.heading(formats.header) : ROW_STYLES.find(({ name, value }) => formats[name] === value)?.label);
    const control = this.#dropDown(t.normalText, Pilcrow, () => [
      { label: t.normalText, isChecked: !nameOf(formatsOf(this.#editor)), run: () => makeNormalText(this.#editor) },
      ...ROW_STYLES.map(({ label, name, value }) => this.#choice(label, name, value)),
    ]);
    control.classList.add('style-menu');
    control.title = t.rowStyle;
    this.#updates.push((formats) => setLabel(control, nameOf(formats) ?? t.normalText));
    return control;
  }

  #colourMenu(name: 'color' | 'background'): HTMLElement {
    const isText = name === 'color';
    return withMenu(iconButton(isText ? Baseline : Highlighter, isText ? t.textColour : t.highlight), () => [
      this.#choice(isText ? t.defaultColour : t.noHighlight, name, false, swatch('none')),
      ...PALETTE.map(([label, ink, paper]) => this.#choice(label, name, isText ? ink : paper, swatch(isText ? ink : paper))),
    ]);
  }

  #alignMenu(): HTMLElement {
    return withMenu(iconButton(TextAlignStart, t.alignment), () => ALIGNMENTS.map(([label, shapes, value]) => this.#choice(label, 'align', value, shapes)));
  }

  #lockButton(locking: Locking): HTMLElement {
    const control = button(t.lockRows, { icon: Lock, class: 'lock-button' });
    let wasLocked = false;
    this.#updates.push(() => {
      const isLocked = locking.chosen.length > 0;
      if (isLocked === wasLocked) return;
      wasLocked = isLocked;
      control.classList.toggle('on', isLocked);
      control.firstElementChild!.replaceWith(icon(isLocked ? LockOpen : Lock));
      setLabel(control, isLocked ? t.unlock : t.lockRows);
    });
    return this.#wire(control, { label: t.lockOrUnlock, icon: Lock, shortcuts: [{ key: 'l', shift: true }], run: () => locking.toggle() });
  }

  #modeMenu(locking: Locking, live: LiveDocument<unknown, unknown>): HTMLElement {
    const mode = (value: Mode, label: string) => ({ label, isChecked: live.mode === value, run: () => live.setMode(value) });
    const control = this.#dropDown(t.open, Shield, () => [
      { heading: t.mode },
      mode('open', t.openMode),
      mode('strict', t.strictMode),
      'separator',
      locking.all.length > 0 && { heading: t.lockCount(locking.all.length) },
      ...locking.all.slice(0, MAX_LOCKS_LISTED).map((lock) => ({ label: locking.describe(lock), icon: Lock, run: () => locking.goTo(lock) })),
    ]);
    control.title = t.modeAndLocks;
    this.#updates.push(() => setLabel(control, t[live.mode]));
    return control;
  }

  #runShortcut(event: KeyboardEvent): void {
    if (event.isComposing || !this.#editor.view.quill.isEnabled()) return;
    const command = this.#commands.find(({ shortcuts }) => shortcuts?.some((shortcut) => isPressed(shortcut, event)));
    if (command) this.#run(command);
    else if (event.key === 'Escape') this.#controls.find(({ tabIndex }) => tabIndex === 0)?.focus();
    else return;
    event.preventDefault();
  }

  #moveFocus(event: KeyboardEvent): void {
    if (event.key === 'Escape') return this.#editor.view.quill.focus();
    const controls = this.#controls;
    const at = controls.indexOf(event.target as HTMLElement);
    const place = { ArrowRight: (at + 1) % controls.length, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    const target = controls.at(place)!;
    for (const control of controls) control.tabIndex = control === target ? 0 : -1;
    target.focus();
  }
}
