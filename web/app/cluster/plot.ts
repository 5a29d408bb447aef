// A line plot of the last minutes. Its legend gives the latest figures as text.
import { h, svg } from '../ui/dom';
import { formatNumber } from '../ui/format';
import { t } from './messages';
import type { Sample } from './metrics';

const MINUTES = 2;
export const WINDOW_MS = MINUTES * 60_000;
/** Samples further apart than this have a gap between them. */
const GAP_MS = 5000;

export type Series = [label: string, figure: Exclude<keyof Sample, 'timeMs'>];

/** 1, 2 or 5 times a power of ten. */
function roundUp(number: number): number {
  const power = 10 ** Math.floor(Math.log10(number));
  return power * ([1, 2, 5].find((factor) => factor * power >= number) ?? 10);
}

/** In a box of 100 by 100. Each run starts with a dot, so that a lone sample shows. */
function pathOf(samples: Sample[], [, figure]: Series, top: number, nowMs: number): string {
  const steps = samples.map((sample, i) => {
    const [number, before] = [sample[figure], samples[i - 1]];
    if (number === null) return '';
    const point = `${(100 - (100 * (nowMs - sample.timeMs)) / WINDOW_MS).toFixed(2)} ${(100 - (100 * number) / top).toFixed(2)}`;
    return before && before[figure] !== null && sample.timeMs - before.timeMs < GAP_MS ? `L${point}` : `M${point}h0`;
  });
  return steps.join('');
}

export function plot(title: string, samples: Sample[], series: Series[], nowMs: number): HTMLElement {
  const top = roundUp(Math.max(2, ...samples.flatMap((sample) => series.map(([, figure]) => sample[figure] ?? 0))));
  const legend = series.map(([label, figure]) => {
    const latest = samples.at(-1)?.[figure] ?? null;
    return h('li', {}, `${label} `, h('strong', {}, latest === null ? '–' : formatNumber(latest, 1)));
  });
  const lines = series.map((one) => svg('path', { d: pathOf(samples, one, top, nowMs) }));
  return h(
    'figure',
    { class: 'card plot' },
    h('figcaption', {}, h('h2', {}, title), h('ul', {}, legend)),
    h(
      'div',
      { class: 'plot-area', 'aria-hidden': true },
      h('div', { class: 'plot-y' }, [top, top / 2, 0].map((tick) => h('span', {}, formatNumber(tick, 1)))),
      svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' }, svg('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' }), svg('g', {}, lines)),
      h('div', { class: 'plot-x' }, [t.minutesAgo(MINUTES), t.minutesAgo(MINUTES / 2), t.now].map((tick) => h('span', {}, tick))),
    ),
  );
}
