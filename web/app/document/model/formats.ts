// What the editor shows of a document's formats and embeds. Anything may have been written over the
// API, so this is an allow-list. What it leaves out stays in the document, unseen.
import type { AttributeMap } from 'quill-delta';

/** Gives the one spelling of a value that the view keeps, or undefined if it is not to be shown. */
type Reader = (value: unknown) => unknown;

const SAFE_LINK = /^(https?:\/\/|mailto:|tel:)/i;
const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;
export const MAX_INDENT = 8;

const flag: Reader = (value) => (value ? true : undefined);
const oneOf =
  (...allowed: unknown[]): Reader =>
  (value) =>
    allowed.includes(value) ? value : undefined;
const upTo = (most: number) => oneOf(...Array.from({ length: most }, (_, i) => i + 1));

export function safeLink(value: unknown): string | undefined {
  return typeof value === 'string' && SAFE_LINK.test(value) ? value : undefined;
}

function colour(value: unknown): string | undefined {
  if (typeof value !== 'string') return undefined;
  if (/^#[\da-f]{6}$/i.test(value)) return value.toLowerCase();
  if (/^#[\da-f]{3}$/i.test(value)) return value.toLowerCase().replace(/\w/g, '$&$&');
  return undefined;
}

/** In the order that Quill nests them, innermost first. */
export const INLINE_FORMATS = new Map<string, Reader>([
  ['link', safeLink],
  ['underline', flag],
  ['strike', flag],
  ['italic', flag],
  ['bold', flag],
  ['script', oneOf('sub', 'super')],
  ['code', flag],
  ['color', colour],
  ['background', colour],
]);

/** A row is of one kind. Concurrent edits can give it several, and then the first here shows. */
export const ROW_KINDS = new Map<string, Reader>([
  ['header', upTo(6)],
  ['list', oneOf('bullet', 'ordered', 'checked', 'unchecked')],
  ['code-block', flag],
  ['blockquote', flag],
]);

export const ROW_STYLES = new Map<string, Reader>([
  ['align', oneOf('center', 'right', 'justify')],
  ['indent', upTo(MAX_INDENT)],
  ['direction', oneOf('rtl')],
]);

function read(readers: Map<string, Reader>, attributes: AttributeMap): [string, unknown][] {
  const found: [string, unknown][] = [];
  for (const [name, reader] of readers) {
    const value = name in attributes ? reader(attributes[name]) : undefined;
    if (value !== undefined) found.push([name, value]);
  }
  return found;
}

const asAttributes = (entries: [string, unknown][]) => (entries.length ? Object.fromEntries(entries) : undefined);

export function inlineFormats(attributes?: AttributeMap): AttributeMap | undefined {
  return attributes && asAttributes(read(INLINE_FORMATS, attributes));
}

export function rowFormats(attributes?: AttributeMap): AttributeMap | undefined {
  return attributes && asAttributes([...read(ROW_KINDS, attributes).slice(0, 1), ...read(ROW_STYLES, attributes)]);
}

/** The part of a change of formats that applies to a row's end, or else to its text. */
export function formatChange(attributes: AttributeMap, atRowEnd: boolean): AttributeMap | undefined {
  const names = atRowEnd ? [...ROW_KINDS.keys(), ...ROW_STYLES.keys()] : [...INLINE_FORMATS.keys()];
  const set = (atRowEnd ? rowFormats(attributes) : inlineFormats(attributes)) ?? {};
  const setsKind = Object.keys(set).some((name) => ROW_KINDS.has(name));
  const cleared = names.filter((name) => attributes[name] === null || attributes[name] === false || (setsKind && ROW_KINDS.has(name)));
  return asAttributes([...cleared.map((name): [string, unknown] => [name, null]), ...Object.entries(set)]);
}

/** Only an image that the document itself holds: fetching one would tell its host who is reading. */
export function inlineImage(embed: Record<string, unknown>): string | undefined {
  const { image } = embed;
  return typeof image === 'string' && INLINE_IMAGE.test(image) && Object.keys(embed).length === 1 ? image : undefined;
}
