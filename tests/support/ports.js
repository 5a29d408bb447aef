// Loopback ports that no other test process takes, even while the node that uses them is down.
//
// Ports come in blocks below the ephemeral range. Whoever listens on a block's last port owns the
// block, so the kernel settles races, and frees the claim of a process that dies.
import { createServer } from 'node:net';

export const HOST = '127.0.0.1';
export const PEER_OFFSET = 100;

const FIRST_PORT = 20_000;
const BLOCK_SIZE = 20;
const BLOCKS = 150;
const BLOCKS_PER_BAND = PEER_OFFSET / BLOCK_SIZE;
// `dev` may also listen 100, 200 and 300 above a client port.
const OFFSETS = [0, 100, 200, 300];
const BAND_SIZE = 400;

function tryListen(port) {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(null));
    server.listen(port, HOST, () => resolve(server.unref()));
  });
}

const close = (server) => new Promise((resolve) => server.close(resolve));

async function isUnused(first) {
  for (const offset of OFFSETS) {
    for (let port = first; port < first + BLOCK_SIZE - 1; port++) {
      const server = await tryListen(port + offset);
      if (!server) return false;
      await close(server);
    }
  }
  return true;
}

/** `first` is for `dev --port`. Each `spare()` is a further port, with its peer port free too. */
export async function reservePorts() {
  for (let tried = 0; tried < BLOCKS; tried++) {
    const block = (process.pid + tried) % BLOCKS;
    const first = FIRST_PORT + Math.floor(block / BLOCKS_PER_BAND) * BAND_SIZE + (block % BLOCKS_PER_BAND) * BLOCK_SIZE;
    let lastTaken = first + BLOCK_SIZE - 1;
    const claim = await tryListen(lastTaken);
    if (!claim) continue;
    if (await isUnused(first)) return { first, spare: () => --lastTaken, release: () => close(claim) };
    await close(claim);
  }
  throw new Error('no block of loopback ports is free');
}
