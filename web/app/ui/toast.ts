// Short notices at the foot of the window, which screen readers also speak.
import { X } from 'lucide';

import { describeError } from '../errors';
import { button, iconButton } from './controls';
import { h } from './dom';
import { t } from './messages';
import './overlays.css';

const SHOWN_MS = 5000;
const SHOWN_LONGER_MS = 12_000;
const MAX_SHOWN = 3;

// A live region must exist before its first change.
const region = document.body.appendChild(h('div', { class: 'toasts', 'aria-live': 'polite' }));

export interface ToastOptions {
  action?: { label: string; run: () => unknown };
  isError?: boolean;
  /** It stays until it is dismissed. */
  isSticky?: boolean;
}

/** Returns a function that takes it away. */
export function toast(text: string, { action, isError, isSticky }: ToastOptions = {}): () => void {
  const dismiss = (): void => element.remove();
  const act = () => {
    dismiss();
    Promise.resolve().then(action?.run).catch(toastError);
  };
  const element = h(
    'div',
    { class: isError ? 'toast error' : 'toast', role: isError ? 'alert' : 'status', 'data-sticky': isSticky },
    h('span', {}, text),
    action && button(action.label, { kind: 'quiet', onclick: act }),
    iconButton(X, t.dismiss, { onclick: dismiss }),
  );
  region.append(element);
  for (const old of [...region.querySelectorAll('.toast:not([data-sticky])')].slice(0, -MAX_SHOWN)) old.remove();
  const expire = () => (element.matches(':hover, :focus-within') ? setTimeout(expire, SHOWN_MS) : dismiss());
  if (!isSticky) setTimeout(expire, action || isError ? SHOWN_LONGER_MS : SHOWN_MS);
  return dismiss;
}

export function clearToasts(): void {
  region.replaceChildren();
}

export function toastError(error: unknown): void {
  toast(describeError(error), { isError: true });
}
