// Partitions and loss between nodes, by nftables. Clients still reach every node.
import { callEach, lineUp, named, some } from './victims.js';

/** Each shape says whether the node at place `to`, of `count`, is deaf to the one at `from`. */
export const SHAPES = {
  majority: (to, from, count) => to < (count - 1) / 2 !== from < (count - 1) / 2,
  // The last node sees both halves, which do not see each other.
  bridge: (to, from, count) => Math.max(to, from) < count - 1 && SHAPES.majority(to, from, count),
  // Each of five sees a different majority. Three are all neighbours, so their ring runs one way.
  ring: (to, from, count) => (from + 1) % count !== to && (count === 3 || (to + 1) % count !== from),
  deaf: (to) => to === 0,
  mute: (to, from) => from === 0,
};

const partition = (...shapes) => ({
  inject({ nodes, random }) {
    const shape = random.pick(shapes);
    const hosts = lineUp(nodes, random).map(({ host }) => host);
    const unheardBy = (to) => hosts.filter((_, from) => from !== to && SHAPES[shape](to, from, hosts.length));
    return {
      detail: hosts.flatMap((host, to) => (unheardBy(to).length ? `${host.name} deaf to ${named(unheardBy(to))}` : [])).join('; '),
      heal: callEach(hosts.map((host, to) => host.drop(`partition_${shape}`, unheardBy(to)))),
    };
  },
});

export const majority = partition('majority');
export const bridge = partition('bridge');
export const ring = partition('ring');
export const oneWay = partition('deaf', 'mute');

export const loss = {
  inject({ nodes, random }) {
    const victims = some(nodes, random);
    const percent = random.between(5, 50);
    const hosts = nodes.map(({ host }) => host);
    return {
      detail: `${percent}% of packets to ${named(victims)}`,
      heal: callEach(victims.map(({ host }) => host.drop('loss', hosts.filter((other) => other !== host), `numgen random mod 100 < ${percent}`))),
    };
  },
};
