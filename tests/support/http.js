// HTTP requests: well-formed ones through Node's client, and exact bytes through a bare socket.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { request as secureRequest } from 'node:https';
import { connect } from 'node:net';

import { HOST } from './ports.js';
import { within } from './wait.js';

function makeResponse(status, headers, body) {
  return {
    status,
    headers,
    body,
    get text() {
      return body.toString();
    },
    get json() {
      return JSON.parse(body);
    },
  };
}

async function send(options, body) {
  const [response] = await once((options.ca ? secureRequest : request)(options).end(body), 'response');
  return makeResponse(response.statusCode, response.headers, Buffer.concat(await response.toArray()));
}

/** With `ca`, the certificate to trust, it goes over TLS. */
export function httpRequest(port, method, path, { token, body, headers, ca } = {}) {
  const authorization = token && { authorization: `Bearer ${token}` };
  const options = { host: HOST, port, method, path, ca, agent: false, headers: { ...authorization, ...headers } };
  return within(`the answer to ${method} ${path}`, send(options, body));
}

function parseResponses(input) {
  const take = (size, skip = 0) => {
    const taken = input.subarray(0, size);
    input = input.subarray(size + skip);
    return taken;
  };
  const takeLine = () => take(input.includes('\r\n') ? input.indexOf('\r\n') : input.length, 2).toString();

  const responses = [];
  while (input.length) {
    const status = Number(takeLine().split(' ')[1]);
    const headers = {};
    for (let line; (line = takeLine()); ) {
      const [, name, value] = line.match(/^(.*?): *(.*)$/);
      headers[name.toLowerCase()] = value;
    }
    const pieces = [take(Number(headers['content-length'] ?? 0))];
    if (headers['transfer-encoding'] === 'chunked') {
      do pieces.push(take(parseInt(takeLine(), 16), 2));
      while (pieces.at(-1).length);
    }
    responses.push(makeResponse(status, headers, Buffer.concat(pieces)));
  }
  return responses;
}

/** Sends `bytes` in one write, and returns the responses that came before the server closed. */
export async function rawHttp(port, bytes) {
  const socket = connect(port, HOST);
  socket.write(bytes);
  try {
    return parseResponses(Buffer.concat(await within('the server to close the connection', socket.toArray())));
  } finally {
    socket.destroy();
  }
}

/** Serves `handle` on a spare port, and returns its URL. */
export async function standIn(cluster, handle) {
  const port = cluster.ports.spare();
  const server = createServer(handle);
  await once(server.listen(port, HOST), 'listening');
  cluster.atTearDown(() => server.close());
  return `http://${HOST}:${port}`;
}
