// What Quill may put into the page. Rows are flat, lists and code included, and stand in sections.
import Block from 'quill/blots/block';
import Break from 'quill/blots/break';
import Cursor from 'quill/blots/cursor';
import Inline from 'quill/blots/inline';
import Scroll from 'quill/blots/scroll';
import Text from 'quill/blots/text';
import { Parchment } from 'quill/core';
import { AlignClass } from 'quill/formats/align';
import Blockquote from 'quill/formats/blockquote';
import Bold from 'quill/formats/bold';
import { Code } from 'quill/formats/code';
import { ColorAttributor } from 'quill/formats/color';
import { DirectionClass } from 'quill/formats/direction';
import Header from 'quill/formats/header';
import Indent from 'quill/formats/indent';
import Italic from 'quill/formats/italic';
import Link from 'quill/formats/link';
import Script from 'quill/formats/script';
import Strike from 'quill/formats/strike';
import Underline from 'quill/formats/underline';

import { colourOf, displayName } from '../../ui/people';
import { t } from '../messages';
import { inlineImage } from '../model/formats';
import type { Mark } from '../model/marks';
import { parseOpaque } from '../model/projection';
import opaqueUrl from './opaque.svg';
import { Section } from './section';

const MAX_LABEL_LENGTH = 40;

/** An `li` must stand in a list, so that tag is only read from what is pasted. */
class ListItem extends Block {
  static override blotName = 'list';
  static override className = 'item';
  static override tagName = ['DIV', 'LI'];

  static override create(value: string): HTMLElement {
    const node = super.create();
    node.dataset.list = value;
    return node;
  }

  static override formats(node: HTMLElement): string | undefined {
    return node.dataset.list;
  }
}

/** Quill's own would drop the formats and embeds in a row that becomes code. */
class CodeRow extends Block {
  static override blotName = 'code-block';
  static override tagName = 'PRE';
  static TAB = '  ';
}

class Image extends Parchment.EmbedBlot {
  static override blotName = 'image';
  static override tagName = 'IMG';

  static override create(image: unknown): Node {
    return Object.assign(document.createElement('img'), { src: inlineImage({ image }) ?? opaqueUrl, alt: t.image });
  }

  static override value(node: HTMLElement): string | null {
    return node.getAttribute('src');
  }
}

/** An image, because browsers move the caret around those without help. */
class Opaque extends Parchment.EmbedBlot {
  static override blotName = 'opaque';
  static override className = 'opaque';
  static override tagName = 'IMG';

  static override create(json: string): Node {
    const label = t.notShown(Object.keys(parseOpaque(json) ?? {}).join().slice(0, MAX_LABEL_LENGTH));
    const node = Object.assign(super.create() as HTMLImageElement, { src: opaqueUrl, alt: label, title: label });
    node.dataset.embed = json;
    return node;
  }

  static override value(node: HTMLElement): string | undefined {
    return node.dataset.embed;
  }
}

/** What somebody changed. Only the history has these. */
class Marked extends Inline {
  static override blotName = 'mark';
  static override tagName = ['INS', 'DEL', 'MARK'];

  static override create({ kind, user }: Mark): HTMLElement {
    const node = super.create({ added: 'INS', removed: 'DEL', formatted: 'MARK' }[kind]);
    node.title = t[kind](displayName(user));
    node.style.setProperty('--person', colourOf(user));
    return node;
  }
}

/** Also leaves the colour in a variable, from which the dark theme derives a readable one. */
class Colour extends ColorAttributor {
  override add(node: HTMLElement, value: string): boolean {
    node.style.setProperty(`--own-${this.attrName}`, value);
    return super.add(node, value);
  }

  override remove(node: HTMLElement): void {
    node.style.removeProperty(`--own-${this.attrName}`);
    super.remove(node);
  }
}

/** Quill's own keeps its parent when the browser removes it, and later edits its former neighbours. */
class FormatMark extends Cursor {
  override detach(): void {
    super.detach();
    Reflect.set(this, 'parent', null);
  }
}

const INLINE = { scope: Parchment.Scope.INLINE };
const PLAIN = [Scroll, Section, Block, Break, FormatMark, Inline, Text];
const RICH = [
  ...[Header, ListItem, CodeRow, Blockquote, AlignClass, Indent, DirectionClass, Image, Opaque],
  ...[Link, Underline, Strike, Italic, Bold, Script, Code, new Colour('color', 'color', INLINE), new Colour('background', 'background-color', INLINE)],
];

export function createRegistry({ isRich, hasMarks }: { isRich: boolean; hasMarks: boolean }): Parchment.Registry {
  const registry = new Parchment.Registry();
  registry.register(...PLAIN, ...(isRich ? RICH : []), ...(hasMarks ? [Marked] : []));
  return registry;
}
