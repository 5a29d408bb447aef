// The history: a past version with its changes marked, a slider over all versions, and the list.
import { ArrowLeft, ChevronLeft, ChevronRight, CircleAlert, FileWarning, RotateCcw, Tag, Trash2 } from 'lucide';
import type { LiveDocument } from 'rowlock-client';

import { describeError } from '../../errors';
import { button, iconButton, placeholder, spinner } from '../../ui/controls';
import { confirmDialog, promptDialog } from '../../ui/dialog';
import { fill, h } from '../../ui/dom';
import { formatNumber, formatTime } from '../../ui/format';
import { toast } from '../../ui/toast';
import { jsonView } from '../json';
import { t } from '../messages';
import { TooLarge } from '../model/content';
import { markOf } from '../model/marks';
import { writeWhole } from '../strict';
import { View } from '../view/view';
import './history.css';
import { authors, VersionList } from './list';
import { type Entry, type Picture, Timeline } from './timeline';

export class HistoryPage {
  readonly element: HTMLElement;
  readonly #live: LiveDocument<unknown, unknown>;
  readonly #close: () => void;
  readonly #signal: AbortSignal;
  readonly #timeline: Timeline;
  readonly #list: VersionList;
  readonly #back: HTMLElement;
  readonly #caption = h('div', { class: 'caption' });
  readonly #slider: HTMLInputElement = h('input', { type: 'range', 'aria-label': t.version, disabled: true, oninput: () => this.#choose(this.#slider.valueAsNumber) });
  readonly #showsChanges = h('input', { type: 'checkbox', checked: true, onchange: () => this.#choose(this.#wanted) });
  readonly #stage = h('div', { class: 'scroller' }, spinner(t.loading));
  readonly #name = button(t.nameVersion, { icon: Tag, disabled: true, onclick: () => this.#askForName() });
  readonly #restore = button(t.restore, { icon: RotateCcw, kind: 'primary', disabled: true, onclick: () => this.#askToRestore() });
  #view: View | undefined;
  #wanted = 0;
  #isStale = false;
  #isLoading = false;

  constructor(live: LiveDocument<unknown, unknown>, canEdit: boolean, close: () => void, signal: AbortSignal) {
    [this.#live, this.#close, this.#signal] = [live, close, signal];
    this.#timeline = new Timeline(live.api, signal);
    this.#list = new VersionList(this.#timeline, (version) => this.#choose(version), canEdit ? (name) => this.#changeNames(live.api.deleteName(name)) : undefined);
    this.#back = iconButton(ArrowLeft, t.backToDocument, { onclick: close });
    const step = (by: number) => () => this.#slider.disabled || this.#choose(Math.max(this.#timeline.first, Math.min(this.#wanted + by, this.#timeline.last)));
    this.element = h(
      'section',
      { class: 'history', 'aria-label': t.history, onkeydown: (event) => event.key === 'Escape' && close() },
      h('div', { class: 'history-bar' }, this.#back, this.#caption, canEdit && [this.#name, this.#restore]),
      h(
        'div',
        { class: 'history-slider' },
        iconButton(ChevronLeft, t.earlier, { onclick: step(-1) }),
        this.#slider,
        iconButton(ChevronRight, t.later, { onclick: step(1) }),
        h('label', {}, this.#showsChanges, t.showChanges),
      ),
      h('div', { class: 'history-body' }, this.#stage, this.#list.element),
    );
    fill(this.#caption, h('h2', {}, t.history));
    void this.#start();
  }

  focus(): void {
    this.#back.focus();
  }

  async #start(): Promise<void> {
    try {
      await this.#timeline.load(this.#live.shared.version ?? 0);
      const { first, last } = this.#timeline;
      Object.assign(this.#slider, { min: first, max: last, disabled: false });
      this.#choose(last);
    } catch (error) {
      this.#showFailure(error, () => this.#start());
    }
  }

  /** While the slider is dragged, only one version is fetched at a time, and then the latest that was asked for. */
  #choose(version: number): void {
    this.#slider.valueAsNumber = this.#wanted = version;
    this.#isStale = true;
    if (!this.#isLoading) void this.#catchUp();
  }

  async #catchUp(): Promise<void> {
    this.#setLoading(true);
    while (this.#isStale && !this.#signal.aborted) {
      this.#isStale = false;
      const version = this.#wanted;
      try {
        const entry = await this.#timeline.entryAt(version);
        this.#describe(version, entry);
        this.#draw(await this.#timeline.pictureOf(version, entry, this.#showsChanges.checked));
        if (!this.#isStale) await this.#list.show(version);
      } catch (error) {
        this.#showFailure(error, () => this.#choose(version));
      }
    }
    this.#setLoading(false);
  }

  #setLoading(isLoading: boolean): void {
    this.#isLoading = isLoading;
    this.#stage.ariaBusy = String(isLoading);
    this.#name.disabled = false;
    this.#restore.disabled = this.#wanted === this.#live.shared.version;
  }

  #describe(version: number, entry: Entry | undefined): void {
    const name = this.#timeline.names.find(({ v }) => v === version)?.name;
    const when = entry && formatTime(entry.ts);
    const place = t.versionOf(formatNumber(version), formatNumber(this.#timeline.last));
    this.#slider.ariaValueText = [place, when].filter(Boolean).join(', ');
    const detail = h('p', { class: 'muted' }, h('span', {}, name && when ? `${when} · ${place}` : place), entry && authors(entry.users));
    fill(this.#caption, h('h2', { class: 'truncate' }, h('bdi', {}, name ?? when ?? t.history)), detail);
  }

  #draw(picture: Picture): void {
    if (picture.kind === 'deleted') return fill(this.#stage, placeholder(Trash2, t.deletedThen, t.deletedThenText));
    if (picture.kind === 'json') return fill(this.#stage, h('div', { class: 'paper' }, jsonView(picture.data)));
    const { isRich } = picture.type;
    if (this.#view?.isRich !== isRich || !this.#view.element.isConnected) {
      this.#view = new View({ isRich, label: t.pastVersion, markOf });
      fill(this.#stage, h('div', { class: 'paper' }, this.#view.element));
    }
    this.#view.load(picture.content);
    const change = this.#view.element.querySelector('ins, del, mark');
    const [bounds, stage] = [change?.getBoundingClientRect(), this.#stage.getBoundingClientRect()];
    if (bounds && (bounds.top < stage.top || bounds.top > stage.bottom - 40)) change!.scrollIntoView({ block: 'center' });
  }

  #showFailure(error: unknown, retry: () => unknown): void {
    const failure = placeholder(CircleAlert, t.historyFailed, describeError(error), button(t.tryAgain, { onclick: retry }));
    fill(this.#stage, error instanceof TooLarge ? placeholder(FileWarning, t.tooLarge, t.versionTooLargeText) : failure);
  }

  async #changeNames(change: Promise<unknown>): Promise<void> {
    await change;
    await this.#timeline.loadNames();
    await this.#list.show(this.#wanted, true);
    this.#choose(this.#wanted);
  }

  #askForName(): Promise<boolean> {
    const version = this.#wanted;
    return promptDialog({ title: t.nameVersion, label: t.versionName, action: t.save }, (name) => {
      // The server would move the name, and so lose the version that had it.
      if (this.#timeline.names.some((other) => other.name === name && other.v !== version)) throw new Error(t.nameTaken);
      return this.#changeNames(this.#live.api.setName(name, version));
    });
  }

  async #askToRestore(): Promise<void> {
    const v = this.#wanted;
    const restore = () => writeWhole(this.#live, () => this.#live.api.restore({ v }));
    if (!(await confirmDialog({ title: t.restoreTitle, text: t.restoreText, action: t.restore }, restore))) return;
    toast(t.restored(formatNumber(v)));
    this.#close();
  }
}
