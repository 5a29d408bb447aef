import type { DocumentContext, Unmount } from '../context';
import { h } from '../ui/dom';

export function mountDocument(root: HTMLElement, context: DocumentContext): Unmount {
  root.append(h('header', {}, context.accountButton()), h('main', {}, h('h1', {}, context.d)));
  return () => undefined;
}
