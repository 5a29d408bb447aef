// A check is a function from a history, `{ops, notes}`, to what `conclude` returns.
import { WORKLOADS } from '../workloads/index.js';
import { checkActivity, checkCompletion, checkCrashes, checkProgress, checkReplicas } from './health.js';
import { worstOf } from './verdict.js';

export const judgeActivity = (history, workloads, stop) => checkActivity(history, Object.fromEntries(workloads.map((name) => [name, WORKLOADS[name].essentials])), stop);

export function judge(history, { workloads, faults }) {
  const checks = workloads.flatMap((workload) => {
    const isOwn = (event) => event.workload === workload;
    const own = { ops: history.ops.filter(isOwn), notes: history.notes.filter(isOwn) };
    return Object.entries(WORKLOADS[workload].checks).map(([name, check]) => ({ name: `${workload}: ${name}`, ...check(own) }));
  });
  const activity = () => judgeActivity(history, workloads);
  const general = { ...(faults.length && { progress: checkProgress }), activity, replicas: checkReplicas, crashes: checkCrashes, completion: checkCompletion };
  checks.push(...Object.entries(general).map(([name, check]) => ({ name, ...check(history) })));
  return { verdict: worstOf(checks.map(({ verdict }) => verdict)), checks };
}
