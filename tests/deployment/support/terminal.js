// An interactive shell on a real terminal, which is the only place where Tab completes.
import { spawn } from 'node:child_process';

import { until } from '../../support/wait.js';

/** Types each line once the shell shows its prompt, `ready:`. Returns all that it printed. */
export async function typeInto(shell, lines, { cwd, environment }) {
  const terminal = spawn('script', ['--quiet', '--command', shell, '/dev/null'], { cwd, env: { ...environment, TERM: 'xterm', LANG: 'C.UTF-8' } });
  let screen = '';
  terminal.stdout.on('data', (text) => (screen += text));
  try {
    await until('a prompt', () => screen.includes('ready:'));
    for (const [i, line] of lines.entries()) {
      // A shell redraws its prompt at will. The quotes tell this output from the echo of typing.
      terminal.stdin.write(`${line}\x05; echo done''${i}\r`);
      await until('the next prompt', () => new RegExp(`done${i}[^]*ready:`).test(screen));
    }
    return screen;
  } catch (error) {
    throw new Error(`${error.message}:\n${screen}`);
  } finally {
    terminal.kill('SIGKILL');
  }
}
