// A bridge in the run's own network namespace, where the clients are, and a namespace for each host.
import { system } from './system.js';

export const CLIENTS_ADDRESS = '10.0.0.254';

const ip = (words) => system('set up network namespaces, veth pairs and a bridge', ['ip', ...words.split(' ')]);

export function makeBridge() {
  system('mount a tmpfs', ['mount', '--mkdir', '-t', 'tmpfs', 'tmpfs', '/run/netns']);
  ip('link set lo up');
  ip('link add switch up type bridge');
  ip(`address add ${CLIENTS_ADDRESS}/24 dev switch`);
}

export class Host {
  constructor(number) {
    this.name = `n${number}`;
    this.address = `10.0.0.${number}`;
    ip(`netns add ${this.name}`);
    ip(`link add ${this.name} master switch up type veth peer name eth0 netns ${this.name}`);
    ip(`-n ${this.name} address add ${this.address}/24 dev eth0`);
    ip(`-n ${this.name} link set eth0 up`);
    ip(`-n ${this.name} link set lo up`);
  }

  /** Not `ip netns exec`, whose copy of the mounts would keep every disk busy. */
  command(...words) {
    return ['nsenter', `--net=/run/netns/${this.name}`, ...words];
  }

  /** Drops packets from `senders` that also meet `condition`. Returns what ends that. */
  drop(table, senders, condition = '') {
    if (!senders.length) return () => {};
    const nft = (script) => system('filter packets with nftables', this.command('nft', '-f', '-'), script);
    const rule = `ip saddr { ${senders.map(({ address }) => address).join()} } ${condition} drop`;
    nft(`table ip ${table} {\n chain input {\n type filter hook input priority 0\n ${rule}\n }\n}\n`);
    return () => nft(`delete table ip ${table}\n`);
  }
}
