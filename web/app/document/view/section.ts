// Rows stand in sections. The browser lays out and paints only those near the window, and Quill finds
// a place by passing over whole sections. This also mends what else in Quill is slow for long documents.
import Block from 'quill/blots/block';
import Container from 'quill/blots/container';
import type Scroll from 'quill/blots/scroll';
import type { Parchment } from 'quill/core';

export class Section extends Container {
  static override blotName = 'section';
  static override className = 'rows';
  static override tagName = 'DIV';
  static override allowedChildren = [Block];

  /** Not a private field, because the constructor of the base class uses it. */
  declare knownLength: number | undefined;

  override checkMerge(): boolean {
    return false;
  }

  override length(): number {
    return (this.knownLength ??= super.length());
  }

  override insertBefore(line: Parchment.Blot, next?: Parchment.Blot | null): void {
    forgetLength(line.parent);
    super.insertBefore(line, next);
    forgetLength(this);
  }

  override removeChild(line: Parchment.Blot): void {
    super.removeChild(line);
    forgetLength(this);
  }
}

function forgetLength(parent: unknown): void {
  if (parent instanceof Section) parent.knownLength = undefined;
}

Block.requiredContainer = Section;

// These are all the methods in which a line forgets its own length.
for (const name of ['deleteAt', 'formatAt', 'insertAt', 'insertBefore', 'moveChildren', 'optimize', 'removeChild', 'split'] as const) {
  const method = Reflect.get(Block.prototype, name) as (...parts: unknown[]) => unknown;
  Reflect.set(Block.prototype, name, function (this: Block, ...parts: unknown[]) {
    const result = method.apply(this, parts);
    forgetLength(this.parent);
    return result;
  });
}

/** Parchment searches a whole list before each insert, which is quadratic for a row of many runs. */
export function speedUpLists(scroll: Scroll): void {
  type List = Scroll['children'];
  const list = Object.getPrototypeOf(scroll.children) as List;
  // A node that was removed keeps its links, but no neighbour links back to it.
  list.contains = function (this: List, node: Parchment.Blot) {
    return node.parent?.children === this && (node.prev ? node.prev.next === node : this.head === node);
  };
}
