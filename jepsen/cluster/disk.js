// A node's disk: ext4 on a loop device, in a sparse image.
import { mkdirSync, rmSync, statfsSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { helperProgram } from '../paths.js';
import { system } from './system.js';

const SIZE_BYTES = 1 << 30;
const BLOCK_BYTES = 4096;

export class Disk {
  #image;
  #filler;

  constructor(path) {
    this.path = path;
    this.#image = `${path}.img`;
    this.#filler = join(path, 'filler');
    mkdirSync(path);
    writeFileSync(this.#image, '');
    truncateSync(this.#image, SIZE_BYTES);
    system('make an ext4 file system', ['mkfs.ext4', '-q', '-m', 0, '-b', BLOCK_BYTES, '-E', 'lazy_journal_init=1', this.#image]);
    this.#mount();
  }

  #mount() {
    // By default ext4 covers up for programs that rename without syncing, and commits every 5 s.
    const options = 'loop,noauto_da_alloc,commit=60,noinit_itable';
    system('mount ext4 on a loop device', ['mount', '-t', 'ext4', '-o', options, this.#image, this.path]);
  }

  /** Loses what has not been synced. Nothing may have the disk open. */
  cutPower() {
    system('shut down a file system', [helperProgram('cut-power'), this.path]);
    system('unmount a disk', ['umount', this.path]);
    this.#mount();
  }

  fill() {
    try {
      system('fill a disk', ['fallocate', '--length', statfsSync(this.path).blocks * BLOCK_BYTES, this.#filler]);
    } catch (error) {
      // It asks for more than there is, and keeps what it got.
      if (!error.message.includes('No space left')) throw error;
    }
  }

  free() {
    this.remove(this.#filler);
  }

  /** For good, so that a loss of power does not bring it back. */
  remove(path) {
    rmSync(path, { recursive: true, force: true });
    system('sync a disk', ['sync', '--file-system', this.path]);
  }
}
