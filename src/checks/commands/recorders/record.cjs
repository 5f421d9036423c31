// What the recorders for Node's runners share. The format of a record is `RunRecord` in ../recording.ts.
const { writeFileSync } = require('node:fs');
const { join, relative } = require('node:path');
const { fileURLToPath } = require('node:url');

const root = join(__dirname, '../../..');

exports.fromRoot = (file) => relative(root, file.startsWith('file:') ? fileURLToPath(file) : file);

/** Opens a record, which says that the runner crashed until the returned function completes it. */
exports.openRecord = (where) => {
  const file = join(__dirname, 'results', `record-${process.hrtime.bigint()}-${process.pid}`);
  const write = (tests, gap) => writeFileSync(file, JSON.stringify({ tests, gap }).replaceAll(root, '.'));
  write([], { kind: 'crash', where });
  return write;
};

/** Takes the recorders out of the environment, so that a runner which a test starts behaves as it always does. */
exports.hideRecorders = () => {
  const remove = (name, pattern) => {
    const rest = (process.env[name] ?? '').replace(pattern, '');
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  };
  remove(
    'NODE_OPTIONS',
    / ?--require "[^"]*preload\.cjs" --test-reporter="[^"]*"( +--test-reporter-destination=stdout)+/,
  );
  remove('PATH', /[^:]*\/sreview-recorders\/bin:/g);
  remove('PYTHONPATH', /:?[^:]*\/sreview-recorders/);
  remove('PYTEST_PLUGINS', /,?sreview_pytest/);
};
