// A reporter for node:test.
const { resolve } = require('node:path');
const { fromRoot, hideRecorders, openRecord } = require('./record.cjs');

const OUTSIDE_TESTS = /^(Error|Warning): .*(asynchronous activity|does not meet threshold)/;

const complete = openRecord('node:test');
// With --test, each file has a process of its own, which still needs preload.cjs.
if (!process.execArgv.includes('--test')) hideRecorders();

module.exports = async function* record(events) {
  const tests = [];
  const titles = [];
  let gap;
  let hasEnded = false;
  // With --test-force-exit, the process exits before the stream of events ends.
  process.on('exit', () => {
    if (!hasEnded) return;
    complete(tests, gap);
    if (!gap && process.exitCode === 1 && tests.some(({ status }) => status === 'failed')) process.exitCode = 0;
  });
  for await (const { type, data } of events) {
    if (type === 'test:diagnostic' && !data.file && data.message.startsWith('duration_ms ')) hasEnded = true;
    if (type === 'test:start') titles[data.nesting] = data.name;
    if (type === 'test:diagnostic' && OUTSIDE_TESTS.test(data.message)) gap ??= { kind: 'error', where: data.message };
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const file = fromRoot(data.file ?? process.argv[1]);
    const isSkipped = Boolean(data.skip || data.todo);
    const cause = data.details.error?.failureType;
    const hasFailed = type === 'test:fail' && !isSkipped && cause !== 'subtestsFailed';
    const isFile = data.nesting === 0 && fromRoot(resolve(data.name)) === file;
    if (isFile || data.details.type === 'suite') {
      if (hasFailed) gap ??= { kind: data.details.error.signal ? 'crash' : 'load', where: isFile ? file : data.name };
      continue;
    }
    if (hasFailed && /^(cancelledByParent|testAborted|parentAlreadyFinished)$/.test(cause))
      gap ??= { kind: 'crash', where: file };
    const status = isSkipped ? 'skipped' : hasFailed ? 'failed' : 'passed';
    tests.push({ file, titles: [...titles.slice(0, data.nesting), data.name], status });
    if (hasFailed) yield `failed: ${data.name}\n`;
  }
};
