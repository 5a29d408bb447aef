// The margin: who holds each row, and whose cursor is in it.
import { Lock } from 'lucide';

import { icon } from '../ui/controls';
import { fill, h } from '../ui/dom';
import { withMenu } from '../ui/menu';
import { avatar, colourOf, displayName } from '../ui/people';
import type { Cursor } from './cursors';
import type { Editor } from './editor';
import type { LockedRows, Locking } from './locking';
import { t } from './messages';

const MAX_FACES_IN_A_ROW = 2;

export class Gutter {
  readonly element = h('div', { class: 'gutter' });
  readonly #faces = this.element.appendChild(h('div', { 'aria-hidden': true }));
  /** By fence. They are kept between frames, since one may have the focus or an open menu. */
  readonly #bands = new Map<number, HTMLElement>();
  readonly #locking: Locking;
  #drawnFaces = '';

  constructor(locking: Locking) {
    this.#locking = locking;
    locking.blocked.on(({ fence }) => this.#bands.get(fence)?.animate({ backgroundColor: ['color-mix(in srgb, var(--person) 32%, transparent)'], offset: [0] }, 500));
  }

  /** Measures, and returns what draws. */
  measure({ view, content }: Editor, cursors: Cursor[], origin: DOMRect): () => void {
    const { all } = this.#locking;
    const [from, to] = all.length ? view.rowsNearWindow() : [0, 0];
    const near = all.filter(({ first, last }) => first <= to && last >= from);
    const locks = near.map((lock) => ({ lock, top: view.boundsOf(lock.first).top, bottom: view.boundsOf(lock.last).bottom }));

    const rows = new Map<number, Set<string>>();
    for (const { user, to } of cursors) {
      const row = content.rowAt(to);
      // The lock's own mark stands there.
      if (view.isLaidOut(row) && !locks.some(({ lock }) => lock.first === row)) rows.set(row, (rows.get(row) ?? new Set<string>()).add(user));
    }
    const faces = [...rows].map(([row, users]) => ({ top: view.firstLineMiddle(row) - origin.top, users: [...users].sort().slice(0, MAX_FACES_IN_A_ROW) }));
    const middles = locks.map(({ lock, top }) => (view.isLaidOut(lock.first) ? view.firstLineMiddle(lock.first) - top : 0));

    return () => {
      const fences = new Set(near.map(({ fence }) => fence));
      for (const [fence, band] of this.#bands) {
        if (fences.has(fence)) continue;
        band.remove();
        this.#bands.delete(fence);
      }
      locks.forEach(({ lock, top, bottom }, i) => this.#place(lock, top - origin.top, bottom - top, middles[i]!));
      this.#drawFaces(faces);
    };
  }

  #place(lock: LockedRows, top: number, height: number, middle: number): void {
    const { fence, holder, mine } = lock;
    let band = this.#bands.get(fence);
    if (!band) {
      const mark = withMenu(h('button', { type: 'button', class: 'lock-mark' }, icon(Lock), h('span', { class: 'truncate', dir: 'auto' }, mine ? t.you : displayName(holder))), () => this.#locking.menuOf(fence));
      band = this.element.appendChild(h('div', { class: mine ? 'lock-band mine' : 'lock-band', style: { '--person': colourOf(holder) } }, mark));
      this.#bands.set(fence, band);
    }
    Object.assign(band.style, { top: `${top}px`, height: `${height}px` });
    const mark = band.firstElementChild as HTMLElement;
    mark.style.top = `${middle}px`;
    const label = this.#locking.describe(lock);
    if (mark.title !== label) mark.title = mark.ariaLabel = label;
  }

  #drawFaces(faces: { top: number; users: string[] }[]): void {
    const drawn = JSON.stringify(faces);
    if (drawn === this.#drawnFaces) return;
    this.#drawnFaces = drawn;
    const group = ({ top, users }: (typeof faces)[number]) => h('div', { class: 'row-faces', title: t.editingHere(users.map(displayName).join(', ')), style: { top: `${top}px` } }, users.map(avatar));
    fill(this.#faces, faces.map(group));
  }
}
