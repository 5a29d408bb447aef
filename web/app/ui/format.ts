// Times and numbers, in the language of the interface.
import { locale } from '../i18n';
import { h } from './dom';
import { t } from './messages';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

const relative = new Intl.RelativeTimeFormat(locale);
const date = new Intl.DateTimeFormat(locale, { dateStyle: 'medium' });
const dateAndTime = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short' });

export const formatTime = (timeMs: number): string => dateAndTime.format(timeMs);

export const formatNumber = (number: number, maximumFractionDigits = 0): string => number.toLocaleString(locale, { maximumFractionDigits });

/** "5 minutes ago" within a day, and the date before that. */
export function formatAgo(timeMs: number): string {
  const ageMs = Date.now() - timeMs;
  if (ageMs < MINUTE_MS) return t.justNow;
  if (ageMs < HOUR_MS) return relative.format(-Math.floor(ageMs / MINUTE_MS), 'minute');
  if (ageMs < DAY_MS) return relative.format(-Math.floor(ageMs / HOUR_MS), 'hour');
  return date.format(timeMs);
}

export function timeAgo(timeMs: number): HTMLElement {
  return h('time', { datetime: new Date(timeMs).toISOString(), title: formatTime(timeMs) }, formatAgo(timeMs));
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${formatNumber(bytes / 1024 ** power, 1)} ${units[power] ?? ''}`;
}
