// The admins' view of the cluster, read anew each second while it is in sight.
import { ShieldAlert } from 'lucide';
import type { Api, Me, Member, Overview } from 'rowlock-client';

import { describeError } from '../errors';
import type { View } from '../home/views';
import { placeholder, spinner } from '../ui/controls';
import { type Child, fill, h } from '../ui/dom';
import { formatBytes, formatNumber } from '../ui/format';
import { t } from './messages';
import { type Reading, type Sample, sampleBetween } from './metrics';
import { plot, WINDOW_MS } from './plot';
import { Sessions } from './sessions';
import { table, tableRows } from './table';
import './cluster.css';

const INTERVAL_MS = 1000;
const NODE_PATIENCE_MS = 2000;

type Roster = Overview & { members: Member[] };

const badge = (kind: string, text: string) => h('span', { class: `badge ${kind}` }, text);
const tile = (label: string, figure: string, note: string) => h('div', { class: 'card tile' }, h('dt', {}, label), h('dd', { class: 'figure' }, figure), h('dd', { class: 'hint' }, note));

function health({ leader, members }: Roster): [kind: string, text: string] {
  if (leader === null) return ['danger', t.noLeader];
  return members.every((member) => member.reachable && !member.disk_full) ? ['success', t.healthy] : ['warning', t.degraded];
}

function memberCells(member: Member): Child[] {
  const { id, role, address, applied, lag, store_bytes, free_bytes, version } = member;
  const known = (number: number | undefined, format: (number: number) => string) => (number === undefined ? '–' : format(number));
  const state = role ? badge(role === 'leader' ? 'accent' : '', t[role]) : badge('danger', t.unreachable);
  return [
    h('strong', {}, t.node(id)),
    [state, member.disk_full && badge('danger', t.diskFull), member.stopping && badge('warning', t.stopping)],
    known(lag, formatNumber),
    known(applied, formatNumber),
    known(store_bytes, formatBytes),
    known(free_bytes, formatBytes),
    h('code', {}, address),
    version ?? '–',
  ];
}

class ClusterPage {
  readonly health = h('span', { role: 'status' });
  readonly problem = h('p', { class: 'problem', role: 'alert' });
  readonly body = h('div', { class: 'cluster' }, spinner(t.loading));
  readonly #tiles = h('dl', { class: 'tiles' });
  readonly #plots = h('div', { class: 'plots' });
  readonly #coverage = h('p', { class: 'hint' }, t.partial);
  readonly #members = table(t.members, [t.member, t.role, t.lag, t.applied, t.store, t.free, t.address, t.version], []);
  readonly #sessions: Sessions;
  readonly #stopping = new AbortController();
  #readings = new Map<string, Reading>();
  #readAtMs = 0;
  #samples: Sample[] = [];

  constructor(readonly api: Api) {
    this.#sessions = new Sessions(api);
    void this.#poll();
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #poll(): Promise<void> {
    const { signal } = this.#stopping;
    // The first rate should already be of all the nodes.
    await this.api.discover({ signal });
    while (!signal.aborted) {
      if (!document.hidden) await this.#refresh(signal);
      await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    }
  }

  async #refresh(signal: AbortSignal): Promise<void> {
    const [roster, sessions] = await Promise.allSettled([this.api.members({ signal, timeoutMs: 0 }), this.#sessions.refresh(signal), this.#measure()]);
    const failure = [roster, sessions].find((result) => result.status === 'rejected');
    setText(this.problem, failure ? t.outdated(describeError(failure.reason)) : '');
    const [kind, text] = roster.status === 'fulfilled' ? health(roster.value) : ['danger', t.noAnswer];
    this.health.className = `badge ${kind}`;
    setText(this.health, text);
    if (roster.status === 'fulfilled') this.#show(roster.value);
  }

  /** Each node counts only its own clients' requests. The page's origin may be a balancer, so later endpoints win. */
  async #measure(): Promise<void> {
    const read = async (endpoint: string) => {
      const options = { endpoint, signal: AbortSignal.timeout(NODE_PATIENCE_MS) };
      const [{ id }, metrics] = await Promise.all([this.api.status(options), this.api.metrics(options)]);
      return [String(id), new Map(Object.entries(metrics))] as const;
    };
    const nowMs = performance.now();
    const results = await Promise.allSettled(this.api.endpoints.map(read));
    const readings = new Map(results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : [])));
    const sample = sampleBetween(this.#readings, readings, (nowMs - this.#readAtMs) / 1000, nowMs);
    this.#samples = [...this.#samples, ...(sample ? [sample] : [])].filter(({ timeMs }) => nowMs - timeMs <= WINDOW_MS);
    [this.#readings, this.#readAtMs] = [readings, nowMs];
  }

  #show(roster: Roster): void {
    if (!this.#tiles.isConnected) {
      const section = (title: string, content: Child) => h('section', {}, h('h2', {}, title), content);
      fill(this.body, this.#tiles, this.#plots, this.#coverage, section(t.members, this.#members), section(t.sessionsAndLocks, this.#sessions.element));
    }
    this.#showTiles(roster);
    this.#coverage.hidden = roster.members.every(({ id, reachable }) => !reachable || this.#readings.has(String(id)));
    this.#members.querySelector('tbody')?.replaceChildren(...tableRows(roster.members.map(memberCells)));
    fill(
      this.#plots,
      plot(t.rate, this.#samples, [[t.writes, 'writesPerSecond'], [t.reads, 'readsPerSecond']], this.#readAtMs),
      plot(t.latency, this.#samples, [[t.median, 'medianMs'], [t.slow, 'slowMs']], this.#readAtMs),
    );
  }

  #showTiles({ leader, term, members }: Roster): void {
    const voters = members.filter((member) => member.votes);
    const up = voters.filter((member) => member.reachable).length;
    const figures = (name: string) => [...this.#readings.values()].map((reading) => reading.get(name) ?? 0);
    fill(
      this.#tiles,
      tile(t.leader, leader === null ? t.none : t.node(leader), t.term(term)),
      tile(t.votersUp, `${up} / ${voters.length}`, t.canLose(up - Math.floor(voters.length / 2) - 1)),
      tile(t.connections, formatNumber(figures('rowlock_clients').reduce((sum, count) => sum + count, 0)), t.measured(this.#readings.size)),
      tile(t.sessions, formatNumber(Math.max(0, ...figures('rowlock_sessions'))), t.lockCount(Math.max(0, ...figures('rowlock_locks')))),
    );
  }
}

/** A screen reader speaks a live region each time that it is written. */
function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function clusterView(api: Api, me: Me): View {
  const page = me.admin ? new ClusterPage(api) : null;
  const head = h('div', { class: 'view-head cluster-head' }, h('h1', {}, t.title), page?.health);
  const content = [head, page ? [page.problem, page.body] : placeholder(ShieldAlert, t.adminsTitle, t.adminsText)];
  return { title: t.title, content, stop: () => page?.stop() };
}
