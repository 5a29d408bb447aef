// Latency against time, as SVG, with a lane for each kind of fault below it.
import { html } from './html.js';

const LEFT = 130;
const TOP = 10;
const HEIGHT = 300;
const LANE = 16;
const MIN_WIDTH = 1000;
const MAX_WIDTH = 12_000;
const PIXELS_PER_SECOND = 6;
const DOT = 3;
const DECADES = ['0.1 ms', '1 ms', '10 ms', '100 ms', '1 s', '10 s', '100 s'];

const yOfDecade = (decade) => TOP + HEIGHT * (1 - decade / (DECADES.length - 1));
const yOf = (ms) => yOfDecade(Math.min(Math.max(Math.log10(ms) + 1, 0), DECADES.length - 1));
const snap = (position) => Math.round(position / DOT) * DOT;

/** One dot for all that fall on the same spot, so that a long run stays small. */
function dots(ops, type, xOf) {
  const spots = new Set(ops.filter((op) => op.type === type).map(({ start, end }) => `M${snap(xOf(start))} ${snap(yOf(end - start))}h0`));
  return html`<path class="dots ${type}" d="${[...spots].join('')}"/>`;
}

export function plotLatency(ops, faults) {
  const duration = ops.reduce((latest, { end }) => Math.max(latest, end), 1000);
  const width = Math.min(Math.max((duration / 1000) * PIXELS_PER_SECOND, MIN_WIDTH), MAX_WIDTH);
  const xOf = (ms) => Math.round(LEFT + (width * ms) / duration);
  const names = [...new Set(faults.map(({ name }) => name))].sort();
  const laneOf = (name) => TOP + HEIGHT + 26 + LANE * names.indexOf(name);
  const step = [1, 2, 5, 10, 30, 60, 300].find((seconds) => xOf(seconds * 1000) - LEFT >= 60) ?? 3600;
  const ticks = Array.from({ length: Math.floor(duration / 1000 / step) + 1 }, (_, index) => index * step);

  return html`<svg width="${LEFT + width + 30}" height="${TOP + HEIGHT + 30 + LANE * names.length}" role="img" aria-label="Latency against time">
    ${faults.map(({ name, detail, start, time }) => {
      const span = html`x="${xOf(start)}" width="${Math.max(xOf(time) - xOf(start), 1)}"`;
      return html`<rect class="shade" ${span} y="${TOP}" height="${HEIGHT}"/>
        <rect class="fault" ${span} y="${laneOf(name)}" height="${LANE - 4}"><title>${name}: ${detail}</title></rect>`;
    })}
    ${DECADES.map((label, decade) => html`<path class="grid" d="M${LEFT} ${yOfDecade(decade)}h${width}"/>
      <text x="${LEFT - 8}" y="${yOfDecade(decade) + 4}" text-anchor="end">${label}</text>`)}
    ${ticks.map((second) => html`<text x="${xOf(second * 1000)}" y="${TOP + HEIGHT + 16}" text-anchor="middle">${second} s</text>`)}
    ${names.map((name) => html`<text x="${LEFT - 8}" y="${laneOf(name) + 10}" text-anchor="end">${name}</text>`)}
    ${['ok', 'fail', 'info'].map((type) => dots(ops, type, xOf))}
  </svg>`;
}
