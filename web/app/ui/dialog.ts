// Modal dialogs. The browser's own <dialog> traps the focus, gives it back, and closes on Escape.
import { X } from 'lucide';

import { describeError } from '../errors';
import { button, field, iconButton } from './controls';
import { type Child, h, uniqueId } from './dom';
import { t } from './messages';
import './overlays.css';

/** Shows the dialog. It removes itself once closed. */
export function openDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const heading = h('h2', { id: uniqueId() }, title);
  const dialog: HTMLDialogElement = h('dialog', { class: 'dialog', 'aria-labelledby': heading.id, onclose: () => dialog.remove() });
  dialog.append(heading, h('div', { class: 'dialog-body' }, content), iconButton(X, t.close, { class: 'dialog-close', onclick: () => dialog.close() }));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs(): void {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

interface Question {
  title: string;
  /** The label of the button that goes ahead. */
  action: string;
  isDangerous?: boolean;
}

/** Stays open, with the reason, if `submit` throws. Resolves to whether it was submitted. */
export function formDialog({ title, action, isDangerous }: Question, content: Child, submit: () => unknown = () => undefined): Promise<boolean> {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const go = button(action, { type: 'submit', kind: isDangerous ? 'danger' : 'primary' });
  const onsubmit = async (event: Event) => {
    event.preventDefault();
    if (go.ariaDisabled) return;
    go.ariaDisabled = 'true';
    problem.textContent = '';
    try {
      await submit();
      dialog.close('submitted');
    } catch (error) {
      problem.textContent = describeError(error);
    }
    go.ariaDisabled = null;
  };
  const actions = h('div', { class: 'actions' }, button(t.cancel, { onclick: () => dialog.close() }), go);
  const dialog = openDialog(title, h('form', { class: 'stack', onsubmit }, content, problem, actions));
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'submitted')));
}

export function confirmDialog(question: Question & { text: string }, submit?: () => unknown): Promise<boolean> {
  return formDialog(question, h('p', {}, question.text), submit);
}

/** Asks for one line of text, which `submit` gets trimmed. */
export function promptDialog(question: Question & { label: string; value?: string }, submit: (text: string) => unknown): Promise<boolean> {
  const input = h('input', { class: 'input', value: question.value, required: true, autocomplete: 'off', dir: 'auto' });
  input.pattern = '.*\\S.*';
  return formDialog(question, field(question.label, input), () => submit(input.value.trim()));
}
