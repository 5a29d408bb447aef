// The menu behind the user's avatar.
import { Languages, LogOut, Monitor, Moon, Pencil, ScrollText, Sun } from 'lucide';
import type { Me } from 'rowlock-client';

import { language, setLanguage } from '../i18n';
import { currentTheme, setTheme } from '../theme';
import { h } from '../ui/dom';
import { type MenuItem, withMenu } from '../ui/menu';
import { avatar, displayName } from '../ui/people';
import { t } from './messages';

const THEMES = [['system', Monitor], ['light', Sun], ['dark', Moon]] as const;
export const LANGUAGES = [['en', 'English'], ['zh', '简体中文']] as const;

/** Only a guest can `rename`. */
export function accountButton(me: Me, signOut: () => void, rename?: () => void): HTMLElement {
  const items = (): MenuItem[] => [
    { heading: me.admin ? `${me.user} · ${t.admin}` : displayName(me.user) },
    rename !== undefined && { label: t.changeName, icon: Pencil, run: rename },
    { label: me.link ? t.forgetLink : t.signOut, icon: LogOut, run: signOut },
    'separator',
    { heading: t.appearance },
    ...THEMES.map(([theme, icon]) => ({ label: t[theme], icon, isChecked: theme === currentTheme(), run: () => setTheme(theme) })),
    'separator',
    { heading: t.language },
    ...LANGUAGES.map(([tag, label]) => ({ label, icon: Languages, isChecked: tag === language, run: () => setLanguage(tag) })),
    'separator',
    { label: t.licences, icon: ScrollText, run: () => open('/assets/notices.txt', '_blank', 'noopener') },
  ];
  return withMenu(h('button', { type: 'button', class: 'icon-button account', title: t.account, 'aria-label': t.account }, avatar(me.user)), items);
}
