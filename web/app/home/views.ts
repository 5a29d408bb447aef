// What the home page shows for each route, and for a search.
import { ChevronRight, FilePlus, FolderOpen, FolderPlus, type IconNode, Plus, SearchX, Trash2, Upload, Users } from 'lucide';

import { href, type Place } from '../routes';
import { stored } from '../storage';
import { button, icon, placeholder, select } from '../ui/controls';
import { type Child, h } from '../ui/dom';
import { toastError } from '../ui/toast';
import type { Actions } from './actions';
import { chooseFiles } from './import';
import { ancestry, MAX_MERGED_COLLECTIONS, nameOf, parentOf } from './library';
import { DocumentList, type ListSource } from './list';
import { t } from './messages';
import { mayCreateIn } from './rights';

export interface View {
  title: string;
  content: Child;
  reload?: () => void;
  stop?: () => void;
}

const order = stored<'title' | 'changed'>('order');

export function creationButtons(actions: Actions, place: Place): HTMLElement[] {
  return [
    button(t.newDocument, { kind: 'primary', icon: Plus, onclick: () => actions.create(place).catch(toastError) }),
    button(t.import, { icon: Upload, onclick: () => chooseFiles(actions, place) }),
  ];
}

function acrossCollections(actions: Actions, title: string, source: ListSource): View {
  const list = new DocumentList(source, actions);
  const note = h('p', { class: 'hint', hidden: true }, t.partial(MAX_MERGED_COLLECTIONS));
  const reload = () => void list.reload().then(() => (note.hidden = actions.library.collections.length <= MAX_MERGED_COLLECTIONS));
  return { title, content: [h('div', { class: 'view-head' }, h('h1', { class: 'truncate' }, title)), note, list.element], reload };
}

function invitation(actions: Actions, place: Place | null, shapes: IconNode, title: string, text: string): HTMLElement {
  return place ? placeholder(shapes, title, text, creationButtons(actions, place)) : placeholder(shapes, title, t.nothingForYou);
}

export function recentView(actions: Actions): View {
  const empty = () => invitation(actions, actions.library.defaultPlace, FilePlus, t.noRecentTitle, t.noRecentText);
  return acrossCollections(actions, t.recent, { documents: () => actions.library.recent(), empty });
}

export function sharedView(actions: Actions): View {
  return acrossCollections(actions, t.shared, { documents: () => actions.library.shared(), empty: () => placeholder(Users, t.noSharedTitle, t.noSharedText) });
}

export function trashView(actions: Actions): View {
  return acrossCollections(actions, t.trash, { documents: () => actions.library.trash(), empty: () => placeholder(Trash2, t.noTrashTitle, t.noTrashText), isTrash: true });
}

export function searchView(actions: Actions, text: string): View {
  return acrossCollections(actions, t.results(text), { documents: () => actions.library.search(text), empty: () => placeholder(SearchX, t.noResultsTitle, t.noResultsText) });
}

function breadcrumbs({ c, folder }: Place, title: string): HTMLElement {
  const above = ['', ...ancestry(folder)].slice(0, -1);
  const crumbs = above.map((path) => [h('a', { class: 'truncate', href: href({ page: 'folder', c, folder: path }) }, nameOf(path) || c), icon(ChevronRight)]);
  return h('div', { class: 'breadcrumbs' }, crumbs.length > 0 && h('nav', { 'aria-label': t.path }, crumbs), h('h1', { class: 'truncate' }, title));
}

export function folderView(actions: Actions, place: Place): View {
  const { library } = actions;
  const { c, folder } = place;
  const mayCreate = mayCreateIn(library.me, c);
  const source: ListSource = {
    documents: () => library.list(c, { folder, sort: order.get() ?? 'title' }),
    folders: async () => (await library.readFolders(c)).filter((path) => parentOf(path) === folder).map((path) => ({ c, folder: path })),
    empty: () => invitation(actions, mayCreate ? place : null, FolderOpen, t.emptyFolderTitle, t.emptyFolderText),
  };
  const list = new DocumentList(source, actions);
  const reload = () => void list.reload();
  const onchange = () => {
    order.set(sort.value as 'title' | 'changed');
    reload();
  };
  const sort = select([['title', t.byTitle], ['changed', t.byChanged]], order.get() ?? 'title', { 'aria-label': t.sort, onchange });
  const title = nameOf(folder) || c;
  const tools = h('div', { class: 'actions' }, sort, mayCreate && button(t.newFolder, { icon: FolderPlus, onclick: () => actions.newFolder(place) }));
  return { title, content: [h('div', { class: 'view-head' }, breadcrumbs(place, title), tools), list.element], reload };
}
