// Which actions to offer. The cluster decides in the end; see docs/access.md.
import type { Me, Meta, Role } from 'rowlock-client';

const own = <Value>(table: Record<string, Value> | undefined, key: string) => (table && Object.hasOwn(table, key) ? table[key] : undefined);
const edits = (role: Role | undefined) => role === 'editor' || role === 'owner';

export const mayCreateAnywhere = (me: Me): boolean => me.admin || edits(own(me.grants, '*'));

export const mayCreateIn = (me: Me, c: string): boolean => mayCreateAnywhere(me) || edits(own(me.grants, c));

/** Move, delete and restore. */
export function mayManage(me: Me, { c, d, role }: Meta): boolean {
  return role === 'owner' || mayCreateIn(me, c) || edits(own(own(me.documents, c), d));
}
