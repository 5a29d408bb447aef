// Markdown as rich text. What rich text has no format for keeps its words: a table becomes rows
// with tabs, a picture a link to it, and unknown HTML stays as it was typed.
import MarkdownIt, { type Token } from 'markdown-it';
import type { DeltaOp, RichText } from 'rowlock-client';

type Formats = Record<string, unknown>;

const MAX_INDENT = 8;
const SAFE_LINK = /^(https?:\/\/|mailto:|tel:)/i;
const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;
const FRONT_MATTER = /^---\n([\w-]+:[^]*?)\n---(?:\n|$)/;
const TASK = /^\[([ xX])\] /;
const TAG_FORMATS = new Map<string, Formats>([
  ['strong', { bold: true }],
  ['b', { bold: true }],
  ['em', { italic: true }],
  ['i', { italic: true }],
  ['s', { strike: true }],
  ['del', { strike: true }],
  ['u', { underline: true }],
  ['code', { code: true }],
  ['sub', { script: 'sub' }],
  ['sup', { script: 'super' }],
]);

function linkTo(address: unknown): Formats {
  return typeof address === 'string' && SAFE_LINK.test(address) ? { link: address } : {};
}

class Writer {
  readonly ops: DeltaOp[] = [];
  /** The inline formats that are open, with the tags that close them. */
  #spans: [tag: string, formats: Formats][] = [];
  readonly #lists: string[] = [];
  #quotes = 0;
  /** The formats of a heading or list item, until its first row ends. */
  #row: Formats | null = null;
  #cells = 0;

  #insert(insert: DeltaOp['insert'], attributes: Formats): void {
    if (insert) this.ops.push(Object.keys(attributes).length ? { insert, attributes } : { insert });
  }

  #text(text: DeltaOp['insert'], formats: Formats = {}): void {
    this.#insert(text, Object.assign({}, ...this.#spans.map(([, open]) => open), formats) as Formats);
  }

  #endRow(): void {
    const depth = this.#lists.length - Number(Boolean(this.#row?.list));
    const kind = this.#row ?? (this.#quotes ? { blockquote: true } : {});
    this.#insert('\n', depth > 0 ? { ...kind, indent: Math.min(depth, MAX_INDENT) } : kind);
    if (!this.#row?.header) this.#row = null;
  }

  #lines(text: string, formats: Formats): void {
    for (const line of text.replace(/\n$/, '').split('\n')) {
      this.#text(line);
      this.#insert('\n', formats);
    }
  }

  #span(tag: string, opens: boolean, formats: Formats): void {
    const at = opens ? -1 : this.#spans.findLastIndex(([open]) => open === tag);
    if (opens) this.#spans = [...this.#spans.filter(([open]) => open !== tag), [tag, formats]];
    else if (at >= 0) this.#spans.splice(at, 1);
  }

  #html(html: string): void {
    const [, slash, tag = ''] = /^<(\/?)(\w+) ?\/?>$/.exec(html.toLowerCase()) ?? [];
    const formats = TAG_FORMATS.get(tag);
    if (formats) this.#span(tag, !slash, formats);
    else if (tag === 'br') this.#endRow();
    else if (!html.startsWith('<!--')) this.#text(html);
  }

  #image(token: Token): void {
    const source = String(token.attrGet('src'));
    if (INLINE_IMAGE.test(source)) this.#text({ image: source });
    else this.#text(token.content || source, linkTo(source));
  }

  #inline(token: Token): void {
    const { type, tag, content } = token;
    if (type === 'text') this.#text(content);
    else if (type === 'code_inline') this.#text(content, { code: true });
    else if (type === 'softbreak') this.#text(' ');
    else if (type === 'hardbreak') this.#endRow();
    else if (type === 'image') this.#image(token);
    else if (type === 'html_inline') this.#html(content);
    else this.#span(tag, token.nesting > 0, TAG_FORMATS.get(tag) ?? linkTo(token.attrGet('href')));
  }

  #paragraph({ content, children }: Token): void {
    const [first] = children ?? [];
    const mark = this.#row?.list && TASK.exec(content)?.[1];
    if (mark && first) {
      this.#row = { list: mark === ' ' ? 'unchecked' : 'checked' };
      first.content = first.content.replace(TASK, '');
    }
    for (const child of children ?? []) this.#inline(child);
    this.#spans = [];
  }

  block(token: Token): void {
    const { type, tag, content } = token;
    if (type === 'inline') this.#paragraph(token);
    else if (type === 'paragraph_close' || type === 'heading_close' || type === 'tr_close' || (type === 'list_item_close' && this.#row)) this.#endBlock();
    else if (type === 'heading_open') this.#row = { header: Number(tag.slice(1)) };
    else if (type === 'list_item_open') this.#row = { list: this.#lists.at(-1) };
    else if (type.endsWith('_list_open')) this.#openList(tag === 'ol' ? 'ordered' : 'bullet');
    else if (type.endsWith('_list_close')) this.#lists.pop();
    else if (tag === 'blockquote') this.#quotes += token.nesting;
    else if (type === 'th_open' || type === 'td_open') this.#openCell(tag);
    else this.#leaf(type, content);
  }

  #leaf(type: string, content: string): void {
    if (type === 'fence' || type === 'code_block') this.#lines(content, { 'code-block': true });
    else if (type === 'html_block') this.#lines(content, {});
    else if (type === 'hr') this.#lines('———', { align: 'center' });
    else return;
    this.#row = null;
  }

  #endBlock(): void {
    this.#endRow();
    this.#row = null;
    this.#cells = 0;
  }

  #openList(kind: string): void {
    if (this.#row) this.#endBlock();
    this.#lists.push(kind);
  }

  #openCell(tag: string): void {
    if (this.#cells++) this.#text('\t');
    if (tag === 'th') this.#span(tag, true, { bold: true });
  }
}

/** Line ends must be `\n` already. */
export function richTextOf(markdown: string): RichText {
  const writer = new Writer();
  const source = markdown.replace(FRONT_MATTER, '~~~~\n$1\n~~~~\n');
  for (const token of new MarkdownIt({ html: true }).parse(source, {})) writer.block(token);
  return { ops: writer.ops.length ? writer.ops : [{ insert: '\n' }] };
}
