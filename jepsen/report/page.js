// The report of a run: one page that needs no other file.
import { notesOf } from '../checks/verdict.js';
import { html } from './html.js';
import { plotLatency } from './plot.js';
import { describeSeen } from './summary.js';

const STYLE = html`<style>
  body { font: 15px/1.4 system-ui, sans-serif; margin: 2em; color: #222; }
  table { border-collapse: collapse; }
  td, th { text-align: left; vertical-align: top; padding: 3px 16px 3px 0; border-bottom: 1px solid #ddd; }
  iframe { width: 100%; height: 480px; border: 1px solid #bbb; }
  .scroll { overflow-x: auto; }
  .valid { color: #17692c; } .invalid { color: #c01c1c; } .unknown { color: #9a6200; }
  .ok { color: #2f74c0; } .fail { color: #d98a00; } .info { color: #c01c1c; }
  .dots { stroke: currentColor; stroke-width: 3; stroke-linecap: round; opacity: 0.7; }
  .grid { stroke: #ddd; } .shade { opacity: 0.06; } .fault { fill: #666; }
  text { font-size: 12px; }
</style>`;

function commandOf({ workloads, faults, overlap, time, seed, nodes, retention, bulkBytes, bug }) {
  const words = `--workloads ${workloads} --faults ${faults.join() || 'none'} --overlap ${overlap} --time ${time} --seed ${seed} --nodes ${nodes}`;
  return `make jepsen ARGS='${words} --retention ${retention}${bulkBytes ? ` --bulk-bytes ${bulkBytes}` : ''}${bug ? ` --bug ${bug}` : ''}'`;
}

const table = (heads, rows) => html`<table>
  <tr>${heads.map((head) => html`<th>${head}</th>`)}</tr>
  ${rows.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
</table>`;

function checkRow({ name, verdict, seen, problems, problemCount, doubts }) {
  const more = problemCount > problems.length ? [`and ${problemCount - problems.length} more`] : [];
  const findings = [...problems, ...more, ...doubts].map((line) => html`<div class="${verdict}">${line}</div>`);
  return [name, html`<b class="${verdict}">${verdict}</b>`, [describeSeen(seen), findings]];
}

const pictureOf = ({ key, picture }) => html`<h2>Porcupine's picture of ${key}</h2>
  <iframe sandbox="allow-scripts" title="${key}" srcdoc="${picture}"></iframe>`;

export function renderReport({ verdict, checks, options }, history) {
  const faults = notesOf(history, 'fault');
  const count = (type) => html`<span class="${type}">● ${history.ops.filter((op) => op.type === type).length} ${type}</span> `;
  const seconds = (ms) => (ms / 1000).toFixed(1);
  const logRow = ({ node, elections, stateTransfers }) => [html`<a href="${node}.log">${node}.log</a>`, elections, stateTransfers];
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>${verdict}: Rowlock under faults</title>
${STYLE}
<h1>Rowlock under faults: <span class="${verdict}">${verdict}</span></h1>
<p><code>${commandOf(options)}</code></p>
${table(['Check', 'Verdict', 'What it saw'], checks.map(checkRow))}
<h2>Latency</h2>
<p>${['ok', 'fail', 'info'].map(count)} in <a href="history.jsonl">history.jsonl</a></p>
<div class="scroll">${plotLatency(history.ops, faults)}</div>
${checks.flatMap(({ pictures = [] }) => pictures).map(pictureOf)}
<h2>Nodes</h2>
${table(['Log', 'Elections won', 'State transfers'], notesOf(history, 'log').map(logRow))}
<h2>Faults</h2>
${table(['From (s)', 'To (s)', 'Fault', 'Detail'], faults.map(({ start, time, name, detail }) => [seconds(start), seconds(time), name, detail]))}
</html>
`.text;
}
