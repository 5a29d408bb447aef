// The places to go to. Folders unfold along the way to the one that is open.
import { Clock, Folder, FolderOpen, type IconNode, Library as LibraryIcon, Plus, Server, Trash2, Users } from 'lucide';

import { type HomeRoute, href, type Place } from '../routes';
import { icon, iconButton } from '../ui/controls';
import { type Child, h } from '../ui/dom';
import type { Actions } from './actions';
import { ancestry, byName, nameOf, parentOf } from './library';
import { t } from './messages';
import { mayCreateAnywhere } from './rights';
import { creationButtons } from './views';

function entry(target: HomeRoute, current: HomeRoute, shapes: IconNode, label: string, below?: Child): HTMLElement {
  const link = h('a', { href: href(target), 'aria-current': href(target) === href(current) ? 'page' : null }, icon(shapes), h('bdi', { class: 'truncate' }, label));
  return h('li', {}, link, below);
}

function subfolders(paths: string[], parent: string, open: HomeRoute & Place): Child {
  const unfolded = ancestry(open.folder);
  const children = [...new Set([...paths, ...unfolded])].filter((path) => parentOf(path) === parent);
  const entries = children.map((folder) => {
    const isUnfolded = unfolded.includes(folder);
    return entry({ page: 'folder', c: open.c, folder }, open, isUnfolded ? FolderOpen : Folder, nameOf(folder), isUnfolded && subfolders(paths, folder, open));
  });
  return entries.length > 0 && h('ul', {}, entries);
}

/** `target` is where new documents go. */
export function sidebarContent(actions: Actions, route: HomeRoute, target: Place | null): Child {
  const { me, collections, folders } = actions.library;
  const open = route.page === 'folder' ? route : null;
  const names = [...new Set([...collections, ...(open ? [open.c] : [])])].sort(byName);
  const collection = (c: string) => entry({ page: 'folder', c, folder: '' }, route, LibraryIcon, c, open?.c === c && subfolders(folders.get(c) ?? [], '', open));
  return [
    target && h('div', { class: 'sidebar-actions' }, creationButtons(actions, target)),
    h(
      'ul',
      {},
      entry({ page: 'recent' }, route, Clock, t.recent),
      entry({ page: 'shared' }, route, Users, t.shared),
      entry({ page: 'trash' }, route, Trash2, t.trash),
      me.admin && entry({ page: 'cluster' }, route, Server, t.cluster),
    ),
    names.length > 0 && [
      h('div', { class: 'sidebar-heading' }, t.collections, mayCreateAnywhere(me) && iconButton(Plus, t.newCollection, { onclick: () => actions.newCollection() })),
      h('ul', { 'aria-label': t.collections }, names.map(collection)),
    ],
  ];
}
