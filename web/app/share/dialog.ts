// Who may open a document: its links and its members.
import { Copy, Eye, Link as LinkIcon, Pencil, X } from 'lucide';
import { type Access, type Api, type DocumentApi, type Link, linkUrl, type Meta, type Role } from 'rowlock-client';

import { describeError } from '../errors';
import { button, icon, iconButton, select, spinner } from '../ui/controls';
import { confirmDialog, openDialog } from '../ui/dialog';
import { fill, h } from '../ui/dom';
import { formatTime } from '../ui/format';
import { avatar, displayName } from '../ui/people';
import { t } from './messages';
import './share.css';

const DAY_SECONDS = 86_400;
const LIFETIMES = [[0, t.never], [3600, t.hour], [DAY_SECONDS, t.day], [7 * DAY_SECONDS, t.week], [30 * DAY_SECONDS, t.month]] as const;

const roleOptions = (...roles: Role[]) => roles.map((role): [string, string] => [role, t[role]]);
const isLoopback = () => /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);

/** Pages that came over plain HTTP have no `navigator.clipboard`. */
async function copyFrom(input: HTMLInputElement): Promise<boolean> {
  input.focus();
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    return true;
  } catch {
    return document.execCommand('copy');
  }
}

class ShareDialog {
  readonly #document: DocumentApi;
  readonly #links = h('ul', { class: 'share-list' });
  readonly #members = h('ul', { class: 'share-list' });
  readonly #problem = h('p', { class: 'problem', role: 'alert' });
  readonly #notice = h('p', { class: 'share-notice', role: 'status' });
  readonly #loading = spinner(t.loading);
  readonly #sections: HTMLElement;
  readonly #dialog: HTMLDialogElement;
  #queue = Promise.resolve();

  constructor(api: Api, { c, d, title }: Pick<Meta, 'c' | 'd' | 'title'>) {
    this.#document = api.document(c, d);
    this.#sections = h(
      'div',
      { class: 'share-sections', hidden: true },
      h('section', {}, h('h3', {}, t.links), h('p', { class: 'hint' }, t.linksHint), this.#linkForm(), this.#links),
      h('section', {}, h('h3', {}, t.people), h('p', { class: 'hint' }, t.peopleHint(c)), this.#memberForm(), this.#members),
    );
    const done = button(t.done, { onclick: () => this.#dialog.close() });
    this.#dialog = openDialog(t.title(title), this.#loading, this.#sections, h('div', { class: 'share-foot' }, this.#problem, this.#notice, done));
    this.#dialog.classList.add('share');
    this.#change(() => undefined, () => this.#sections.querySelector('select')?.focus());
  }

  /** Changes run in turn, and each shows the cluster's answer afterwards, also when it failed. */
  #change<Result>(change: () => Result | Promise<Result>, then?: (result: Result) => unknown): void {
    const run = async () => {
      this.#problem.textContent = this.#notice.textContent = '';
      let result;
      try {
        result = await change();
      } finally {
        this.#show(await this.#document.access());
      }
      await then?.(result);
    };
    this.#queue = this.#queue.then(run).catch((error: unknown) => {
      this.#loading.remove();
      this.#problem.textContent = describeError(error);
    });
  }

  #show({ owner, members, links }: Access): void {
    const focused = this.#sections.contains(document.activeElement) ? document.activeElement : null;
    this.#loading.remove();
    this.#sections.hidden = false;
    fill(this.#links, links.toSorted((a, b) => b.created - a.created).map((link) => this.#linkRow(link)), links.length > 0 && isLoopback() && h('li', { class: 'hint' }, t.loopback));
    const ownerRow = owner && h('li', {}, avatar(owner), h('bdi', { class: 'truncate' }, displayName(owner)), h('span', { class: 'muted share-owner' }, t.owner));
    fill(this.#members, ownerRow, members.map(({ user, role }) => this.#memberRow(user, role)));
    if (focused && !focused.isConnected) {
      const controls = [...this.#sections.querySelectorAll<HTMLElement>('select, button')];
      (controls.find((control) => focused.ariaLabel && control.ariaLabel === focused.ariaLabel) ?? controls[0])?.focus();
    }
  }

  #linkForm(): HTMLElement {
    const role = select(roleOptions('editor', 'viewer'), 'editor', { 'aria-label': t.linkRole });
    const lifetime = select(LIFETIMES.map(([seconds, label]) => [String(seconds), label]), '0', { 'aria-label': t.expiry });
    const onsubmit = (event: Event) => {
      event.preventDefault();
      const wanted = { role: role.value as Link['role'], expires_in: Number(lifetime.value) || undefined };
      this.#change(() => this.#document.createLink(wanted), ({ id }) => this.#copy(id));
    };
    return h('form', { class: 'share-form', onsubmit }, role, lifetime, button(t.createLink, { type: 'submit', kind: 'primary', icon: LinkIcon }));
  }

  #linkRow({ id, role, token, creator, expires }: Link): HTMLElement {
    const name = role === 'editor' ? t.editorLink : t.viewerLink;
    const hasExpired = expires !== null && expires <= Date.now();
    const address: HTMLInputElement = h('input', { class: 'input', readonly: true, 'aria-label': name, 'data-link': id, onfocus: () => address.select() });
    address.value = linkUrl(location.origin, token);
    const term = expires === null ? t.never : hasExpired ? t.expired : t.expires(formatTime(expires));
    return h(
      'li',
      { class: 'share-link' },
      h('div', {}, icon(role === 'editor' ? Pencil : Eye), h('strong', {}, name), h('span', { class: 'hint truncate' }, `${term} · ${t.createdBy(displayName(creator))}`)),
      h('div', {}, address, button(t.copy, { icon: Copy, disabled: hasExpired, onclick: () => this.#copy(id) }), button(t.revoke, { class: 'revoke', onclick: () => this.#revoke(id) })),
    );
  }

  async #copy(id: string): Promise<void> {
    const address = [...this.#links.querySelectorAll('input')].find((input) => input.dataset.link === id);
    if (address) this.#notice.textContent = (await copyFrom(address)) ? t.copied : t.copyYourself;
  }

  async #revoke(id: string): Promise<void> {
    if (!(await confirmDialog({ title: t.revokeTitle, text: t.revokeText, action: t.revoke, isDangerous: true }))) return;
    this.#change(() => this.#document.revokeLink(id), () => (this.#notice.textContent = t.revoked));
  }

  #memberForm(): HTMLElement {
    const user = h('input', { class: 'input', required: true, placeholder: t.userName, 'aria-label': t.userName, autocomplete: 'off', autocapitalize: 'off' });
    user.pattern = '.*\\S.*';
    const role = select(roleOptions('editor', 'viewer', 'owner'), 'editor', { 'aria-label': t.role });
    const onsubmit = (event: Event) => {
      event.preventDefault();
      const [typed, chosen] = [user.value, role.value as Role];
      this.#change(() => this.#document.setMember(typed.trim(), chosen), () => user.value === typed && (user.value = ''));
    };
    return h('form', { class: 'share-form', onsubmit }, user, role, button(t.add, { type: 'submit' }));
  }

  #memberRow(user: string, role: Role): HTMLElement {
    const name = displayName(user);
    const onchange = () => this.#change(() => this.#document.setMember(user, choice.value as Role));
    const choice = select(roleOptions('viewer', 'editor', 'owner'), role, { 'aria-label': t.roleOf(name), onchange });
    const remove = iconButton(X, t.remove(name), { onclick: () => this.#change(() => this.#document.removeMember(user)) });
    return h('li', {}, avatar(user), h('bdi', { class: 'truncate' }, name), choice, remove);
  }
}

/** For a user whose `role` in the document is `owner`. */
export function openShareDialog(api: Api, meta: Pick<Meta, 'c' | 'd' | 'title'>): void {
  new ShareDialog(api, meta);
}
