// One ZooKeeper session, which resumes on any node when its connection is lost. Nothing is ever resent.
import { within } from '../../tests/support/wait.js';
import { SessionExpired, ZooKeeperWire, requests } from '../../tests/zookeeper/wire.js';
import { IMPATIENT_MS } from '../cluster/socket.js';
import { Refusal } from '../history.js';

export const PORT = 2181;

// The least that a node grants.
const TIMEOUT_MS = 4000;
/** The errors that leave no doubt, by the codes that the checks know. */
const REFUSALS = {
  NoNode: 'ERR_NOT_FOUND', NodeExists: 'ERR_DOC_ALREADY_CREATED', BadVersion: 'ERR_VERSION_MISMATCH',
  SessionExpired: 'ERR_SESSION_EXPIRED', SessionMoved: 'ERR_UNREACHABLE', SystemError: 'ERR_DISK_FULL',
};

export class ZooKeeperSession {
  id;
  ttl;
  hasExpired = false;
  wire;
  #caller;

  constructor(caller) {
    this.#caller = caller;
  }

  async perform(fields, action) {
    const op = await this.#caller.perform({ session: this.id, owner: this.id, ttl: this.ttl, renews: true, ...fields }, action);
    this.hasExpired ||= op.error === 'ERR_SESSION_EXPIRED';
    return op;
  }

  async #connect() {
    const { host, api } = this.#caller.pickNode();
    const { session, zxid } = this.wire ?? {};
    const connecting = ZooKeeperWire.connect({ host: host.address, port: PORT, token: api.token, timeout: TIMEOUT_MS, session, zxid });
    const wire = await within('a connection', connecting, IMPATIENT_MS).catch((error) => {
      connecting.then((late) => late.close(), () => {});
      throw error instanceof SessionExpired ? new Refusal({ code: 'ERR_SESSION_EXPIRED' }) : error;
    });
    if (zxid > wire.zxid) wire.zxid = zxid;
    Object.assign(this, { wire, id: String(wire.session.id), ttl: wire.timeout });
    return { session: this.id, ttl: this.ttl };
  }

  /** Opens the session, or resumes it. */
  connect() {
    this.hangUp();
    return this.perform({ f: this.id ? 'renew' : 'open' }, () => this.#connect());
  }

  hangUp() {
    if (!this.wire) return;
    this.wire.close();
    this.wire.isClosed = true;
  }

  /** Returns the reply to one of `requests`, or throws its error. */
  async send(name, ...args) {
    if (this.wire.isClosed) {
      const { type } = await this.connect();
      if (type !== 'ok') throw new Refusal({ code: this.hasExpired ? 'ERR_SESSION_EXPIRED' : 'ERR_UNREACHABLE' });
    }
    const reply = await within('a reply', this.wire.send(requests[name](...args)), IMPATIENT_MS).catch((error) => {
      this.hangUp();
      throw error;
    });
    if (reply.error?.startsWith('Session')) this.hangUp();
    if (reply.error) throw REFUSALS[reply.error] ? new Refusal({ code: REFUSALS[reply.error] }) : new Error(reply.error);
    return reply;
  }

  /** A sync covers only the reads that follow it on the same connection. */
  async sendAfterSync(name, path) {
    await this.send('sync', path);
    if (this.wire.isClosed) throw new Refusal({ code: 'ERR_UNREACHABLE' });
    return this.send(name, path);
  }

  async end() {
    await this.perform({ f: 'end' }, () => this.send('closeSession').then(() => {}));
    this.hangUp();
  }
}
