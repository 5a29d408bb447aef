import { test } from 'node:test';

/** A test made of steps that build on each other, so the first that fails ends it. */
export function testInSteps(name, options, body) {
  test(name, options, async (t) => {
    await body(async (stepName, step) => {
      let passed = false;
      await t.test(stepName, async () => {
        await step();
        passed = true;
      });
      if (!passed) throw new Error(`the steps after "${stepName}" were not run`);
    });
  });
}
