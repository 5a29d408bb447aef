// The pages that stand before the app: signing in, a guest's name, and why one cannot go on.
import { CloudOff, type IconNode, Link2Off, SearchX } from 'lucide';
import type { Me } from 'rowlock-client';

import { describeError, isUnauthorized } from '../errors';
import { language, setLanguage } from '../i18n';
import { HOME, href } from '../routes';
import { button, field, icon, logo, spinner } from '../ui/controls';
import { type Child, h, setPageTitle } from '../ui/dom';
import { LANGUAGES } from './account';
import { account, guest } from './credentials';
import { t } from './messages';
import './entry.css';

type Submit = (text: string) => Promise<void>;

function card(title: string, text: string, shapes: IconNode | null, ...content: Child[]): HTMLElement {
  setPageTitle(title);
  const otherLanguages = LANGUAGES.filter(([tag]) => tag !== language);
  return h(
    'main',
    { class: 'entry' },
    h('div', { class: 'brand' }, logo(), 'Rowlock'),
    h('div', { class: 'entry-card stack' }, shapes && icon(shapes), h('h1', {}, title), h('p', { class: 'muted' }, text), content),
    otherLanguages.map(([tag, label]) => button(label, { kind: 'quiet', lang: tag, onclick: () => setLanguage(tag) })),
  );
}

function form(label: string, input: HTMLInputElement, hint: string | undefined, action: string, submit: Submit): HTMLElement {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const onsubmit = (event: Event) => {
    event.preventDefault();
    problem.textContent = '';
    submit(input.value.trim()).catch((error: unknown) => {
      problem.textContent = isUnauthorized(error) ? t.tokenRefused : describeError(error);
    });
  };
  input.pattern = '.*\\S.*';
  return h('form', { class: 'stack', onsubmit }, field(label, input, hint), problem, button(action, { type: 'submit', kind: 'primary' }));
}

/** What was typed and can no longer be saved. */
function unsentField(text: string, label = t.unsent): Child {
  return text && field(label, h('textarea', { class: 'input unsent', readonly: true, rows: 5, dir: 'auto' }, text));
}

const homeLink = () => h('a', { class: 'button', href: href(HOME) }, t.goHome);

export const loadingPage = (): HTMLElement => h('main', { class: 'entry' }, spinner(t.loading));

function tokenForm(submit: Submit): HTMLElement {
  const input = h('input', { class: 'input', type: 'password', required: true, autofocus: true, autocomplete: 'off' });
  return form(t.tokenLabel, input, t.tokenHint, t.signIn, submit);
}

export const signInPage = (submit: Submit): HTMLElement => card(t.signInTitle, t.signInText, null, tokenForm(submit));

export const tokenEndedPage = (submit: Submit, unsent: string): HTMLElement => card(t.tokenEndedTitle, t.tokenEndedText, null, unsentField(unsent, t.unsentUntilSignIn), tokenForm(submit));

/** Whoever was signed in before still is. */
export function badTokenPage(submit: Submit, goOn: () => void): HTMLElement {
  return card(t.linkEndedTitle, t.tokenEndedText, Link2Off, tokenForm(submit), account.get() && button(t.stay, { onclick: goOn }));
}

export function switchUserPage(present: Me, next: Me, decide: (switches: boolean) => void): HTMLElement {
  const actions = [button(t.switchTo, { kind: 'primary', onclick: () => decide(true) }), button(t.stay, { onclick: () => decide(false) })];
  return card(t.switchTitle, t.switchText(present.user, next.user), null, actions);
}

export function guestNamePage(linkUser: Me, submit: Submit): HTMLElement {
  const user = account.get()?.me.user;
  const input = h('input', { class: 'input', name: 'guest-name', value: guest.get()?.name ?? user, required: true, autofocus: true, autocomplete: 'nickname', dir: 'auto' });
  const text = linkUser.link?.role === 'viewer' ? t.guestTextViewer : t.guestTextEditor;
  return card(t.guestTitle, text, null, form(t.yourName, input, user && t.guestWhileSignedIn(user), t.openDocument, submit));
}

export const linkEndedPage = (unsent = ''): HTMLElement => card(t.linkEndedTitle, t.linkEndedText, Link2Off, unsentField(unsent), account.get() && homeLink());

export const linkUnknownPage = (): HTMLElement => card(t.linkUnknownTitle, t.linkUnknownText, Link2Off, homeLink());

export const notFoundPage = (): HTMLElement => card(t.notFoundTitle, t.notFoundText, SearchX, homeLink());

export function unreachablePage(error: unknown, retry: () => void): HTMLElement {
  return card(t.unreachableTitle, describeError(error), CloudOff, button(t.retry, { kind: 'primary', onclick: retry }));
}
