// @ts-check
// Loaded into each Node program of a command. In the first that turns out to be node:test, Jest,
// Vitest or Mocha, it listens beside the project's own reporters. names/records.hpp has the format.
'use strict';

const { openSync, writeSync } = require('fs');
const path = require('path');
const Module = /** @type {any} */ (require('module'));

const env = process.env;
const report = env.CORDON_TEST_REPORT || '';
const pid = process.pid;
let descriptor = -1;
let claimed = '';

/** @typedef {{outcome: string, file?: string, titles: string[], ms?: number, error?: any}} Test */

/** @param {unknown[]} fields */
function write(fields) {
  try {
    if (descriptor < 0) descriptor = openSync(report, 'a');
    const clean = fields.map((field) => String(field).slice(0, 16000).split('\0').join(' '));
    writeSync(descriptor, [claimed, ...clean, ''].join('\0'));
  } catch {
    // A report that cannot be written must not fail a test.
  }
}

/**
 * The programs that tests start get the variables that they would have had without this file.
 * @param {string} runner
 */
function claim(runner) {
  if (claimed) return false;
  claimed = runner;
  delete env.CORDON_TEST_REPORT;
  const options = (env.NODE_OPTIONS || '').replace(`--require ${__filename}`, '').trim();
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
  if (env.PATH) env.PATH = env.PATH.replace(`${path.join(__dirname, 'bin')}:`, '');
  return true;
}

const start = () => write(['start', 0, 'node', process.versions.node, '', '']);

/** @param {Test} test */
function record({ outcome, file = '', titles, ms = 0, error }) {
  const suite = file.startsWith('file://') ? require('url').fileURLToPath(file) : file;
  const name = titles.filter(Boolean).join(' > ') || suite;
  const failed = outcome === 'failed' && error;
  const message = failed ? error.message || error.stack || error : '';
  write([outcome, Math.round(ms) || 0, suite, name, message, failed ? error.stack || '' : '']);
}

/**
 * Calls `listen` before each call of the method. It may not throw into the runner.
 * @param {any} owner
 * @param {string} method
 * @param {(self: any, given: any[]) => void} listen
 */
function before(owner, method, listen) {
  const original = owner[method];
  owner[method] = function (/** @type {any[]} */ ...given) {
    try {
      if (process.pid === pid) listen(this, given);
    } catch {
      // Another release of the runner has other shapes.
    }
    return original.apply(this, given);
  };
}

/** Reporters are fed by a stream that no option leads to, and whose first event shows it. */
function watchNodeTest() {
  const { prototype } = require('stream').Readable;
  /** @type {Map<string, string[]>} */
  const open = new Map();
  /** @type {(type: string, data: any) => void} */
  const take = (type, data) => {
    if (!['test:start', 'test:pass', 'test:fail'].includes(type)) return;
    const titles = (open.get(data.file) || []).slice(0, data.nesting);
    const file = data.file || process.argv[1] || '';
    titles[data.nesting] = data.nesting === 0 && path.resolve(data.name) === file ? '' : data.name;
    if (type === 'test:start') return void open.set(data.file, titles);
    const { error, duration_ms: ms, type: kind } = data.details || {};
    const outcome = data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed';
    const isForOthers = error && error.failureType === 'subtestsFailed';
    if ((kind === 'suite' || !titles[0]) && (isForOthers || (kind === 'suite' && !error))) return;
    record({ outcome, file, titles, ms, error: isForOthers ? null : (error && error.cause) || error });
  };
  /** @type {unknown} */
  let stream;
  before(prototype, 'emit', (self, [type, data]) => {
    if (typeof type !== 'string' || !type.startsWith('test:')) return;
    if (!stream) stream = self;
    if (self === stream) take(type, data);
  });
  start();
}

/** @param {any} results Jest's own module, to which the result of each file is handed. */
function watchJest(results) {
  const watched = { __esModule: true, ...results };
  before(watched, 'makeEmptyAggregatedTestResult', () => claim('jest') && start());
  before(watched, 'addResult', (_, [, result]) => {
    if (claimed !== 'jest') return;
    const file = result.testFilePath;
    if (result.testExecError)
      record({ outcome: 'failed', file, titles: [], error: result.testExecError });
    for (const test of result.testResults) {
      const outcome = ['passed', 'failed'].includes(test.status) ? test.status : 'skipped';
      const titles = [...test.ancestorTitles, test.title];
      record({ outcome, file, titles, ms: test.duration, error: test.failureMessages.join('\n') });
    }
  });
  return watched;
}

/** @param {any} Runner */
function watchMocha(Runner) {
  /** @type {unknown} */
  let running;
  /** @type {Record<string, string>} */
  const outcomes = { pass: 'passed', fail: 'failed', pending: 'skipped' };
  before(Runner.prototype, 'emit', (self, [event, test, error]) => {
    if (event === 'start' && !running && (claim('mocha') || claimed === 'mocha')) {
      running = self;
      start();
    }
    if (self !== running) return;
    if (event === 'end') running = undefined;
    if (!Object.keys(outcomes).includes(event)) return;
    // A hook that fails keeps the tests after it from running, as a file that does not load.
    const titles = test.type === 'hook' ? [] : test.titlePath();
    record({ outcome: outcomes[event], file: test.file || 'hooks', titles, ms: test.duration, error });
  });
}

/** @param {string} program Vitest's, from which its modules are found. */
async function watchVitest(program) {
  /** @type {any} */
  let vitest;
  /** @type {(task: any, file: string, titles: string[]) => void} */
  const take = (task, file, titles) => {
    const { state, duration: ms, errors = [], error = errors[0] } = task.result || {};
    const outcome = state === 'pass' ? 'passed' : state === 'fail' ? 'failed' : 'skipped';
    if (!task.tasks || (error && state === 'fail')) record({ outcome, file, titles, ms, error });
    for (const inner of task.tasks || []) take(inner, file, [...titles, inner.name]);
  };
  process.on('exit', () => {
    const files = vitest ? vitest.state.getFiles() : [];
    if (vitest && (files.length > 0 || vitest.state.getPaths().length === 0)) start();
    for (const file of files) take(file, file.filepath, []);
    const isIgnored = !vitest || vitest.config.dangerouslyIgnoreUnhandledErrors;
    for (const error of isIgnored ? [] : vitest.state.getUnhandledErrors())
      record({ outcome: 'failed', file: 'unhandled errors', titles: [], error });
  });
  const folder = path.join(path.dirname(program), 'dist');
  /** @param {string} name */
  const load = (name) => import(require('url').pathToFileURL(path.join(folder, name)).href);
  const exported = await load('node.js');
  before(exported.BaseSequencer.prototype, 'sort', (self) => (vitest = self.ctx));
  const { DefaultReporter } = exported.DefaultReporter ? exported : await load('reporters.js');
  before(Object.getPrototypeOf(DefaultReporter.prototype), 'onInit', (_, [own]) => (vitest = own));
}

function watch() {
  const program = process.argv[1] || '';
  if (/\/vitest(\.mjs)?$/.test(program) && !process.argv.some((word) => /^(bench|list)$/.test(word))) {
    const real = require('fs').realpathSync(program);
    if (claim('vitest')) watchVitest(real).catch(() => {});
    return;
  }
  // The harness of node:test listens for this event before it runs a test.
  process.on('newListener', (/** @type {unknown} */ event) => {
    if (event !== 'uncaughtException' || claimed) return;
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 10;
    const isHarness = String(new Error().stack).includes('node:internal/test_runner/harness');
    Error.stackTraceLimit = limit;
    if (isHarness && claim('node')) watchNodeTest();
  });
  // Jest and Mocha are seen as they are loaded, so it does not matter what starts them.
  const load = Module.prototype.load;
  Module.prototype.load = function (/** @type {string} */ file) {
    const loaded = load.call(this, file);
    if (claimed) return loaded;
    if (file.endsWith('/@jest/test-result/build/index.js')) this.exports = watchJest(this.exports);
    if (file.endsWith('/@jest/test-sequencer/build/index.js')) {
      // Without any file to sort, Jest exits before it has a result.
      before(this.exports.default.prototype, 'sort', (_, [files]) => !files.length && claim('jest') && start());
    }
    if (/\/mocha\/lib\/runner\.c?js$/.test(file)) watchMocha(this.exports.Runner || this.exports);
    return loaded;
  };
}

if (report && !('Deno' in globalThis) && require('worker_threads').isMainThread) watch();
