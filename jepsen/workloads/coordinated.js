// Callers submit sagas and two-phase transactions, whose steps are documents or unreliable participants.
// They abort some, and watch each for a while. Nothing ever prods the coordinator to go on.
import { until } from '../../tests/support/wait.js';
import { checkAllOrNothing, checkCallOrder, checkOneDecision, hasEnded } from '../checks/coordinated.js';
import { IMPATIENT_MS } from '../cluster/socket.js';
import { shuffled } from '../faults/victims.js';
import { Banks, documentsOf } from './bank.js';
import { Caller, insist } from './caller.js';
import { Receiver } from './receiver.js';

const SUBMITTERS = 2;
const MAX_STEPS = 4;
const WATCH_MS = 500;
const TIMEOUTS_MS = [150, 1000, 10_000, 10_000];
const PHASES = { saga: ['action', 'compensate'], 'two-phase': ['prepare', 'commit', 'abort'] };

/** Follows the manual: an undo bars a first call that comes late. The payload says whether to refuse. */
function participant(history) {
  const undone = new Set();
  return ({ headers, body: { refuses }, isFailing }) => {
    const [id, step, phase] = ['transaction', 'step', 'phase'].map((name) => headers[`rowlock-${name}`]);
    const place = `${id} ${step}`;
    const isRefused = ['action', 'prepare'].includes(phase) && (refuses || undone.has(place));
    const isApplied = !isFailing && !isRefused;
    if (isApplied && ['compensate', 'abort'].includes(phase)) undone.add(place);
    history.note('call', { id, step: Number(step), phase, isApplied });
    return isRefused ? 409 : 200;
  };
}

function drawPlan(bank, random) {
  const pattern = random.pick(Object.keys(PHASES));
  const recovery = pattern === 'saga' && random.oneIn(4) ? 'retry' : undefined;
  const accounts = shuffled(documentsOf(bank), random);
  const steps = accounts.slice(0, random.between(2, MAX_STEPS)).map((account) => (random.oneIn(3) ? { account } : { refuses: !recovery && random.oneIn(8) }));
  return { pattern, recovery, steps, timeout: pattern === 'saga' && random.oneIn(2) ? undefined : random.pick(TIMEOUTS_MS) };
}

class Submitter extends Caller {
  unfinished = new Set();
  #count = 0;

  constructor(context, process, banks, url) {
    super(context, process);
    Object.assign(this, { banks, url });
  }

  async #ask(fields, method, view, body) {
    const path = `/v1/coordinated/${fields.transaction}${view}?wait=${WATCH_MS}`;
    const op = await this.call(fields, method, path, body, { timeoutMs: WATCH_MS + IMPATIENT_MS });
    if (hasEnded(op.result)) this.unfinished.delete(fields.transaction);
    return op;
  }

  async submit(plan) {
    const transaction = `${this.process}-${++this.#count}`;
    const urls = Object.fromEntries(PHASES[plan.pattern].map((phase) => [phase, `${this.url}/${phase}`]));
    const steps = plan.steps.map(({ account, refuses }, index) => (
      account ? { transaction: { do: [this.banks.step(account, `${transaction}-${index}`, 1)] } } : { ...urls, payload: { refuses } }
    ));
    const attempt = () => this.#ask({ f: 'submit', transaction, ...plan }, 'PUT', '', { ...plan, steps });
    let op = await attempt();
    if (op.type === 'info') op = await insist(`the submission of ${transaction}`, attempt);
    if (op.type !== 'ok' || hasEnded(op.result)) return;
    this.unfinished.add(transaction);
    await (this.random.oneIn(3) ? this.#ask({ f: 'abort', transaction }, 'POST', '/abort') : this.watch(transaction));
  }

  watch(transaction) {
    return this.#ask({ f: 'watch', transaction }, 'GET', '');
  }

  /** The check names what has not ended by then. */
  awaitEndings() {
    return until('the transactions to end', async () => {
      for (const transaction of this.unfinished) if (!hasEnded((await this.watch(transaction)).result)) return false;
      return true;
    }).catch(() => Promise.all([...this.unfinished].map((transaction) => this.watch(transaction))));
  }
}

async function start(context) {
  const banks = new Banks(context, 'coordinated', 'orders');
  const participants = await Receiver.open(new Caller(context, 'coordinated-admin'), 'participants', participant(context.history));
  const submitters = Array.from({ length: SUBMITTERS }, (_, index) => new Submitter(context, `coordinated${index + 1}`, banks, participants.url));
  for (const submitter of submitters) context.generator.spawn(submitter.process, async (random) => submitter.submit(drawPlan(await banks.draw(), random)));
  return async () => {
    participants.isCalm = true;
    const awaitEndings = () => Promise.all(submitters.map((submitter) => submitter.awaitEndings()));
    await awaitEndings();
    // Even a short run is to see each pattern end in each way.
    const [account] = documentsOf(await banks.draw());
    for (const pattern of Object.keys(PHASES)) {
      for (const refuses of [false, true]) await submitters[0].submit({ pattern, steps: [{ account }, { refuses: false }, { refuses }] });
    }
    await awaitEndings();
    await banks.close();
  };
}

export const coordinated = {
  start,
  essentials: ['submit'],
  checks: { 'all or nothing': checkAllOrNothing, 'one decision': checkOneDecision, 'order of calls': checkCallOrder },
};
