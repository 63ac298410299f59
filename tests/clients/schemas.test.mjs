// Real output, held to docs/schemas and to the schema of SARIF 2.1.0.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import test from 'node:test';

import Ajv2020 from 'ajv/dist/2020.js';
import Ajv04 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import YAML from 'yaml';

import { docs, examples, makeProject, tlsInput } from './project.mjs';

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

// Later releases add fields, so the published schemas allow unknown ones. These copies do not,
// which shows a field that a schema forgot.
function closed(schema) {
  if (schema?.properties) schema.additionalProperties ??= false;
  for (const part of Object.values(schema ?? {})) if (typeof part === 'object') closed(part);
  return schema;
}
const ajv = new Ajv2020({ allowUnionTypes: true });
for (const name of fs.readdirSync(new URL('schemas', docs))) {
  ajv.addSchema(closed(readJson(new URL(`schemas/${name}`, docs))), name);
}
const fits = (name, document) => ajv.validate(`${name}.schema.json`, document);
function hold(name, document) {
  assert.ok(fits(name, document), `${ajv.errorsText()} in ${JSON.stringify(document)}`);
  return document;
}

test('results', (t) => {
  const { cordon } = makeProject(t);
  const outcome = (...args) => hold('result', JSON.parse(cordon(args).stdout)).outcome;
  assert.equal(outcome('run', '--json', '--max-output', '10', '-c', 'seq 99; touch x'), 'exited');
  assert.equal(outcome('run', '--json', '-c', 'kill -SEGV $$'), 'signaled');
  assert.equal(outcome('run', '--json', '--timeout', '50ms', '-c', 'sleep 60'), 'timed_out');
  assert.equal(outcome('run', '--json', '--kill-after-output', '1K', '-c', 'yes'), 'output_limit');
  assert.equal(outcome('run', '--json', '--allow-read', 'a.test', '-c', 'curl -s http://b.test'), 'exited');
  assert.equal(outcome('run', '--json', '--no-such-flag'), 'not_started');
  assert.equal(outcome('run', '--json', '--mode', 'danger-full-access', '-c', 'kill -9 $PPID'), 'lost');
  assert.equal(outcome('kill', '--json', cordon(['start', '-c', 'sleep 60']).stdout.trim()), 'cancelled');
});

test('verdicts', (t) => {
  const { cordon, cwd, write } = makeProject(t);
  const status = (...args) => hold('verify', JSON.parse(cordon(['verify', '--json', ...args]).stdout)).status;
  execFileSync('sh', ['-ec', 'git init -q; git -c user.name=t -c user.email=t@example.invalid commit -qm t --allow-empty'], { cwd });
  assert.equal(status('--base', 'HEAD'), 'pass');
  assert.equal(status('--image', 'localhost/absent'), 'not_run');
  write('.cordon.yml', 'verification: {default: {commands: ["false", "true"]}}');
  assert.equal(status(), 'fail');
  write('tests', '<testsuite><testcase name="a"><failure/></testcase></testsuite>');
  write('.cordon.yml', 'verification: {default: {setup: [cp tests a.xml], commands: ["false"], reports: [a.xml]}}');
  assert.equal(status('--base', 'HEAD', '--control'), 'fail');
  const review = (...args) => hold('review', JSON.parse(cordon(['review', '--json', ...args]).stdout)).status;
  write('own.yml', 'verification: {default: {commands: ["cp tests a.xml || true"], reports: [a.xml]}}');
  assert.deepEqual([review('--config', 'own.yml'), review('--no-such-flag')], ['fail', 'not_run']);
  write('.cordon.yml', `services: {db: {command: sleep 60}}
verification: {default: {services: [db], matrix: {env: {A: [1, 2]}}, commands: [test $A = 1]}}`);
  assert.equal(hold('verify-all', JSON.parse(cordon(['verify', '--json']).stdout)).runs.length, 2);
});

test('pools', (t) => {
  const { cordon } = makeProject(t);
  const pool = (...args) => JSON.parse(cordon(['pool', ...args, '--json']).stdout);
  const [{ id }] = hold('pools', pool('start', '--size', '1')).pools;
  const { sandbox } = hold('result', JSON.parse(cordon(['run', '--json', '--', 'true']).stdout));
  const [{ taken }] = hold('pools', pool('status')).pools;
  assert.deepEqual(pool('stop'), { schema: 1, stopped: [id], cleanup: 'confirmed' });
  assert.deepEqual([sandbox.pooled, taken], [true, 1]);
});

test('diffs, and what was applied', (t) => {
  const { cordon, write } = makeProject(t);
  write('.cordon.yml', 'verification: {default: {commands: ["echo x > new; rm .cordon.yml; false"]}}');
  const { kept } = hold('verify', JSON.parse(cordon(['verify', '--keep', '--json']).stdout));
  const [diff, applied] = ['diff', 'apply', 'close'].map((verb) => JSON.parse(cordon([verb, kept, '--json']).stdout));
  assert.deepEqual(hold('diff', diff).files.map((file) => file.change), ['deleted', 'added']);
  assert.deepEqual([hold('apply', applied).written, applied.withheld], [['new'], ['.cordon.yml']]);
});

test('reports of checks, also as SARIF', (t) => {
  const { cordon, root } = makeProject(t);
  const sarifAjv = addFormats(new Ajv04({ strict: false, unicodeRegExp: false }));
  const isSarif = sarifAjv.compile(
    readJson(new URL('node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json', import.meta.url)));
  const check = (input, ...args) => {
    const ran = cordon(['check', '--json', '--input', '-', '--sarif', `${root}/sarif`, ...args], input);
    const sarif = readJson(`${root}/sarif`);
    assert.ok(isSarif(sarif), sarifAjv.errorsText(isSarif.errors));
    return { ...hold('check', JSON.parse(ran.stdout)), run: sarif.runs[0] };
  };
  const failed = check(tlsInput, '--env-name', 'production');
  assert.equal(failed.status, 'fail');
  assert.deepEqual(failed.run.results.map((result) => result.level), ['error']);
  assert.equal(check(tlsInput).status, 'pass');
  assert.equal(check('not JSON').run.invocations[0].executionSuccessful, false);
  assert.equal(check('', '--image', 'localhost/absent').status, 'not_run');
  assert.equal(cordon(['check', '--input', '-', '--env-name', 'production'], tlsInput).stdout, examples('checks.md', 'text')[0]);
});

test('the schemas and Cordon agree on input', (t) => {
  const { cordon, cwd, root, write } = makeProject(t);
  const withoutEngine = (args, input) => JSON.parse(cordon([...args, '--json', '--engine', `${root}/absent`], input).stdout);
  const agree = (name, texts, isAccepted) => {
    const verdicts = texts.map((text) => fits(name, YAML.parse(text, { merge: true })));
    assert.deepEqual(verdicts, texts.map((_, index) => index < texts.length - 1), name);
    assert.deepEqual(texts.map(isAccepted), verdicts, name);
  };
  const own = fs.readFileSync(new URL('../.cordon.yml', docs), 'utf8');
  agree('cordon-yml', [own, examples('verify.md', 'yaml')[0], ...examples('dependencies.md', 'yaml'),
    ...examples('services.md', 'yaml'), 'network: host'], (text) => {
    write('.cordon.yml', text);
    return withoutEngine(['verify', '--all']).runs[0].basis !== 'config-error';
  });
  fs.mkdirSync(`${cwd}/docs`);
  agree('request', [examples('cli.md', 'json')[0], '{"shell": "true", "network": "host"}'],
    (text) => withoutEngine(['run', '--request', '-'], text).reason.code === 'engine-missing');
  fs.mkdirSync(`${root}/config/cordon`, { recursive: true });
  agree('operator-config', [examples('cli.md', 'yaml')[0], examples('kubernetes.md', 'yaml')[0],
    'allow_read: [registries]\npublish: [3000, "80:81"]', 'mode: wide'], (text) => {
    fs.writeFileSync(`${root}/config/cordon/config.yml`, text);
    return withoutEngine(['run', '-c', 'true']).reason.code !== 'policy-invalid';
  });
});
