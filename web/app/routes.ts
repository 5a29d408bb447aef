// The app's addresses. They are in the fragment, so that a node has one page to serve.

/** A folder of a collection. The top is `''`. */
export interface Place {
  c: string;
  folder: string;
}

export type HomeRoute = { page: 'recent' | 'shared' | 'trash' | 'cluster' } | ({ page: 'folder' } & Place);

export type Route =
  | HomeRoute
  | { page: 'document'; c: string; d: string }
  /** `handle` names a share link that this browser has kept. It is no secret, and means nothing elsewhere. */
  | { page: 'guest'; handle: string };

export const HOME: Route = { page: 'recent' };

function segments(route: Route): string[] {
  switch (route.page) {
    case 'recent':
      return [];
    case 'folder':
      return ['c', route.c, ...(route.folder ? route.folder.split('/') : [])];
    case 'document':
      return ['d', route.c, route.d];
    case 'guest':
      return ['guest', route.handle];
    default:
      return [route.page];
  }
}

export const href = (route: Route): string => `#/${segments(route).map(encodeURIComponent).join('/')}`;

/** Null if the fragment names no page. */
export function parseRoute(fragment: string): Route | null {
  let parts;
  try {
    parts = fragment.replace(/^#\/?/, '').split('/').map(decodeURIComponent);
  } catch {
    return null;
  }
  const [kind, first, ...rest] = parts;
  if (!kind) return HOME;
  if (kind === 'shared' || kind === 'trash' || kind === 'cluster') return { page: kind };
  if (!first) return null;
  if (kind === 'c') return { page: 'folder', c: first, folder: rest.filter(Boolean).join('/') };
  if (kind === 'guest') return { page: 'guest', handle: first };
  return kind === 'd' && rest[0] ? { page: 'document', c: first, d: rest[0] } : null;
}

export function navigate(route: Route): void {
  location.hash = href(route);
}
