// The administrator: changes the members as docs/operations.md says, and keeps trying through faults.
import { setTimeout as sleep } from 'node:timers/promises';

import { EXIT } from '../../tests/support/operator.js';
import { until } from '../../tests/support/wait.js';

const RETRY_MS = 100;
const REQUEST_TIMEOUT_MS = 2000;
// Longer than any jump of a clock.
const INVITATION_SECONDS = 10 * 365 * 86_400;

export class Members {
  #nodes;
  #turn = 0;
  #changes = [];
  /** Kept until it is spent, since only so many may be open. */
  #invitation = null;

  constructor(nodes) {
    this.#nodes = nodes;
  }

  /** One attempt, at the next member in turn. Null if that fails. */
  async ask(method, path, body) {
    const members = this.#nodes.filter((node) => node.isMember);
    const { api } = members[this.#turn++ % members.length];
    return api.call(method, path, body, { timeoutMs: REQUEST_TIMEOUT_MS }).catch(() => sleep(RETRY_MS, null));
  }

  /** The members as a node that is ready sees them, or nothing. */
  async list() {
    const view = await this.ask('GET', '/v1/members');
    return view?.ready ? view.members : undefined;
  }

  /** Waits until a member's view `isSettled`, and meanwhile calls `nudge` with each listed member. */
  #settle(what, isSettled, nudge) {
    return until(what, async () => {
      const members = await this.list();
      if (!members || isSettled(members)) return members;
      for (const member of members) await nudge(member);
      return sleep(RETRY_MS, false);
    });
  }

  #remove(node) {
    const isIt = ({ address }) => address === node.peerAddress;
    const nudge = async (member) => {
      if (!isIt(member)) return;
      this.#invitation = null; // it may have been spent on this member
      if (member.wanted !== 'removed') await this.ask('DELETE', `/v1/members/${member.id}`);
    };
    return this.#settle(`${node.name} to be removed`, (members) => !members.some(isIt), nudge);
  }

  /** Returns whether it has joined. A fault may kill it halfway. */
  async #join(node) {
    this.#invitation ??= await until('an invitation', () => this.ask('POST', '/v1/invites', { expires_in: INVITATION_SECONDS }));
    const revoke = node.excuse((status) => !node.isMember && [EXIT.refused, EXIT.unknown, EXIT.unreachable].includes(status));
    node.start(this.#invitation.token);
    revoke();
    await until(`${node.name} to join`, async () => !node.isRunning || (node.isMember = Boolean(await node.api.status())));
    if (node.isMember) this.#invitation = null;
    node.start();
    return node.isMember;
  }

  /** Removes the node if it is a member, wipes it, and has it join under a new id. */
  async replace(node, afterWipe) {
    node.isMember = false;
    await until(`${node.name} to be replaced`, async () => {
      const revoke = node.excuse((status) => status === EXIT.removed);
      await this.#remove(node);
      await node.wipe();
      revoke();
      afterWipe?.();
      return (await this.#join(node)) || sleep(RETRY_MS, false);
    });
  }

  /** Lets a change go on beside the faults. `whole` waits for it. */
  inBackground(change) {
    change.catch(() => {});
    this.#changes.push(change);
  }

  /** Waits until every node votes and serves. */
  async whole() {
    await Promise.all(this.#changes.splice(0));
    const votes = (member) => member.votes && member.wanted === 'voter' && member.reachable;
    const nudge = ({ id, wanted }) => wanted === 'standby' && this.ask('POST', `/v1/members/${id}/promote`);
    await this.#settle('every node to vote', (members) => members.length === this.#nodes.length && members.every(votes), nudge);
    for (const node of this.#nodes) await until(`${node.name} to be ready`, async () => (await node.api.status())?.ready);
  }
}
