// One cluster lives through every example of docs/transactions.md, typed into a shell.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { Participant } from '../coordinator/support.js';
import { succeed } from '../deployment/support/commands.js';
import { testWithCluster } from '../support/cluster.js';
import { codeBlocks } from '../support/markdown.js';
import { Rest } from '../support/rest.js';

testWithCluster('the examples of transactions work as written', { size: 1 }, async (cluster) => {
  const untried = [...codeBlocks(readFileSync('docs/transactions.md', 'utf8'))];
  const services = { pay: await Participant.listen(cluster), db: await Participant.listen(cluster) };
  const environment = { ...cluster.environment, PATH: `${dirname(cluster.program)}:${process.env.PATH}` };
  const admin = new Rest(cluster.nodes[0]);
  const dataOf = async (name) => (await admin.must('GET', `/v1/docs/${name}`)).data;
  const callsTo = (service) => services[service].calls.map(({ path, body }) => [path, JSON.parse(body)]);

  /** Runs the next example with our own servers for its services, and returns what it printed. */
  function follow(wanted) {
    const { heading, code } = untried.shift();
    assert.equal(heading, wanted);
    const script = code.replaceAll(/https?:\/\/([^./\s]+)[^/\s]*/g, (_, name) => services[name].origin);
    return succeed('bash', ['-e', '-o', 'pipefail', '-c', script], { environment });
  }

  await follow('Atomic transactions');
  assert.match(await follow('Reading at one instant'), /^accounts\/ada +2 +{"balance":15}\naccounts\/bo +2 +{"balance":5}\ntransfers +- +1$/m);

  const [edit, message] = (await follow('Messages: the outbox')).split('\n').slice(-2).map((line) => JSON.parse(line));
  assert.deepEqual([edit.kind, message.topic, message.message, message.commit], ['op', 'paid', { order: 17 }, edit.commit]);

  await follow('Rowlock as a participant');
  assert.deepEqual(await dataOf('orders/17'), { item: 'chair', paid: true, shipped: true });
  await follow('Reverting');
  assert.deepEqual(await dataOf('orders/17'), { item: 'chair', paid: true });

  await follow('Sagas');
  assert.deepEqual(await dataOf('stock/chairs'), { left: 2 });
  assert.deepEqual(callsTo('pay'), [['/charge', { cents: 4900 }]]);

  await follow('Two-phase transactions');
  assert.deepEqual(await dataOf('orders/18'), { ops: [{ insert: '1 chair' }] });
  assert.deepEqual(callsTo('db'), [['/prepare', null], ['/commit', null]]);

  assert.deepEqual(untried, []);
});
