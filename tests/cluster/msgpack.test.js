// The `rowlock.msgpack` subprotocol. tests/compatibility runs its conversations over it too.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { it } from 'node:test';

import WebSocket from 'ws';

import { pack, SUBPROTOCOL, unpack } from '../../examples/msgpack-socket.js';
import { assertConverged, call, clientFor } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { within } from '../support/wait.js';

const MAX_MESSAGE_BYTES = 16 << 20;
const MAX_DEPTH = 128;

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');

/** `message`, with these exact bytes in the place of the string `HOLE`. */
function withHole(message, bytes) {
  const [packed, hole] = [message, 'HOLE'].map((value) => Buffer.from(pack(value)));
  const start = packed.indexOf(hole);
  return Buffer.concat([packed.subarray(0, start), bytes, packed.subarray(start + hole.length)]);
}

const createOf = (id, bytes) => withHole({ a: 'op', c: COLLECTION, d: id, seq: 1, create: { type: 'json0', data: 'HOLE' } }, bytes);

const nested = (depth) => hex(`${'91'.repeat(depth)}01`);

describeWithCluster('rowlock.msgpack', {}, (cluster) => {
  async function connect(t, protocols = [SUBPROTOCOL]) {
    const socket = new WebSocket(cluster.nodes[1].socketUrl(), protocols);
    t.after(() => socket.terminate());
    const messages = on(socket, 'message');
    const closed = once(socket, 'close');
    const nextBytes = async () => (await within('a message', messages.next())).value[0];
    const greeting = unpack(await nextBytes());
    return {
      socket,
      greeting,
      nextBytes,
      closeCode: async () => (await within('the socket to close', closed))[0],
      async request(bytes) {
        socket.send(bytes);
        return unpack(await nextBytes());
      },
    };
  }

  /** Each format writes `data` and then an op that holds it, and subscribers and latecomers of each must have it all. */
  async function assertCarried(t, type, data, opWithData, expected) {
    const clients = [true, false, true, false].map((msgpack, first) => clientFor(t, cluster, { msgpack, first }));
    for (const writer of [0, 1]) {
      const id = cluster.newDocumentId();
      const docs = await Promise.all(clients.slice(0, 2).map((client) => client.subscribe(id)));
      await call(docs[writer], 'create', structuredClone(data), type);
      await call(docs[writer], 'submitOp', structuredClone(opWithData));
      docs.push(...await Promise.all(clients.slice(2).map((client) => client.subscribe(id))));
      assert.deepEqual((await assertConverged(docs, cluster.nodes.slice(0, 1))).data, expected);
    }
    assert.deepEqual(clients.flatMap(({ errors }) => errors), []);
  }

  const assertValueCarried = (t, value) => assertCarried(t, 'json0', [value], [{ p: [1], li: value }], [value, value]);

  it('is chosen among other subprotocols', async (t) => {
    const { socket, greeting } = await connect(t, ['chat', SUBPROTOCOL]);
    assert.deepEqual([socket.protocol, greeting.a], [SUBPROTOCOL, 'init']);
  });

  it('carries numbers at the edges', (t) => {
    const edges = [5, 7, 8, 15, 16, 31, 32, 53, 63, 64].flatMap((bits) => [-1, 0, 1].map((offset) => 2 ** bits + offset));
    const numbers = [...edges, 0.1, 0.5, 1 / 3, 1e21, Number.MAX_VALUE, Number.MIN_VALUE];
    return assertValueCarried(t, [0, ...numbers, ...numbers.map((number) => -number)]);
  });

  it('carries lone surrogates and other awkward text, short and long, as values and as keys', (t) => {
    const awkward = ['\ud83d', '\ude00', '\ude00\ud83d', '\ud83d😀\ude00', '\ufeff', '\ufffd', '\0', '\ud7ff', '\u{10ffff}'];
    const strings = awkward.flatMap((text) => [text, text + 'é'.repeat(300) + text]);
    return assertValueCarried(t, Object.fromEntries(strings.map((text) => [text, text])));
  });

  it('carries strings, lists and maps of each size of header', (t) => {
    const sized = (size) => ['x'.repeat(size), Array(size).fill(0), Object.fromEntries(Array.from({ length: size }, (_, key) => [`k${key}`, 0]))];
    return assertValueCarried(t, [...[0, 15, 16, 31, 32, 255, 256].flatMap(sized), 'x'.repeat(65535), 'x'.repeat(65536), Array(65536).fill(0)]);
  });

  it('streams large snapshots, with pairs whole across chunks and pieces', async (t) => {
    const text = `\ude00${'😀é😀\n'.repeat(100_000)}\ud83d`;
    await assertCarried(t, 'text', text, [2, 'between halves'], `${text.slice(0, 2)}between halves${text.slice(2)}`);
    const ops = Array.from({ length: 5000 }, (_, index) => ({ insert: `run 😀 ${index}`, attributes: { size: index } }));
    await assertCarried(t, 'rich-text', { ops }, [{ insert: { image: 1 } }], { ops: [{ insert: { image: 1 } }, ...ops] });
  });

  it('writes halves that have become neighbours as one UTF-8 character', async (t) => {
    const doc = clientFor(t, cluster).get(cluster.newDocumentId());
    await call(doc, 'create', '\ud83d', 'text');
    await call(doc, 'submitOp', [1, '\ude00']);
    const { socket, nextBytes } = await connect(t);
    socket.send(pack({ a: 'f', c: COLLECTION, d: doc.id }));
    assert.ok((await nextBytes()).includes(hex('a4 f09f9880')));
  });

  const ACCEPTED = {
    'a float that is whole': ['cb 4000000000000000', 2],
    'a short float': ['ca 3fc00000', 1.5],
    'minus zero': ['cb 8000000000000000', 0],
    'an integer in a wide form': ['d3 0000000000000005', 5],
    'integers past 2^53, rounded': ['92 cf ffffffffffffffff d3 8000000000000001', [2 ** 64, -(2 ** 63)]],
    'NaN and infinity, as null': ['92 cb 7ff8000000000000 ca ff800000', [null, null]],
    'a repeated key, whose last value counts': ['82 a161 01 a161 02', { a: 2 }],
    'a pair written as two halves': ['a6 eda0bd edb880', '😀'],
  };
  for (const [name, [digits, expected]] of Object.entries(ACCEPTED)) {
    it(`takes ${name}`, async (t) => {
      const id = cluster.newDocumentId();
      const { request } = await connect(t);
      assert.equal((await request(createOf(id, hex(digits)))).error, undefined);
      assert.deepEqual((await request(pack({ a: 'f', c: COLLECTION, d: id }))).data.data, expected);
      assert.deepEqual((await cluster.nodes[0].snapshot(id)).data, expected);
    });
  }

  it('takes nesting up to the limit, and a message in fragments', async (t) => {
    const { socket, request } = await connect(t);
    const message = createOf(cluster.newDocumentId(), nested(MAX_DEPTH - 2));
    socket.send(message.subarray(0, 10), { fin: false });
    const { v, error } = await request(message.subarray(10));
    assert.deepEqual([v, error], [0, undefined]);
  });

  it('answers a value that is no request with an error, and stays open', async (t) => {
    const { request } = await connect(t);
    for (const value of [null, 5, [], { a: 'nothing' }]) assert.equal((await request(pack(value))).error.code, 'ERR_MESSAGE_BADLY_FORMED');
    assert.deepEqual(await request(pack({ a: 'pp' })), { a: 'pp' });
  });

  const holding = (digits) => (id) => createOf(id, hex(digits));
  const MALFORMED = {
    1003: { 'a text frame': (id) => JSON.stringify(unpack(createOf(id, hex('01')))) },
    1007: {
      'a binary value': holding('c4 01 00'),
      'an extension type': holding('d4 01 00'),
      'a timestamp': holding('d6 ff 00000000'),
      'the byte that is never used': holding('c1'),
      'a number as a key': holding('81 01 01'),
      'nil as a key': holding('81 c0 01'),
      'a stray continuation byte': holding('a1 80'),
      'a character cut short': holding('a2 e282'),
      'a surrogate cut short': holding('a2 eda0'),
      'an overlong character': holding('a2 c080'),
      'a character past U+10FFFF': holding('a4 f4908080'),
      'a key that is not UTF-8': holding('81 a1ff 01'),
      'a list that claims 2^32 - 1 items': holding('dd ffffffff'),
      'a string that claims 2^32 - 1 bytes': holding('db ffffffff'),
      'nesting too deep to parse at all': (id) => createOf(id, nested(100_000)),
      'trailing bytes': holding('01 01'),
      'a message cut short': holding(''),
      'an empty message': () => hex(''),
      'JSON in a binary frame': () => Buffer.from('{"a":"pp"}'),
    },
    1009: {
      'nesting one past the limit': (id) => createOf(id, nested(MAX_DEPTH - 1)),
      'a message past the limit': (id) => createOf(id, pack('x'.repeat(MAX_MESSAGE_BYTES))),
    },
  };
  for (const [code, cases] of Object.entries(MALFORMED)) {
    for (const [name, make] of Object.entries(cases)) {
      it(`closes with ${code} on ${name}, and changes nothing`, async (t) => {
        const id = cluster.newDocumentId();
        const { socket, closeCode } = await connect(t);
        socket.send(make(id));
        socket.send(createOf(id, hex('01')));
        assert.equal(await closeCode(), Number(code));
        assert.equal((await (await cluster.socket()).ask('f', id)).data.v, 0);
      });
    }
  }
});
