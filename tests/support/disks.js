// Disks that fill up, that fail to sync, and that damage what they hold.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { Child, run } from './program.js';
import { until } from './wait.js';

const OWN_MOUNTS = ['--user', '--map-root-user', '--mount'];
const FAULTY_SYNC_SOURCE = fileURLToPath(new URL('faulty_sync.c', import.meta.url));

/** A reason to skip the tests that need a `SmallDisk`, or false. */
export const lacksSmallDisks = spawnSync('unshare', [...OWN_MOUNTS, 'true']).status !== 0 && 'this machine allows no user namespaces';

/** A tmpfs in a mount namespace of its own, which lasts no longer than we do. */
export class SmallDisk {
  static async mount(cluster, size) {
    const mountPoint = mkdtempSync(join(cluster.directory, 'disk-'));
    const script = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && echo mounted && exec cat';
    const holder = new Child('unshare', [...OWN_MOUNTS, 'sh', '-c', script, 'sh', size, mountPoint], {}, null);
    cluster.atTearDown(() => holder.stop());
    await until('the disk to be mounted', () => {
      assert.ok(holder.isRunning, holder.stderr);
      return holder.stdout;
    });
    return Object.assign(new SmallDisk(), { path: `/proc/${holder.pid}/root${mountPoint}` });
  }

  get freeBytes() {
    const { bavail, bsize } = statfsSync(this.path);
    return bavail * bsize;
  }

  /** Takes every byte that is free. */
  fill() {
    assert.throws(() => {
      for (;;) appendFileSync(join(this.path, 'filler'), Buffer.alloc(1 << 20));
    }, { code: 'ENOSPC' });
  }

  free() {
    rmSync(join(this.path, 'filler'));
  }
}

/** Controls the syncs of one node, from its next start on. */
export class Syncs {
  #rule;

  static async of(cluster, node) {
    const library = join(cluster.directory, 'faulty_sync.so');
    if (!existsSync(library)) {
      const compiler = await run('cc', ['-shared', '-fPIC', '-o', library, FAULTY_SYNC_SOURCE]);
      assert.equal(compiler.status, 0, compiler.stderr);
    }
    const syncs = new Syncs();
    syncs.#rule = join(cluster.directory, `sync-rule-${node.port}`);
    Object.assign(node.environment, { LD_PRELOAD: library, TEST_SYNC_RULE: syncs.#rule, ASAN_OPTIONS: 'verify_asan_link_order=0' });
    return syncs;
  }

  fail(name) {
    writeFileSync(this.#rule, `fail ${name}`);
  }

  /** Only the slices in which a large commit is written out. */
  failSlices(name) {
    writeFileSync(this.#rule, `fail-slice ${name}`);
  }

  slowDown(name) {
    writeFileSync(this.#rule, `slow ${name}`);
  }

  mend() {
    rmSync(this.#rule);
  }
}

/** Lets `change` alter the file's bytes, and writes them back in place. Returns what undoes that. */
export function alter(path, change) {
  const original = readFileSync(path);
  const bytes = Buffer.from(original);
  change(bytes);
  assert.notDeepEqual(bytes, original);
  writeFileSync(path, bytes, { flag: 'r+' });
  return () => writeFileSync(path, original, { flag: 'r+' });
}

/** Flips a bit wherever the file holds `text`. */
export function damage(path, text) {
  return alter(path, (bytes) => {
    for (let index = 0; (index = bytes.indexOf(text, index)) >= 0; ) bytes[index] ^= 1;
  });
}

/** The paths of everything below `directory`. */
export function pathsUnder(directory) {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    return entry.isDirectory() ? [path, ...pathsUnder(path)] : [path];
  });
}

/** A digest of each file, but for those that only say who is using the directory. */
export function fingerprint(directory) {
  const files = pathsUnder(directory).filter((path) => statSync(path).isFile() && !/(\/pid|-lock)$/.test(path));
  return Object.fromEntries(files.map((path) => [path, createHash('sha1').update(readFileSync(path)).digest('hex')]));
}

/** The paths of a node's log segments, oldest first. */
export const segmentsOf = (node) => pathsUnder(join(node.directory, 'log')).filter((path) => /segment-\d+$/.test(path)).sort();
