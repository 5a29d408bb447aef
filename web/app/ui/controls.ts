// Small parts that every page uses. Icons come from `lucide`: `icon(Lock)`.
import type { IconNode } from 'lucide';

import logoUrl from '../icon.svg';
import { type Attributes, type Child, h, svg, uniqueId } from './dom';
import './controls.css';

export function icon(shapes: IconNode): SVGSVGElement {
  const children = shapes.map(([tag, attributes]) => svg(tag as keyof SVGElementTagNameMap, attributes));
  return svg('svg', { class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': true }, children);
}

export const logo = (): HTMLElement => h('img', { class: 'logo', src: logoUrl, alt: '' });

type ButtonOptions = Attributes & { icon?: IconNode; kind?: 'primary' | 'danger' | 'quiet' };

export function button(label: string, { icon: shapes, kind, ...attributes }: ButtonOptions = {}): HTMLButtonElement {
  const classes = ['button', kind, attributes.class].filter(Boolean).join(' ');
  return h('button', { type: 'button', ...attributes, class: classes }, shapes && icon(shapes), h('span', {}, label));
}

/** `label` is its tooltip, and its name for screen readers. */
export function iconButton(shapes: IconNode, label: string, attributes: Attributes = {}): HTMLButtonElement {
  const classes = ['icon-button', attributes.class].filter(Boolean).join(' ');
  return h('button', { type: 'button', title: label, 'aria-label': label, ...attributes, class: classes }, icon(shapes));
}

export function field(label: string, control: HTMLElement, hint?: string): HTMLElement {
  control.id ||= uniqueId();
  const hintElement = hint ? h('p', { class: 'hint', id: uniqueId() }, hint) : null;
  if (hintElement) control.setAttribute('aria-describedby', hintElement.id);
  return h('div', { class: 'field' }, h('label', { for: control.id }, label), control, hintElement);
}

export function select(options: [value: string, label: string][], chosen: string, attributes: Attributes = {}): HTMLSelectElement {
  return h('select', { class: 'input', ...attributes }, options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

export const spinner = (label: string): HTMLElement => h('div', { class: 'spinner', role: 'status', 'aria-label': label });

/** What stands in for content that is empty, or could not be had. */
export function placeholder(shapes: IconNode, title: string, text: string, ...actions: Child[]): HTMLElement {
  return h('div', { class: 'placeholder' }, icon(shapes), h('h2', {}, title), h('p', {}, text), h('div', { class: 'actions' }, actions));
}
