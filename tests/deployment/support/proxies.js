// nginx and HAProxy on the examples in cluster/, with only their addresses and paths changed.
import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';

import { HOST } from '../../support/ports.js';
import { Child } from '../../support/program.js';
import { until } from '../../support/wait.js';
import { scratchDirectory, SERVER_ENVIRONMENT, SERVERS } from './commands.js';

function adapt(example, nodePorts, replacements) {
  const nodes = Object.fromEntries(nodePorts.map((port, i) => [`10.0.0.${i + 1}:7700`, `${HOST}:${port}`]));
  return Object.entries({ ...nodes, ...replacements }).reduce((text, [from, to]) => {
    assert.ok(text.includes(from), `${example} has no "${from}"`);
    return text.replace(from, to);
  }, readFileSync(example, 'utf8'));
}

async function start(name, args, port) {
  const child = new Child(`${SERVERS}/sbin/${name}`, args, SERVER_ENVIRONMENT);
  await until(`${name} to listen`, () => {
    assert.ok(child.isRunning, child.stderr);
    const socket = connect(port, HOST);
    return once(socket, 'connect').then(() => socket.destroy(), () => false);
  });
  return child;
}

// Each of these returns `{ logs(), stop() }`.

export async function nginx(port, nodePorts, { cert, key }) {
  const directory = scratchDirectory();
  const [configuration, accessLog] = ['nginx.conf', 'access.log'].map((name) => join(directory, name));
  const site = adapt('cluster/nginx.conf', nodePorts, {
    'listen 443': `listen ${HOST}:${port}`,
    '/etc/nginx/rowlock.crt': cert,
    '/etc/nginx/rowlock.key': key,
    '/var/log/nginx/rowlock.log': accessLog,
  });
  // As in Debian's nginx.conf, there are logs that the example has to keep tokens out of.
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${directory}/${kind};`);
  const main = `daemon off; master_process off; pid ${directory}/pid; error_log stderr; events {}`;
  writeFileSync(configuration, `${main} http { access_log ${accessLog}; ${temporary.join(' ')}\n${site} }`);
  const child = await start('nginx', ['-e', 'stderr', '-c', configuration], port);
  return { logs: () => readFileSync(accessLog, 'utf8') + child.stderr, stop: () => child.stop() };
}

export async function haproxy(port, nodePorts, { cert, key }) {
  const directory = scratchDirectory();
  const [configuration, pem] = ['haproxy.cfg', 'rowlock.pem'].map((name) => join(directory, name));
  let logged = '';
  const syslog = createSocket('udp4', (line) => (logged += line)).bind(0, HOST).unref();
  await once(syslog, 'listening');
  writeFileSync(pem, readFileSync(cert, 'utf8') + readFileSync(key, 'utf8'));
  writeFileSync(configuration, adapt('cluster/haproxy.cfg', nodePorts, {
    'bind :443': `bind ${HOST}:${port}`,
    '/etc/haproxy/rowlock.pem': pem,
    '/dev/log': `${HOST}:${syslog.address().port}`,
    // Only installing the package creates these.
    'chroot /var/lib/haproxy': '',
    'user haproxy': '',
    'group haproxy': '',
  }));
  const child = await start('haproxy', ['-db', '-f', configuration], port);
  return { logs: () => logged + child.stderr, stop: () => child.stop().finally(() => syslog.close()) };
}
