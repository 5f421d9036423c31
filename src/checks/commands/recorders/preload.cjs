// Loaded into every Node process of a check. It gives Jest and Vitest their reporters, and watches node:test's files.
const { existsSync, realpathSync } = require('node:fs');
const { join } = require('node:path');
const { isMainThread } = require('node:worker_threads');
const { fromRoot, hideRecorders, openRecord } = require('./record.cjs');

const script = existsSync(process.argv[1] ?? '') ? realpathSync(process.argv[1]) : '';

function addReporter(option, file) {
  const end = process.argv.indexOf('--');
  const reporters = [`${option}=default`, `${option}=${join(__dirname, file)}`];
  process.argv.splice(end === -1 ? process.argv.length : end, 0, ...reporters);
  hideRecorders();
}

/** Once a file has a failing test, Node's reporters do not hear that it ended early. */
function watchTestFile() {
  const complete = openRecord(fromRoot(script));
  let isIdle = false;
  process.on('beforeExit', () => {
    isIdle = true;
  });
  process.on('exit', () => {
    const isForcedExit = /process\.exit .*\n.*node:internal\/test_runner/.test(new Error().stack);
    if (isIdle || isForcedExit) complete([]);
  });
  hideRecorders();
}

if (process.env.NODE_TEST_CONTEXT && isMainThread) watchTestFile();
else if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(script)) addReporter('--reporter', 'vitest.mjs');
else if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script)) addReporter('--reporters', 'jest.cjs');
// shim.sh took itself off the PATH, and the scripts that a package manager starts need it.
else if (!process.env.PATH?.includes(__dirname)) process.env.PATH = `${join(__dirname, 'bin')}:${process.env.PATH}`;
