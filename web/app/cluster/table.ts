import { type Child, h } from '../ui/dom';

export const tableRows = (rows: Child[][]): HTMLElement[] => rows.map((cells) => h('tr', {}, cells.map((cell) => h('td', {}, cell))));

/** It scrolls sideways on a narrow screen, by keyboard too. */
export function table(label: string, columns: Child[], rows: Child[][]): HTMLElement {
  const head = h('thead', {}, h('tr', {}, columns.map((column) => h('th', { scope: 'col' }, column))));
  return h('div', { class: 'wide-table', role: 'group', 'aria-label': label, tabindex: 0 }, h('table', { class: 'table' }, head, h('tbody', {}, tableRows(rows))));
}
