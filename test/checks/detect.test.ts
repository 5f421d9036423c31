import { expect, it } from 'vitest';
import { detectChecks } from '../../src/checks/commands/detect.ts';
import { filesOf } from './files.ts';

const detect = (contents) => detectChecks(filesOf(contents));
const scripts = (entries, rest = {}) => ({ 'package.json': JSON.stringify({ scripts: entries, ...rest }) });

it("finds a Node project's three checks", async () => {
  expect(await detect(scripts({ test: 'jest', lint: 'eslint .', typecheck: 'tsc' }))).toEqual({
    test: 'npm test',
    lint: 'npm run lint',
    types: 'npm run typecheck',
  });
});

it.each([
  [{ 'pnpm-lock.yaml': '' }, 'pnpm test'],
  [{ 'yarn.lock': '' }, 'yarn test'],
  [{ 'bun.lock': '' }, 'bun run test'],
  [{ 'yarn.lock': '', ...scripts({ test: 'jest' }, { packageManager: 'pnpm@9.0.0' }) }, 'pnpm test'],
  [scripts({ test: 'vitest' }), 'CI=true npm test'],
  [scripts({ test: 'vitest run' }), 'npm test'],
  [scripts({ test: 'jest --watchAll=false' }), 'npm test'],
  [scripts({ test: 'jest --watch', 'test:ci': 'jest' }), 'npm run test:ci'],
  [{ 'package.json': Buffer.from('\ufeff{"scripts":{"test":"jest"}}\r\n', 'utf16le') }, 'npm test'],
])('runs the tests the way the project does (%#)', async (files, test) => {
  expect(await detect({ ...scripts({ test: 'jest' }), ...files })).toEqual({ test });
});

it.each([
  { test: 'echo "Error: no test specified" && exit 1' },
  { test: 'exit 0' },
  { test: 'mocha -w' },
  { test: 'jest -u' },
  { lint: 'eslint --fix .' },
  { lint: 'prettier -w .' },
  { lint: 'npm run fix', fix: 'biome check --write' },
  { lint: 'run-s lint:*', 'lint:a': 'eslint --fix' },
  { lint: 'eslint', prelint: 'prettier --write .' },
  { typecheck: 'tsc --watch' },
])('passes over %j', async (entries) => {
  expect(await detect(scripts(entries))).toEqual({});
});

it.each([
  [{ 'test_a.py': '' }, { test: 'python3 -m pytest' }],
  [{ 'manage.py': '', 'app/tests.py': '' }, { test: 'python3 manage.py test' }],
  [
    {
      'a.py': '',
      'pyproject.toml': '[tool.pytest.ini_options]\n[tool.ruff]\n[tool.mypy]\nstrict = true\nfiles = ["a.py"]\n',
    },
    { test: 'python3 -m pytest', lint: 'python3 -m ruff check --no-fix .', types: 'python3 -m mypy' },
  ],
  [{ 'Cargo.toml': '', 'tools/test_a.py': '' }, { test: 'cargo test --offline --workspace' }],
  [{ 'go.mod': '' }, { test: 'go test ./...', lint: 'go vet ./...' }],
  [
    { 'go.mod': '', Makefile: 'test: build\n\tgo test -race ./...\nlint: fmt\n\tgolint\nfmt:\n\tgofmt -w .\n' },
    { test: 'make test', lint: 'go vet ./...' },
  ],
  [{ Makefile: 'test := 1\nlint:\n\tblack --check .\n' }, { lint: 'make lint' }],
  [{ Makefile: 'lint:\n\tblack .\n' }, {}],
  [{ ...scripts({ test: 'jest' }), 'pytest.ini': '', 'a.py': '' }, { test: 'npm test && python3 -m pytest' }],
  [{ 'package.json': '{ broken' }, {}],
  [{}, {}],
])('reads other projects (%#)', async (files, checks) => {
  expect(await detect(files)).toEqual(checks);
});
