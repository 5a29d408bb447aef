import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HOST } from './ports.js';
import { run } from './program.js';

/** One that is its own authority, and the options that make a node use it. Its files go in `directory`, such as a cluster's. */
export async function makeCertificate({ directory }, name, covers = `IP:${HOST}`) {
  const [cert, key] = ['crt', 'key'].map((suffix) => join(directory, `${name}.${suffix}`));
  const openssl = await run('openssl', [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', 2],
    ...['-subj', `/CN=${name}`, '-addext', `subjectAltName=${covers}`, '-out', cert, '-keyout', key],
  ]);
  assert.equal(openssl.status, 0, openssl.stderr);
  return { cert, key, pem: readFileSync(cert, 'utf8'), options: ['--tls-cert', cert, '--tls-key', key] };
}
