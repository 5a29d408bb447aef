// The language of the interface. Each area keeps its words in a messages.ts of its own.
import { stored } from './storage';

export type Language = 'en' | 'zh';

const chosen = stored<Language>('language');
const preferred = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag)) ?? 'en';

export const language: Language = chosen.get() ?? (preferred.startsWith('zh') ? 'zh' : 'en');

/** For `Intl`. It keeps the browser's region, so that dates read as they do there. */
export const locale = language === 'zh' ? 'zh-CN' : (navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? 'en');

/** Messages are constants, so this reloads the page. */
export function setLanguage(wanted: Language): void {
  chosen.set(wanted);
  location.reload();
}

/** A message with parts is a function. Chinese must have the same keys and parameters as English. */
export function messages<Table extends Record<string, string | ((...parts: never[]) => string)>>(
  en: Table,
  zh: NoInfer<{ [Key in keyof Table]: Table[Key] extends string ? string : Table[Key] }>,
): Table {
  return language === 'zh' ? (zh as Table) : en;
}
