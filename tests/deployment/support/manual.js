// Reads docs/operations.md, and does what an administrator would: types its commands on the hosts
// that it names, and pastes the last join token where it says so.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { codeBlocks } from '../../support/markdown.js';

export const MANUAL = readFileSync('docs/operations.md', 'utf8');

function readProcedures() {
  const procedures = new Map();
  for (const { heading, language, code } of codeBlocks(MANUAL)) {
    if (language === 'yaml') continue;
    const [before, ...parts] = code.split(/^# On (.*)\n/m);
    assert.equal(before, '', `commands under "${heading}" do not say where they run`);
    const steps = procedures.get(heading) ?? [];
    for (let i = 0; i < parts.length; i += 2) steps.push({ names: parts[i].split(', '), script: parts[i + 1] });
    procedures.set(heading, steps);
  }
  return procedures;
}

export class Administrator {
  #procedures = readProcedures();
  #hosts;
  #joinToken;
  /** The headings of the procedures that have not been run yet. */
  untried = new Set(this.#procedures.keys());

  constructor(hosts) {
    this.#hosts = hosts;
  }

  /** Returns what the commands printed. `on` replaces the hosts that the manual names. */
  async follow(heading, { on, input } = {}) {
    assert.ok(this.#procedures.has(heading), `the manual has no commands under "${heading}"`);
    this.untried.delete(heading);
    const outputs = [];
    for (const { names, script } of this.#procedures.get(heading)) {
      for (const host of on ?? names.map((name) => this.#hosts.find((host) => host.name === name))) {
        outputs.push(await host.run(script.replace('JOIN_TOKEN', this.#joinToken), input));
        this.#joinToken = outputs.at(-1).match(/^rowlock-join-\S+$/m)?.[0] ?? this.#joinToken;
      }
    }
    return outputs.join('\n');
  }
}
