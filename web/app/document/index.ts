import type { DocumentContext, Unmount } from '../context';
import './document.css';
import { DocumentPage } from './page';

export function mountDocument(root: HTMLElement, context: DocumentContext): Unmount {
  const life = new AbortController();
  new DocumentPage(root, context, life.signal);
  return () => life.abort();
}
