// Tokens that an application signs with a stock library, under a key that an admin has had trusted.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac, createPublicKey, generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, it } from 'node:test';

import jwt from 'jsonwebtoken';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { EXIT, assertEnded, assertRefused, rowlock, succeed, succeedWithJson } from '../support/operator.js';
import { Rest } from '../support/rest.js';
import { until } from '../support/wait.js';

const CLAIMS = { sub: 'ada', grants: { [COLLECTION]: 'editor' } };

const pem = (key, type = key.type === 'public' ? 'spki' : 'pkcs8') => key.export({ type, format: 'pem' });
const ec = (namedCurve = 'P-256') => generateKeyPairSync('ec', { namedCurve });
const RSA = generateKeyPairSync('rsa', { modulusLength: 2048 });
const newSecret = () => randomBytes(32).toString('hex');

describeWithCluster('trusted keys', {}, (cluster) => {
  const admin = () => new Rest(cluster.nodes[0]);
  const trust = (name, key) => admin().must('PUT', `/v1/keys/${name}`, key);
  const me = (token, node = cluster.nodes[1]) => new Rest(node, token).send('GET', '/v1/me');
  const accepts = async (token) => assert.equal((await me(token)).json.user, 'ada');
  const refuses = async (token, reason = /./) => {
    const { status, json } = await me(token);
    assert.equal(status, 401);
    assert.match(json.detail, reason);
  };
  const checks = async () => (await cluster.nodes[1].metrics()).rowlock_public_key_checks_total;
  const caughtUp = () => me(cluster.token);

  afterEach(async () => {
    for (const { name } of (await admin().must('GET', '/v1/keys')).keys) await admin().must('DELETE', `/v1/keys/${name}`);
  });

  it('work at once on another node, with each algorithm and only that one', async () => {
    const secret = `${newSecret()}é😀`;
    const pairs = { RS256: RSA, RS384: RSA, RS512: RSA, ES256: ec(), ES384: ec('P-384'), ES512: ec('P-521') };
    for (const algorithm of ['HS256', 'HS384', 'HS512', ...Object.keys(pairs)]) {
      const pair = pairs[algorithm];
      const sign = (options) => jwt.sign(CLAIMS, pair?.privateKey ?? secret, { algorithm, expiresIn: '1h', ...options });
      const token = sign();
      await refuses(token);
      await trust('app', { algorithm, ...(pair ? { public_key: pem(pair.publicKey) } : { secret }) });
      await accepts(token);
      await accepts(sign({ keyid: 'app' }));
      await accepts(sign({ keyid: 'a name of its own', header: { typ: undefined } }));
      await refuses(sign({ header: { typ: 'at+jwt' } }), /no typ but JWT/);
      await refuses(sign({ expiresIn: -1 }), /expired/);
      const [header, , signature] = token.split('.');
      const altered = Buffer.from(JSON.stringify({ sub: 'eve' })).toString('base64url');
      for (const forged of [`${header}.${altered}.${signature}`, `${header}.${altered}.`, token.slice(0, -8)]) await refuses(forged);
      if (algorithm[0] !== 'E') await refuses(sign({ algorithm: algorithm.slice(0, 2) + (algorithm.endsWith('512') ? 256 : 512), keyid: 'app' }), /alg/);
    }
  });

  it('are never taken for a secret, or left out', async () => {
    const { public_key: shown } = await trust('app', { public_key: pem(RSA.publicKey) });
    for (const header of ['{"alg":"HS256"}', '{"alg":"HS256","kid":"app"}', '{"alg":"HS256","alg":"RS256"}', '{"alg":"RS256","alg":"HS256"}', '{"alg":"RS256"}', '{"alg":"none","kid":"app"}']) {
      const signed = [header, JSON.stringify(CLAIMS)].map((part) => Buffer.from(part).toString('base64url')).join('.');
      await refuses(`${signed}.${createHmac('sha256', shown).update(signed).digest('base64url')}`);
      await refuses(`${signed}.`);
    }
  });

  it('hold tokens to their issuer and audience, and make admins only if they say so', async () => {
    const secret = newSecret();
    const sign = (claims) => jwt.sign({ ...CLAIMS, admin: true, ...claims }, secret);
    await trust('app', { secret });
    assert.equal((await me(sign({ iss: 'anyone' }))).json.admin, false);
    for (const [method, path] of [['GET', '/v1/keys'], ['PUT', '/v1/keys/mine'], ['DELETE', '/v1/keys/app']]) {
      assert.deepEqual(await new Rest(cluster.nodes[0], sign()).refusal(method, path), [403, 'ERR_FORBIDDEN']);
    }
    await refuses(sign({ aud: 'mail' }), /aud/);

    await trust('app', { secret, issuer: 'https://shop.example', audience: 'rowlock', admin: true });
    await caughtUp();
    const iss = 'https://shop.example';
    assert.equal((await me(sign({ iss, aud: 'rowlock' }))).json.admin, true);
    await accepts(sign({ iss, aud: ['mail', 'rowlock'] }));
    for (const aud of [undefined, 'mail', ['mail'], []]) await refuses(sign({ iss, aud }), /aud/);
    for (const other of [undefined, `${iss}/`]) await refuses(sign({ iss: other, aud: 'rowlock' }), /iss/);
  });

  it('must be strong, public and well described', async () => {
    const publicKey = pem(RSA.publicKey);
    const ofJwk = (change) => pem(createPublicKey({ key: { ...RSA.publicKey.export({ format: 'jwk' }), ...change }, format: 'jwk' }));
    for (const [key, reason] of [
      [{ secret: newSecret().slice(0, 31) }, /32 to 1024 bytes, and this has 31/],
      [{ secret: newSecret().slice(0, 63), algorithm: 'HS512' }, /64 to/],
      [{ secret: 'ab'.repeat(32) }, /easy to guess/],
      [{ secret: publicKey }, /anyone could use/],
      [{ secret: newSecret(), algorithm: 'none' }, /must be HS256 or HS384 or HS512/],
      [{ secret_base64: '!?'.repeat(40) }, /not base64/],
      [{ secret: newSecret(), audiance: 'rowlock' }, /has only/],
      [{ secret: newSecret(), audience: ['rowlock'] }, /as text/],
      [{ secret: newSecret(), public_key: publicKey }, /exactly one/],
      [{}, /exactly one/],
      [{ public_key: publicKey, algorithm: 'HS256' }, /must be RS256/],
      [{ public_key: pem(ec().publicKey), algorithm: 'ES384' }, /must be ES256$/],
      [{ public_key: pem(ec('secp256k1').publicKey) }, /not secp256k1/],
      [{ public_key: pem(generateKeyPairSync('ed25519').publicKey) }, /not ED25519/],
      [{ public_key: pem(generateKeyPairSync('rsa', { modulusLength: 1024 }).publicKey) }, /this has 1024/],
      [{ public_key: ofJwk({ e: 'AQ' }) }, /exponent/],
      [{ public_key: pem(RSA.privateKey) }, /private key.*-pubout/],
      [{ public_key: publicKey + pem(ec().privateKey, 'sec1') }, /private key/],
      [{ public_key: JSON.stringify(RSA.privateKey.export({ format: 'jwk' })) }, /private key/],
      [{ public_key: publicKey.slice(0, 200) }, /must be PEM/],
    ]) {
      const { status, json } = await admin().send('PUT', '/v1/keys/app', key);
      assert.equal(status, 400, `${reason}`);
      assert.match(json.detail, reason);
    }
    for (const name of ['a%20b', 'x'.repeat(65), '%00']) assert.equal((await admin().send('PUT', `/v1/keys/${name}`, { secret: newSecret() })).status, 400);
    for (const name of ['app', 'x'.repeat(999)]) assert.deepEqual(await admin().refusal('DELETE', `/v1/keys/${name}`), [404, 'ERR_NOT_FOUND']);
    assert.deepEqual(await admin().must('GET', '/v1/keys'), { keys: [] });
  });

  it('can be PEM as people save it', async () => {
    const plain = pem(RSA.publicKey);
    const keyFile = join(cluster.directory, 'app.key');
    writeFileSync(keyFile, pem(RSA.privateKey));
    const certificate = execFileSync('openssl', ['req', '-x509', '-key', keyFile, '-subj', '/CN=app', '-text'], { encoding: 'utf8' });
    const forms = [`\ufeff${plain.replaceAll('\n', '\r\n')}`, plain.replace(/^/gm, '    '), plain.replaceAll('\n', ' '), plain.replaceAll('\n', '\\n'), pem(RSA.publicKey, 'pkcs1'), certificate];
    for (const form of forms) assert.equal((await trust('app', { public_key: form })).public_key, plain);
  });

  it('cost one check for a token however often it comes, and two for a forgery however many they are', async () => {
    const pairs = Array.from({ length: 16 }, () => ec());
    for (const [i, pair] of pairs.entries()) await trust(`key-${i}`, { public_key: pem(pair.publicKey) });
    assert.deepEqual(await admin().refusal('PUT', '/v1/keys/more', { secret: newSecret() }), [409, 'ERR_CHANGE_REFUSED']);
    await caughtUp();
    const sign = (i, options) => jwt.sign(CLAIMS, pairs[i].privateKey, { algorithm: 'ES256', ...options });
    const before = await checks();
    const [named, unnamed] = [sign(15, { keyid: 'key-15' }), sign(15)];
    for (let i = 0; i < 5; i++) await accepts(named);
    assert.equal((await checks()) - before, 1);
    for (let i = 0; i < 5; i++) await refuses(unnamed, /name one in its header's kid/);
    assert.equal((await checks()) - before, 3);
    await accepts(sign(1));
  });

  it('ration a flood of forgeries, while known and new tokens get through', async () => {
    const [pair, forger] = [ec('P-384'), ec('P-384')];
    const sign = ({ privateKey }) => jwt.sign(CLAIMS, privateKey, { algorithm: 'ES384' });
    await trust('app', { public_key: pem(pair.publicKey) });
    const known = sign(pair);
    await accepts(known);
    const socket = await cluster.socket({ node: cluster.nodes[1], token: known });
    await until('a delay', async () => {
      const flood = Array.from({ length: 40 }, () => sign(forger)).map((token) => refuses(token));
      const [refreshed] = await Promise.all([socket.request({ a: 'token', token: sign(pair) }), accepts(known), accepts(sign(pair)), ...flood]);
      assert.equal(refreshed.error, undefined);
      return (await cluster.nodes[1].metrics())['rowlock_limit_hits_total{limit="signatures"}'];
    });
  });

  it('outlast a restart, and end their sockets and sessions when they are removed or changed', async () => {
    const secrets = { removed: newSecret(), changed: newSecret(), kept: newSecret() };
    for (const [name, secret] of Object.entries(secrets)) await trust(name, { secret });
    await Promise.all(cluster.nodes.map((node) => node.stop()));
    await cluster.startNodes();
    const id = await cluster.createDocument('\n\n\n');
    const users = {};
    for (const [index, [keyid, secret]] of Object.entries(secrets).entries()) {
      const token = jwt.sign({ ...CLAIMS, sub: keyid }, secret, { keyid });
      users[keyid] = { token, socket: await cluster.socket({ node: cluster.nodes[index], token }) };
      assert.ok((await users[keyid].socket.ask('lock', id, { index, length: 0, ttl: 3_600_000 })).fence);
    }
    await admin().must('DELETE', '/v1/keys/removed');
    await trust('changed', { secret: secrets.changed, audience: 'rowlock' });
    for (const { token, socket } of [users.removed, users.changed]) {
      assert.equal((await socket.closed()).code, 1008);
      await refuses(token);
    }
    const holders = async () => (await admin().must('GET', documentPath(id, '/locks'))).locks.map(({ holder }) => holder).join();
    await until('their locks to be freed', async () => (await holders()) === 'kept');
    assert.equal((await users.kept.socket.request({ a: 'renew' })).error, undefined);
  });

  it('are managed from the command line, and their secrets never shown', async () => {
    const [secret, binary, pair] = [newSecret(), randomBytes(48), ec()];
    const file = join(cluster.directory, 'app.pub');
    writeFileSync(file, `\ufeff${pem(pair.publicKey)}`);
    const shown = [
      await succeed(cluster, ['key', 'add', 'shop', '--secret', '-', '--issuer', 'shöp', '--admin'], { input: `${secret}\r\n` }),
      await succeed(cluster, ['key', 'add', 'raw', '--secret-base64', '-', '--algorithm', 'HS384', '--json'], { input: binary.toString('base64') }),
      await succeed(cluster, ['key', 'add', 'app', '--public-key', file, '--audience', 'rowlock']),
    ];
    await accepts(jwt.sign(CLAIMS, secret, { issuer: 'shöp' }));
    await accepts(jwt.sign(CLAIMS, binary, { algorithm: 'HS384' }));
    await accepts(jwt.sign(CLAIMS, pair.privateKey, { algorithm: 'ES256', audience: 'rowlock' }));
    assert.match(await succeed(cluster, ['key', 'ls']), /^NAME.*\nshop +HS256 +shöp +- +yes\nraw +HS384 +- +- +no\napp +ES256 +- +rowlock +no$/);

    await succeed(cluster, ['key', 'rm', 'app']);
    const keys = await succeedWithJson(cluster, ['key', 'ls']);
    assert.deepEqual(keys[0], { name: 'shop', algorithm: 'HS256', issuer: 'shöp', audience: null, admin: true });
    for (const text of [...shown, JSON.stringify(keys), ...cluster.nodes.map((node) => node.log)]) assert.ok(!text.includes(secret) && !text.includes(binary.toString('base64')));
    await assertRefused(cluster, ['key', 'rm', 'app'], /no such key/);
    await assertRefused(cluster, ['key', 'add', 'app', '--public-key', '-'], /private key/, { input: pem(pair.privateKey) });
    assertEnded(await rowlock(cluster, ['key', 'rm', '../members/2']), EXIT.usage, /a key's name/);
    assertEnded(await rowlock(cluster, ['key', 'add', 'app']), EXIT.usage, /--public-key/);
  });
});
