// The reporter for `node --test`, which runs each test file in a process of its own. A reporter in
// NODE_OPTIONS would crash a command that names one too, so this finds the stream that carries the
// documented test events, by noticing the first such event that is pushed to any stream.
'use strict';

const { Readable } = require('stream');
const { Report, result, failure, hasFocus, loadedFiles } = require('./report.cjs');

module.exports = function attach(script) {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const options = (process.env.NODE_OPTIONS || '').split(' ').filter((word) => word.startsWith('--test-'));
  const report = new Report('node', process.versions.node, [...options, ...process.execArgv]);
  const titles = []; // of the tests that have started, by depth
  const files = new Set();
  let hasEnded = false;
  const failuresBefore = []; // each of those tests began
  let failures = 0;
  let hasTests = false;

  function hear({ type, data }) {
    if (type === 'test:enqueue') {
      hasTests = true;
    } else if (type === 'test:start') {
      titles[data.nesting] = data.name;
      failuresBefore[data.nesting] = failures;
    } else if (type === 'test:plan' && data.nesting === 0) {
      hasEnded = true;
    } else if (type === 'test:pass' || type === 'test:fail') {
      // A test that a helper defines belongs to the file that the runner started.
      const file = isChild ? script : data.file;
      const event = eventFor(type, data, file, [...titles.slice(0, data.nesting), data.name]);
      files.add(file);
      // A suite is no test. It is reported only for a failure that none of its tests shows.
      const isSuite = Boolean(data.details) && data.details.type === 'suite';
      if (isSuite && (event[0] !== 'failed' || failures > failuresBefore[data.nesting])) return;
      report.write(event);
      if (event[0] === 'failed') failures += 1;
    }
  }

  function finish(code) {
    if (isChild && code !== 0 && failures === 0) {
      report.write(result('failed', script, [], hasTests ? 'error' : 'collection', `exit code ${code}`));
    }
    // Without --test-only, a mark has an effect only where all files share one process.
    const focused = isChild && ![...options, ...process.execArgv].includes('--test-only') ? [] : [...files].filter(hasFocus);
    report.write({ focused, loaded: loadedFiles(), finished: hasEnded || !hasTests });
  }

  const { push } = Readable.prototype;
  const hearGuarded = report.guarded(hear);
  function pushAndListen(chunk, encoding) {
    if (chunk && typeof chunk.type === 'string' && chunk.type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      if (Readable.prototype.push === pushAndListen) Readable.prototype.push = push;
      this.push = function (event) {
        if (event) hearGuarded(event);
        return push.call(this, event);
      };
      return this.push(chunk);
    }
    return push.call(this, chunk, encoding);
  }
  Readable.prototype.push = pushAndListen;
  process.on('exit', report.guarded(finish));
};

function eventFor(type, data, file, titles) {
  const { error } = data.details || {};
  const isSkipped = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
  const line = data.file === file || data.file === `file://${file}` ? data.line : null;
  if (type === 'test:fail' && !isSkipped) {
    return result('failed', file, titles, ...failure(error && error.cause ? error.cause : error), line);
  }
  if (!isSkipped) return result('passed', file, titles);
  const reason = [data.skip, data.todo].find((mark) => typeof mark === 'string');
  return result('skipped', file, titles, null, reason || (data.todo ? 'todo' : null), line);
}
//# sourceURL=git-chimera-node-test
