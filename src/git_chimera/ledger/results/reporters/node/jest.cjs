// The reporter for Jest. A reporter on the command line would replace the project's own, so this
// listens to two functions instead: `runCLI`, which spans the run, and `addResult`, which Jest
// calls for each test file.
'use strict';

const { Report, reportFailedStart, result, hasFocus, watchModules } = require('./report.cjs');

const CHOSEN_BY_STATE = { onlyChanged: '--onlyChanged', onlyFailures: '--onlyFailures' };

module.exports = function attach(script) {
  if (/\/jest(-cli)?\/bin\//.test(script)) reportFailedStart('jest');
  let report = null;
  let filesHeard = 0;
  const focused = [];

  function addFile(file) {
    filesHeard += 1;
    const path = file.testFilePath;
    const events = file.testResults.map((test) => event(path, test));
    if (file.testExecError && !events.some(([outcome]) => outcome === 'failed')) {
      const kind = events.length ? 'error' : 'collection';
      events.push(result('failed', path, [], kind, file.testExecError.message || file.failureMessage));
    }
    if (file.numPendingTests && hasFocus(path)) {
      focused.push(path);
      events.push({ focused });
    }
    report.writeAll(events);
  }

  function finish({ results, globalConfig }) {
    if (filesHeard === 0) results.testResults.forEach(addFile);
    const chosen = Object.keys(CHOSEN_BY_STATE).filter((name) => globalConfig[name]);
    report.write({
      narrowed_by: chosen.map((name) => CHOSEN_BY_STATE[name]),
      finished: !results.wasInterrupted,
    });
  }

  const stopWatching = watchModules((request, exports, parent) => {
    if (request === '@jest/core' && !report && typeof exports.runCLI === 'function') {
      const { version } = parent.require('@jest/core/package.json');
      return replacing(exports, 'runCLI', (...args) => {
        if (report) return exports.runCLI(...args);
        report = new Report('jest', version, process.argv.slice(2));
        const running = exports.runCLI(...args);
        running.then(report.guarded(finish), () => {});
        return running;
      });
    }
    if (request === '@jest/test-result' && parent.filename.includes('/@jest/core/')) {
      return replacing(exports, 'addResult', (all, file) => {
        stopWatching();
        if (report) report.guarded(addFile)(file);
        return exports.addResult(all, file);
      });
    }
    return exports;
  });
};

/** Jest's exports cannot be assigned to, so the caller gets an object that inherits from them. */
function replacing(exports, name, value) {
  return Object.create(exports, { [name]: { value, enumerable: true } });
}

function event(file, test) {
  const titles = [...test.ancestorTitles, test.title];
  const line = test.location && test.location.line;
  if (test.status === 'failed') {
    const message = test.failureMessages[0] || '';
    const [details] = test.failureDetails || [];
    const asserted = (details && details.matcherResult) || /^.{0,40}(expect\S*\(|assert)/i.test(message);
    return result('failed', file, titles, asserted ? 'assertion' : 'error', message, line);
  }
  if (test.status === 'passed' && !test.failing) return result('passed', file, titles);
  const reason = { passed: 'expected to fail', todo: 'todo' }[test.status];
  return result('skipped', file, titles, null, reason, line);
}
//# sourceURL=git-chimera-jest
