// Callers count, reserve segments and take ids, over HTTP and WebSocket.
import { ID_KINDS, checkIdsRise, checkSegments, checkUniqueIds } from '../checks/ids.js';
import { checkCounters } from '../checks/linearizable.js';
import { Socket } from '../cluster/socket.js';
import { Keys } from '../generator.js';
import { Caller, insist } from './caller.js';

const OPS_PER_KEY = 200;
const MAX_ADDEND = 1000;
const MAX_IDS = 8;

const peek = (caller, key) => caller.call({ f: 'peek', key }, 'GET', `/v1/counters/${key}`);

function add(caller, socket, key, random) {
  const [by, isSegment] = [random.between(1, MAX_ADDEND), random.oneIn(2)];
  const request = isSegment ? { count: by } : { by };
  const send = () => (random.oneIn(2) ? socket.request({ a: 'count', name: key, ...request }) : caller.send('POST', `/v1/counters/${key}`, request));
  return caller.perform({ f: 'add', key, by, isSegment }, send);
}

function take(caller, socket, random) {
  // Only Snowflake ids have no random bits, which would hide a time that is used twice.
  const request = { kind: random.oneIn(4) ? random.pick(ID_KINDS) : 'snowflake', count: random.between(1, MAX_IDS) };
  // A node that is wiped and joins again is another member.
  const { name, wipes } = caller.pickNode();
  return caller.perform({ f: 'take', node: `${name}.${wipes}`, ...request }, () => (random.oneIn(2) ? socket.request({ a: 'ids', ...request }) : caller.send('POST', '/v1/ids', request)));
}

function start(context) {
  const keys = new Keys('counter', OPS_PER_KEY);
  const sockets = [];
  const spawn = (caller, step) => {
    const socket = new Socket(caller.pickNode);
    sockets.push(socket);
    context.generator.spawn(caller.process, (random) => step(caller, socket, random));
  };
  for (const name of ['counter1', 'counter2']) {
    spawn(new Caller(context, name), async (caller, socket, random) => keys.count(await (random.oneIn(4) ? peek(caller, keys.draw()) : add(caller, socket, keys.draw(), random))));
  }
  // These stay with their nodes, to keep asking one that is cut off or has just started.
  for (const node of context.cluster.nodes) spawn(Object.assign(new Caller(context, `taker-${node.name}`), { pickNode: () => node }), take);
  return async () => {
    for (const socket of sockets) socket.close();
    const caller = new Caller(context, 'last-counter');
    for (const key of keys.used) await insist(`the value of ${key}`, () => peek(caller, key));
    for (const kind of ID_KINDS) await insist(`a ${kind} id`, () => caller.call({ f: 'take', kind, count: 1 }, 'POST', '/v1/ids', { kind }));
  };
}

export const ids = {
  start,
  essentials: ['add', 'take'],
  checks: { 'counters are linearizable': checkCounters, 'segments are disjoint': checkSegments, 'no id twice': checkUniqueIds, 'ids rise': checkIdsRise },
};
