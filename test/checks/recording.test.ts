// Each real runner, started by the recorders. test/e2e/old-failures.test.ts has the rule that judges the recordings.
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { recordCheck } from '../../src/checks/commands/recording.ts';
import { unrunTests } from '../../src/checks/commands/unrun-tests.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { PATH, RUNNERS } from '../support/test-runners.ts';
import { filesOf } from './files.ts';

function record(files, command) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  const run = async (script) => {
    const options = { cwd: folder, env: { PATH, HOME: process.env.HOME }, extendEnv: false, reject: false, all: true };
    const { exitCode, all } = await execa('sh', ['-c', script], { ...options, stdin: 'ignore' });
    return { exitCode: exitCode ?? null, output: all, timedOut: false };
  };
  return recordCheck({ name: 'test', command }, { folder, run }, filesOf(files), 0);
}

for (const [name, { isThere, files, command, failFast, old }] of Object.entries(RUNNERS)) {
  describe.skipIf(!isThere())(name, () => {
    test('gives each result, runs the next step, and shows a test that is no longer run', async () => {
      const [base, head] = [files('passes'), files('hidden')];
      const before = await record(base, command);
      expect(before.gap).toBeNull();
      expect(before.tests.toSorted((a, b) => a.status.localeCompare(b.status))).toMatchObject([
        { name: old, status: 'failed' },
        { title: expect.stringMatching(/other/i), status: 'passed' },
      ]);
      const after = await record(head, `${command} && exit 7`);
      expect(after.gap).toEqual({ kind: 'other-cause', where: 'exit 7' });
      const paths = Object.keys({ ...base, ...head }).filter((path) => base[path] !== head[path]);
      const unrun = await unrunTests(before.tests, after.tests, { paths, base: filesOf(base), head: filesOf(head) });
      expect(unrun).toMatchObject([{ title: expect.stringMatching(/other/i) }]);
    });

    test.each([
      // Vitest tells of a worker that died as an unhandled error.
      ['aborts', '', name === 'vitest' ? 'error' : 'crash'],
      ['unloadable', '', 'load'],
      ...(failFast ? [['passes', failFast, 'fail-fast']] : []),
    ])('the run has a gap: %s %s', async (other, option, kind) => {
      expect((await record(files(other), `${command} ${option}`)).gap).toMatchObject({ kind });
    });
  });
}

test.skipIf(!RUNNERS.pytest.isThere())("pytest: a fixture's teardown has a result of its own", async () => {
  const code = `import pytest
@pytest.fixture(scope="module")
def db():
    yield
    assert 0
def test_ok(db): pass
def test_old(): assert 0
`;
  const { tests, gap } = await record({ 'test_a.py': code }, RUNNERS.pytest.command);
  expect([gap, ...tests.map(({ name, status }) => `${name} ${status}`)]).toEqual([
    null,
    'test_a.py::test_ok passed',
    'test_a.py::test_old failed',
    'test_a.py::db (teardown) failed',
  ]);
  const mended = tests.slice(0, 2);
  expect(await unrunTests(tests, mended, { paths: [], base: filesOf({}), head: filesOf({}) })).toEqual([]);
});

test.skipIf(!RUNNERS.pytest.isThere())('pytest: a deselected row is skipped, unless another run has it', async () => {
  const files = { 'test_a.py': 'import pytest\n@pytest.mark.parametrize("n", [2, 5])\ndef test_h(n): pass\n' };
  const [first, second] = [5, 2].map((row) => `${RUNNERS.pytest.command} --deselect 'test_a.py::test_h[${row}]'`);
  const statuses = async (command) => (await record(files, command)).tests.map(({ status }) => status);
  expect(await statuses(first)).toEqual(['passed', 'skipped']);
  expect(await statuses(`${first} && ${second}`)).toEqual(['passed', 'passed']);
});
