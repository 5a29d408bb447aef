// Queries. Their language is the database's, so these show what the protocol does with results.
const OPEN_TASKS = { done: false, $sort: { rank: 1 } };

const set = (doc, field, value) => [doc, 'submitOp', [{ p: [field], od: doc.data[field], oi: value }]];

async function writeTasks({ people, start, settle }) {
  const [ada, bob] = await people('ada', 'bob');
  const tasks = ['a', 'b', 'c', 'd'].map((id) => ada.doc(id));
  tasks.forEach((task, index) => start(task, 'create', { rank: 10 * index, done: index === 3, title: '' }));
  await settle();
  return { ada, bob, tasks };
}

export default [
  {
    name: 'a fetched query loads its documents, or brings them up to date, and then stays silent',
    async script(stage, { run, settle } = stage) {
      const { bob, tasks: [a, b] } = await writeTasks(stage);
      await run(bob.doc('a'), 'fetch');
      await run(...set(a, 'title', 'newer than what Bob has'));
      for (const filter of [OPEN_TASKS, { $sort: { rank: -1 }, $skip: 1, $limit: 2 }, { done: false, $count: true }, { rank: -1 }]) {
        bob.query('createFetchQuery', filter);
        await settle();
      }
      await run(...set(b, 'done', true));
    },
  },
  {
    name: 'a query gives documents of every type',
    async script({ people, start, settle }) {
      const [ada, bob] = await people('ada', 'bob');
      const contents = { json0: [1], 'rich-text': [{ insert: 'rich' }], text: 'plain', 'text-unicode': '😀' };
      for (const [type, data] of Object.entries(contents)) start(ada.doc(type), 'create', data, type);
      await settle();
      bob.query('createFetchQuery', {});
    },
  },
  {
    name: 'a live query follows edits, arrivals, departures and deletes',
    async script(stage, { act } = stage) {
      const { ada, bob, tasks: [a, b, c, d] } = await writeTasks(stage);
      const query = bob.query('createSubscribeQuery', OPEN_TASKS);
      await stage.settleNews();
      await act(...set(a, 'title', 'edited'));
      await act(...set(d, 'title', 'not in the result'));
      await act(...set(d, 'done', false));
      await act(...set(bob.doc('b'), 'title', 'by the reader'));
      await act(...set(b, 'done', true));
      await act(...set(b, 'title', 'no longer in the result'));
      await act(ada.doc('e'), 'create', { rank: 5, done: false });
      await act(...set(d, 'rank', -1));
      await act(c, 'del');
      await act(query, 'destroy');
      await act(...set(a, 'title', 'after the end'));
    },
  },
  {
    name: 'a live query keeps its limit and its count',
    async script(stage, { act } = stage) {
      const { bob, tasks: [a, b] } = await writeTasks(stage);
      bob.query('createSubscribeQuery', { ...OPEN_TASKS, $limit: 2 });
      bob.query('createSubscribeQuery', { done: false, $count: true });
      await stage.settleNews();
      await act(...set(a, 'done', true));
      await act(b, 'del');
    },
  },
  {
    name: 'a document that is both subscribed and in a result outlives either',
    async script(stage, { act } = stage) {
      const { bob, tasks: [a, b] } = await writeTasks(stage);
      const query = bob.query('createSubscribeQuery', OPEN_TASKS);
      await stage.settleNews();
      for (const id of ['a', 'b']) await act(bob.doc(id), 'subscribe');
      await act(...set(a, 'title', 'heard once'));
      await act(bob.doc('a'), 'unsubscribe');
      await act(...set(a, 'title', 'through the query'));
      await act(query, 'destroy');
      await act(...set(b, 'title', 'through the subscription'));
    },
  },
  {
    name: 'a live query catches up after a reconnect',
    async script(stage, { act, run } = stage) {
      const { bob, tasks: [a, b, , d] } = await writeTasks(stage);
      bob.query('createSubscribeQuery', OPEN_TASKS);
      await stage.settleNews();
      bob.wire.close();
      await run(...set(a, 'title', 'missed'));
      await run(...set(b, 'done', true));
      await run(...set(d, 'done', false));
      await bob.connect();
      await stage.settleNews();
      await act(...set(d, 'title', 'live again'));
    },
  },
  {
    name: 'a live query starts from results that the application already has',
    async script(stage, { act, run } = stage) {
      const { bob, tasks: [a] } = await writeTasks(stage);
      await run(bob.doc('a'), 'fetch');
      await run(...set(a, 'title', 'missed'));
      bob.query('createSubscribeQuery', OPEN_TASKS, { results: [bob.doc('a'), bob.doc('b')] });
      await stage.settleNews();
      await act(...set(a, 'title', 'live'));
    },
  },
];
