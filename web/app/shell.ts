// Decides from the address which credential to use and which page to show. A guest's route uses its
// link alone, so a tab with a link never has the rights of the user who is signed in beside it.
import { guestToken, isLinkToken, type LiveDocument, type Me, randomSecret } from 'rowlock-client';

import type { PageContext } from './context';
import { mountDocument } from './document';
import { accountButton } from './entry/account';
import { routeOfLink, secretIn, takeSecretFromAddress } from './entry/address';
import { account, type Credential, findLink, forgetLink, guest, type KeptLink, saveLink } from './entry/credentials';
import { t } from './entry/messages';
import * as pages from './entry/pages';
import { isUnauthorized } from './errors';
import { mountHome } from './home';
import { HOME, navigate, parseRoute } from './routes';
import { mountPage, showPage } from './screen';
import { type Session, startSession, whoIs } from './session';
import { clearToasts } from './ui/toast';

let session: Session | undefined;
let openDocument: LiveDocument | undefined;
/** Counts what was asked for, so that a slow answer cannot replace a later page. */
let turn = 0;
let shown: { turn: number; c: string; d: string } | undefined;

function endSession(): void {
  session?.client.close();
  session = undefined;
  openDocument = undefined;
  clearToasts();
}

function sessionFor({ token, me }: Credential, save: (credential: Credential) => void): Session {
  if (session?.token === token && session.client.state !== 'restored') return session;
  endSession();
  const started = startSession(token, me);
  started.client.on('state', (state) => state === 'unauthorized' && queueMicrotask(render));
  const refresh = (fresh: Me) => started === session && save({ token, me: (started.me = fresh) });
  // A refusal ends the session, and the stored `me` will do while offline.
  started.client.api.me().then(refresh, () => undefined);
  return (session = started);
}

const unsentText = () => openDocument?.unsent.map(({ text }) => text).filter(Boolean).join('\n') ?? '';

function contextOf({ client, me }: Session, forget: () => void, rename?: () => void): PageContext {
  const signOut = () => {
    forget();
    endSession();
    if (me.link) navigate(HOME);
    else render();
  };
  return { client, api: client.api, me, accountButton: () => accountButton(me, signOut, rename) };
}

function showDocument(name: string, context: PageContext, { c, d }: { c: string; d: string }): void {
  mountPage(name, (root) => mountDocument(root, { ...context, c, d }));
  openDocument = undefined;
  shown = { turn, c, d };
  // This is the page's own object, and the page reports a failure. A page that is gone by now cannot close it.
  const keep = (live: LiveDocument) => (shown?.turn === turn && shown.c === c && shown.d === d ? (openDocument = live) : live.close());
  context.client.open(c, d).then(keep, () => undefined);
}

/** Shows a spinner until the cluster has said whose token this is. */
function identify(token: string, onKnown: (me: Me) => void, refusedPage: () => HTMLElement): void {
  const myTurn = turn;
  const failed = (error: unknown) => (isUnauthorized(error) ? refusedPage() : pages.unreachablePage(error, () => identify(token, onKnown, refusedPage)));
  if (!token) return showPage(refusedPage());
  showPage(pages.loadingPage());
  whoIs(token).then((me) => myTurn === turn && onKnown(me), (error) => myTurn === turn && showPage(failed(error)));
}

async function signInWithPasted(text: string): Promise<void> {
  const token = secretIn(text);
  if (isLinkToken(token)) return navigate(routeOfLink(token));
  account.set({ token, me: await whoIs(token) });
  endSession();
  render();
}

/** It asks before it changes the user, or any site could have people write into an account of its choice. */
function signInFromAddress(token: string): void {
  const onKnown = (me: Me) => {
    const present = account.get()?.me;
    const decide = (switches: boolean) => {
      if (switches) account.set({ token, me });
      render();
    };
    if (present && present.user !== me.user) showPage(pages.switchUserPage(present, me, decide));
    else decide(true);
  };
  identify(token, onKnown, () => pages.badTokenPage(signInWithPasted, render));
}

async function joinAsGuest(kept: KeptLink, name: string): Promise<void> {
  const secret = guest.get()?.secret ?? randomSecret();
  let token;
  try {
    token = guestToken(kept.link, name, secret);
  } catch {
    throw new Error(t.nameTooLong);
  }
  try {
    saveLink({ ...kept, credential: { token, me: await whoIs(token) } });
    guest.set({ name, secret });
  } catch (error) {
    if (!isUnauthorized(error)) throw error;
  }
  render();
}

function renderGuest(handle: string): void {
  const kept = findLink(handle);
  if (!kept) return showPage(pages.linkUnknownPage());
  if (!isLinkToken(kept.link)) return showPage(pages.linkEndedPage());
  if (!kept.credential) return identify(kept.link, (me) => showPage(pages.guestNamePage(me, (name) => joinAsGuest(kept, name))), pages.linkEndedPage);
  const current = sessionFor(kept.credential, (credential) => saveLink({ ...kept, credential }));
  if (current.client.state === 'unauthorized' || !current.me.link) return showPage(pages.linkEndedPage(unsentText()));
  const rename = () => showPage(pages.guestNamePage(current.me, (name) => joinAsGuest(kept, name)));
  showDocument('guest', contextOf(current, () => forgetLink(handle), rename), current.me.link);
}

function render(): void {
  turn++;
  const token = takeSecretFromAddress();
  if (token !== null) return signInFromAddress(token);
  const route = parseRoute(location.hash);
  if (!route) return showPage(pages.notFoundPage());
  if (route.page === 'guest') return renderGuest(route.handle);

  const credential = account.get();
  if (!credential) return showPage(pages.signInPage(signInWithPasted));
  const current = sessionFor(credential, (fresh) => account.get()?.token === fresh.token && account.set(fresh));
  if (current.client.state === 'unauthorized') return showPage(pages.tokenEndedPage(signInWithPasted, unsentText()));
  const context = contextOf(current, () => account.set(undefined));
  if (route.page === 'document') showDocument(route.page, context, route);
  else mountPage(route.page, (root) => mountHome(root, context, route));
}

/** Signing in or out in one tab does so in all. */
function followOtherTabs({ key }: StorageEvent): void {
  if (key !== account.key || parseRoute(location.hash)?.page === 'guest' || account.get()?.token === session?.token) return;
  endSession();
  render();
}

export function startShell(): void {
  addEventListener('hashchange', render);
  addEventListener('storage', followOtherTabs);
  render();
}
