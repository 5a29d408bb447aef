// What the HTTP routes take and answer. Times are milliseconds since 1970.
import type { RichText, TypeName } from './sharedb.js';

export type Role = 'viewer' | 'editor' | 'owner';
export type Mode = 'open' | 'strict';
export type Path = (string | number)[];
export type Moment = { v: number } | { ts: number } | { name: string };
export type ExportFormat = 'text' | 'markdown' | 'html' | 'json';

export interface Version {
  v: number;
}

export interface Created extends Version {
  c: string;
  d: string;
}

export interface Snapshot<Data = RichText> extends Version {
  /** The type's URI. */
  type: string;
  data: Data;
}

export interface Placement {
  title?: string;
  folder?: string;
}

export interface Content extends Placement {
  type?: TypeName;
  data?: unknown;
  text?: string;
}

export interface Meta extends Created {
  title: string;
  /** Only for those who may list the collection. */
  folder?: string;
  owner: string;
  type: string;
  size: number;
  rows: number;
  mode: Mode;
  created: number;
  changed: number;
  editor: string;
  trashed: number | null;
  role: Role;
}

export interface Paging {
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export type Page<Name extends string, Item> = Record<Name, Item[]> & { next: string | null };

export interface Listing extends Paging {
  folder?: string;
  prefix?: string;
  sort?: 'title' | 'changed';
  trash?: boolean;
}

export interface LockHolder {
  fence: number;
  holder: string;
  session: string;
}

/** A path lock has `path`; the others have `index` and `length`. */
export interface Extent {
  index?: number;
  length?: number;
  path?: Path;
  whole?: boolean;
}

export type LockTarget = { index: number; length?: number } | { row: string; last?: string } | { path: Path } | { whole: true };

export interface Grant {
  fence: number;
  range: Extent & Version;
  session: string;
  ttl: number;
  secret?: string;
}

export interface Row {
  id: string;
  text: string;
  prev: string | null;
  next: string | null;
  lock: LockHolder | null;
}

export interface SessionRecord {
  session: string;
  user: string;
  ttl: number;
  left: number;
  locks: ({ fence: number; held: boolean } & ({ c: string; d: string } | { name: string }))[];
}

export interface Edit<Op = RichText> extends Version {
  ts: number;
  user: string;
  src?: string;
  seq?: number;
  op?: Op;
  create?: { type: string; data: unknown };
  del?: true;
  refused?: { code: string; holder?: string; rows?: string[]; attempted: Op };
}

export interface NamedVersion extends Version {
  name: string;
  user: string;
  ts: number;
}

export interface Rights {
  grants?: Record<string, Role>;
  documents?: Record<string, Record<string, Role>>;
  admin?: boolean;
}

export interface Me extends Required<Rights> {
  user: string;
  expires: number | null;
  link?: { c: string; d: string; role: Role };
}

export interface Link {
  id: string;
  role: 'viewer' | 'editor';
  token: string;
  creator: string;
  created: number;
  expires: number | null;
}

export interface Access {
  owner: string;
  members: { user: string; role: Role }[];
  links: Link[];
}

export interface Attendance extends Version {
  users: { user: string; clients: { id: string; presence: { id: string; p: unknown }[] }[] }[];
  locks: (LockHolder & Extent & { row_count?: number; rows?: string[] })[];
}

export type NodeRole = 'leader' | 'follower' | 'candidate' | 'standby';

export interface Overview {
  id: number;
  ready: boolean;
  leader: number | null;
  term: number;
  epoch: number;
  cluster_version: number;
}

export interface Status extends Overview {
  role: NodeRole;
  commit: number;
  applied: number;
  merged: number;
  version: string;
}

/** The optional fields are missing while it is not reachable. */
export interface Member {
  id: number;
  address: string;
  votes: boolean;
  wanted: 'voter' | 'standby' | 'removed';
  reachable: boolean;
  role?: NodeRole;
  term?: number;
  applied?: number;
  lag?: number;
  version?: string;
  store_bytes?: number;
  log_bytes?: number;
  free_bytes?: number;
  disk_full?: boolean;
  stopping?: boolean;
}

/** One node's figures by name, labels included: `rowlock_writes_total{outcome="committed"}`. */
export type Metrics = Record<string, number>;
