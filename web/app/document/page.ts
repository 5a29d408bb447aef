// The document page. It decides what stands below the top bar: the text, its history, or the reason
// why there is neither.
import { CircleAlert, CloudOff, Copy, FileQuestionMark, FileWarning, History, type IconNode, Printer, RotateCcw, ShieldOff, Trash2 } from 'lucide';
import Delta from 'quill-delta';
import { type LiveDocument, type Refusal, RowlockError, type Unsent } from 'rowlock-client';

import type { DocumentContext } from '../context';
import { describeError } from '../errors';
import { exportItems } from '../home/export';
import { HOME, href, navigate } from '../routes';
import { openShareDialog } from '../share/dialog';
import { button, placeholder, spinner } from '../ui/controls';
import { confirmDialog } from '../ui/dialog';
import { type Child, fill, h } from '../ui/dom';
import type { MenuItem } from '../ui/menu';
import { displayName } from '../ui/people';
import { toast, toastError } from '../ui/toast';
import { Header, type Status } from './header';
import { HistoryPage } from './history/page';
import { jsonText, jsonView } from './json';
import { t } from './messages';
import { textOf, TooLarge } from './model/content';
import { textType } from './model/types';
import { Offers } from './offers';
import { People } from './people';
import { Rights } from './rights';
import { Sheet } from './sheet';
import { childOf, perFrame, untilAborted } from './signal';
import { writeWhole } from './strict';

/** "Saved" comes this late, so that it does not flicker between keys. */
const SETTLE_MS = 400;
const RETRY_LARGE_MS = 2000;
/** Nothing is pushed when a role changes. */
const REFRESH_RIGHTS_MS = 30_000;

export class DocumentPage {
  readonly #context: DocumentContext;
  readonly #signal: AbortSignal;
  readonly #rights: Rights;
  readonly #header: Header;
  readonly #offers: Offers;
  readonly #toolbarPlace = h('div', { class: 'toolbar-place' });
  readonly #scroller = h('div', { class: 'scroller' }, spinner(t.loading));
  readonly #main: HTMLElement;
  readonly #updateSoon: () => void;
  #live: LiveDocument<unknown, unknown> | undefined;
  #people: { isRich: boolean; here: People; life: AbortController } | undefined;
  #sheet: Sheet | undefined;
  /** Of what the scroller shows. */
  #bodyLife: AbortController;
  #history: AbortController | undefined;
  #isSettling = false;
  #settleTimer: number | undefined;
  #isShutOut = false;

  constructor(root: HTMLElement, context: DocumentContext, signal: AbortSignal) {
    [this.#context, this.#signal, this.#bodyLife] = [context, signal, childOf(signal)];
    this.#rights = new Rights(context.api.document(context.c, context.d), context.me, context.c, context.d);
    this.#updateSoon = perFrame(() => this.#update(), signal);
    this.#offers = new Offers((text) => this.#sheet?.editor.replaceSelection(new Delta().insert(text)) ?? false, () => this.#isEditable);
    this.#header = new Header(context, {
      rename: async (title) => this.#live?.setTitle(title),
      showHistory: () => this.#setHistory(!this.#history),
      share: () => openShareDialog(context.api, { c: context.c, d: context.d, title: this.#title }),
      goTo: (user) => this.#goTo(user),
      moreItems: () => this.#moreItems(),
    });
    this.#main = h('main', { class: 'document' }, this.#toolbarPlace, this.#offers.element, this.#scroller);
    root.append(this.#header.element, this.#main);

    untilAborted(signal, context.client.on('state', () => this.#followClient()), () => this.#live?.close());
    const refreshIfSeen = () => document.hidden || void this.#refreshRights();
    const refreshing = setInterval(refreshIfSeen, REFRESH_RIGHTS_MS);
    untilAborted(signal, () => clearInterval(refreshing));
    document.addEventListener('visibilitychange', refreshIfSeen, { signal });
    addEventListener('beforeunload', (event) => this.#live?.storageError && event.preventDefault(), { signal });
    // There is nothing to save, and the browser's own dialog would suggest otherwise.
    addEventListener('keydown', (event) => (event.ctrlKey || event.metaKey) && event.key === 's' && event.preventDefault(), { signal });
    this.#update();
    this.#followClient();
    void this.#open();
  }

  get #title(): string {
    return this.#live?.title ?? this.#rights.meta?.title ?? '';
  }

  get #isOpen(): boolean {
    return Boolean(this.#live?.shared.type) && !this.#isShutOut;
  }

  get #isEditable(): boolean {
    return this.#sheet !== undefined && this.#rights.canEdit && this.#context.client.state !== 'restored';
  }

  async #open(): Promise<void> {
    const { client, c, d } = this.#context;
    let live;
    try {
      live = await client.open<unknown, unknown>(c, d);
    } catch (error) {
      return this.#showFailure(error);
    }
    if (this.#signal.aborted) return;
    this.#live = live;
    const show = () => queueMicrotask(() => this.#signal.aborted || this.#showDocument());
    for (const event of ['load', 'create', 'del'] as const) live.shared.on(event, show);
    untilAborted(
      this.#signal,
      () => (['load', 'create', 'del'] as const).forEach((event) => live.shared.off(event, show)),
      live.on('save', () => this.#followSaving()),
      live.on('title', () => this.#update()),
      live.on('refused', (refusal) => this.#offerRefused(refusal)),
      live.on('unsent', (unsent) => this.#offerUnsent(unsent)),
      live.on('lost', (_lock, reason) => reason === 'revoked' && void this.#refreshRights()),
      live.on('error', (error) => (error.code === 'ERR_FORBIDDEN' ? this.#showFailure(error) : toastError(error))),
    );
    for (const unsent of live.unsent) this.#offerUnsent(unsent);
    this.#showDocument();
  }

  #followClient(): void {
    const { state } = this.#context.client;
    if (state === 'online' || state === 'connecting') void this.#refreshRights();
    if (state === 'offline' && !this.#live) this.#showNotice(CloudOff, t.offline, t.offlineText);
    if (state === 'restored') toast(t.clusterRestored, { isSticky: true, isError: true, action: { label: t.reload, run: () => location.reload() } });
    this.#update();
  }

  #followSaving(): void {
    clearTimeout(this.#settleTimer);
    if (this.#live?.saveState === 'saving') this.#isSettling = true;
    else this.#settleTimer = setTimeout(() => ((this.#isSettling = false), this.#update()), SETTLE_MS);
    this.#update();
  }

  async #refreshRights(): Promise<void> {
    const trashed = this.#rights.meta?.trashed;
    await this.#rights.refresh(this.#signal);
    if (this.#signal.aborted) return;
    if (this.#rights.isForbidden && !this.#isShutOut) this.#shutOut();
    else if (this.#live && !this.#live.shared.type && this.#rights.meta?.trashed !== trashed) this.#showDocument();
    this.#update();
  }

  #status(): Status | undefined {
    const live = this.#live;
    if (live?.unsent.length || this.#context.client.state === 'restored') return 'notSaved';
    if (!live || !this.#isOpen) return undefined;
    if (live.saveState === 'offline') return live.storageError ? 'notStored' : live.hasPendingEdits ? 'offlineWithEdits' : 'offline';
    if (live.saveState === 'saving' || this.#isSettling) return 'saving';
    return this.#isEditable ? 'saved' : undefined;
  }

  #update(): void {
    if (this.#signal.aborted) return;
    const [isOpen, isEditable] = [this.#isOpen, this.#isEditable];
    this.#header.update({
      title: this.#title,
      status: this.#status(),
      badge: isOpen && !isEditable && this.#rights.role ? (this.#rights.canEdit ? t.readOnlyHere : t.viewOnly) : undefined,
      canRename: isOpen && this.#rights.canEdit,
      canShare: isOpen && this.#rights.isOwner,
      isOpen,
      users: (isOpen && this.#people?.here.users) || [],
    });
    this.#header.historyButton.ariaPressed = String(Boolean(this.#history));
    this.#toolbarPlace.hidden = !isEditable || Boolean(this.#history);
    this.#offers.update();
    if (this.#sheet && this.#sheet.editor.view.quill.isEnabled() !== isEditable) this.#sheet.editor.view.setEditable(isEditable);
  }

  /** Takes away what the scroller shows, and returns the signal for the next thing. */
  #clearBody(): AbortSignal {
    this.#bodyLife.abort();
    this.#sheet = undefined;
    fill(this.#toolbarPlace);
    return (this.#bodyLife = childOf(this.#signal)).signal;
  }

  #showNotice(shapes: IconNode, title: string, text: string, ...actions: Child[]): void {
    this.#clearBody();
    const home = !this.#context.me.link && h('a', { class: 'button', href: href(HOME) }, t.home);
    fill(this.#scroller, h('div', { role: 'alert' }, placeholder(shapes, title, text, actions, home)));
    this.#update();
  }

  #showFailure(error: unknown): void {
    if (error instanceof RowlockError && error.code === 'ERR_FORBIDDEN') this.#shutOut();
    else this.#showNotice(CircleAlert, t.cannotShow, describeError(error), button(t.reload, { kind: 'primary', onclick: () => location.reload() }));
  }

  #shutOut(): void {
    this.#isShutOut = true;
    this.#setHistory(false);
    this.#showNotice(ShieldOff, this.#live ? t.accessEnded : t.noAccess, t.noAccessText, button(t.tryAgain, { kind: 'primary', onclick: () => location.reload() }));
  }

  #showAbsence(): void {
    const live = this.#live!;
    if (!live.shared.version) return this.#showNotice(FileQuestionMark, t.missing, t.missingText);
    const isInTrash = Boolean(this.#rights.meta?.trashed);
    const undelete = button(t.undelete, { icon: RotateCcw, kind: 'primary', onclick: () => live.api.undelete().catch(toastError) });
    this.#showNotice(Trash2, t.deleted, isInTrash ? t.inTrashText : t.deletedText, isInTrash && this.#rights.canDelete && undelete);
  }

  #showDocument(): void {
    const live = this.#live!;
    if (this.#isShutOut) return;
    if (!live.shared.type) {
      this.#setHistory(false);
      this.#showAbsence();
      return void this.#refreshRights();
    }
    const type = textType(live.shared.type.uri);
    const people = this.#joinPeople(live, type?.isRich ?? false);
    const before = this.#sheet && { selection: this.#sheet.editor.selection, hasFocus: this.#sheet.editor.view.quill.hasFocus(), top: this.#scroller.scrollTop };
    const signal = this.#clearBody();
    if (!type) return this.#showJson(live, signal);
    try {
      this.#mount(new Sheet({ live, type, people, isOwner: () => this.#rights.isOwner, signal }));
    } catch (error) {
      return this.#showBroken(error);
    }
    const { editor } = this.#sheet!;
    this.#scroller.scrollTop = before?.top ?? 0;
    if (before?.hasFocus) editor.select(before.selection);
    else if (!before && editor.content.length <= 1 && this.#isEditable) editor.view.quill.focus();
  }

  #mount(sheet: Sheet): void {
    this.#sheet = sheet;
    fill(this.#toolbarPlace, sheet.toolbar.element);
    fill(this.#scroller, sheet.element);
    sheet.editor.failed.on((error) => this.#showBroken(error));
    // A key that a lock refuses is not worth offering back, but a phrase from an input method is.
    sheet.locking.blocked.on(({ holder }, change) => sheet.editor.isComposing && this.#offerRefused({ holder, text: textOf(change.ops, '') }));
    this.#update();
    sheet.refresh();
  }

  #showBroken(error: unknown): void {
    if (!(error instanceof TooLarge)) {
      reportError(error);
      return this.#showFailure(error);
    }
    this.#showNotice(FileWarning, t.tooLarge, t.tooLargeText, button(t.history, { icon: History, onclick: () => this.#setHistory(true) }));
    const { shared } = this.#live!;
    const { signal } = this.#bodyLife;
    const retry = () => setTimeout(() => signal.aborted || this.#showDocument(), RETRY_LARGE_MS);
    shared.once('op', retry);
    untilAborted(signal, () => shared.off('op', retry));
  }

  #showJson({ shared }: LiveDocument<unknown, unknown>, signal: AbortSignal): void {
    const view = jsonView(shared.data);
    const redraw = perFrame(() => (view.textContent = jsonText(shared.data)), signal);
    shared.on('op', redraw);
    untilAborted(signal, () => shared.off('op', redraw));
    fill(this.#scroller, h('div', { class: 'paper' }, view));
    this.#update();
  }

  #joinPeople(live: LiveDocument<unknown, unknown>, isRich: boolean): People {
    if (this.#people?.isRich !== isRich) {
      this.#people?.life.abort();
      const life = childOf(this.#signal);
      this.#people = { isRich, life, here: new People(this.#context.client, live, isRich, life.signal) };
      this.#people.here.changed.on(() => {
        this.#updateSoon();
        this.#sheet?.refresh();
      });
    }
    this.#people.here.tell(() => undefined);
    return this.#people.here;
  }

  #goTo(user: string): void {
    const cursor = [...(this.#people?.here.visitors.values() ?? [])].find((visitor) => visitor.user === user && visitor.cursor)?.cursor;
    if (cursor) this.#sheet?.editor.view.scrollToRow(this.#sheet.editor.content.rowAt(cursor.index + cursor.length));
  }

  #setHistory(isShown: boolean): void {
    if (isShown === Boolean(this.#history)) return;
    this.#history?.abort();
    this.#history = isShown ? childOf(this.#signal) : undefined;
    this.#scroller.classList.toggle('covered', isShown);
    this.#update();
    if (!this.#history) {
      this.#sheet?.refresh();
      return this.#isEditable ? this.#sheet!.editor.view.quill.focus({ preventScroll: true }) : this.#header.historyButton.focus();
    }
    const history = new HistoryPage(this.#live!, this.#rights.canEdit, () => this.#setHistory(false), this.#history.signal);
    this.#main.append(history.element);
    this.#history.signal.addEventListener('abort', () => history.element.remove());
    history.focus();
  }

  #offerRefused({ holder, text }: Pick<Refusal, 'holder' | 'text'>): void {
    const reason = holder ? t.refusedByLock(displayName(holder)) : t.refusedWithoutLock;
    if (text.trim()) this.#offers.addRefused(reason, text);
    else toast(reason);
  }

  #offerUnsent(unsent: Unsent): void {
    const causes: Record<string, string> = { ERR_FORBIDDEN: t.unsentForbidden, ERR_DOC_WAS_DELETED: t.unsentDeleted, ERR_DOC_DOES_NOT_EXIST: t.unsentDeleted };
    const reason = `${causes[unsent.code] ?? t.unsentOther(unsent.message)}${unsent.maybeSaved ? ` ${t.maybeSaved}` : ''}`;
    this.#offers.add(reason, unsent.text, () => {
      unsent.dismiss();
      this.#update();
    });
    this.#update();
    void this.#refreshRights();
  }

  #moreItems(): MenuItem[] {
    const { api, c, d, me } = this.#context;
    const live = this.#live!;
    // The node makes copies and downloads from what it has.
    const onceSaved = (item: MenuItem): MenuItem => {
      if (typeof item !== 'object' || !('run' in item) || live.saveState !== 'saving') return item;
      return { ...item, run: () => live.saved().then(item.run) };
    };
    const copy = async () => navigate({ page: 'document', ...(await live.api.copy({ title: t.copyOf(this.#title) })) });
    const question = { title: t.trashTitle, text: t.trashText, action: t.trash, isDangerous: true };
    const trash = () => writeWhole(live, () => live.api.delete());
    const canCreate = me.admin || [me.grants[c], me.grants['*']].some((role) => role === 'editor' || role === 'owner');
    return [
      { label: t.history, icon: History, run: () => this.#setHistory(true) },
      canCreate && onceSaved({ label: t.makeCopy, icon: Copy, run: copy }),
      { label: t.print, icon: Printer, run: () => print() },
      'separator',
      ...exportItems(api, { c, d, title: this.#title || d, type: live.shared.type?.name ?? '' }).map(onceSaved),
      'separator',
      this.#rights.canDelete && { label: t.trash, icon: Trash2, isDangerous: true, run: () => confirmDialog(question, trash) },
    ];
  }
}
