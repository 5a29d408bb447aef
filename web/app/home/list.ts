// A table of folders and documents, with its loading, empty and failed states.
import { Braces, CloudOff, EllipsisVertical, FileText, FileType, Folder } from 'lucide';
import type { Meta } from 'rowlock-client';

import { describeError } from '../errors';
import { href, type Place } from '../routes';
import { button, icon, iconButton, placeholder, spinner } from '../ui/controls';
import { type Child, fill, h } from '../ui/dom';
import { timeAgo } from '../ui/format';
import { withMenu } from '../ui/menu';
import { displayName } from '../ui/people';
import { toastError } from '../ui/toast';
import type { Actions } from './actions';
import { describePlace, type Documents, keyOf, nameOf, PAGE_SIZE, take } from './library';
import { t } from './messages';

export interface ListSource {
  documents: () => Documents;
  /** A list with folders is of one place, and so has no column for it. */
  folders?: () => Promise<Place[]>;
  empty: () => HTMLElement;
  isTrash?: boolean;
}

const iconOf = ({ type }: Meta) => (/json/i.test(type) ? Braces : type.includes('rich') ? FileText : FileType);

export class DocumentList {
  readonly element = h('div', { class: 'list' }, spinner(t.loading));
  readonly #status = h('p', { class: 'visually-hidden', role: 'status' });
  #folders: Place[] = [];
  /** One more than is shown, if there are more. */
  #documents: Meta[] = [];
  #rest: Documents | undefined;
  #wanted = PAGE_SIZE;
  #turn = 0;

  constructor(readonly source: ListSource, readonly actions: Actions) {}

  /** Reads as many as are shown. They stay in view meanwhile. */
  async reload(): Promise<void> {
    const turn = ++this.#turn;
    const rest = this.source.documents();
    try {
      const [folders = [], documents] = await Promise.all([this.source.folders?.(), take(rest, this.#wanted + 1)]);
      if (turn !== this.#turn) return;
      [this.#folders, this.#documents, this.#rest] = [folders, documents, rest];
      this.#render();
    } catch (error) {
      if (turn !== this.#turn) return;
      const retry = () => {
        fill(this.element, spinner(t.loading));
        void this.reload();
      };
      fill(this.element, h('div', { role: 'alert' }, placeholder(CloudOff, t.failed, describeError(error), button(t.retry, { onclick: retry }))));
    }
  }

  async #showMore(): Promise<void> {
    const [turn, rest, first] = [this.#turn, this.#rest, this.#wanted];
    if (!rest) return;
    this.#rest = undefined;
    try {
      const more = await take(rest, PAGE_SIZE);
      if (turn !== this.#turn) return;
      this.#documents.push(...more);
      this.#wanted += PAGE_SIZE;
      this.#rest = rest;
      this.#render();
      this.element.querySelectorAll('tr[data-key]')[first]?.querySelector<HTMLElement>('a, button')?.focus();
    } catch (error) {
      toastError(error);
      await this.reload();
    }
  }

  #render(): void {
    const restoreFocus = this.#noteFocus();
    const shown = this.#documents.slice(0, this.#wanted);
    const more = shown.length < this.#documents.length && button(t.more, { class: 'more', onclick: () => this.#showMore() });
    const rows = [...this.#folders.map((place) => this.#folderRow(place)), ...shown.map((meta) => this.#documentRow(meta))];
    fill(this.element, rows.length ? h('table', { class: 'table documents' }, this.#head(), h('tbody', {}, rows)) : this.source.empty(), more, this.#status);
    this.#status.textContent = t.shown(shown.length);
    restoreFocus();
  }

  /** Keeps the keyboard's place: on the same document, or on the one that took its row. */
  #noteFocus(): () => void {
    const rows = () => [...this.element.querySelectorAll<HTMLElement>('tr[data-key]')];
    const focused = document.activeElement;
    const index = rows().findIndex((row) => row.contains(focused));
    const key = rows()[index]?.dataset.key;
    return () => {
      if (!focused || index < 0) return;
      const row = rows().find((other) => other.dataset.key === key) ?? rows()[index] ?? rows().at(-1);
      (row?.querySelector<HTMLElement>(focused.localName) ?? this.element.closest('main'))?.focus({ preventScroll: true });
    };
  }

  #head(): HTMLElement {
    const column = (name: string, label: Child) => h('th', { scope: 'col', class: name }, label);
    const columns = [
      column('name', t.name),
      !this.source.folders && column('location', t.location),
      column('owner', t.owner),
      column('time', this.source.isTrash ? t.deleted : t.changed),
      column('menu-cell', h('span', { class: 'visually-hidden' }, t.actions)),
    ];
    return h('thead', {}, h('tr', {}, columns));
  }

  #folderRow(place: Place): HTMLElement {
    const link = h('a', { class: 'entry-name folder', href: href({ page: 'folder', ...place }) }, icon(Folder), h('bdi', { class: 'truncate' }, nameOf(place.folder)));
    return h('tr', {}, h('td', { class: 'name' }, link), h('td', { class: 'owner' }), h('td', { class: 'time' }, t.folder), h('td', { class: 'menu-cell' }));
  }

  #documentRow(meta: Meta): HTMLElement {
    const { c, d, title, folder, owner, trashed } = meta;
    const label = [icon(iconOf(meta)), h('bdi', { class: 'truncate', title }, title), meta.role === 'viewer' && h('span', { class: 'badge' }, t.viewOnly)];
    const location = folder === undefined ? t.shared : h('a', { href: href({ page: 'folder', c, folder }) }, describePlace({ c, folder }));
    const menu = withMenu(iconButton(EllipsisVertical, t.actionsFor(title)), () => this.actions.menuOf(meta));
    return h(
      'tr',
      { 'data-key': keyOf(meta) },
      h('td', { class: 'name' }, trashed ? h('span', { class: 'entry-name' }, label) : h('a', { class: 'entry-name', href: href({ page: 'document', c, d }) }, label)),
      !this.source.folders && h('td', { class: 'location truncate' }, location),
      h('td', { class: 'owner truncate' }, owner === this.actions.library.me.user ? t.me : displayName(owner)),
      h('td', { class: 'time truncate' }, timeAgo(trashed ?? meta.changed)),
      h('td', { class: 'menu-cell' }, this.actions.menuOf(meta).some(Boolean) && menu),
    );
  }
}
