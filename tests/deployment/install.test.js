// What `make install` installs.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';

import { attempt, scratchDirectory, succeed } from './support/commands.js';
import { bootHosts, issueCertificates, NEEDS_HOSTS } from './support/hosts.js';
import { Administrator } from './support/manual.js';
import { typeInto } from './support/terminal.js';

// What is typed, and what the line must become on Tab.
const COMPLETIONS = [
  ['mem', 'member'],
  ['member inv', 'member invite'],
  ['member invite --st', 'member invite --standby'],
  ['serve --log-format j', 'serve --log-format json'],
  ['completion f', 'completion fish'],
  ['restore mon', 'restore monday.backup'],
  ['check --backup mon', 'check --backup monday.backup'],
];

describe('make install under a prefix', () => {
  const prefix = scratchDirectory();
  const unit = `${prefix}/lib/systemd/system/rowlock.service`;
  const environment = { PATH: `${prefix}/bin:${process.env.PATH}`, MANPATH: `${prefix}/share/man`, XDG_DATA_DIRS: `${prefix}/share` };
  before(() => succeed('make', ['install', `PREFIX=${prefix}`]));

  test('systemd finds nothing wrong with the unit, and little exposed', async () => {
    assert.ok(readFileSync(unit, 'utf8').includes(`\nExecStart=${prefix}/bin/rowlock serve\n`));
    const { status, stderr } = await attempt('systemd-analyze', ['verify', '--recursive-errors=no', unit], { environment });
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
    // Of 100. What remains is mostly the network.
    await succeed('systemd-analyze', ['security', '--offline=true', '--threshold=15', unit]);
  });

  for (const width of [60, 80, 200]) {
    test(`the man page renders without warnings, ${width} columns wide`, async () => {
      const { stdout, stderr } = await attempt('man', ['--warnings=w', 'rowlock'], { environment: { ...environment, MANWIDTH: width, LC_ALL: 'C.UTF-8' } });
      assert.equal(stderr, '');
      for (const text of ['rowlock member invite --standby', '--cache-size SIZE', 'EXIT STATUS']) assert.ok(stdout.includes(text), text);
    });
  }

  test('the notices cover what is compiled in and what is linked', async () => {
    const notices = readFileSync(`${prefix}/share/doc/rowlock/copyright`, 'utf8');
    for (const name of ['libraft-dev', 'libjemalloc-dev', 'liblua5.1-0-dev', 'uthash-dev']) assert.ok(notices.includes(readFileSync(`/usr/share/doc/${name}/copyright`, 'utf8').trim()), name);
    for (const text of [/linking exception/, /^\S*llhttp.*: /m, /^libmsgpack.*unpacker/m, /^lucide .*: bundled/m, /GNU LESSER GENERAL PUBLIC LICENSE\s+Version 3/, /GNU GENERAL PUBLIC LICENSE\s+Version 3/]) {
      assert.match(notices, text);
    }
    const libraries = (await succeed('objdump', ['-p', `${prefix}/bin/rowlock`])).match(/(?<=NEEDED +)\S+/g);
    assert.deepEqual(notices.match(/(?<=: linked as )\S+/g), libraries);
  });

  const shells = {
    bash: ['env PS1=ready: bash --norc', '. /usr/share/bash-completion/bash_completion'],
    zsh: ['env PS1=ready: zsh -f', `fpath+=(${prefix}/share/zsh/site-functions); autoload compinit; compinit -uD; bindkey -e`],
    fish: ['fish -C "function fish_prompt; echo ready:; end"', 'set fish_autosuggestion_enabled 0'],
  };
  for (const [name, [shell, setUp]] of Object.entries(shells)) {
    test(`Tab completes commands, options and files in ${name}`, async () => {
      const home = scratchDirectory();
      writeFileSync(join(home, 'monday.backup'), '');
      // Ctrl-A goes back to the start of the line, to have it saved in place of run.
      const lines = [setUp, ...COMPLETIONS.map(([typed]) => `rowlock ${typed}\t\x01echo >> completed `)];
      const screen = await typeInto(shell, lines, { cwd: home, environment: { ...environment, HOME: home } });
      assert.deepEqual(readFileSync(join(home, 'completed'), 'utf8').trim().split('\n'), COMPLETIONS.map(([, line]) => `rowlock ${line}`), screen);
    });
  }
});

test('DESTDIR stages the files, and is in none of them', async () => {
  const stage = join(scratchDirectory(), 'with space');
  await succeed('make', ['install', `DESTDIR=${stage}`, 'PREFIX=/opt/rowlock']);
  assert.match(readFileSync(`${stage}/opt/rowlock/lib/systemd/system/rowlock.service`, 'utf8'), /^ExecStart=\/opt\/rowlock\/bin\/rowlock serve$/m);
  assert.equal((await attempt('grep', ['-r', stage, stage])).status, 1);
  assert.equal(await succeed('find', [stage, '!', '-perm', '-o=r']), '');
});

test('a relative PREFIX is refused', async () => {
  const stage = scratchDirectory();
  assert.match((await attempt('make', ['install', `DESTDIR=${stage}/`, 'PREFIX=here'])).stderr, /PREFIX must be an absolute path/);
  assert.equal(await succeed('ls', [stage]), '');
});

test('make install from a clone runs a cluster once the clone is gone', NEEDS_HOSTS, async () => {
  const hosts = await bootHosts(3);
  const [builder, ...others] = hosts;
  const administrator = new Administrator(hosts);
  const bundle = join(scratchDirectory(), 'rowlock.bundle');
  await succeed('git', ['bundle', 'create', '--quiet', bundle, 'HEAD']);
  await builder.upload(bundle);
  await builder.run('git clone --bare rowlock.bundle /srv/rowlock.git; git clone file:///srv/rowlock.git; touch before');
  // The hosts have no network. Like Debian's packages, the editor's come from this machine.
  const packages = join(scratchDirectory(), 'packages.tar');
  await succeed('tar', ['-cf', packages, 'web/node_modules']);
  await builder.upload(packages);
  await builder.run('tar -xmf packages.tar -C rowlock');
  // The other tests run the optimised program, which takes four times as long to compile.
  await builder.run("export CFLAGS='-O0 -g0 -fno-lto -w'");
  await administrator.follow('Installing from source');
  await builder.run('rm -rf rowlock /srv/rowlock.git');

  // One build is enough.
  const installed = await builder.attempt('find /usr/local -type f -newer before | tar -c -T -');
  for (const host of others) await host.run('tar -x -C /; systemd-sysusers; systemd-tmpfiles --create rowlock.conf', installed.bytes);

  await issueCertificates(hosts);
  for (const heading of ['2. Configure', '3. Start the first node', '4. Join the others']) await administrator.follow(heading);
  const token = await builder.run('echo "$ROWLOCK_TOKEN"');
  assert.equal((await hosts[1].request('PUT', '/v1/docs/notes/diary/text', token, 'built\n')).status, 201);
  assert.equal((await hosts[2].request('GET', '/v1/docs/notes/diary/text', token)).text, 'built\n');
  assert.equal(await builder.run(`readlink /proc/${await builder.unit('MainPID')}/exe`), '/usr/local/bin/rowlock');
});
