// cordon mcp under the official clients, which also hold each result to the tool's output schema.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import test from 'node:test';

import { Client as CurrentClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as CurrentTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { examples, makeProject, tlsInput } from './project.mjs';

const info = { name: 'test', version: '1' };
const clients = {
  'sdk, with a handshake': (server) => {
    const client = new Client(info);
    return [client, new StdioClientTransport(server), (call, options) => client.callTool(call, undefined, options)];
  },
  'client, revision 2026-07-28': (server) => {
    const client = new CurrentClient(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    return [client, new CurrentTransport(server), (call, options) => client.callTool(call, options)];
  },
};

for (const [name, make] of Object.entries(clients)) {
  test(`${name}: lists, calls and cancels`, { timeout: 120_000 }, async (t) => {
    const { cwd, env } = makeProject(t);
    const documented = JSON.parse(examples('agents.md', 'json')[0]).mcpServers.cordon.args;
    const args = documented.map((word) => word.replace('/path/to/repository', cwd));
    const [client, transport, callTool] = make({ command: process.env.CORDON, args, env });
    const call = (tool, given, options) => callTool({ name: tool, arguments: given }, options);
    execFileSync('mkfifo', ['-m', '666', `${cwd}/heart`]);
    await client.connect(transport);
    t.after(() => client.close());

    const { tools } = await client.listTools();
    const named = (list) => list.map((tool) => tool.name).sort().join(' ');
    assert.equal(named(tools), 'check edit_file read_file read_process review run_shell start_process stop_process verify write_file');
    assert.equal(named(tools.filter((tool) => tool.outputSchema)), 'check review run_shell verify');
    assert.ok(tools.every((tool) => tool.inputSchema));

    const ran = await call('run_shell', { command: 'pwd; exit 3', workdir: 'policy' });
    assert.equal(ran.isError, false);
    assert.equal(ran.structuredContent.exit_code, 3);
    assert.match(ran.content[0].text, /\/workspace\/policy/);
    const refused = await call('run_shell', { command: 'true', workdir: '../..' });
    assert.equal(refused.structuredContent.outcome, 'not_started');
    assert.equal((await call('verify', {})).structuredContent.status, 'pass');
    const checked = await call('check', { input: JSON.parse(tlsInput), env_name: 'production' });
    assert.equal(checked.structuredContent.status, 'fail');

    // The pipe ends only when the process that holds it open has died.
    const heart = fs.createReadStream(`${cwd}/heart`);
    const cancel = new AbortController();
    const long = call('run_shell', { command: 'exec > heart; echo up; sleep 600' }, { signal: cancel.signal });
    await once(heart, 'data');
    const died = once(heart, 'end');
    cancel.abort();
    await assert.rejects(long);
    await died;
    assert.equal((await call('run_shell', { command: 'true' })).structuredContent.exit_code, 0);

    await client.close();
    const label = `--filter=label=cordon.run=${ran.structuredContent.sandbox.id}`;
    assert.equal(execFileSync(env.CORDON_ENGINE, ['ps', '--all', '--quiet', label]).length, 0);
  });

  test(`${name}: serves, edits, verifies and applies`, { timeout: 120_000 }, async (t) => {
    const { cwd, env, write } = makeProject(t);
    const config = 'verification: {default: {commands: ["! grep broken page"]}}';
    write('.cordon.yml', config);
    write('page', 'first\n');
    const args = ['mcp', '--workspace', cwd, '--mode', 'scratch', '--allow-apply'];
    const [client, transport, callTool] = make({ command: process.env.CORDON, args, env });
    const call = (tool, given = {}, options = {}) => callTool({ name: tool, arguments: given }, options);
    const text = async (...given) => (await call(...given)).content[0].text;
    await client.connect(transport);
    t.after(() => client.close());
    await client.listTools();

    let news = (await call('start_process', { command: 'python3 -um http.server --bind 127.0.0.1' })).structuredContent;
    const { id } = news;
    while (news.running && !news.stdout) news = (await call('read_process', { id, wait: 60 })).structuredContent;
    assert.match(await text('run_shell', { command: 'curl -s localhost:8000/page' }), /first/);
    assert.match(await text('stop_process', { id }), /GET \/page/);

    await call('edit_file', { path: 'page', old_text: 'first', new_text: 'broken' });
    assert.equal((await call('verify_changes')).structuredContent.status, 'fail');
    assert.equal((await call('review')).structuredContent.tests.broken.length, 1);
    assert.match(await text('verify'), /^Your edits in the sandbox were not tested/);
    await call('write_file', { path: 'page', content: 'mended\n' });
    await call('write_file', { path: '.cordon.yml', content: 'broken' });
    assert.equal((await call('verify_changes')).structuredContent.status, 'pass');
    assert.match(await text('apply', { paths: ['page', '.cordon.yml'] }), /^Applied 1 file/);
    assert.equal(fs.readFileSync(`${cwd}/page`, 'utf8') + fs.readFileSync(`${cwd}/.cordon.yml`, 'utf8'), `mended\n${config}`);

    const cancel = new AbortController();
    const options = { signal: cancel.signal, onprogress: () => cancel.abort(new Error('progress came')) };
    await assert.rejects(call('run_shell', { command: 'sleep 600' }, options), /progress came/);
    await client.close();
  });
}
