// What happened, in memory for the checks and line by line in a file.
//
// An operation is invoked, and ends as `ok`, as `fail` (it certainly had no effect) or as `info` (it
// may have one, at any later time). A note is anything else that was seen. Times are milliseconds.
import { openSync, writeSync } from 'node:fs';

/** Thrown by an operation that certainly had no effect. */
export class Refusal extends Error {
  constructor({ code, holder }) {
    super(code);
    this.holder = holder;
  }
}

export class History {
  #ops = [];
  #notes = [];
  #origin = performance.now();
  #file;

  constructor(path) {
    this.#file = openSync(path, 'w');
  }

  now() {
    return Math.round((performance.now() - this.#origin) * 1000) / 1000;
  }

  #write(event) {
    writeSync(this.#file, `${JSON.stringify(event)}\n`);
  }

  /** `fields` has at least `process` and `f`. Returns the finished operation. */
  async perform(fields, action) {
    const op = { id: this.#ops.length, type: 'invoke', start: this.now(), ...fields };
    this.#ops.push(op);
    this.#write(op);
    try {
      op.result = await action();
      op.type = 'ok';
    } catch (error) {
      Object.assign(op, { type: error instanceof Refusal ? 'fail' : 'info', error: error.message, holder: error.holder });
    }
    op.end = this.now();
    this.#write(op);
    return op;
  }

  note(kind, fields) {
    const note = { kind, time: this.now(), ...fields };
    this.#notes.push(note);
    this.#write(note);
  }

  /** A view that marks what it records as `workload`'s. */
  of(workload) {
    return {
      perform: (fields, action) => this.perform({ workload, ...fields }, action),
      note: (kind, fields) => this.note(kind, { workload, ...fields }),
    };
  }

  soFar() {
    return { ops: this.#ops, notes: this.#notes };
  }

  /** Returns `{ops, notes}`. Operations that are still open count as `info`. */
  close() {
    const end = this.now();
    for (const op of this.#ops.filter(({ type }) => type === 'invoke')) this.#write(Object.assign(op, { type: 'info', end }));
    return this.soFar();
  }
}
