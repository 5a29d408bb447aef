// Fetching, subscribing, past snapshots, and ping.
import { clockToPass } from '../../support/wait.js';
import { forEach, JSON0, share, TYPES } from '../types.js';

const ADD_ONE = () => [{ p: [], na: 1 }];

// Rowlock's clock is its leader's monotonic one, which may stray a little from the wall.
const CLOCK_MARGIN_MS = 100;

async function momentBetweenEdits() {
  const moment = Date.now() + CLOCK_MARGIN_MS;
  await clockToPass(moment + CLOCK_MARGIN_MS);
  return moment;
}

function inBulk({ connection }, act) {
  connection.startBulk();
  act();
  connection.endBulk();
}

export default [
  {
    name: 'fetch, subscribe, unsubscribe and destroy',
    async script(stage, { start, run } = stage) {
      const { bob, a, b } = await share(stage, JSON0, 0, 'fetch');
      for (const method of ['fetch', 'unsubscribe', 'subscribe', 'subscribe', 'fetch', 'unsubscribe', 'subscribe', 'destroy']) {
        await run(b, method);
        await run(a, 'submitOp', ADD_ONE());
      }
      for (const method of ['subscribe', 'unsubscribe', 'fetch', 'subscribe', 'fetch']) start(bob.doc(), method);
      await stage.settle();
      await run(a, 'submitOp', ADD_ONE());
    },
  },
  {
    name: 'a subscriber hears of its document only',
    async script({ people, start, settle }) {
      const [ada, bob] = await people('ada', 'bob');
      const ids = ['a', 'A', 'a.b', 'a/b c?', 'é😀', '0'];
      for (const id of ids.slice(1)) start(bob.doc(id), 'subscribe');
      bob.doc(ids[0]);
      await settle();
      for (const id of ids) start(ada.doc(id), 'create', id);
    },
  },
  {
    name: 'reads in bulk, of documents that are live, deleted and absent',
    async script({ people, start, settle, reconnect }) {
      const [ada, bob] = await people('ada', 'bob');
      const ids = [...TYPES.map(({ name }) => name), 'deleted', 'absent'];
      const editAll = () => {
        for (const { name, insert } of TYPES) start(ada.doc(name), 'submitOp', insert(0, 'x'));
        return settle();
      };
      const readAll = (method, which = ids) => {
        inBulk(bob, () => which.forEach((id) => start(bob.doc(id), method)));
        return settle();
      };
      for (const { name, type, content } of TYPES) start(ada.doc(name), 'create', content('abc'), type);
      start(ada.doc('deleted'), 'create', 1);
      start(ada.doc('deleted'), 'del');
      await settle();
      await readAll('fetch', ids.slice(2));
      for (const method of ['subscribe', 'unsubscribe', 'fetch', 'subscribe']) {
        await editAll();
        await readAll(method);
      }
      bob.wire.close();
      await editAll();
      await reconnect(bob);
      await editAll();
    },
  },
  {
    name: 'reads whose answers are lost are repeated',
    async script(stage, { start, run, reconnect } = stage) {
      const { bob, a, b } = await share(stage, JSON0, 0, 'fetch');
      bob.wire.holdsIncoming = true;
      start(b, 'fetch');
      start(bob.doc('other'), 'subscribe');
      bob.askForSnapshot('fetchSnapshot', 'doc', 1);
      await run(a, 'submitOp', ADD_ONE());
      await reconnect(bob);
    },
  },
  ...forEach(TYPES, ({ type, content, insert, remove }) => [{
    name: 'snapshots by version',
    async script({ people, start, run }) {
      const [ada, bob] = await people('ada', 'bob');
      const a = ada.doc();
      a.preventCompose = true;
      start(a, 'create', content('abc'), type);
      for (const op of [insert(1, '😀'), [], remove(0, 'a')]) start(a, 'submitOp', op);
      start(a, 'del');
      await run(a, 'create', 'anew', 'text');
      for (const version of [0, 1, 2, 3, 4, 5, 6, null]) bob.askForSnapshot('fetchSnapshot', 'doc', version);
      for (const version of [0, null]) bob.askForSnapshot('fetchSnapshot', 'absent', version);
      await run(a, 'fetch');
      await run(a, 'del');
      for (const version of [6, 7, null]) bob.askForSnapshot('fetchSnapshot', 'doc', version);
    },
  }]),
  {
    name: 'snapshots by time',
    async script({ people, run }) {
      const [ada, bob] = await people('ada', 'bob');
      const a = ada.doc();
      const moments = { 'the epoch': 0, 'the far future': 2 ** 53 - 1, latest: null };
      for (const call of [['create', 0], ['submitOp', ADD_ONE()], ['del'], ['create', 'anew', 'text']]) {
        moments[`the time before ${call[0]} at ${a.version}`] = await momentBetweenEdits();
        await run(a, ...call);
      }
      for (const [label, moment] of Object.entries(moments)) {
        for (const id of ['doc', 'absent']) bob.askForSnapshot('fetchSnapshotByTimestamp', id, moment, label);
      }
    },
  },
  {
    name: 'ping',
    async script({ people }) {
      const [ada] = await people('ada');
      ada.connection.ping();
      ada.connection.ping();
    },
  },
];
