// Builds elements. A string is always text, never markup, and no attribute can carry script.

export type Child = Node | string | number | false | null | undefined | Child[];

type AttributeName =
  | `aria-${string}`
  | `data-${string}`
  | 'accept' | 'alt' | 'autocapitalize' | 'autocomplete' | 'autofocus' | 'checked' | 'class' | 'colspan'
  | 'datetime' | 'dir' | 'disabled' | 'download' | 'for' | 'hidden' | 'href' | 'id' | 'inputmode' | 'lang'
  | 'list' | 'max' | 'maxlength' | 'min' | 'multiple' | 'name' | 'placeholder' | 'popover' | 'readonly'
  | 'rel' | 'required' | 'role' | 'rows' | 'scope' | 'selected' | 'spellcheck' | 'src' | 'step'
  | 'tabindex' | 'target' | 'title' | 'type' | 'value';

type Value = string | number | boolean | null | undefined;
type Listeners = { [Type in keyof HTMLElementEventMap as `on${Type}`]?: (event: HTMLElementEventMap[Type]) => unknown };

/** `style` takes CSS's own names, such as `--colour`. */
export type Attributes = { [Name in AttributeName]?: Value } & Listeners & { style?: Record<string, string> };

const SAFE_URL = /^(#|\/|https?:|mailto:|blob:|data:image\/)/i;

function setAttribute(element: Element, name: string, value: Value): void {
  if (value === null || value === undefined) return;
  // ARIA spells its booleans out; HTML's are present or absent.
  if (typeof value === 'boolean' && !name.startsWith('aria-')) element.toggleAttribute(name, value);
  else if ((name !== 'href' && name !== 'src') || SAFE_URL.test(String(value))) element.setAttribute(name, String(value));
}

function flatten(children: Child[]): (Node | string)[] {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    if (child === false || child === null || child === undefined) return [];
    return typeof child === 'number' ? String(child) : child;
  });
}

/** `h('button', { class: 'button', onclick: save }, 'Save')`. Children that are false or absent are left out. */
export function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes: Attributes = {}, ...children: Child[]): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  const { style = {}, ...rest } = attributes;
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(rest)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value as EventListener);
    else setAttribute(element, name, value as Value);
  }
  element.append(...flatten(children));
  return element;
}

export function svg<Tag extends keyof SVGElementTagNameMap>(tag: Tag, attributes: Record<string, Value> = {}, ...children: Child[]): SVGElementTagNameMap[Tag] {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  element.append(...flatten(children));
  return element;
}

/** Replaces the children of `parent`. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...flatten(children));
}

let idCount = 0;
export const uniqueId = (): string => `element-${++idCount}`;

export function setPageTitle(title: string): void {
  document.title = `${title} – Rowlock`;
}

export function saveFile(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
