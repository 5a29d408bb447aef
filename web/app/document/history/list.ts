// The list beside a past version: the named versions, and a window of the entries around the one shown.
import { Tag, X } from 'lucide';
import type { NamedVersion } from 'rowlock-client';

import { button, icon, iconButton } from '../../ui/controls';
import { fill, h } from '../../ui/dom';
import { formatTime } from '../../ui/format';
import { colourOf, displayName } from '../../ui/people';
import { toastError } from '../../ui/toast';
import { t } from '../messages';
import { type Entry, pageOf, type Timeline } from './timeline';

const PAGES_AT_ONCE = 4;
const MAX_AUTHORS = 6;

type Summary = Omit<Entry, 'edits'> & { from: number };

export function authors(users: string[]): HTMLElement {
  const author = (user: string) => h('span', { class: 'author', style: { '--person': colourOf(user) } }, h('bdi', { class: 'truncate' }, displayName(user)));
  return h('span', { class: 'authors' }, users.slice(0, MAX_AUTHORS).map(author), users.length > MAX_AUTHORS && `+${users.length - MAX_AUTHORS}`);
}

export class VersionList {
  readonly element = h('aside', { class: 'versions', 'aria-label': t.versions });
  readonly #timeline: Timeline;
  readonly #choose: (version: number) => void;
  readonly #removeName: ((name: string) => Promise<void>) | undefined;
  /** The pages that are listed. */
  #pages = new Map<number, Summary[]>();
  #chosen = 0;

  constructor(timeline: Timeline, choose: (version: number) => void, removeName?: (name: string) => Promise<void>) {
    [this.#timeline, this.#choose, this.#removeName] = [timeline, choose, removeName];
  }

  /** With `anew`, because names have changed where entries end. */
  async show(version: number, anew = false): Promise<void> {
    this.#chosen = version;
    if (anew || !this.#pages.has(pageOf(version))) await this.#load(pageOf(Math.max(version, this.#timeline.first)), -1, new Map());
    this.#markChosen()?.scrollIntoView({ block: 'nearest' });
  }

  async #load(start: number, step: number, pages: Map<number, Summary[]>): Promise<void> {
    const wanted = Array.from({ length: PAGES_AT_ONCE }, (_, i) => start + i * step).filter((page) => this.#exists(page));
    const summarize = ({ edits, ...entry }: Entry) => ({ ...entry, from: edits[0]!.v });
    await Promise.all(wanted.map(async (page) => pages.set(page, (await this.#timeline.entriesOf(page)).map(summarize))));
    this.#pages = pages;
    this.#draw();
  }

  #exists(page: number): boolean {
    return page >= pageOf(this.#timeline.first) && page <= pageOf(this.#timeline.last);
  }

  #draw(): void {
    const numbers = [...this.#pages.keys()].sort((a, b) => b - a);
    const more = (label: string, page: number, step: number) => {
      const load = async () => {
        await this.#load(page, step, this.#pages);
        const nearest = this.#pages.get(page)?.at(step < 0 ? -1 : 0);
        this.element.querySelector<HTMLElement>(`.entries [data-to="${nearest?.to}"]`)?.focus();
      };
      return this.#exists(page) && button(label, { kind: 'quiet', onclick: () => load().catch(toastError) });
    };
    const { names } = this.#timeline;
    fill(
      this.element,
      names.length > 0 && [h('h3', {}, t.namedVersions), h('ul', {}, names.toReversed().map((name) => this.#named(name)))],
      h('h3', {}, t.allVersions),
      more(t.newer, numbers[0]! + 1, 1),
      h('ul', { class: 'entries' }, numbers.flatMap((page) => this.#pages.get(page)!.toReversed().map((entry) => this.#entry(entry)))),
      more(t.older, numbers.at(-1)! - 1, -1),
    );
    this.#markChosen();
  }

  #item(from: number, to: number, ...content: HTMLElement[]): HTMLElement {
    return h('button', { type: 'button', class: 'version', 'data-from': from, 'data-to': to, onclick: () => this.#choose(to) }, content);
  }

  #entry({ from, to, ts, users }: Summary): HTMLElement {
    const when = h('span', { class: 'when' }, formatTime(ts), to === this.#timeline.last && h('span', { class: 'badge' }, t.latest));
    return h('li', {}, this.#item(from, to, when, authors(users)));
  }

  #named({ name, v, user }: NamedVersion): HTMLElement {
    const remove = this.#removeName;
    const label = h('span', { class: 'when' }, icon(Tag), h('bdi', { class: 'truncate' }, name));
    return h('li', {}, this.#item(v - 1, v, label, authors([user])), remove && iconButton(X, t.removeName(name), { onclick: () => remove(name).catch(toastError) }));
  }

  #markChosen(): HTMLElement | undefined {
    const items = [...this.element.querySelectorAll<HTMLElement>('.version')];
    for (const item of items) item.ariaCurrent = String(Number(item.dataset.from) < this.#chosen && this.#chosen <= Number(item.dataset.to));
    return items.find((item) => item.ariaCurrent === 'true');
  }
}
