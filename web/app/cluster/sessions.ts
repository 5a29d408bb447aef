// The live sessions and their locks, with a way to end either.
import { X } from 'lucide';
import type { Api, SessionRecord } from 'rowlock-client';

import { keyOf } from '../home/library';
import { href } from '../routes';
import { button, iconButton } from '../ui/controls';
import { confirmDialog } from '../ui/dialog';
import { fill, h } from '../ui/dom';
import { avatar, displayName } from '../ui/people';
import { t } from './messages';
import { table } from './table';

const PAGE_SIZE = 100;
const LOCKS_SHOWN = 20;

type Lock = SessionRecord['locks'][number];

export class Sessions {
  readonly element = h('div', { class: 'sessions' });
  /** Of the documents that have locks now. */
  #titles = new Map<string, string>();
  #pages = 1;
  #shape = '';

  constructor(readonly api: Api) {}

  /** Stale, so that it shows without a quorum, and adds nothing to the plot of reads. */
  async refresh(signal?: AbortSignal): Promise<void> {
    const sessions: SessionRecord[] = [];
    let after: string | undefined;
    for (let count = 0; count < this.#pages; count++) {
      const page = await this.api.sessions({ limit: PAGE_SIZE, after }, { signal, stale: true, timeoutMs: 0 });
      sessions.push(...page.sessions);
      after = page.next ?? undefined;
      if (after === undefined) break;
    }
    await this.#readTitles(sessions, signal);
    this.#show(sessions, after !== undefined);
  }

  async #readTitles(sessions: SessionRecord[], signal?: AbortSignal): Promise<void> {
    const documents = new Map(sessions.flatMap(({ locks }) => locks.slice(0, LOCKS_SHOWN)).flatMap((lock) => ('name' in lock ? [] : [[keyOf(lock), lock]])));
    const titleOf = ({ c, d }: { c: string; d: string }) => this.api.document(c, d).meta({ signal, stale: true, timeoutMs: 0 }).then(({ title }) => title, () => d);
    this.#titles = new Map(await Promise.all([...documents].map(async ([key, lock]) => [key, this.#titles.get(key) ?? (await titleOf(lock))] as const)));
  }

  /** The rows are rebuilt only when they change, so that their buttons keep the focus. */
  #show(sessions: SessionRecord[], hasMore: boolean): void {
    const shape = JSON.stringify([hasMore, sessions.map(({ session, locks }) => [session, locks])]);
    if (shape !== this.#shape) {
      const columns = [t.user, t.session, t.left, t.locks, h('span', { class: 'visually-hidden' }, t.actions)];
      const content = sessions.length ? table(t.sessionsAndLocks, columns, sessions.map((session) => this.#cells(session))) : h('p', { class: 'muted' }, t.noSessions);
      fill(this.element, content, hasMore && button(t.more, { onclick: () => this.#pages++ }));
    }
    this.#shape = shape;
    this.element.querySelectorAll('.time-left').forEach((cell, i) => fill(cell, t.seconds(Math.ceil((sessions[i]?.left ?? 0) / 1000))));
  }

  #cells({ session, user, locks }: SessionRecord): HTMLElement[] {
    const name = displayName(user);
    const end = () => confirmDialog({ title: t.endTitle, text: t.endText(name), action: t.end, isDangerous: true }, () => this.api.endSession(session));
    const hidden = locks.length - LOCKS_SHOWN;
    return [
      h('span', { class: 'person' }, avatar(user), h('bdi', { class: 'truncate' }, name)),
      h('code', {}, session),
      h('span', { class: 'time-left' }),
      h('ul', { class: 'lock-list' }, locks.slice(0, LOCKS_SHOWN).map((lock) => this.#lock(name, lock)), hidden > 0 && h('li', { class: 'muted' }, `+${hidden}`)),
      button(t.end, { 'aria-label': t.endOf(name), onclick: end }),
    ];
  }

  #lock(user: string, lock: Lock): HTMLElement {
    const { fence, held } = lock;
    const where = 'name' in lock ? lock.name : `${lock.c} / ${this.#titles.get(keyOf(lock)) ?? lock.d}`;
    const question = { title: t.breakTitle, text: t.breakText(user, where), action: t.breakLock, isDangerous: true };
    const breakIt = () => confirmDialog(question, () => ('name' in lock ? this.api.locks.break(lock.name, fence) : this.api.document(lock.c, lock.d).breakLock(fence)));
    const link = 'name' in lock ? h('code', { class: 'truncate' }, where) : h('a', { class: 'truncate', href: href({ page: 'document', c: lock.c, d: lock.d }) }, where);
    return h('li', {}, link, held ? iconButton(X, t.breakOf(where), { onclick: breakIt }) : h('span', { class: 'badge warning' }, t.waiting));
  }
}
