// Other people's carets, names and selections, drawn over the text.
import { h } from '../ui/dom';
import { colourOf, displayName } from '../ui/people';
import type { Editor } from './editor';
import type { People, Visitor } from './people';

const MAX_SHOWN = 40;
/** So that one user with many ids cannot crowd the others out. */
const MAX_OF_ONE_USER = 3;
const NAME_SHOWN_MS = 4000;
const NAME_WIDTH = 140;

export interface Cursor extends Visitor {
  id: string;
  from: number;
  to: number;
}

/** The most recently active cursors, within the text. */
export function cursorsToShow({ content }: Editor, people: People): Cursor[] {
  const counts = new Map<string, number>();
  const cursors: Cursor[] = [];
  for (const [id, visitor] of [...people.visitors].sort(([, a], [, b]) => b.activeAt - a.activeAt)) {
    const count = counts.get(visitor.user) ?? 0;
    if (!visitor.cursor || count === MAX_OF_ONE_USER) continue;
    counts.set(visitor.user, count + 1);
    const { index, length } = visitor.cursor;
    if (cursors.push({ ...visitor, id, from: Math.min(index, content.length), to: Math.min(index + length, content.length) }) === MAX_SHOWN) break;
  }
  return cursors;
}

function caretBounds({ view }: Editor, index: number): { left: number; top: number; height: number } | undefined {
  const row = view.content.rowAt(index);
  return view.isLaidOut(row) ? (view.quill.selection.getBounds(view.content.toShown(index)) ?? undefined) : undefined;
}

export class Cursors {
  readonly element = h('div', { class: 'cursors', 'aria-hidden': true });
  readonly #carets = new Map<string, { caret: HTMLElement; activeAt: number; timer?: number }>();
  /** A highlight for each colour paints the selections, so their size costs nothing. */
  readonly #highlights = new Map<string, Highlight>();
  readonly #styles = new CSSStyleSheet();

  constructor(signal: AbortSignal) {
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, this.#styles];
    signal.addEventListener('abort', () => {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((styles) => styles !== this.#styles);
      for (const name of this.#highlights.keys()) CSS.highlights.delete(name);
    });
  }

  /** Measures, and returns what draws, so that the page is laid out only once. */
  measure(editor: Editor, cursors: Cursor[], origin: DOMRect): () => void {
    const places = cursors.map((cursor) => caretBounds(editor, cursor.to));
    return () => {
      for (const [id, { caret }] of this.#carets) {
        if (cursors.some((cursor) => cursor.id === id)) continue;
        caret.remove();
        this.#carets.delete(id);
      }
      for (const highlight of this.#highlights.values()) highlight.clear();
      cursors.forEach((cursor, i) => {
        if (cursor.to > cursor.from) this.#highlight(colourOf(cursor.user))?.add(editor.view.rangeBetween(cursor.from, cursor.to));
        const [caret, place] = [this.#caret(cursor), places[i]];
        caret.hidden = !place;
        if (!place) return;
        Object.assign(caret.style, { translate: `${place.left - origin.left}px ${place.top - origin.top}px`, height: `${place.height}px` });
        caret.classList.toggle('flipped', origin.right - place.left < NAME_WIDTH);
      });
    };
  }

  #caret({ id, user, activeAt }: Cursor): HTMLElement {
    let entry = this.#carets.get(id);
    if (!entry) {
      const caret = h('div', { class: 'caret', style: { '--person': colourOf(user) } }, h('span', { class: 'caret-name truncate', dir: 'auto' }, displayName(user)));
      this.#carets.set(id, (entry = { caret: this.element.appendChild(caret), activeAt: -1 }));
    }
    const { caret } = entry;
    if (entry.activeAt !== activeAt) {
      clearTimeout(entry.timer);
      caret.classList.add('active');
      Object.assign(entry, { activeAt, timer: setTimeout(() => caret.classList.remove('active'), NAME_SHOWN_MS) });
    }
    return caret;
  }

  #highlight(colour: string): Highlight | undefined {
    const name = `person-${colour.slice(1)}`;
    if (!this.#highlights.has(name) && 'highlights' in CSS) {
      this.#highlights.set(name, new Highlight());
      CSS.highlights.set(name, this.#highlights.get(name)!);
      this.#styles.insertRule(`.text ::highlight(${name}) { background-color: color-mix(in srgb, ${colour} 28%, transparent); }`);
    }
    return this.#highlights.get(name);
  }
}
