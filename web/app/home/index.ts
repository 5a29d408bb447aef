import type { PageContext, Unmount } from '../context';
import type { Route } from '../routes';
import { h } from '../ui/dom';

export function mountHome(root: HTMLElement, context: PageContext, route: Route): Unmount {
  root.append(h('header', {}, context.accountButton()), h('main', {}, h('h1', {}, route.page)));
  return () => undefined;
}
