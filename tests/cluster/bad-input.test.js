import assert from 'node:assert/strict';
import { it } from 'node:test';

import richText from 'rich-text';

import { at, mergedRuns } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { rawHttp } from '../support/http.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Random } from '../support/random.js';

const MESSAGE_BYTES = 64 * 1024;
const DOCUMENT_BYTES = 128 * 1024;
const SMALL_LIMITS = { settings: ['--max-message-size', '64KiB', '--max-document-size', '128KiB'] };
const TEXT = 'one\ntwo\n';

const [CONTINUATION, TEXT_FRAME, BINARY, PING, RESERVED_BIT, FINAL, MASKED] = [0, 1, 2, 9, 0x40, 0x80, 0x80];

/** A short frame. Its mask is all zeros, which leaves the payload as it is. */
const frame = (firstByte, payload) => Buffer.from([firstByte, MASKED | Buffer.from(payload).length, 0, 0, 0, 0, ...Buffer.from(payload)]);
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

describeWithCluster('bad input', SMALL_LIMITS, (cluster) => {
  /** A test whose input must leave a document as it was, on every node. */
  function itChangesNothing(name, body) {
    it(name, async () => {
      const id = await cluster.createDocument(TEXT);
      await body(await cluster.socket({ node: cluster.nodes[1] }), id);
      for (const node of cluster.nodes) {
        const { v, data } = await node.snapshot(id);
        assert.deepEqual([v, data.ops], [1, [{ insert: TEXT }]]);
      }
    });
  }

  for (const [name, code, bytes] of [
    ['an unmasked frame', 1002, Buffer.from([FINAL | TEXT_FRAME, 2, ...Buffer.from('{}')])],
    ['an unknown opcode', 1002, frame(FINAL | 3, '{}')],
    ['a reserved bit', 1002, frame(FINAL | RESERVED_BIT | TEXT_FRAME, '{}')],
    ['a continuation of nothing', 1002, frame(FINAL | CONTINUATION, '{}')],
    ['a fragmented ping', 1002, frame(PING, '')],
    ['a binary message', 1003, frame(FINAL | BINARY, '{"a":"pp"}')],
    ['text that is not UTF-8', 1007, frame(FINAL | TEXT_FRAME, [0x22, 0xc0, 0xaf, 0x22])],
    ['a surrogate encoded as UTF-8', 1007, frame(FINAL | TEXT_FRAME, [0x22, 0xed, 0xa0, 0x80, 0x22])],
    ['a frame that announces a terabyte', 1009, Buffer.from([FINAL | TEXT_FRAME, MASKED | 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x7b])],
  ]) {
    itChangesNothing(`closes with ${code} on ${name}, and ignores what follows`, async (socket, id) => {
      socket.tcp.write(Buffer.concat([bytes, frame(FINAL | TEXT_FRAME, JSON.stringify(socket.opMessage(id, 1, { del: true })))]));
      const { code: actual, reason } = await socket.closed();
      assert.deepEqual([actual, reason.length > 0], [code, true]);
    });
  }

  for (const text of ['', '{', '{"a":"pp",}', '{"a":"pp"} x', "{'a':1}", '{"a":01}', '{"a":"\\x"}', '{"a":"\n"}', '{"a":NaN}']) {
    itChangesNothing(`closes with 1007 on the JSON ${JSON.stringify(text)}`, async (socket) => {
      socket.send(text);
      assert.equal((await socket.closed()).code, 1007);
    });
  }

  for (const depth of [128, 30_000]) {
    itChangesNothing(`takes nesting 128 deep, and closes with 1009 at ${depth + 1}`, async (socket) => {
      socket.send(`{"a":"pp","x":${nested(127)}}`);
      assert.deepEqual(await socket.next(), { a: 'pp' });
      socket.send(`{"a":"pp","x":${nested(depth)}}`);
      const { code, reason } = await socket.closed();
      assert.equal(code, 1009);
      assert.match(reason, /max-depth/);
    });
  }

  itChangesNothing('takes a message at the limit, and closes with 1009 on one byte more', async (socket, id) => {
    socket.send('{"a":"pp"}'.padEnd(MESSAGE_BYTES));
    assert.deepEqual(await socket.next(), { a: 'pp' });
    socket.send(JSON.stringify(socket.opMessage(id, 1, { del: true })).padEnd(MESSAGE_BYTES + 1));
    const { code, reason } = await socket.closed();
    assert.equal(code, 1009);
    assert.match(reason, /max-message-size/);
  });

  itChangesNothing('closes with 1009 on small fragments that add up to too much', async (socket) => {
    socket.tcp.write(Buffer.concat([frame(TEXT_FRAME, '{'), ...Array(MESSAGE_BYTES / 64).fill(frame(CONTINUATION, ' '.repeat(64)))]));
    assert.equal((await socket.closed()).code, 1009);
  });

  const REFUSED_OPS = {
    ERR_OT_OP_NOT_APPLIED: {
      'an insert past the end': { op: at(9, { insert: 'x' }) },
      'a delete past the end': { op: [{ insert: 'x' }, { delete: 9 }] },
      'a format past the end': { op: [{ retain: 9, attributes: { bold: true } }] },
    },
    ERR_OT_OP_BADLY_FORMED: {
      'a length of zero': { op: [{ delete: 0 }] },
      'a negative length': { op: at(-1, { insert: 'x' }) },
      'a fractional length': { op: [{ delete: 1.5 }] },
      'an object as a length': { op: [{ retain: { image: 1 } }] },
      'an empty insert': { op: [{ insert: '' }] },
      'a number as an embed': { op: [{ insert: 1 }] },
      'a component of two kinds': { op: [{ insert: 'x', delete: 1 }] },
      'a component of no kind': { op: [{}] },
      'a string as the op': { op: 'text' },
      'an attribute named constructor': { op: [{ insert: 'x', attributes: { constructor: 1 } }] },
      'the key __proto__': { op: [{ insert: { image: { ['__proto__']: 1 } } }] },
      'a delete inside a create': { create: { type: 'rich-text', data: [{ delete: 1 }] } },
      'an op that also deletes the document': { op: [], del: true },
      'an op without seq': { op: [], seq: undefined },
    },
    ERR_DOC_TYPE_NOT_RECOGNIZED: { 'an unknown type': { d: 'of-unknown-type', v: 0, create: { type: 'no-such-type' } } },
    ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT: { 'a future version': { v: 2, op: [] } },
    ERR_DOC_DOES_NOT_EXIST: { 'an edit of no document': { d: 'never-created', v: 0, op: [] } },
    ERR_MESSAGE_BADLY_FORMED: {
      'a negative version': { v: -1, op: [] },
      'a number as the id': { d: 5, op: [] },
      'a reserved name as the collection': { c: '__proto__', op: [] },
      'a string as the fence': { fence: '1', op: [] },
    },
  };
  for (const [code, cases] of Object.entries(REFUSED_OPS)) {
    for (const [name, fields] of Object.entries(cases)) {
      itChangesNothing(`answers ${name} with ${code}`, async (socket, id) => {
        const message = socket.opMessage(id, 1, fields);
        const { c, d, error } = await socket.request(message);
        assert.deepEqual([c, d, error?.code], [message.c, message.d, code]);
        assert.ok(error.message);
      });
    }
  }

  itChangesNothing('answers what is no request with an error, and stays open', async (socket, id) => {
    const lock = { a: 'lock', c: COLLECTION, d: id };
    for (const message of [null, 5, [], {}, { a: 'nothing' }, { a: 'f' }, { a: 'bs', c: COLLECTION, b: 1 }, lock, { ...lock, index: 9 }, { ...lock, index: 0, ttl: 1 }, { a: 'unlock' }]) {
      socket.send(message);
      assert.equal((await socket.next()).error?.code, 'ERR_MESSAGE_BADLY_FORMED', JSON.stringify(message));
    }
  });

  it('refuses an op that would make a document too large', async () => {
    const id = await cluster.createDocument('.'.repeat(DOCUMENT_BYTES));
    const socket = await cluster.socket();
    const { error } = await socket.submit(id, 1, { op: [{ insert: 'x' }] });
    assert.equal(error.code, 'ERR_LIMIT_EXCEEDED');
    assert.match(error.message, /max-document-size/);
    assert.equal((await socket.submit(id, 1, { op: [{ insert: 'x' }, { delete: 1 }] })).error, undefined);
  });

  for (const [name, status, headers, body = 'x'] of [
    ['a folded header', 400, 'Content-Length: 1\r\nX-Note: one\r\n two'],
    ["a space before a header's colon", 400, 'Content-Length : 1'],
    ['a space before the colon of an unknown header', 400, 'Content-Length: 1\r\nX-Note : one'],
    ['two lengths', 400, 'Content-Length: 1\r\nContent-Length: 2'],
    ['both a length and chunks', 400, 'Content-Length: 1\r\nTransfer-Encoding: chunked', '1\r\nx\r\n0\r\n\r\n'],
    ['a malformed chunk', 400, 'Transfer-Encoding: chunked', '1\r\nx\r\nzz\r\n'],
    ['too many headers', 400, `${'X-Note: one\r\n'.repeat(100)}Content-Length: 1`],
    ['too large a head', 400, `Content-Length: 1\r\nX-Note: ${'x'.repeat(17_000)}`],
    ['a body that is not UTF-8', 400, 'Content-Length: 2\r\nConnection: close', Buffer.from([0x61, 0xff])],
    ['too large a length, before any body', 413, `Content-Length: ${DOCUMENT_BYTES + 1}`, ''],
    ['too large a body', 413, `Content-Length: ${8 * DOCUMENT_BYTES}`, 'x'.repeat(8 * DOCUMENT_BYTES)],
    ['chunks that add up to too much', 413, 'Transfer-Encoding: chunked\r\nConnection: close', `${`400\r\n${'x'.repeat(1024)}\r\n`.repeat(129)}0\r\n\r\n`],
  ]) {
    itChangesNothing(`answers a PUT with ${name} with ${status}`, async (_, id) => {
      const head = `PUT ${documentPath(id, '/text')} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer ${cluster.token}\r\n${headers}\r\n\r\n`;
      const responses = await rawHttp(cluster.nodes[1].port, Buffer.concat([Buffer.from(head), Buffer.from(body)]));
      assert.deepEqual(responses.map((response) => [response.status, response.json.outcome]), [[status, 'refused']]);
    });
  }

  it('answers bytes that are not HTTP, and a badly encoded path, with 400', async () => {
    const [node] = cluster.nodes;
    assert.equal((await rawHttp(node.port, '\x16\x03\x01 no request\r\n\r\n'))[0].status, 400);
    for (const id of ['%', '%ff', '%00']) assert.equal((await node.request('GET', `/v1/docs/${COLLECTION}/${id}`)).status, 400);
  });

  it('answers every one of 1,500 mutated messages, and changes a document only when it acknowledges', async () => {
    const random = new Random(6);
    const id = await cluster.createDocument(TEXT.repeat(20));
    const observer = await cluster.socket({ node: cluster.nodes[2] });
    let { v: version, data: content } = (await observer.ask('s', id)).data;
    const { fence } = await observer.ask('lock', id, { index: 4, ttl: 600_000 });
    let socket;
    const outcomes = { closed: 0, refused: 0, committed: 0 };

    for (let round = 0; round < 1500; round++) {
      if (!socket || socket.closure) socket = await cluster.socket({ node: random.pick(cluster.nodes) });
      const text = mutated(random.pick(validMessages(id, version - random.below(Math.min(version, 3)), round + 1, fence)), random);
      const context = `seed ${random.seed}, round ${round}: ${text}`;
      socket.send(text);
      const answers = await answersUntilSettled(socket);
      assert.ok(answers.length || [1007, 1009].includes(socket.closure?.code), context);
      const error = answers.find((answer) => answer.error)?.error;
      if (error) assert.match(`${error.code} ${error.message}`, /^ERR_(?!INTERNAL)\w+ ./s, context);

      const committed = (await observer.drain()).filter((message) => message.a === 'op');
      assert.ok(committed.length <= (error || socket.closure ? 0 : 1), context);
      for (const { v, op } of committed) {
        assert.equal(v, version++, context);
        content = richText.type.apply(content, op);
      }
      outcomes.closed += Boolean(socket.closure);
      outcomes.refused += Boolean(error);
      outcomes.committed += committed.length;
    }

    assert.ok(Object.values(outcomes).every((count) => count > 10), JSON.stringify(outcomes));
    for (const node of cluster.nodes) assert.deepEqual(mergedRuns((await node.snapshot(id)).data), mergedRuns(content));
  });
});

async function answersUntilSettled(socket) {
  try {
    return await socket.drain();
  } catch (error) {
    if (!socket.closure) throw error;
    return [];
  }
}

function validMessages(d, v, seq, fence) {
  const about = { c: COLLECTION, d, v };
  const op = { a: 'op', ...about, seq };
  return [
    { ...op, op: [{ retain: 1 }, { insert: 'é\n', attributes: { bold: true } }, { retain: 2 }, { delete: 2 }] },
    { ...op, src: 'resender', op: { ops: [{ retain: 6, attributes: { color: 'red' } }, { insert: { image: 'cat.png' } }] } },
    { ...op, fence, op: [{ insert: 'x' }] },
    { ...op, d: `other-${seq}`, v: 0, create: { type: 'rich-text', data: [{ insert: 'x' }] } },
    { ...op, d: `other-${seq}`, v: 0, del: true },
    ...['f', 's', 'u'].map((a) => ({ a, ...about })),
    { a: 'bs', c: COLLECTION, b: { [d]: v } },
    { a: 'bf', c: COLLECTION, b: [d, 'other'] },
    { a: 'lock', id: seq, ...about, index: 20, length: 3, ttl: 500 },
    { a: 'unlock', id: seq, fence },
    { a: 'renew' },
    { a: 'hs', id: 'returning', protocol: 1, rowlock: { session: '1', secret: 'guess', ttl: 500 } },
  ];
}

const ODD_VALUES = [
  undefined, null, true, 0, 1, 7, -1, 0.5, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 53 - 1, 2 ** 64, 1e308,
  '', '\0', '\ud800', '__proto__', 'x'.repeat(400), '😀'.repeat(200), [], [[]], [null], {}, { ops: 1 },
];

function withOddValue(value, random) {
  if (typeof value !== 'object' || random.oneIn(12)) return random.pick(ODD_VALUES);
  const copy = structuredClone(value);
  const key = random.pick(Object.keys(copy));
  copy[key] = withOddValue(copy[key], random);
  return copy;
}

/** Changes either one of the message's values, or a little of its text. */
function mutated(message, random) {
  if (!random.oneIn(4)) return JSON.stringify(withOddValue(message, random) ?? null);
  const text = JSON.stringify(message);
  const index = random.below(text.length);
  return text.slice(0, index) + random.pick(['', ...'"\\{}[],:-9e']) + text.slice(index + random.below(3));
}
