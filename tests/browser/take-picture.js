// Takes docs/editor.png. Run it from the repository's root, after `make test` has installed Chromium.
import { Browser } from '../support/browser.js';
import { Cluster } from '../support/cluster.js';
import { call, createDocument, Writer } from '../support/document-page.js';
import { RELEASE } from '../support/program.js';

const row = (runs, attributes) => [...[runs].flat().map((run) => (typeof run === 'string' ? { insert: run } : run)), { insert: '\n', attributes }];
const bold = (insert) => ({ insert, attributes: { bold: true } });

const OPS = [
  row('Spring launch', { header: 1 }),
  row(['We open the new shop on ', bold('12 April'), '. Please keep your own part up to date.']),
  row('Budget', { header: 2 }),
  row(['Posters and print: 1,800. Opening night: 2,400. ', bold('Total: 4,200.')]),
  row('To do', { header: 2 }),
  row('Sign the lease', { list: 'checked' }),
  row('Order the shelves and the sign', { list: 'unchecked' }),
  row('Invite the', { list: 'unchecked' }),
].flat();

async function takePicture(cluster, browser) {
  const id = await createDocument(cluster, { data: { ops: OPS }, title: 'Launch plan' });
  await call(cluster, 'PUT', id, '/members/Ada', { role: 'owner' });
  const ada = await Writer.open(browser, id, 'Ada', { viewport: { width: 1080, height: 530 } });
  const mei = await Writer.open(browser, id, 'Mei');
  await mei.select([3, 0]);
  await mei.button('Lock rows').click();
  await ada.seesLocks('Row 4: locked by Mei');
  await ada.typeAt([7, 99], ' neighbours');
  await ada.hasStatus('saved');
  await mei.select([6, 10], [6, 17]);
  await ada.page.getByTitle('In this row: Mei').waitFor();
  await ada.page.screenshot({ path: 'docs/editor.png', caret: 'initial' });
}

const cluster = new Cluster({ size: 1, program: RELEASE });
const browser = new Browser(cluster);
try {
  await cluster.setUp();
  await browser.start();
  await takePicture(cluster, browser);
} finally {
  await browser.stop();
  await cluster.tearDown();
}
