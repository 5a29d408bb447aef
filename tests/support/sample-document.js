// A document with two people in it and a locked row, for pictures.
import { call, createDocument, Writer } from './document-page.js';

const row = (text, attributes) => [...[text].flat().map((run) => (typeof run === 'string' ? { insert: run } : run)), { insert: '\n', attributes }];
const bold = (insert) => ({ insert, attributes: { bold: true } });

const OPS = [
  row('Spring launch', { header: 1 }),
  row(['We open the new shop on ', bold('12 April'), '. This page is the plan, so please keep your own part up to date.']),
  row('Budget', { header: 2 }),
  row(['Posters and print: 1,800. Opening night: 2,400. ', bold('Total: 4,200.')]),
  row('To do', { header: 2 }),
  row('Sign the lease', { list: 'checked' }),
  row('Order the shelves and the sign', { list: 'unchecked' }),
  row('Invite the', { list: 'unchecked' }),
].flat();

/** Mei has locked the budget, and Ada, whose page has `options`, is typing. */
export async function stageSample(browser, options) {
  const { cluster } = browser;
  const id = await createDocument(cluster, { data: { ops: OPS }, title: 'Launch plan' });
  await call(cluster, 'PUT', id, '/members/Ada', { role: 'owner' });
  const [ada, mei] = [await Writer.open(browser, id, 'Ada', options), await Writer.open(browser, id, 'Mei')];
  await ada.typeAt([7, 99], ' neighbours');
  await mei.select([3, 0]);
  await mei.button('Lock rows').click();
  await ada.page.locator('.lock-mark').waitFor();
  await ada.hasStatus('saved');
  await mei.select([3, 55], [3, 60]);
  await ada.page.locator('.caret.active').waitFor();
  return { id, ada, mei };
}
