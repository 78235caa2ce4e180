// Records Vitest's results. `--reporter` would replace the project's reporters, so ours joins them as they start.
'use strict';
const fs = require('fs');
const path = require('path');
const url = require('url');
const { Journal, hide, relative, settings } = require('./journal.cjs');

const OUTCOMES = { pass: 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };

function recordTask(journal, file, task, titles, hookFailed) {
  const result = task.result || {};
  if (task.tasks) {
    const ownError = result.state === 'fail' && (result.errors || []).length > 0;
    const before = journal.failures;
    for (const child of task.tasks) recordTask(journal, file, child, [...titles, child.name], hookFailed || ownError);
    if (!ownError || journal.failures > before) return;
    if (task === file) journal.note('broken', relative(file.filepath));
    else journal.test('failed', file.filepath, titles);
    return;
  }
  const outcome = OUTCOMES[result.state || task.mode];
  // The tests of a suite whose `beforeAll` fails are reported as skipped, or not at all.
  const abandoned = hookFailed && outcome !== 'passed' && task.mode !== 'todo';
  const project = file.projectName ? `[${file.projectName}]` : '';
  journal.test(abandoned ? 'failed' : outcome || 'not run', file.filepath, [...titles.slice(0, -1), task.name + project]);
}

function reporter(vitest) {
  const journal = new Journal('vitest');
  let ended = false;
  function end() {
    if (ended) return;
    ended = true;
    for (const file of vitest.state.getFiles()) recordTask(journal, file, file, [], false);
    journal.finish();
    // Coverage thresholds and other reporters set the exit code later.
    if (journal.ignoresFailures && !vitest.state.getUnhandledErrors().length) process.exitCode = 0;
  }
  return { onFinished: end, onTestRunEnd: end };
}

function join(vitest) {
  for (const { config } of [vitest, ...(vitest.projects || [])]) config.bail = 0;
  if (settings.ignore_failures) {
    // Otherwise a failed test keeps the thresholds from being checked.
    vitest.config.coverage.reportOnFailure = true;
  }
  vitest.reporters = [reporter(vitest), ...vitest.reporters];
}

function watchReporters(exported) {
  let joined = false;
  for (const [name, { prototype }] of Object.entries(exported).filter(([key]) => key.endsWith('Reporter'))) {
    if (!prototype || !prototype.onInit || name.includes('Benchmark')) continue;
    const onInit = prototype.onInit;
    prototype.onInit = function (vitest) {
      if (!joined && vitest.mode !== 'benchmark') join(vitest);
      joined = true;
      return onInit.apply(this, arguments);
    };
  }
}

module.exports = function (folder) {
  hide();
  // Yarn's Plug'n'Play can read the package only once its own hook has loaded.
  Promise.resolve()
    .then(() => {
      const major = parseInt(JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8')).version, 10);
      return import(url.pathToFileURL(path.join(folder, 'dist', major < 4 ? 'reporters.js' : 'node.js')).href);
    })
    .then(watchReporters)
    .catch(() => {}); // A version that keeps its reporters elsewhere is judged by its exit code.
};
