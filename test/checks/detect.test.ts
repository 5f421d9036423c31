import { expect, it } from 'vitest';
import { checksConcerning, entryOf } from '../../src/checks/commands/check.ts';
import { proposeChecks } from '../../src/checks/detect/propose.ts';
import { filesOf } from './files.ts';

const detect = async (contents) =>
  Object.fromEntries(
    (await proposeChecks(filesOf(contents))).map(({ name, commands, ...scope }) => [
      name,
      entryOf({ ...scope, command: commands[0] }),
    ]),
  );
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
  [
    { ...scripts({ test: 'jest' }), 'pytest.ini': '', 'a.py': '' },
    { test: 'npm test', 'python-test': 'python3 -m pytest' },
  ],
  [{ 'package.json': '{ broken' }, {}],
  [{}, {}],
])('reads other projects (%#)', async (files, checks) => {
  expect(await detect(files)).toEqual(checks);
});

it.each([
  { test: 'pnpm lint && vitest run', lint: 'eslint . && prettier -c .' },
  { test: 'eslint . && jest', lint: 'eslint .' },
  { pretest: 'npm run lint', test: 'jest', lint: 'eslint .' },
])('does not run a linter twice: %j', async (entries) => {
  expect(Object.keys(await detect(scripts(entries)))).toEqual(['test']);
});

const commandsOf = async (contents) =>
  Object.fromEntries((await proposeChecks(filesOf(contents))).map(({ name, commands }) => [name, commands]));

it.each([
  [{ 'pom.xml': '<module>a</module>', 'a/pom.xml': '', mvnw: '' }, { test: ['./mvnw -B -o test', 'mvn -B -o test'] }],
  [
    { 'settings.gradle.kts': 'include("a")', 'a/build.gradle.kts': '' },
    { test: ['gradle --offline --no-daemon test'] },
  ],
  [{ 'Cargo.toml': '[workspace]', 'crates/a/Cargo.toml': '' }, { test: ['cargo test --offline --workspace'] }],
  [
    { 'pyproject.toml': '', 'uv.lock': '', 'test_a.py': '' },
    { test: ['uv run python -m pytest', 'python3 -m pytest'] },
  ],
  [
    { 'api/pyproject.toml': '[tool.poetry]', 'api/test_a.py': '' },
    {
      'api-test': ['poetry run python', '.venv/bin/python', 'venv/bin/python', 'python3'].map(
        (it) => `${it} -m pytest`,
      ),
    },
  ],
  [{ Makefile: 'check:\n\t$(MAKE) -C src test\n', 'src/Makefile': 'test:\n\t./run\n' }, { test: ['make check'] }],
  [
    { Makefile: 'test:\n\t./run\n', 'src/Makefile': 'test:\n\t./run\n' },
    { test: ['make test'], 'src-test': ['make test'] },
  ],
  [
    { 'pom.xml': '<module>a</module>', 'b/pom.xml': '' },
    { test: ['mvn -B -o test'], 'b-test': ['mvn -B -o test'] },
  ],
  [
    { 'Cargo.toml': '[workspace]\nexclude = ["b"]', 'b/Cargo.toml': '' },
    { test: [expect.any(String)], 'b-test': [expect.any(String)] },
  ],
  [
    { 'Cargo.toml': '', Makefile: 'test:\n\tcargo nextest run\n' },
    { test: ['make test', 'cargo test --offline --workspace'] },
  ],
  [{ 'examples/a/go.mod': '', 'test/fixtures/b/pom.xml': '', '_old/Cargo.toml': '' }, {}],
])('has commands to try in turn (%#)', async (files, commands) => {
  expect(await commandsOf(files)).toEqual(commands);
});

const workspace = (root = {}) => ({
  ...scripts(root, { workspaces: ['apps/*', 'packages/*'] }),
  'README.md': '',
  'proto/a.proto': '',
  'apps/web/package.json': JSON.stringify({
    scripts: { test: 'jest', build: 'vite build' },
    dependencies: { ui: '*' },
  }),
  'apps/web/.env.example': '',
  'apps/api/package.json': JSON.stringify({ scripts: { test: 'jest' } }),
  'packages/ui/package.json': JSON.stringify({ name: 'ui', scripts: { build: 'tsc' } }),
  'packages/ui/a.js': "import '../money/round.js';",
  'packages/money/package.json': '{}',
});

it('scopes a package to all that it can use, and builds that first', async () => {
  const [api, web] = await proposeChecks(filesOf(workspace()));
  expect(api).toMatchObject({
    name: 'api-test',
    cwd: 'apps/api',
    paths: ['**', '!apps/web/**', '!packages/money/**', '!packages/ui/**', '!*.md'],
  });
  expect(web.paths).toEqual(['**', '!apps/api/**', '!*.md']);
  expect(web.preparations).toEqual({
    envFiles: ['(test -e apps/web/.env || cp apps/web/.env.example apps/web/.env)'],
    builds: ['(cd packages/ui && npm run build)', '(cd apps/web && npm run build)'],
  });
});

it.each([
  ['turbo run test', ['test']],
  ['npm test --workspaces', ['test']],
  ['npm test --prefix apps/api', ['test', 'web-test']],
  ['pnpm --color -r run test', ['test']],
  ['yarn workspaces foreach -A -p run test', ['test']],
  ['turbo run test --filter=./apps/*', ['test']],
  ['jest --config config/jest.js', ['test']],
  ['vitest run', ['test', 'api-test', 'web-test']],
  ['jest apps', ['test']],
  ['cd apps/api && npm test', ['test', 'web-test']],
  ['pnpm --filter ./apps/api test', ['test', 'web-test']],
  ["turbo test --filter='!./apps/web'", ['test', 'web-test']],
  ['node --test test/apps/api.test.js', ['test', 'api-test', 'web-test']],
  ['node -r ./setup.js --test test/', ['test', 'api-test', 'web-test']],
  ['pnpm -r build && tsc && eslint . && node --test', ['test', 'api-test', 'web-test']],
  ['vitest run proto', ['test', 'api-test', 'web-test']],
  ['node --test scripts', ['test', 'api-test', 'web-test']],
])("leaves to the root's `%s` the packages that it runs", async (test, names) => {
  expect(Object.keys(await commandsOf(workspace({ test, lint: 'echo', build: 'turbo run build' })))).toEqual(names);
});

it.each([
  ['vitest', {}, true],
  ['vitest', { 'vitest.config.ts': "test: { projects: ['packages/*'], coverage: { include: ['src'] } }" }, true],
  ['vitest', { 'vitest.workspace.json': '["packages/*/vitest.config.ts"]' }, true],
  ['vitest', { 'vitest.config.ts': "test: { projects: ['apps/*'] }" }, false],
  ['vitest', { 'vite.config.js': "test: { include: ['test/**'] }" }, false],
  ['vitest -c unit.js', { 'unit.js': "test: { dir: 'test' }" }, false],
  ['jest', { 'jest.config.js': "projects: ['<rootDir>/packages/*']" }, true],
  ['jest', scripts({ test: 'jest' }, { workspaces: ['packages/*'], jest: { roots: ['test'] } }), false],
])("the root's `%s`, with %j, runs a member's tests: %s", async (test, files, isCovered) => {
  const root = scripts({ test }, { workspaces: ['packages/*'] });
  const member = { 'packages/a/package.json': JSON.stringify({ scripts: { test: test.split(' ')[0] } }) };
  expect(Object.keys(await commandsOf({ ...root, ...member, ...files }))).toEqual(
    isCovered ? ['test'] : ['test', 'a-test'],
  );
});

it("leaves to the root's tools only the members of its workspace", async () => {
  const own = JSON.stringify({ scripts: { test: 'jest', lint: 'eslint' } });
  const files = {
    ...scripts({ test: 'pnpm -r test', lint: 'eslint . --ext .ts' }),
    'pnpm-workspace.yaml': "packages: ['packages/*']",
    'packages/a/package.json': own,
    'tools/package.json': own,
  };
  expect(Object.keys(await commandsOf(files))).toEqual(['test', 'lint', 'tools-test', 'tools-lint']);
});

it.each([
  ['docs/openapi.json', {}, true],
  ['data/words.txt', {}, true],
  ['README.md', {}, false],
  ['README.md', { 'api/a.py': "open('../README.md')" }, true],
  ['README.md', { 'README.md': '', 'api/a.py': 'ROOT / "README.md"' }, true],
  ['core/a.py', {}, false],
  ['core/a.py', { 'api/a.py': 'Path(__file__).parent.parent / "core"' }, true],
  ['core/a.py', { 'api/run.sh': 'cd $ROOT/core' }, true],
  ['core/a.py', { 'api/a.py': '"score", "core-js" # the core' }, false],
  ['core/a.py', { 'api/pyproject.toml': 'dependencies = ["acme-core>=1"]' }, true],
  ['core/a.py', { 'api/a.py': 'from acme_core.money import half' }, true],
])('a change to %s, with %j, runs the check: %s', async (changed, files, isRun) => {
  const projects = { 'core/pyproject.toml': 'name = "Acme.Core"', 'api/pyproject.toml': '', 'api/test_a.py': '' };
  const [api] = await proposeChecks(filesOf({ ...projects, ...files }));
  expect(checksConcerning([api], [changed]).length > 0).toBe(isRun);
});
