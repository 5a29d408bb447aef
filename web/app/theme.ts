// Light or dark. Styles see the result as <html data-theme>.
import { stored } from './storage';

export type Theme = 'system' | 'light' | 'dark';

const chosen = stored<Theme>('theme');
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

export const currentTheme = (): Theme => chosen.get() ?? 'system';

function apply(): void {
  const theme = currentTheme();
  document.documentElement.dataset.theme = theme === 'system' ? (systemIsDark.matches ? 'dark' : 'light') : theme;
}

export function setTheme(theme: Theme): void {
  chosen.set(theme);
  apply();
}

export function followTheme(): void {
  apply();
  systemIsDark.addEventListener('change', apply);
  addEventListener('storage', apply);
}
