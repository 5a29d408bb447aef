// Tellers move amounts between documents, and revert some of that. An auditor reads whole banks at one
// instant, and bystanders with stock clients edit other rows of the same documents.
import { at, textOf } from '../../tests/support/client.js';
import { COLLECTION } from '../../tests/support/node.js';
import { checkConvergence } from '../checks/convergence.js';
import { checkExactlyOnce } from '../checks/exactly-once.js';
import { checkStreams } from '../checks/streams.js';
import { checkOtherRowsStayOpen, checkOutcomes, checkPromises, checkTotals } from '../checks/transfers.js';
import { Refusal } from '../history.js';
import { Banks, documentsOf, isText } from './bank.js';
import { Caller } from './caller.js';
import { Editor, noteFinalCopies } from './editor.js';
import { Teller } from './teller.js';

const NOTE = /bystander\d+\.\d+/g;

async function addNote(editor, account) {
  const doc = await editor.open(account, '');
  const opFor = (token) => (isText(account) ? at(textOf(doc.data).length, { insert: `${token};` }) : [{ p: ['notes', 0], li: token }]);
  await editor.insert(doc, opFor, {}, () => {
    if (editor.lastAck.refused) throw new Refusal(editor.lastAck.refused);
  });
}

async function start(context) {
  const { cluster, generator, history } = context;
  const banks = new Banks(context, 'transfers', COLLECTION);
  await banks.draw();
  const bystanders = [];
  for (const index of [0, 1, 2]) bystanders.push(new Editor(`bystander${index}`, await cluster.connect(`bystander${index}`, index), history));
  const [roamer, ...summoned] = bystanders;
  generator.spawn(roamer.name, (random) => addNote(roamer, random.pick(documentsOf(banks.latest))));

  const tellers = summoned.map((bystander, index) => new Teller(context, `transfers-teller${index + 1}`, banks, {
    meanwhile: ({ from, to }) => addNote(bystander, from.endsWith('.counter') ? to : from),
  }));
  for (const teller of tellers) generator.spawn(teller.process, () => teller.transfer());
  const auditor = new Caller(context, 'auditor');
  generator.spawn(auditor.process, () => banks.read(auditor, banks.latest));

  return async () => {
    await tellers[0].transferInEveryWay();
    await banks.close();
    await noteFinalCopies(context, banks.keys.used.flatMap(documentsOf), bystanders);
  };
}

export const transfers = {
  start,
  essentials: ['transact', 'commit', 'read'],
  checks: {
    total: checkTotals,
    outcomes: checkOutcomes,
    'prepared commits': checkPromises,
    'other rows stay open': checkOtherRowsStayOpen,
    'exactly once': (history) => checkExactlyOnce(history, NOTE),
    streams: checkStreams,
    convergence: checkConvergence,
  },
};
