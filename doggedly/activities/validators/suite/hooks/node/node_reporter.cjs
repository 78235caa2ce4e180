// The reporter that records the results of `node --test`.
'use strict';
const path = require('path');
const { Journal, relative } = require('./journal.cjs');

function outcomeOf(passed, data) {
  if (data.todo !== undefined && data.todo !== false) return passed ? 'skipped' : 'xfailed';
  if (!passed) return 'failed';
  return data.skip !== undefined && data.skip !== false ? 'skipped' : 'passed';
}

/** A file is reported as a test if it has none, or if it failed while its tests did not. */
function isFile(data) {
  return data.nesting === 0 && (!data.file || relative(data.file) === relative(data.name)) && path.extname(data.name);
}

module.exports = async function* (events) {
  const journal = new Journal('node --test');
  const parents = [];
  /** By file, how many tests were queued and have not ended. A process that exits early leaves some. */
  const open = new Map();
  const count = (data, step) => data.file && open.set(data.file, (open.get(data.file) || 0) + step);
  const failedFiles = new Set();
  let otherFailure = false;

  function record(passed, data) {
    if (!passed) failedFiles.add(data.file);
    if (isFile(data)) return journal.note(passed ? 'passed' : 'broken', relative(data.name));
    count(data, -1);
    const { type, error = {} } = data.details || {};
    if (type === 'suite' && (passed || error.failureType === 'subtestsFailed')) return undefined;
    const titles = [...parents.slice(0, data.nesting).map((parent) => parent.name), data.name];
    return journal.test(outcomeOf(passed, data), ((data.nesting && parents[0]) || data).file, titles);
  }

  for await (const { type, data } of events) {
    if (type === 'test:start') parents[data.nesting] = data;
    else if (type === 'test:enqueue' && !isFile(data)) count(data, 1);
    else if (type === 'test:pass' || type === 'test:fail') record(type === 'test:pass', data);
    else if (type === 'test:diagnostic' && /^Error: .* coverage/.test(data.message)) otherFailure = true;
  }
  // A file that exits 0 by itself may lose its last events, and has not failed.
  const unfinished = [...open].filter(([file, left]) => left > 0 && failedFiles.has(file));
  for (const [file] of unfinished) journal.note('stopped', relative(file));
  journal.finish();
  if (journal.ignoresFailures && !otherFailure && !unfinished.length) yield 'ignore';
};
