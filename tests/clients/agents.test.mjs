// Two agents at work on one project, through the official client.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

test('an agent installs, goes back, outlives its container, and is merged beside another', { timeout: 600_000 }, async (t) => {
  const command = path.resolve(process.env.CORDON);
  const image = 'localhost/cordon-test-agents';
  const root = fs.mkdtempSync(path.join(process.env.TMPDIR, 'agents-'));
  const cwd = `${root}/project`;
  const env = { ...process.env, XDG_CONFIG_HOME: `${root}/config`, XDG_STATE_HOME: `${root}/state` };
  const onHost = (program, ...args) => execFileSync(program, args, { cwd, env, encoding: 'utf8' }).trim();
  fs.mkdirSync(cwd);
  if (!onHost(env.CORDON_ENGINE, 'images', '--quiet', image)) onHost(env.CORDON_ENGINE, 'import', path.resolve(env.CORDON_TEST_BARE), image);
  onHost('sh', '-c', `git init -q; seq 20 > numbers; echo out > .gitignore; printf 'out: numbers\\n\\tsort -nc numbers && touch out\\n' > Makefile
    git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first`);

  const clients = [];
  t.after(async () => {
    for (const client of clients) await client.close();
    fs.rmSync(root, { recursive: true });
  });
  async function agent(...options) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(new StdioClientTransport({ command, args: ['mcp', '--allow-apply', ...options], cwd, env }));
    clients.push(client);
    return async (name, given = {}) => (await client.callTool({ name, arguments: given }, undefined, { timeout: 300_000 })).content[0].text;
  }
  const one = await agent('--name', 'one', '--root', '--image', image, '--allow-read', 'registries');
  const two = await agent('--mode', 'scratch');
  const succeeds = async (script) => assert.match(await one('run_shell', { command: script }), /^The command exited with 0/);

  await succeeds('apt-get update && apt-get install -y --no-install-recommends make git && make');
  assert.match(await one('checkpoint', { name: 'green' }), /^Saved 'green'/);
  await succeeds('echo 1 >> numbers; rm out /usr/bin/sort; ! make');
  assert.match(await one('restore', { name: 'green' }), /^Restored 'green'/);
  await succeeds('test -e out && make -B');
  await one('edit_file', { path: 'numbers', old_text: '20\n', new_text: '20\n21\n' });
  assert.match(await one('diff'), /\+21/);

  const { sandbox_id } = JSON.parse(onHost(command, 'ps', '--json')).runs.find((run) => run.name === 'one');
  onHost(env.CORDON_ENGINE, 'kill', `cordon-${sandbox_id}`);
  assert.match(await one('read_file', { path: 'numbers' }), /21\n.*reopened with your files and checkpoints/s);
  await succeeds('make && git commit -qam "Count on"');

  await two('run_shell', { command: 'sed -i "1i 0" numbers' });
  assert.match(await two('apply'), /^Applied 1 file/);
  assert.match(await one('apply'), /^Applied 1 file/);
  assert.equal(onHost('cat', 'numbers'), onHost('seq', '0', '21'));
  onHost(command, 'apply', 'one', '--branch', 'work');
  assert.equal(onHost('git', 'log', '-1', '--format=%s', 'work'), 'Count on');
  assert.match(await one('update'), /^Updated 1 file/);
  await succeeds('grep -x 0 numbers');
  assert.deepEqual(JSON.parse(onHost(command, 'ps', '--json')).kept, []);
});
