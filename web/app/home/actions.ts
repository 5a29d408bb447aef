// What can be done to a document from a list. `changed` reloads the page's lists.
import { ArchiveRestore, Copy, ExternalLink, FolderInput, Pencil, Trash2, UserPlus } from 'lucide';
import type { Meta } from 'rowlock-client';

import { href, navigate, type Place } from '../routes';
import { openShareDialog } from '../share/dialog';
import { field, select } from '../ui/controls';
import { confirmDialog, formDialog, promptDialog } from '../ui/dialog';
import { h } from '../ui/dom';
import type { MenuItem } from '../ui/menu';
import { toast } from '../ui/toast';
import { exportItems } from './export';
import { describePlace, inside, type Library } from './library';
import { t } from './messages';
import { mayManage } from './rights';

export const openAction = ({ c, d }: Pick<Meta, 'c' | 'd'>) => ({ label: t.openIt, run: () => navigate({ page: 'document', c, d }) });

function checkName(name: string): string {
  if (name.includes('/') || name === '.' || name === '..') throw new Error(t.badName);
  return name;
}

export class Actions {
  #isCreating = false;

  constructor(readonly library: Library, readonly changed: () => void) {}

  #document({ c, d }: Meta) {
    return this.library.api.document(c, d);
  }

  menuOf(meta: Meta): MenuItem[] {
    const { api, me, writableCollections } = this.library;
    const manages = mayManage(me, meta);
    if (meta.trashed) {
      return [
        manages && { label: t.restore, icon: ArchiveRestore, run: () => this.#restore(meta) },
        meta.role === 'owner' && { label: t.purge, icon: Trash2, isDangerous: true, run: () => this.#purge(meta) },
      ];
    }
    return [
      { label: t.open, icon: ExternalLink, run: () => open(href({ page: 'document', c: meta.c, d: meta.d }), '_blank', 'noopener') },
      meta.role === 'owner' && { label: t.share, icon: UserPlus, run: () => openShareDialog(api, meta) },
      meta.role !== 'viewer' && { label: t.rename, icon: Pencil, run: () => this.#rename(meta) },
      manages && meta.folder !== undefined && { label: t.move, icon: FolderInput, run: () => this.#move(meta) },
      writableCollections.length > 0 && { label: t.copy, icon: Copy, run: () => this.#copy(meta) },
      'separator',
      ...exportItems(api, meta),
      'separator',
      manages && { label: t.moveToTrash, icon: Trash2, isDangerous: true, run: () => this.#trash(meta) },
    ];
  }

  /** A double click makes one. */
  async create({ c, folder }: Place): Promise<void> {
    if (this.#isCreating) return;
    this.#isCreating = true;
    try {
      const { d } = await this.library.api.create(c, { title: t.untitled, folder, text: '\n' });
      this.library.noteUsed(c);
      navigate({ page: 'document', c, d });
    } finally {
      this.#isCreating = false;
    }
  }

  /** A folder exists through its documents, so a new one is only a place to go to. */
  async newFolder({ c, folder }: Place): Promise<void> {
    await promptDialog({ title: t.newFolder, label: t.name, action: t.create }, (name) => navigate({ page: 'folder', c, folder: inside(folder, checkName(name)) }));
  }

  async newCollection(): Promise<void> {
    await promptDialog({ title: t.newCollection, label: t.name, action: t.create }, async (c) => {
      // The cluster refuses to list a name that it would not take.
      await this.library.api.list(checkName(c), { limit: 1 });
      navigate({ page: 'folder', c, folder: '' });
    });
  }

  async #rename(meta: Meta): Promise<void> {
    const question = { title: t.rename, label: t.title, value: meta.title, action: t.rename };
    if (await promptDialog(question, (title) => this.#document(meta).setMeta({ title }))) this.changed();
  }

  async #move(meta: Meta): Promise<void> {
    const folders = await this.library.readFolders(meta.c);
    const existing = select([['', t.topLevel(meta.c)], ...folders.map((path): [string, string] => [path, path.replaceAll('/', ' / ')])], meta.folder ?? '');
    const fresh = h('input', { class: 'input', autocomplete: 'off', dir: 'auto' });
    const moveTo = async (folder: string | undefined) => {
      await this.#document(meta).setMeta({ folder });
      this.changed();
    };
    await formDialog({ title: t.moveTitle(meta.title), action: t.move }, [field(t.folder, existing), field(t.newFolderInside, fresh)], async () => {
      const folder = inside(existing.value, checkName(fresh.value.trim()));
      await moveTo(folder);
      toast(t.moved(describePlace({ c: meta.c, folder })), { action: { label: t.undo, run: () => moveTo(meta.folder) } });
    });
  }

  async #copy(meta: Meta): Promise<void> {
    const title = h('input', { class: 'input', value: t.copyOf(meta.title), required: true, autocomplete: 'off', dir: 'auto' });
    const collection = select(this.library.writableCollections.map((c) => [c, c]), meta.c);
    await formDialog({ title: t.copy, action: t.copy }, [field(t.title, title, t.copyHint), field(t.collection, collection)], async () => {
      const c = collection.value;
      const made = await this.#document(meta).copy({ c, title: title.value.trim(), folder: c === meta.c ? meta.folder : '' });
      toast(t.copied(title.value.trim()), { action: openAction(made) });
      this.changed();
    });
  }

  async #trash(meta: Meta): Promise<void> {
    await this.#document(meta).delete();
    toast(t.trashed(meta.title), { action: { label: t.undo, run: () => this.#restore(meta) } });
    this.changed();
  }

  async #restore(meta: Meta): Promise<void> {
    await this.#document(meta).undelete();
    toast(t.restored(meta.title), { action: openAction(meta) });
    this.changed();
  }

  async #purge(meta: Meta): Promise<void> {
    const question = { title: t.purgeTitle, text: t.purgeText(meta.title), action: t.purge, isDangerous: true };
    if (!(await confirmDialog(question, () => this.#document(meta).purge()))) return;
    toast(t.purged(meta.title));
    this.changed();
  }
}
