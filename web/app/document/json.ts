import { h } from '../ui/dom';
import { t } from './messages';

const MAX_SHOWN = 500_000;

export function jsonText(data: unknown): string {
  const text = JSON.stringify(data, null, 2) ?? '';
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}\n…` : text;
}

export const jsonView = (data: unknown): HTMLElement => h('pre', { class: 'json', role: 'textbox', 'aria-readonly': true, 'aria-multiline': true, 'aria-label': t.documentText, tabindex: 0 }, jsonText(data));
