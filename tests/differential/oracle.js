// Puts questions to the C code, through oracle.c.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const ORACLE = process.env.ORACLE ?? fileURLToPath(new URL('../../build/tests/differential/oracle', import.meta.url));

// Throws on what is not UTF-8, as a WebSocket does.
export const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

// `check` gets each answer and its question. The question has been through JSON like the oracle's
// copy, so none of its objects is identical to another.
export function checkAnswers(questions, check) {
  const lines = questions.map((question) => JSON.stringify(question));
  const oracle = spawnSync(ORACLE, { input: lines.join('\n'), maxBuffer: 2 ** 30 });
  // Latin-1 keeps the bytes, so that bad UTF-8 is put down to its own question.
  const answers = (oracle.stdout ?? '').toString('latin1').split('\n').slice(0, -1);
  const trouble = `the oracle failed: ${oracle.error ?? ''} ${oracle.stderr}`;
  assert.ok(lines.length > 0);
  lines.forEach((line, index) => {
    try {
      assert.ok(index < answers.length, trouble);
      check(JSON.parse(strictUtf8.decode(Buffer.from(answers[index], 'latin1'))), JSON.parse(line));
    } catch (cause) {
      const { seed } = questions[index];
      const hint = seed === undefined ? '' : `Replay with SEED=${seed} CASES=1\n`;
      throw new Error(`${hint}${line.slice(0, 2000)}\n${cause.message}`, { cause });
    }
  });
  assert.equal(oracle.status, 0, trouble);
}
