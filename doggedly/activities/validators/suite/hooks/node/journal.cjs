// What the JavaScript recorders share. They run in the project's Node.js, so their syntax is that of Node.js 12.
'use strict';
const crypto = require('crypto');
const fs = require('fs');
const path = require('path');
const url = require('url');

const settings = JSON.parse(fs.readFileSync(path.join(__dirname, '..', 'settings.json'), 'utf8'));
// Tests patch such things.
const { openSync, writeSync } = fs;
const { stringify } = JSON;

function relative(file) {
  return path.relative(settings.lane, file.startsWith('file:') ? url.fileURLToPath(file) : path.resolve(file));
}

/** One runner's record, in the format that `journal_facts` reads. */
class Journal {
  constructor(runner) {
    this.runner = runner;
    this.failures = 0;
    this.seen = new Map();
    this.file = openSync(path.join(settings.journals, crypto.randomBytes(8).toString('hex')), 'a');
    // This stays if the process ends before the runner does.
    this.note('stopped', runner);
  }

  note(fact, subject) {
    if (fact === 'failed' || fact === 'broken') this.failures += 1;
    writeSync(this.file, stringify([fact, subject]) + '\n');
  }

  test(outcome, file, titles) {
    const source = file ? relative(file) : this.runner;
    const name = `${source}::${titles.filter(Boolean).join(' > ')}`;
    const count = (this.seen.get(name) || 0) + 1;
    this.seen.set(name, count);
    this.note('file', source);
    this.note(outcome, count === 1 ? name : `${name}[${count}]`);
  }

  finish() {
    this.note('loaded', this.runner);
  }

  /** Whether the runner is to exit 0, if nothing but the recorded tests has failed. */
  get ignoresFailures() {
    return settings.ignore_failures && this.failures > 0;
  }
}

/** Takes the hooks out of the environment, so that no test sees them. Returns a function that puts them back. */
function hide() {
  const before = {};
  for (const [name, [text, separator]] of Object.entries(settings.added)) {
    if (!(process.env[name] || '').includes(text)) continue;
    before[name] = process.env[name];
    const rest = [text + separator, separator + text, text].reduce((all, ours) => all.split(ours).join(''), before[name]);
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
  return () => Object.assign(process.env, before);
}

module.exports = { Journal, hide, relative, settings };
