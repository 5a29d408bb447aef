// The messages themselves, good and bad, as a client in another language would send them.
import { share, TEXT } from '../types.js';

const MALFORMED = 'ERR_MESSAGE_BADLY_FORMED';

/** The requests go to a text document at version 2, which Ada watches. */
const asking = (name, errors, requests) => ({
  name,
  errors,
  usesNoClient: true,
  async script(stage) {
    const { a } = await share(stage, TEXT, 'abc');
    await stage.run(a, 'submitOp', [3, 'def']);
    const stranger = await stage.stranger();
    for (const request of requests) await stranger.ask(request);
  },
});

const ops = (...bodies) => bodies.map((body, index) => ({ a: 'op', d: 'doc', seq: index + 1, ...body }));

export default [
  asking('answers to reads', [], [
    ...['f', 's'].flatMap((a) => [undefined, null, 0, 1, 2, 9].map((v) => ({ a, d: 'doc', v }))),
    ...['f', 's', 'u', 'u'].map((a) => ({ a, d: 'absent' })),
    ...['bf', 'bs'].flatMap((a) => [['doc', 'absent'], ['doc', 'doc'], [], { doc: 1, absent: 0 }, { doc: 9 }, {}].map((b) => ({ a, b }))),
    { a: 'bu', b: ['doc', 'never'] },
    { a: 'pp', c: undefined },
    { a: 'qf', id: 1, q: {} },
    { a: 'qu', c: undefined, id: 2 },
  ]),
  asking('handshakes', [], [
    ...[null, '', undefined, 'given out by another server'].map((id) => ({ a: 'hs', c: undefined, id })),
    ...ops({ v: 2, op: ['under that id'] }),
  ]),
  asking('answers to ops', ['ERR_DOC_ALREADY_CREATED', 'ERR_DOC_DOES_NOT_EXIST', 'ERR_DOC_WAS_DELETED'], ops(
    { v: 1, op: [1, 'late'], x: { source: 'kept to itself' } },
    { v: 2, op: [1, 'late'], seq: 1 },
    { v: null, op: ['at the current version'] },
    { v: 0, op: ['before the create'] },
    { v: 0, del: true },
    { v: 2, create: { type: 'text' } },
    { v: 4, create: { type: 'text' } },
    { v: 2, del: true },
    { v: 4, create: { type: 'text' } },
    { v: 4, del: true },
    { v: 6, op: ['into nothing'] },
    { v: 6, del: true },
    { create: { type: 'text', data: 'by its short name' } },
    { d: 'absent', v: 0, del: true, src: '' },
    { d: 'other', src: 'an id of its own choice', seq: 2 ** 53 - 2, create: { type: 'json0', data: {} } },
  )),
  asking('malformed requests', [MALFORMED], [
    { a: 'unknown' },
    {},
    ...['f', 's', 'u', 'op', 'nf', 'nt'].flatMap((a) => [{ c: 5 }, { c: '__proto__' }, { d: ['doc'] }, { d: 'constructor' }].map((bad) => ({ a, d: 'doc', ...bad }))),
    ...['f', 's', 'op', 'nf'].flatMap((a) => [-1, '1', {}].map((v) => ({ a, d: 'doc', v }))),
    ...['bf', 'bs', 'bu'].flatMap((a) => [undefined, 'doc', [5], ['doc', 'toString'], { doc: -1 }, { valueOf: 1 }].map((b) => ({ a, b }))),
    { a: 'nf', id: 1 },
    { a: 'nt', id: 2, d: 'doc', ts: 'noon' },
    { a: 'hs', c: undefined, protocol: {} },
    ...['qf', 'qs', 'qu'].flatMap((a) => [{}, { id: 'one' }].map((bad) => ({ a, q: {}, ...bad }))),
    ...[5, [5], [[5, 1]], [['doc', -1]]].map((r) => ({ a: 'qs', id: 1, q: {}, r })),
    { a: 'qf', id: 1, c: 'toString', q: {} },
    ...['ps', 'pu', 'pr', 'p'].flatMap((a) => [5, '__proto__'].map((ch) => ({ a, c: undefined, ch, seq: 1, id: 'x', p: 1, pv: 0 }))),
    ...[{ id: 5 }, { id: 'valueOf' }, { pv: -1 }].map((bad) => ({ a: 'p', c: undefined, ch: 'room', id: 'x', p: 1, pv: 0, ...bad })),
    { a: 'ps', c: undefined, ch: 'room', seq: 'first' },
    ...ops({ v: 2, op: ['x'], seq: '1' }),
  ]),
  asking('malformed ops', ['ERR_OT_OP_BADLY_FORMED', 'ERR_OT_OP_NOT_APPLIED'], ops(
    { v: 2, op: ['x'], seq: undefined },
    { v: 2, op: ['x'], src: 5 },
    { v: 2, del: 'yes' },
    { v: 2, op: [99, 'past the end'] },
    ...['text', {}, { type: 5 }].map((create) => ({ d: 'new', create })),
    { d: 'json', create: { type: 'json0', data: { s: 'abc', n: 1 } } },
    ...[{}, [{ oi: 1 }], [{ p: ['__proto__', 'x'], oi: 1 }], [{ p: ['s'], na: 1 }], [{ p: ['s', 0], sd: 'x' }], [{ p: ['n', 0], li: 1 }], [{ p: ['no', 'way'], oi: 1 }]].map(
      (op) => ({ d: 'json', v: 1, op }),
    ),
  )),
];
