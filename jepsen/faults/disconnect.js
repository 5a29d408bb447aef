// Clients stop hearing their nodes, and then reconnect. So they resend what has already committed.
import { shuffled } from './victims.js';

export const disconnect = {
  inject({ cluster, random }) {
    const users = shuffled([...cluster.clients.keys()].sort(), random).slice(0, Math.ceil(cluster.clients.size / 2));
    const clients = users.map((user) => cluster.clients.get(user));
    for (const client of clients) client.losesIncoming = () => true;
    return {
      detail: users.join(' '),
      heal() {
        for (const client of clients) {
          if ([...cluster.clients.values()].includes(client)) client.connection.socket.reconnect();
          client.losesIncoming = null;
        }
      },
    };
  },
};
