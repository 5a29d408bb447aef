// Back ends over HTTP. Appenders add rows, and retry each on other nodes under its idempotency key. A
// sharer makes links, uses them, revokes them and uses them again, each step on any node.
import { documentPath } from '../../tests/support/node.js';
import { until } from '../../tests/support/wait.js';
import { checkLinks, checkRetries } from '../checks/service.js';
import { Refusal } from '../history.js';

const KEY = 'service';
const TIMEOUT_MS = 700;
const MAX_ATTEMPTS = 6;

function spawnAppender({ cluster, generator, history }, process) {
  let count = 0;
  generator.spawn(process, async (random) => {
    const value = `${process}-${++count}`;
    const options = { timeoutMs: TIMEOUT_MS, headers: { 'idempotency-key': value } };
    // Also after a success, as if its answer had been lost.
    for (let attempt = 0, isDone = false; attempt < MAX_ATTEMPTS && !isDone; attempt++) {
      const { api } = random.pick(cluster.nodes);
      const { type } = await history.perform({ process, f: 'append', key: KEY, value }, () => api.call('POST', documentPath(KEY, '/rows'), { text: value }, options));
      isDone = type === 'ok' && !random.oneIn(3);
    }
  });
}

function spawnSharer({ cluster, generator, history }) {
  generator.spawn('sharer', async (random) => {
    const ask = (f, link, method, view, body, token) =>
      history.perform({ process: 'sharer', f, key: KEY, link }, () => random.pick(cluster.nodes).api.call(method, documentPath(KEY, view), body, { timeoutMs: TIMEOUT_MS, token }));
    const { result: link } = await ask('share', undefined, 'POST', '/links', { role: 'editor' });
    if (!link) return;
    const use = () => (random.oneIn(2) ? ask('use', link.id, 'GET', '/mode', undefined, link.token) : ask('use', link.id, 'PUT', '/mode', { mode: 'open' }, link.token));
    await use();
    await ask('revoke', link.id, 'DELETE', `/links/${link.id}`);
    await use();
  });
}

/** Links whose making or revoking was cut short would fill the document's list. */
async function revokeLeftovers({ cluster, history }) {
  const [{ api }] = cluster.nodes;
  const { links = [] } = await api.call('GET', documentPath(KEY, '/access')).catch(() => ({}));
  for (const { id } of links) await history.perform({ process: 'janitor', f: 'revoke', key: KEY, link: id }, () => api.call('DELETE', documentPath(KEY, `/links/${id}`)));
}

async function start(context) {
  const { cluster, generator, history } = context;
  const orRetry = (error) => {
    if (!(error instanceof Refusal)) throw error;
  };
  await cluster.nodes[0].api.write(KEY, '');
  for (const process of ['appender1', 'appender2']) spawnAppender(context, process);
  spawnSharer(context);
  generator.afterHealing(() => revokeLeftovers(context));
  return async () => {
    const { rows } = await until('the final rows', () => cluster.nodes[0].api.call('GET', documentPath(KEY, '/rows')).catch(orRetry));
    history.note('final-rows', { rows: rows.slice(0, -1).map(({ id, text }) => ({ id, value: text.trimEnd() })) });
  };
}

export const service = { start, checks: { 'retries apply once': checkRetries, 'links hold until revoked': checkLinks } };
