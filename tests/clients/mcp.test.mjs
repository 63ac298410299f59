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
    assert.deepEqual(tools.map((tool) => tool.name).sort(), ['check', 'run_shell', 'verify']);
    assert.ok(tools.every((tool) => tool.inputSchema && tool.outputSchema));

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
}
