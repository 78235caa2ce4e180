// Starts `node --test` again with one more reporter. Its options are read before any hook can add to them.
'use strict';
const childProcess = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const url = require('url');
const { hide, settings } = require('./journal.cjs');

function reporterOptions() {
  const given = [...(process.env.NODE_OPTIONS || '').split(/\s+/), ...process.execArgv];
  const has = (option) => given.some((word) => word.split('=')[0] === option);
  const usual = parseInt(process.versions.node, 10) >= 23 || process.stdout.isTTY ? 'spec' : 'tap';
  return [
    ...(has('--test-reporter') ? [] : [`--test-reporter=${usual}`]),
    ...(has('--test-reporter-destination') ? [] : ['--test-reporter-destination=stdout']),
    `--test-reporter=${url.pathToFileURL(path.join(__dirname, 'node_reporter.cjs')).href}`,
  ];
}

module.exports = function () {
  hide();
  const configured = process.execArgv.some((word) => /^--(experimental-.*config-file|watch|inspect)/.test(word));
  if (configured || !process.allowedNodeEnvironmentFlags.has('--test-reporter')) return;
  // The reporter writes there whether the exit code is to be 0.
  const answer = path.join(settings.journals, '..', `node-${process.pid}`);
  const options = [...process.execArgv, ...reporterOptions(), `--test-reporter-destination=${answer}`];
  const done = childProcess.spawnSync(process.execPath, [...options, ...process.argv.slice(1)], { stdio: 'inherit' });
  const ignored = done.status === 1 && fs.existsSync(answer) && fs.readFileSync(answer, 'utf8') === 'ignore';
  process.exit(ignored ? 0 : done.signal ? 128 + os.constants.signals[done.signal] : done.status);
};
