// Undo and redo of one's own edits. The steps are changes of the document, not of the view, so they
// also bring back what the view does not show.
import type Delta from 'quill-delta';

const MAX_STEPS = 200;
const STEP_MS = 1000;

export type Direction = 'undo' | 'redo';

export class UndoStacks {
  #stacks: Record<Direction, Delta[]> = { undo: [], redo: [] };
  #stepEndsAt = 0;

  /** Takes the inverse of an edit. Edits in quick succession make one step. */
  record(inverse: Delta, now = performance.now()): void {
    const { undo } = this.#stacks;
    const last = now < this.#stepEndsAt ? undo.pop() : undefined;
    if (!last) this.#stepEndsAt = now + STEP_MS;
    const step = last ? inverse.compose(last) : inverse;
    if (step.ops.length) undo.push(step);
    else this.endStep();
    if (undo.length > MAX_STEPS) undo.shift();
    this.#stacks.redo = [];
  }

  endStep(): void {
    this.#stepEndsAt = 0;
  }

  next(direction: Direction): Delta | undefined {
    return this.#stacks[direction].at(-1);
  }

  /** The `next` step has been applied, and `inverse` takes it back. */
  took(direction: Direction, inverse: Delta): void {
    this.#stacks[direction].pop();
    this.#stacks[direction === 'undo' ? 'redo' : 'undo'].push(inverse);
    this.endStep();
  }

  /** Moves all steps over somebody else's change. */
  follow(change: Delta): void {
    for (const stack of Object.values(this.#stacks)) {
      let foreign = change;
      for (let i = stack.length - 1; i >= 0; i--) {
        const step = stack[i]!;
        stack[i] = foreign.transform(step, true);
        foreign = step.transform(foreign);
        if (!stack[i]!.ops.length) stack.splice(i, 1);
      }
    }
  }
}
