import assert from 'node:assert/strict';
import { request as forward } from 'node:http';
import { resolve } from 'node:path';

import { standIn } from '../support/http.js';
import { HOST } from '../support/ports.js';
import { Child } from '../support/program.js';
import { until } from '../support/wait.js';

export const DRIVER = resolve('build/tests/library/driver');

/** What a program needs that is given only `url`. */
export const through = (cluster, url, token = cluster.token) => ({ ROWLOCK_URL: url, ROWLOCK_TOKEN: token });

export const startDriver = (cluster, url, ...args) => new Child(DRIVER, args, through(cluster, url));

export const linesOf = (child) => child.stdout.split('\n').slice(0, -1);

export function whileRunning(child, what, condition) {
  return until(what, async () => {
    const result = await condition();
    assert.ok(result || child.isRunning, `ended with ${child.status} before ${what}: ${child.stderr}`);
    return result;
  });
}

export async function endpointsOf(node) {
  return (await node.request('GET', '/v1/endpoints')).json.endpoints;
}

export async function allAdvertised(cluster) {
  for (const node of cluster.nodes) await until('all members to be listed', async () => (await endpointsOf(node)).length === cluster.size);
}

export function problem(response, status, code, headers) {
  response.writeHead(status, headers).end(JSON.stringify({ status, code, detail: `made-up ${code}`, outcome: 'refused' }));
}

/**
 * A reverse proxy to the first node that runs. `intercept(request, response, ask)` may deal with a request
 * itself, and then returns true; `ask()` gives the node's answer. `requests` lists all but those for endpoints.
 */
export async function gateway(cluster, intercept = () => false, pickNode = () => cluster.startedNodes[0]) {
  const requests = [];
  const url = await standIn(cluster, async (request, response) => {
    const { method, url: path, headers } = request;
    const ask = () =>
      new Promise((resolve, reject) => {
        request.pipe(forward({ host: HOST, port: pickNode().port, method, path, headers, agent: false }, resolve).on('error', reject));
      });
    try {
      if (path !== '/v1/endpoints') {
        requests.push({ method, path, key: headers['idempotency-key'], port: request.socket.remotePort, timeMs: performance.now() });
        if (await intercept(request, response, ask)) return;
      }
      const answer = await ask();
      answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode, { ...answer.headers, connection: 'keep-alive' }));
    } catch {
      response.writeHead(502).end();
    }
  });
  return { url, requests };
}
