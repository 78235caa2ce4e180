// Loaded by every Node.js process of a check. It attaches a recorder to those that turn out to be a test runner.
'use strict';
const childProcess = require('child_process');
const fs = require('fs');
const Module = require('module');
const path = require('path');

const VITEST = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.m?js)$/;
const YARN = /\/yarn(pkg|-[\d.]+[\w.-]*)?(\.c?js)?$/;
const UNRECORDED = /\/node_modules\/(ava|tap|@tapjs\/run|tape|uvu|jasmine|qunit|karma|@playwright\/test|playwright|cypress)\//;

function mainScript() {
  const script = process.argv[1] || '';
  return fs.existsSync(script) ? fs.realpathSync(script) : script;
}

/** Jest and Mocha are found as they load, since many programs start them as a library. */
function watchModules() {
  const load = Module._load;
  Module._load = function watching(request, parent) {
    const loaded = load.apply(this, arguments);
    if (request === '@jest/core' && loaded.runCLI) return require('./jest.cjs')(loaded);
    if (/mocha/.test(request) || (parent && /\/mocha\/(lib|bin|index)/.test(parent.filename))) {
      // Reading a name that a half-loaded module lacks would print a warning.
      const Mocha = loaded && Object.keys(loaded).includes('Mocha') ? loaded.Mocha : loaded;
      if (typeof Mocha === 'function' && Mocha.prototype && Mocha.prototype.loadFiles) {
        require('./mocha.cjs')(Mocha);
        if (Module._load === watching) Module._load = load;
      }
    }
    return loaded;
  };
}

/** Yarn puts a `node` of its own first on PATH, which would lose the hook if a script sets NODE_OPTIONS. */
function keepFirstOnPath(shims) {
  const spawn = childProcess.ChildProcess.prototype.spawn;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    const moved = (pair) => (pair.startsWith('PATH=') ? `PATH=${shims}:${pair.slice(5)}` : pair);
    return spawn.call(this, { ...options, envPairs: options.envPairs && options.envPairs.map(moved) });
  };
}

function attach() {
  const { hide, settings } = require('./journal.cjs');
  const script = mainScript();
  const shims = path.join(__dirname, '..', 'bin');
  if (process.execArgv.includes('--test')) return require('./node_test.cjs')();
  if (VITEST.test(script)) return require('./vitest.cjs')(VITEST.exec(script)[1]);
  if (UNRECORDED.test(script)) return hide();
  // The `node` shim has taken itself off PATH.
  if (settings.added.PATH && process.env.PATH && !process.env.PATH.includes(shims)) {
    process.env.PATH = `${shims}:${process.env.PATH}`;
  }
  if (YARN.test(script)) keepFirstOnPath(shims);
  return watchModules();
}

if (require('worker_threads').isMainThread) attach();
