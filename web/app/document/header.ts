// The top bar: the title, whether all is saved, who is here, and what can be done with the document.
import { CloudAlert, CloudCheck, CloudOff, Ellipsis, History, type IconNode, RefreshCw, UserPlus } from 'lucide';

import type { DocumentContext } from '../context';
import { HOME, href } from '../routes';
import { button, icon, iconButton, logo } from '../ui/controls';
import { fill, h, setPageTitle } from '../ui/dom';
import { type MenuItem, withMenu } from '../ui/menu';
import { avatar, colourOf, displayName } from '../ui/people';
import { toastError } from '../ui/toast';
import { t } from './messages';

const MAX_FACES = 3;
const MAX_LISTED = 100;

export type Status = 'saved' | 'saving' | 'offline' | 'offlineWithEdits' | 'notStored' | 'notSaved';

const STATUS_ICONS: Record<Status, IconNode> = { saved: CloudCheck, saving: RefreshCw, offline: CloudOff, offlineWithEdits: CloudOff, notStored: CloudAlert, notSaved: CloudAlert };

export interface HeaderActions {
  rename: (title: string) => Promise<void>;
  showHistory: () => void;
  share: () => void;
  goTo: (user: string) => void;
  moreItems: () => MenuItem[];
}

export interface HeaderState {
  title: string;
  status: Status | undefined;
  /** Says why the text cannot be edited. */
  badge: string | undefined;
  canRename: boolean;
  canShare: boolean;
  /** Whether there is a document to act on. */
  isOpen: boolean;
  users: string[];
}

const dot = (user: string): IconNode => [['circle', { cx: 12, cy: 12, r: 7, fill: colourOf(user), stroke: 'none' }]];

export class Header {
  readonly element: HTMLElement;
  readonly historyButton: HTMLElement;
  readonly #heading = h('h1', { class: 'visually-hidden' });
  readonly #title = h('input', { class: 'title', 'aria-label': t.title, dir: 'auto', autocomplete: 'off', maxlength: 512 });
  readonly #status = h('span', { class: 'status' });
  /** Only trouble and its end are spoken; saving and saved take turns with every key. */
  readonly #spoken = h('span', { class: 'visually-hidden', role: 'status' });
  readonly #badge = h('span', { class: 'badge' });
  readonly #faces: HTMLElement;
  readonly #share: HTMLElement;
  readonly #more: HTMLElement;
  #state: HeaderState | undefined;
  #isTitleChanged = false;

  constructor({ me, accountButton }: DocumentContext, actions: HeaderActions) {
    const person = (user: string): MenuItem => ({ label: displayName(user), icon: dot(user), run: () => actions.goTo(user) });
    this.#faces = withMenu(h('button', { type: 'button', class: 'faces' }), () => [{ heading: t.alsoHere }, ...this.#state!.users.slice(0, MAX_LISTED).map(person)]);
    this.historyButton = iconButton(History, t.history, { class: 'history-button', onclick: actions.showHistory });
    this.#more = withMenu(iconButton(Ellipsis, t.more), actions.moreItems);
    this.#share = button(t.share, { icon: UserPlus, kind: 'primary', class: 'share-button', onclick: actions.share });
    this.element = h(
      'header',
      { class: 'document-bar' },
      me.link ? logo() : h('a', { href: href(HOME), title: t.home, 'aria-label': t.home }, logo()),
      h('div', { class: 'naming' }, this.#heading, this.#title, h('div', { class: 'state' }, this.#status, this.#badge, this.#spoken)),
      this.#faces,
      this.historyButton,
      this.#more,
      this.#share,
      accountButton(),
    );
    this.#handleTitle(actions);
  }

  #handleTitle({ rename }: HeaderActions): void {
    const input = this.#title;
    const reset = () => {
      this.#isTitleChanged = false;
      input.value = this.#state?.title ?? '';
    };
    input.addEventListener('input', () => (this.#isTitleChanged = true));
    input.addEventListener('keydown', ({ key, isComposing }) => {
      if (isComposing || (key !== 'Enter' && key !== 'Escape')) return;
      if (key === 'Escape') reset();
      input.blur();
    });
    const commit = async () => {
      const title = input.value.trim();
      if (this.#isTitleChanged && title && title !== this.#state?.title) await rename(title).catch(toastError);
      if (document.activeElement !== input) reset();
    };
    input.addEventListener('blur', () => void commit());
  }

  update(state: HeaderState): void {
    const before = this.#state;
    this.#state = state;
    if (state.title !== before?.title) {
      setPageTitle((this.#heading.textContent = state.title || t.document));
      if (!this.#isTitleChanged) this.#title.value = state.title;
    }
    this.#title.readOnly = !state.canRename;
    this.#share.hidden = !state.canShare;
    this.#more.hidden = this.historyButton.hidden = !state.isOpen;
    this.#badge.hidden = !state.badge;
    if (state.badge !== before?.badge) this.#badge.textContent = state.badge ?? '';
    if (state.status !== before?.status) this.#showStatus(state.status);
    if (JSON.stringify(state.users) !== JSON.stringify(before?.users)) this.#showFaces(state.users);
  }

  #showStatus(status: Status | undefined): void {
    this.#status.dataset.status = status ?? '';
    this.#status.title = status ? t[`${status}Hint`] : '';
    fill(this.#status, status && [icon(STATUS_ICONS[status]), h('span', { class: 'truncate' }, t[status])]);
    if (status && status !== 'saving' && (status !== 'saved' || this.#spoken.textContent)) {
      if (this.#spoken.textContent !== t[status]) this.#spoken.textContent = t[status];
    }
  }

  #showFaces(users: string[]): void {
    const rest = users.length - MAX_FACES;
    this.#faces.hidden = !users.length;
    this.#faces.title = this.#faces.ariaLabel = t.alsoHereNamed(users.slice(0, MAX_LISTED).map(displayName).join(', '));
    fill(this.#faces, users.slice(0, MAX_FACES).map(avatar), rest > 0 && h('span', { class: 'avatar rest', 'aria-hidden': true, 'data-initial': `+${rest}` }));
  }
}
