// Draws SVG files under build/bench, through gnuplot.
import { execFileSync } from 'node:child_process';
import { formatNumber, saveReport } from './report.js';

const [OURS, THEIRS] = [0x2563eb, 0x9ca3af];
const LINE_COLOURS = ['#2563eb', '#d97706', '#059669', '#9333ea', '#dc2626'];

const quoted = (text) => JSON.stringify(text);
const block = (name, rows) => [`$${name} << END`, ...rows.map((row) => row.join(' ')), 'END'];

function draw(name, { columns, width, height }, panels) {
  const rows = Math.ceil(panels.length / columns);
  const script = [
    'set encoding utf8',
    `set terminal svg size ${columns * width},${rows * height} font "sans-serif,12" background "white" noenhanced`,
    'set tics nomirror',
    `set multiplot layout ${rows},${columns}`,
    ...panels.flat(),
    'unset multiplot\n',
  ];
  saveReport(`${name}.svg`, execFileSync('gnuplot', { input: script.join('\n'), encoding: 'utf8', maxBuffer: Infinity }));
}

function barPanel({ title, bars }) {
  const rows = bars.map(({ label, value, lowest = value ?? 0, highest = value ?? 0, note }, index) => {
    const caption = [value !== undefined && formatNumber(value), note].filter(Boolean).join(', ');
    return [index, value ?? 0, lowest, highest, label.startsWith('Rowlock') ? OURS : THEIRS, quoted(label), quoted(caption)];
  });
  const room = bars.some(({ note, value }) => note && value) ? 1.9 : 1.3;
  return [
    ...block('bars', rows),
    `set title ${quoted(title)}; unset key; unset xtics; set border 2; set ytics scale 0; set lmargin 22`,
    `set xrange [0:${room * Math.max(...rows.map((row) => row[3])) || 1}]; set yrange [${bars.length - 0.5}:-0.5]`,
    'plot $bars using 2:1:(0):2:($1-0.3):($1+0.3):5:ytic(6) with boxxyerror fillstyle solid noborder linecolor rgb variable, ' +
      '$bars using 3:1:($4-$3):(0) with vectors nohead linecolor "black", $bars using 4:1:7 with labels left offset 0.7,0',
  ];
}

/** Each panel has a `title` and `bars`: a `label`, and perhaps a `value`, its `lowest` and `highest`, and a `note`. */
export function plotBars(name, panels) {
  const height = 90 + 30 * Math.max(...panels.map(({ bars }) => bars.length));
  draw(name, { columns: Math.min(panels.length, 2), width: 480, height }, panels.map(barPanel));
}

/** Each panel has a `title` and `lines`: by name, lists of [seconds, value]. */
export function plotLines(name, panels) {
  const end = Math.max(...panels.flatMap(({ lines }) => Object.values(lines).map((points) => points.at(-1)[0])));
  const linePanel = ({ title, lines }) => [
    ...Object.values(lines).flatMap((points, index) => block(`line${index}`, points)),
    `set title ${quoted(title)}; set border 3; set grid ytics; set key at screen 0.99, graph 1 right top; set lmargin 10; set rmargin 16`,
    `set format x "%g s"; set xrange [0:${end}]; set yrange [0:${1.1 * Math.max(...Object.values(lines).flat().map(([, value]) => value)) || 1}]`,
    `plot ${Object.keys(lines).map((label, index) => `$line${index} with lines linewidth 2 linecolor "${LINE_COLOURS[index % LINE_COLOURS.length]}" title ${quoted(label)}`).join()}`,
  ];
  draw(name, { columns: 1, width: 900, height: 200 }, panels.map(linePanel));
}
