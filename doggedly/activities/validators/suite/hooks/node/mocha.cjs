// Records Mocha's results by listening to its runner, which leaves the project's reporter as it is.
'use strict';
const { Journal, hide } = require('./journal.cjs');

const patched = new WeakSet();
/** The instance that is recorded. Any other that runs meanwhile was started by a test. */
let current = null;

function begin(mocha) {
  current = current || { mocha, journal: new Journal('mocha'), show: hide() };
  return current.mocha === mocha;
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function unfinished(runner, suite) {
  const selected = (test) => !runner._grep || runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  const tests = [];
  if (suite && suite.eachTest) suite.eachTest((test) => tests.push(test));
  return tests.filter((test) => !test.state && !test.isPending() && selected(test));
}

function listen(runner, outcomes) {
  runner.on('pass', (test) => outcomes.has(test) || outcomes.set(test, 'passed'));
  runner.on('pending', (test) => outcomes.set(test, 'skipped'));
  runner.on('fail', (failed) => {
    // Mocha gives up on the rest of a suite whose hook fails.
    const abandoned = failed.type === 'hook' ? unfinished(runner, failed.parent) : [];
    for (const test of abandoned.length ? abandoned : [failed]) outcomes.set(test, 'failed');
  });
}

function record(journal, outcomes) {
  for (const [test, outcome] of outcomes) {
    journal.test(outcome, test.file || (test.parent && test.parent.file), test.parent ? test.titlePath() : [test.title]);
  }
}

module.exports = function (Mocha) {
  const prototype = Mocha.prototype;
  if (patched.has(prototype)) return;
  patched.add(prototype);
  for (const name of ['loadFiles', 'loadFilesAsync'].filter((method) => prototype[method])) {
    const load = prototype[name];
    prototype[name] = function () {
      begin(this);
      return load.apply(this, arguments);
    };
  }
  const run = prototype.run;
  prototype.run = function (callback) {
    if (!begin(this)) return run.call(this, callback);
    const { journal, show } = current;
    const outcomes = new Map();
    this.options.bail = false;
    neverBail(this.suite);
    let runner = null;
    // Some suites end the process themselves, in their last hook.
    const exited = () => {
      record(journal, outcomes);
      if (runner && !unfinished(runner, this.suite).some((test) => !outcomes.has(test))) journal.finish();
    };
    process.once('exit', exited);
    runner = run.call(this, (failures) => {
      process.removeListener('exit', exited);
      const aborted = Boolean(runner && runner._abort);
      record(journal, outcomes);
      if (!aborted) journal.finish();
      current = null;
      show();
      return callback && callback(journal.ignoresFailures && !aborted ? 0 : failures);
    });
    // Before its first test, Mocha gives way to the event loop. Only tests that are skipped can have been missed.
    listen(runner, outcomes);
    return runner;
  };
};
