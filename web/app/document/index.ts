import type { DocumentContext, Unmount } from '../context';
import './document.css';
import { DocumentPage } from './page';

// Over plain HTTP, browsers look up the hosts of a page's links, which tells those who is reading.
document.head.append(Object.assign(document.createElement('meta'), { httpEquiv: 'x-dns-prefetch-control', content: 'off' }));

export function mountDocument(root: HTMLElement, context: DocumentContext): Unmount {
  const life = new AbortController();
  new DocumentPage(root, context, life.signal);
  return () => life.abort();
}
