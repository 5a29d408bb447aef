// Presence, on plain channels and in documents.
import { RICH_TEXT, share, TEXT } from '../types.js';

const { content, insert, remove } = RICH_TEXT;

async function enter({ start, settleNews }, person, doc) {
  const presence = person.presence(doc);
  start(presence, 'subscribe');
  await settleNews();
  return { presence, local: person.localPresence(presence) };
}

async function meetInDocument(stage) {
  const shared = await share(stage, RICH_TEXT, content('abcdef'));
  return { ...shared, hers: await enter(stage, shared.ada, shared.a), his: await enter(stage, shared.bob, shared.b) };
}

export default [
  {
    name: 'presence on a channel: arriving, changing, clearing and leaving',
    async script(stage, { act } = stage) {
      const [ada, bob, cy] = await stage.people('ada', 'bob', 'cy');
      const [hers, his] = [await enter(stage, ada), await enter(stage, bob)];
      for (const value of [{ mood: '😀', at: [1, 2.5] }, 0, null, 'back']) await act(hers.local, 'submit', value);
      await act(his.local, 'submit', 'here');
      const late = await enter(stage, cy);
      const second = bob.localPresence(his.presence, 'pointer of bob');
      await act(second, 'submit', { x: 1 });
      await act(second, 'destroy');
      await act(his.presence, 'unsubscribe');
      await act(hers.local, 'submit', 'unheard by bob');
      await act(late.local, 'submit', 'late');
      await act(hers.presence, 'destroy');
    },
  },
  {
    name: 'presence from a sender that does not listen',
    async script(stage, { act } = stage) {
      const [ada, bob] = await stage.people('ada', 'bob');
      await enter(stage, bob);
      await act(ada.localPresence(ada.presence()), 'submit', 'speaking only');
    },
  },
  {
    name: 'presence goes with its connection, and comes back with it',
    async script(stage, { act } = stage) {
      const { bob, hers, his } = await meetInDocument(stage);
      await act(his.local, 'submit', { index: 2, length: 1 });
      bob.wire.close();
      await stage.settleNews();
      await act(hers.local, 'submit', { index: 4, length: 0 });
      await bob.connect();
      await stage.settleNews();
    },
  },
  {
    name: 'cursors follow edits',
    async script(stage, { act } = stage) {
      const { a, b, hers, his } = await meetInDocument(stage);
      await act(hers.local, 'submit', { index: 2, length: 2, name: 'Ada' });
      await act(his.local, 'submit', { index: 2, length: 0 });
      await act(a, 'submitOp', insert(2, 'A'));
      await act(b, 'submitOp', remove(1, 'bAc'));
    },
  },
  {
    name: 'a cursor from an old version is moved by the server',
    async script(stage, { act } = stage) {
      const { bob, a, his } = await meetInDocument(stage);
      bob.wire.holdsIncoming = true;
      await act(a, 'submitOp', insert(0, 'before'));
      await act(a, 'submitOp', remove(9, 'de'));
      await act(his.local, 'submit', { index: 2, length: 3 });
      await act(his.local, 'submit', null);
      await act(a, 'del');
      await act(a, 'create', content('anew'), 'rich-text');
      await act(his.local, 'submit', { index: 1, length: 0 });
      bob.wire.holdsIncoming = false;
      await stage.settleNews();
    },
  },
  {
    name: 'a cursor makes a reader that is behind fetch',
    async script(stage, { act } = stage) {
      const { a, b, hers } = await meetInDocument(stage);
      await act(b, 'unsubscribe');
      await act(a, 'submitOp', insert(0, 'unseen'));
      await act(hers.local, 'submit', { index: 7, length: 0 });
    },
  },
  {
    name: 'a type without cursors refuses them',
    errors: ['ERR_TYPE_DOES_NOT_SUPPORT_PRESENCE'],
    async script(stage, { act } = stage) {
      const { ada, a } = await share(stage, TEXT, 'abc');
      await act((await enter(stage, ada, a)).local, 'submit', 1);
    },
  },
];
