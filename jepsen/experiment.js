// One run, from founding the cluster to the report. sandbox.js starts it, as the first process of
// its namespaces.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Random } from '../tests/support/random.js';
import { judge, judgeActivity } from './checks/index.js';
import { Cluster } from './cluster/cluster.js';
import { FAULTS } from './faults/index.js';
import { Generator } from './generator.js';
import { History } from './history.js';
import { Nemesis } from './nemesis.js';
import { renderReport } from './report/page.js';
import { WORKLOADS } from './workloads/index.js';

async function exercise(options, history) {
  const random = new Random(options.seed);
  const cluster = new Cluster(options, history);
  for (const name of options.faults) await FAULTS[name].prepare?.(cluster);
  for (const name of options.workloads) WORKLOADS[name].prepare?.(cluster);
  await cluster.found();

  const nemesis = new Nemesis(cluster, history, random.fork());
  const generator = new Generator(history, random.fork());
  const finishers = new Map();
  try {
    for (const name of options.workloads) finishers.set(name, await WORKLOADS[name].start({ cluster, generator, history: history.of(name), random: random.fork() }));
    const isEnough = () => judgeActivity(history.soFar(), options.workloads, history.now()).verdict === 'valid';
    await nemesis.run(options, () => generator.healed(), isEnough);
    await generator.stop();
    const alone = options.workloads.filter((name) => WORKLOADS[name].finishesAlone);
    await Promise.all([...finishers].map(([name, finish]) => alone.includes(name) || finish()));
    for (const name of alone) await finishers.get(name)();
    await cluster.compareReplicas();
  } catch (error) {
    // What was seen until then may still show a violation.
    history.note('abort', { reason: error.message, stack: error.stack });
  }
  await cluster.stop();
}

if (process.pid !== 1) throw new Error('start jepsen/run.js instead: this would change the network and mounts of the machine');
const options = JSON.parse(process.argv[2]);
const history = new History(join(options.out, 'history.jsonl'));
await exercise(options, history).catch((error) => {
  console.error(`jepsen: ${error.message}`);
  process.exit(1);
});

const recorded = history.close();
const results = { options, ...judge(recorded, options) };
writeFileSync(join(options.out, 'report.html'), renderReport(results, recorded));
writeFileSync(join(options.out, 'results.json'), JSON.stringify(results, (name, value) => (name === 'pictures' ? undefined : value), 2));
process.exit(0);
