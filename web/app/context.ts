// What the shell gives to a page.
import type { Api, Client, Me } from 'rowlock-client';

/** A page fills `root`, a flex column as high as the window, and returns a function that unmounts it. */
export type Unmount = () => void;

export interface PageContext {
  client: Client;
  api: Api;
  /** `me.link` is set for a guest, who has no home page to go back to. */
  me: Me;
  /** A new button for the top bar: the user's avatar, with the menu of theme, language and signing out. */
  accountButton: () => HTMLElement;
}

/**
 * The shell owns the client. Once the token or link is refused, it unmounts the page, says why, and
 * shows the text of the document's `unsent`. The page itself handles a document that is missing,
 * deleted or forbidden. `openShareDialog` is in share/dialog.ts, and `exportItems` in home/export.ts.
 */
export interface DocumentContext extends PageContext {
  c: string;
  d: string;
}
