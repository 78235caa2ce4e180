// Records Jest's results by wrapping `runCLI`, which leaves the project's reporters as they are.
'use strict';
const { Journal, hide, relative } = require('./journal.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };
let running = false;

/**
 * Listens to Jest's reporters. They hear the results before a `globalTeardown` can end the process. And a coverage
 * threshold fails as an error of theirs, which the results do not tell from a failed test.
 */
async function watchReporters(core, state, recordOnce) {
  const config = { reporters: [] };
  const scheduler = core.createTestScheduler
    ? await core.createTestScheduler(config, {}, {})
    : new core.TestScheduler(config, {}, {});
  const dispatcher = Object.getPrototypeOf(scheduler._dispatcher);
  const { hasErrors, onRunComplete } = dispatcher;
  dispatcher.hasErrors = function () {
    const found = hasErrors.call(this);
    state.reportersPassed = !found;
    return found;
  };
  dispatcher.onRunComplete = function (contexts, results) {
    recordOnce(results);
    return onRunComplete.apply(this, arguments);
  };
}

function record(journal, results) {
  for (const file of results.testResults) {
    for (const test of file.testResults) {
      journal.test(OUTCOMES[test.status] || 'skipped', file.testFilePath, [...test.ancestorTitles, test.title]);
    }
    if (file.testExecError) journal.note('broken', relative(file.testFilePath));
  }
  if (!results.wasInterrupted) journal.finish();
}

module.exports = function (core) {
  async function runCLI(argv, ...rest) {
    if (running || argv.listTests || argv.showConfig || argv.clearCache) return core.runCLI(argv, ...rest);
    running = true;
    const journal = new Journal('jest');
    const show = hide();
    const state = { reportersPassed: false, recorded: false };
    const recordOnce = (results) => {
      if (!state.recorded) record(journal, results);
      state.recorded = true;
    };
    // With no tests Jest exits at once, and with 0 only if it was told that this is in order.
    const emptyRun = () => /runJest/.test(new Error().stack) && journal.finish();
    process.once('exit', emptyRun);
    // If this version's insides are different, its exit code is left alone.
    await watchReporters(core, state, recordOnce).catch(() => {});
    try {
      const done = await core.runCLI(Object.assign(argv, { bail: 0 }), ...rest);
      const { snapshot, wasInterrupted } = done.results;
      recordOnce(done.results);
      const obsolete = snapshot.failure && (snapshot.unchecked || snapshot.filesRemoved);
      if (journal.ignoresFailures && state.reportersPassed && !obsolete && !wasInterrupted) done.results.success = true;
      return done;
    } finally {
      process.removeListener('exit', emptyRun);
      running = false;
      show();
    }
  }
  return { __esModule: true, ...core, runCLI };
};
