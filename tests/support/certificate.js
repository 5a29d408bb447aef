import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HOST } from './ports.js';
import { run } from './program.js';

/** One that is its own authority, and the options that make a node use it. */
export async function makeCertificate(cluster, name) {
  const [cert, key] = ['crt', 'key'].map((suffix) => join(cluster.directory, `${name}.${suffix}`));
  const openssl = await run('openssl', [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', 2],
    ...['-subj', `/CN=${name}`, '-addext', `subjectAltName=IP:${HOST}`, '-out', cert, '-keyout', key],
  ]);
  assert.equal(openssl.status, 0, openssl.stderr);
  return { cert, key, pem: readFileSync(cert, 'utf8'), options: ['--tls-cert', cert, '--tls-key', key] };
}
