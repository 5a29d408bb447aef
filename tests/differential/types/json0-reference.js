// ot-json0 as ShareDB runs it, made to throw at what Rowlock lists as refused.
import json0Package from 'ot-json0';
import richTextPackage from 'rich-text';
import ot from 'sharedb/lib/ot.js';

import { clone, isObject, refuseUnless } from './reference.js';
import * as richText from './rich-text.js';

const { type } = json0Package;
const INSTRUCTIONS = [['si', 'sd'], ['t'], ['na'], ['li', 'ld'], ['lm'], ['oi', 'od']];

// A plain object, as after ShareDB has stored it.
type.registerSubtype({ ...richTextPackage.type, apply: (value, op) => clone(richText.apply(value, op)) });

const isWhole = (value) => Number.isInteger(value) && Math.abs(value) <= 2 ** 53;
const isCount = (value) => isWhole(value) && value >= 0;
const isIndex = (step) => isCount(Number(step)) && String(Number(step)) === String(step);

function refuseListedStringEdit(offset, inserted, deleted) {
  refuseUnless(isCount(offset), 'a bad offset');
  refuseUnless((inserted === undefined) !== (deleted === undefined) && typeof (inserted ?? deleted) === 'string', 'not one string');
}

export function refuseListedForms(op) {
  const error = ot.checkSubmittedOpForType(type, { op });
  if (error) throw error;
  for (const component of op) {
    const { p, t, o, si, sd, na, lm } = component;
    const has = (...names) => names.some((name) => name in component);
    refuseUnless(p.every((step) => typeof step === 'string' || isWhole(step)), 'a bad step');
    refuseUnless(INSTRUCTIONS.filter((names) => has(...names)).length === 1, 'not exactly one instruction');
    refuseUnless(p.length || !has('li', 'ld', 'lm'), 'no index');
    refuseUnless(!has('na') || typeof na === 'number', 'na with no number');
    refuseUnless(!has('lm') || isCount(lm), 'a bad lm');
    refuseUnless(!has('t') || t === 'rich-text' || (t === 'text0' && Array.isArray(o)), 'a bad subtype');
    if (has('si', 'sd')) refuseListedStringEdit(p.at(-1), si, sd);
    if (t === 'text0') o.forEach((part) => refuseListedStringEdit(part?.p, part?.i, part?.d));
    if (t === 'rich-text') richText.refuseListedForms(o);
  }
}

function refuseListedRichText(value) {
  if (value === undefined || value === null || value === '' || (isObject(value) && !Object.keys(value).length)) return;
  richText.refuseListedForms(value);
  refuseUnless(richText.componentsOf(value).every((run) => run.insert), 'no rich text');
}

function refuseListedTargets(document, component) {
  const { p, t, na } = component;
  let target = document;
  for (const step of t || na !== undefined ? p : p.slice(0, -1)) {
    if (target === undefined || target === null) return;
    refuseUnless(isObject(target) || (Array.isArray(target) && isIndex(step) && step < target.length), 'a path to nowhere');
    target = target[step];
  }
  if (t === 'rich-text') refuseListedRichText(target);
  else if (t || 'si' in component || 'sd' in component) refuseUnless(typeof target === 'string' && (t || p.at(-1) >= 0), 'no string');
  else if (na !== undefined) refuseUnless(typeof target !== 'number' || Number.isFinite(target + na), 'an overflow');
  else if (p.length && Array.isArray(target)) {
    refuseUnless(isIndex(p.at(-1)) && !(component.lm < 0), 'a bad index');
    refuseUnless(p.at(-1) < target.length || !('lm' in component || ('li' in component && 'ld' in component)), 'from past the end');
  }
}

// Transform calls this too, on the values that ld and od record.
const packageApply = type.apply;
type.apply = (document, op) =>
  op.reduce((before, component) => {
    refuseListedTargets(before, component);
    return packageApply(before, [component]) ?? null;
  }, document);

// And this, on each component that it gives.
const packageAppend = type.append;
type.append = (op, component) => {
  refuseUnless(component.p.every((step) => typeof step === 'string' || Number.isInteger(step)), 'a key shifted as an index');
  packageAppend(op, component);
  refuseUnless(Number.isFinite(op.at(-1)?.na ?? 0), 'an overflow');
};

export { type };
