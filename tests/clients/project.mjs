// A throwaway repository, and the examples of the docs.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const docs = new URL('../../docs/', import.meta.url);

/** The fenced blocks of one language in a page of docs/. */
export function examples(page, language) {
  const text = fs.readFileSync(new URL(page, docs), 'utf8');
  return [...text.matchAll(/^```(\w*)\n(.*?)^```/gms)].filter((m) => m[1] === language).map((m) => m[2]);
}

export const tlsInput = examples('checks.md', 'json')[0];

/** It holds the policy of docs/checks.md and one profile, and is deleted after the test. */
export function makeProject(t) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'clients-'));
  t.after(() => fs.rmSync(root, { recursive: true }));
  const cwd = path.join(root, 'project');
  fs.mkdirSync(path.join(cwd, 'policy'), { recursive: true });
  const write = (name, text) => fs.writeFileSync(path.join(cwd, name), text);
  write('policy/tls.py', examples('checks.md', 'python')[0]);
  write('.cordon.yml', `${examples('checks.md', 'yaml')[0]}verification: {default: {commands: [ls]}}\n`);
  const env = { ...process.env, XDG_CONFIG_HOME: `${root}/config`, XDG_STATE_HOME: `${root}/state` };
  const cordon = (args, input) => spawnSync(process.env.CORDON, args, { cwd, env, input, encoding: 'utf8' });
  return { root, cwd, env, write, cordon };
}
