// What a fetch does to installed packages that their package managers have no command for. It runs
// in a sandbox, in the component's folder, on whichever Node the project uses.
'use strict';
const { execFileSync, spawnSync } = require('child_process');
const fs = require('fs');
const path = require('path');

const own = (name) => path.join(__dirname, name);
const textOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
const entriesOf = (folder) => fs.readdirSync(folder, { withFileTypes: true });
const run = (argv, cwd) => execFileSync(argv[0], argv.slice(1), { cwd, stdio: 'inherit' });
const succeeds = (argv) => spawnSync(argv[0], argv.slice(1), { stdio: 'inherit' }).status === 0;
const answer = (argv) => execFileSync(argv[0], argv.slice(1), { encoding: 'utf8', maxBuffer: 2 ** 30 });
const readList = (name) => textOf(own(name)).split('\0').filter(Boolean);
const writeList = (name, items) => fs.writeFileSync(own(name), items.map((item) => `${item}\0`).join(''));

function manifestOf(folder) {
  try {
    return require(path.resolve(folder, 'package.json')) || {};
  } catch (error) {
    // A folder may have none, and a test's fixture may have a broken one.
    if (error.code === 'MODULE_NOT_FOUND' || error instanceof SyntaxError) return {};
    throw error;
  }
}

// The repository's own packages, the installed ones, and the links from node_modules to its own.
function survey(folder, found) {
  for (const entry of entriesOf(folder)) {
    if (entry.name === 'package.json') found.own.push(folder);
    if (entry.isDirectory()) (entry.name === 'node_modules' ? surveyModules : survey)(`${folder}/${entry.name}`, found);
  }
  return found;
}

function surveyModules(folder, found) {
  for (const entry of entriesOf(folder)) {
    const place = `${folder}/${entry.name}`;
    if (entry.isSymbolicLink() && !fs.readlinkSync(place).includes('node_modules/')) found.links.push(place);
    if (!entry.isDirectory() || entry.name === '.bin') continue;
    if (entry.name.startsWith('@')) {
      surveyModules(place, found);
    } else if (entry.name.startsWith('.')) {
      survey(place, { own: [], installed: found.installed, links: [] });
    } else {
      found.installed.push(place);
      if (fs.existsSync(`${place}/node_modules`)) surveyModules(`${place}/node_modules`, found);
    }
  }
}

const installScripts = ['preinstall', 'install', 'postinstall'];
const everything = () => survey('.', { own: [], installed: [], links: [] });
const hasScript = (folder, names) => names.some((name) => (manifestOf(folder).scripts || {})[name]);

// Each is a repository with a commit, or a folder that npm has copied.
function lockedSources() {
  const pnpm = textOf('pnpm-lock.yaml');
  const all = ['package-lock.json', 'npm-shrinkwrap.json', 'yarn.lock'].map(textOf).join('') + pnpm;
  const sources = new Map();
  const find = (text, pattern, read) => text.replace(pattern, (...match) => sources.set(...read(match)));
  const address = (url) => url.replace(/^git\+/, '').replace(/^(ssh:\/\/[^/:]+):(?!\d+\/)/, '$1/');
  find(all, /\b((?:git\+\w+|git):\/\/[^\s"'#]+|https?:\/\/[^\s"'#]+\.git)#([0-9a-f]{40})/g, (m) => [m[2], address(m[1])]);
  find(pnpm, /commit: ([0-9a-f]{40}),.*repo: '?([^\s,']+)/g, (m) => [m[1], address(m[2])]);
  find(pnpm, /codeload\.(github\.com\/[^/]+\/[^/]+)\/tar\.gz\/([0-9a-f]{40})/g, (m) => [m[2], `https://${m[1]}.git`]);
  find(textOf('package-lock.json'), /"resolved": "file:([^"]+)"/g, (m) => [m[1], '']);
  return sources;
}

// A package from a registry was prepared before it was published.
function unprepared(found) {
  const names = new Set();
  for (const manifest of found.own.concat(found.installed).map(manifestOf)) {
    const all = Object.assign({}, manifest.devDependencies, manifest.optionalDependencies, manifest.dependencies);
    for (const name of Object.keys(all)) {
      if (/\//.test(all[name]) ? !/^npm:/.test(all[name]) : /^file:/.test(all[name])) names.add(name);
    }
  }
  const nameAt = (folder) => folder.split('node_modules/').pop();
  return found.installed.filter((folder) => names.has(nameAt(folder)) && hasScript(folder, ['prepare']));
}

const commands = {
  // Notes the packages that have an install script. bun names those that it does not trust.
  list(manager) {
    const found = everything();
    const blocked = manager === 'bun' && found.installed.length > 0 ? answer(['bun', 'pm', 'untrusted']) : '';
    const isScripted = (folder) =>
      (hasScript(folder, installScripts) || fs.existsSync(`${folder}/binding.gyp`)) &&
      !blocked.includes(`node_modules/${folder.split('node_modules/').pop()} @`);
    writeList('scripted', found.installed.filter(isScripted));
    writeList('linked', found.links);
  },

  // Fetches the source of each package that builds itself in `prepare`, and what that needs.
  'fetch-sources'() {
    const waiting = unprepared(everything());
    const pairs = [];
    for (const [mark, repository] of waiting.length > 0 ? lockedSources() : []) {
      const source = own(`source-${pairs.length}`);
      if (repository) {
        run(['git', 'init', '--quiet', source]);
        if (!succeeds(['git', '-C', source, 'fetch', '--quiet', '--depth=1', '--', repository, mark]))
          run(['git', 'fetch', '--quiet', '--', repository, '+refs/*:refs/fetched/*'], source);
        run(['git', 'checkout', '--quiet', mark], source);
      } else {
        run(['cp', '-R', '--', mark, source]);
      }
      const text = fs.statSync(source).isDirectory() ? textOf(`${source}/package.json`) : '';
      const { name, version } = JSON.parse(text || '{}');
      const places = waiting.filter((one) => manifestOf(one).name === name && manifestOf(one).version === version);
      if (places.length === 0) {
        run(['rm', '-rf', source]);
        continue;
      }
      run(['npm', 'install', '--include=dev', '--legacy-peer-deps', '--ignore-scripts', '--script-shell=/bin/true'], source);
      pairs.push(JSON.stringify([source, places]));
      writeList('scripted', readList('scripted').concat(places));
    }
    writeList('unprepared', pairs);
  },

  prepare() {
    for (const [source, places] of readList('unprepared').map((pair) => JSON.parse(pair))) {
      run(['sh', '-ec', 'npm rebuild; npm run prepare; rm -f ./*.tgz; npm pack --script-shell=/bin/true'], source);
      const archive = fs.readdirSync(source).find((name) => name.endsWith('.tgz'));
      for (const place of places) run(['tar', '-xzf', `${source}/${archive}`, '--strip-components=1'], place);
      run(['rm', '-rf', source]);
    }
    writeList('unprepared', []);
  },

  // The repository's own scripts need its sources, which a fetch lacks.
  'drop-own-scripts'() {
    for (const folder of everything().own.filter((one) => hasScript(one, [...installScripts, 'prepare', 'prepublish'])))
      fs.writeFileSync(`${folder}/package.json`, JSON.stringify(Object.assign(manifestOf(folder), { scripts: {} })));
  },

  // After `npm rebuild` has failed. An install drops an optional package whose script fails, with
  // those that cannot do without it.
  'drop-failing-optional'() {
    const optional = new Map(JSON.parse(answer(['npm', 'query', '.optional'])).map((one) => [`./${one.location}`, one]));
    const scripted = readList('scripted');
    const dropped = [];
    const drop = (folder) => {
      const one = optional.get(folder);
      if (!one || !fs.existsSync(folder)) return;
      run(['rm', '-rf', folder]);
      dropped.push(one.name);
      for (const user of one.from) {
        if (!(one.name in (manifestOf(`./${user}`).optionalDependencies || {}))) drop(`./${user}`);
      }
    };
    for (const folder of scripted) {
      if (optional.has(folder) && !succeeds(['npm', 'rebuild', folder])) drop(folder);
    }
    const required = scripted.filter((folder) => !optional.has(folder));
    if (dropped.length === 0 || (required.length > 0 && !succeeds(['npm', 'rebuild', ...required]))) process.exit(1);
    fs.writeFileSync('node_modules/.cordon-dropped', dropped.join('\n'));
  },
};

try {
  commands[process.argv[2]](process.argv[3]);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exit(1);
}
