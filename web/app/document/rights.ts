// What the user may do with the document. The server decides; this only chooses what to offer.
import { type DocumentApi, type Me, type Meta, type Role, RowlockError } from 'rowlock-client';

const ROLES: Role[] = ['viewer', 'editor', 'owner'];
/** The tab's latest document, so that a reload without the network still has its title and role. */
const MEMO = 'rowlock.app.document';

type Known = Pick<Meta, 'role' | 'title'> & Partial<Meta>;

export class Rights {
  meta: Known | undefined;
  isForbidden = false;
  readonly #api: DocumentApi;
  readonly #key: string;
  readonly #ofToken: Role | undefined;
  readonly #fallback: Role | undefined;

  constructor(api: DocumentApi, me: Me, c: string, d: string) {
    this.#api = api;
    this.#key = JSON.stringify([me.user, c, d]);
    const granted = me.admin ? ['owner'] : [me.grants[c], me.grants['*'], me.documents[c]?.[d]];
    this.#ofToken = me.link ? undefined : ROLES.findLast((role) => granted.includes(role));
    this.#fallback = me.link?.role ?? this.#ofToken;
    try {
      const { key, meta } = JSON.parse(sessionStorage.getItem(MEMO) ?? '{}') as { key?: string; meta?: Known };
      if (key === this.#key) this.meta = meta;
    } catch {
      // Storage is blocked.
    }
  }

  /** Undefined while a member's role has not been read. */
  get role(): Role | undefined {
    return this.meta?.role ?? this.#fallback;
  }

  get canEdit(): boolean {
    return this.role === 'editor' || this.isOwner;
  }

  get isOwner(): boolean {
    return this.role === 'owner';
  }

  get canDelete(): boolean {
    return this.isOwner || this.#ofToken === 'editor';
  }

  /** Keeps what it knew if there is no answer. */
  async refresh(signal: AbortSignal): Promise<void> {
    try {
      this.meta = await this.#api.meta({ signal });
      this.isForbidden = false;
      sessionStorage.setItem(MEMO, JSON.stringify({ key: this.#key, meta: { role: this.meta.role, title: this.meta.title } }));
    } catch (error) {
      if (error instanceof RowlockError && error.code === 'ERR_FORBIDDEN') this.isForbidden = true;
    }
  }
}
