// Nodes that die, and nodes that freeze.
import { callEach, named, some } from './victims.js';

export const kill = {
  async inject({ nodes, random }) {
    const victims = some(nodes, random);
    return { detail: named(victims), heal: callEach(await Promise.all(victims.map((node) => node.takeDown()))) };
  },
};

export const pause = {
  inject({ nodes, random }) {
    const victims = some(nodes, random);
    const signal = (name) => victims.forEach((node) => node.signal(name));
    signal('SIGSTOP');
    return { detail: named(victims), heal: () => signal('SIGCONT') };
  },
};
