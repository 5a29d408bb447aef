// Changes of members and of the leader, while other faults go on. The nemesis undoes a demotion.
import { lineUp } from './victims.js';

/** A fault that asks once for something about one member. Other faults may make that fail. */
const request = (send) => async ({ cluster: { members }, nodes, random }) => {
  const [node] = lineUp(nodes, random);
  const member = (await members.list())?.find(({ address }) => address === node.peerAddress);
  const isAccepted = member && (await send(members, member.id));
  return { detail: `${node.name}${isAccepted ? '' : ', not confirmed'}` };
};

export const demotion = { takesAMember: true, inject: request((members, id) => members.ask('POST', `/v1/members/${id}/demote`)) };

export const handover = { inject: request((members, id) => members.ask('POST', '/v1/leader', { id })) };

export const replacement = {
  takesAMember: true,
  inject({ cluster: { members }, nodes, random }) {
    const [node] = lineUp(nodes, random);
    members.inBackground(members.replace(node));
    return { detail: node.name };
  },
};
