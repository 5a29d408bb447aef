// The frame of the home page: the top bar with its search, the sidebar, and one view.
import { CloudOff, Menu, Plus, Search } from 'lucide';
import type { Api, Client, ClientState } from 'rowlock-client';

import { clusterView } from '../cluster';
import type { PageContext, Unmount } from '../context';
import { HOME, type HomeRoute, href, type Place } from '../routes';
import { icon, iconButton, logo } from '../ui/controls';
import { fill, h, setPageTitle, uniqueId } from '../ui/dom';
import { toastError } from '../ui/toast';
import { Actions } from './actions';
import { acceptDroppedFiles } from './import';
import { Library } from './library';
import { t } from './messages';
import { mayCreateIn } from './rights';
import { sidebarContent } from './sidebar';
import { folderView, recentView, searchView, sharedView, trashView, type View } from './views';
import './home.css';

const TYPING_PAUSE_MS = 200;

/** It outlasts a page, so that the sidebar does not blink from one to the next. */
const libraries = new WeakMap<Api, Library>();
/** A toast's "Undo" can outlast the page that showed it. */
let current: Home | undefined;

class Home {
  readonly #actions: Actions;
  readonly #sidebar = h('nav', { class: 'sidebar', id: uniqueId(), 'aria-label': t.navigation });
  readonly #drawerButton = iconButton(Menu, t.navigation, { class: 'drawer-button', 'aria-expanded': false, 'aria-controls': this.#sidebar.id, onclick: () => this.#toggleDrawer() });
  readonly #search = h('input', { type: 'search', placeholder: t.search, 'aria-label': t.search, autocomplete: 'off', maxlength: 128 });
  readonly #main = h('main', { class: 'view', tabindex: -1 });
  readonly #floatingButton = iconButton(Plus, t.newDocument, { class: 'floating', onclick: () => this.#target && this.#actions.create(this.#target).catch(toastError) });
  readonly #offline = h('p', { class: 'offline-notice', role: 'status' }, icon(CloudOff), t.offline);
  readonly #listening = new AbortController();
  #view: View | undefined;
  #typingTimer: number | undefined;
  #sidebarState = '';

  constructor(root: HTMLElement, context: PageContext, readonly route: HomeRoute, readonly library: Library) {
    this.#actions = new Actions(library, () => current?.reload());
    const skip = h('button', { type: 'button', class: 'button skip', onclick: () => this.#main.focus() }, t.skip);
    const brand = h('a', { class: 'brand', href: href(HOME), 'aria-label': 'Rowlock' }, logo(), h('span', {}, 'Rowlock'));
    const search = h('div', { class: 'search', role: 'search' }, icon(Search), this.#search);
    const shade = h('div', { class: 'shade', onclick: () => this.#toggleDrawer(false) });
    root.append(h('header', { class: 'home-bar' }, skip, this.#drawerButton, brand, search, context.accountButton()), h('div', { class: 'home' }, this.#sidebar, shade, this.#main));
    this.#listen(context.client);
    this.#search.value = (history.state as { search?: string } | null)?.search ?? '';
    this.#showView();
    this.#main.focus();
  }

  /** Where new documents go. */
  get #target(): Place | null {
    const { route, library } = this;
    if (route.page !== 'folder') return library.defaultPlace;
    return mayCreateIn(library.me, route.c) ? { c: route.c, folder: route.folder } : null;
  }

  #listen(client: Client): void {
    const { signal } = this.#listening;
    addEventListener('keydown', (event) => this.#onKey(event), { signal });
    signal.addEventListener('abort', client.on('state', (state) => this.#onState(state)));
    this.#offline.hidden = client.state !== 'offline';
    document.addEventListener('visibilitychange', () => this.#onReturn(), { signal });
    // What an input method has yet to convert is no title.
    this.#search.addEventListener('input', (event) => event.isComposing || this.#onTyping());
    this.#search.addEventListener('compositionend', () => this.#onTyping());
    this.#sidebar.addEventListener('click', ({ target }) => {
      if (!(target instanceof Element) || !target.closest('a, button')) return;
      this.#toggleDrawer(false);
      if (target.closest('[aria-current]')) this.#searchFor('');
    });
    acceptDroppedFiles(this.#main, this.#actions, () => this.#target, signal);
  }

  #onState(state: ClientState): void {
    if (state === 'online' && !this.#offline.hidden) this.reload();
    this.#offline.hidden = state !== 'offline';
  }

  /** A menu or a dialog would lose the button that it belongs to. */
  #onReturn(): void {
    if (!document.hidden && !document.querySelector('.menu, dialog')) this.reload();
  }

  #onKey(event: KeyboardEvent): void {
    if (event.key === 'Escape' && this.#drawerButton.ariaExpanded === 'true') {
      this.#toggleDrawer(false);
      this.#drawerButton.focus();
    }
    if (event.key !== '/' || event.ctrlKey || event.metaKey || document.activeElement?.closest('input, select, dialog')) return;
    event.preventDefault();
    this.#search.select();
  }

  #toggleDrawer(isOpen = this.#drawerButton.ariaExpanded !== 'true'): void {
    this.#drawerButton.ariaExpanded = String(isOpen);
    this.#sidebar.classList.toggle('open', isOpen);
    if (isOpen) this.#sidebar.querySelector<HTMLElement>('a, button')?.focus();
  }

  #onTyping(): void {
    clearTimeout(this.#typingTimer);
    this.#typingTimer = setTimeout(() => this.#searchFor(this.#search.value), TYPING_PAUSE_MS);
  }

  /** It is kept in the history, so that Back from a document returns to the results. */
  #searchFor(search: string): void {
    if (this.#search.value !== search) this.#search.value = search;
    history.replaceState({ search }, '');
    this.#showView();
  }

  #makeView(): View {
    const { route } = this;
    const text = this.#search.value.trim();
    if (text) return searchView(this.#actions, text);
    if (route.page === 'folder') return folderView(this.#actions, route);
    if (route.page === 'cluster') return clusterView(this.library.api, this.library.me);
    return { recent: recentView, shared: sharedView, trash: trashView }[route.page](this.#actions);
  }

  #showView(): void {
    this.#view?.stop?.();
    this.#view = this.#makeView();
    setPageTitle(this.#view.title);
    this.#main.ariaLabel = this.#view.title;
    fill(this.#main, this.#offline, this.#view.content, this.route.page !== 'cluster' && this.#floatingButton);
    this.#showSidebar();
    this.reload();
  }

  /** Left alone if nothing has changed, because the focus may be in it. */
  #showSidebar(): void {
    const { library, route } = this;
    const state = JSON.stringify([library.collections, route.page === 'folder' && library.folders.get(route.c), this.#target]);
    if (state !== this.#sidebarState) fill(this.#sidebar, sidebarContent(this.#actions, route, this.#target));
    this.#sidebarState = state;
    this.#floatingButton.hidden = !this.#target;
  }

  reload(): void {
    const { library, route } = this;
    this.#view?.reload?.();
    // The view reports what fails.
    void Promise.allSettled([library.readCollections(), route.page === 'folder' && library.readFolders(route.c)]).then(() => this.#showSidebar());
  }

  stop(): void {
    clearTimeout(this.#typingTimer);
    this.#listening.abort();
    this.#view?.stop?.();
  }
}

export function mountHome(root: HTMLElement, context: PageContext, route: HomeRoute): Unmount {
  const library = libraries.get(context.api) ?? new Library(context.api, context.me);
  libraries.set(context.api, library);
  current = new Home(root, context, route, library);
  return () => {
    current?.stop();
    current = undefined;
  };
}
