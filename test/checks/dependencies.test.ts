import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isDependencyFile, newDependencies } from '../../src/checks/dependencies/added.ts';
import { filesOf } from './files.ts';

const json = JSON.stringify;
const added = (base, changes) => newDependencies(filesOf(base), filesOf({ ...base, ...changes }), Object.keys(changes));
const installs = async (base, changes) => (await added(base, changes)).map(({ install }) => install);

it('lists added and changed packages, and not moved or removed ones', async () => {
  const before = json({ dependencies: { same: '1', bumped: '1', moved: '1', gone: '1' } });
  const after = json({ dependencies: { same: '1', bumped: '^2' }, devDependencies: { moved: '1', fresh: '3' } });
  expect(await added({ 'package.json': before }, { 'package.json': after })).toEqual([
    { manifest: 'package.json', name: 'bumped', install: "npm install 'bumped@^2'" },
    { manifest: 'package.json', name: 'fresh', install: 'npm install -D fresh@3' },
  ]);
});

it.each([
  [{ 'pnpm-workspace.yaml': '' }, 'pnpm add'],
  [{ 'package.json': json({ workspaces: ['*'] }), 'yarn.lock': '' }, 'yarn add'],
])("leaves out a workspace's own packages (%#)", async (root, add) => {
  const base = { ...root, 'lib/package.json': json({ name: 'lib' }) };
  const app = json({ dependencies: { lib: '*', other: 'workspace:*', near: 'file:../near', ms: '2' } });
  expect(await installs(base, { 'app/package.json': app })).toEqual([`(cd ./app && ${add} ms@2)`]);
});

it('is quiet on a manifest that moved, a fixture and a broken manifest', async () => {
  const manifest = json({ dependencies: { ms: '2' } });
  expect(await added({ 'a/package.json': manifest }, { 'a/package.json': null, 'b/package.json': manifest })).toEqual(
    [],
  );
  expect(await added({}, { 'test/fixtures/package.json': manifest, 'package.json': '{', 'Cargo.toml': '[' })).toEqual(
    [],
  );
});

it('reads requirements however they were saved', async () => {
  const lines = ['flask == 3.0  # web', '-r base.txt', '-e .', './local', 'rich[jupyter]>=13 \\', '  --hash=sha256:ab'];
  const after = Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le');
  expect(await installs({ 'requirements-dev.txt': 'Flask==3.0\n' }, { 'requirements-dev.txt': after })).toEqual([
    "python3 -m pip install 'rich[jupyter]>=13'",
  ]);
});

it.each([
  [{}, '[project]\nname = "me"\ndependencies = ["httpx>=1", "me[all]"]', "python3 -m pip install 'httpx>=1'"],
  [
    { 'uv.lock': '' },
    '[dependency-groups]\ndev = ["httpx", "lib"]\n[tool.uv.sources]\nlib = { workspace = true }',
    'uv add httpx',
  ],
  [{}, '[tool.poetry.dependencies]\npython = "^3.9"\nhttpx = "^1"\nlib = { path = "lib" }', "poetry add 'httpx@^1'"],
])('reads pyproject.toml (%#)', async (base, text, install) => {
  expect(await installs(base, { 'pyproject.toml': text })).toEqual([install]);
});

it('reads Cargo.toml', async () => {
  const before = '[dependencies]\nserde = "1"\n';
  const after = `[dependencies]\nserde = { version = "1" }\nown = { path = "own" }\nshared.workspace = true
[target.'cfg(unix)'.dev-dependencies]\nlibc = "0.2"`;
  expect(await installs({ 'Cargo.toml': before }, { 'Cargo.toml': after })).toEqual(['cargo add libc@0.2']);
});

it('reads go.mod', async () => {
  const before = 'module m\nrequire example.com/a v1.0.0\n';
  const after = `module m\nrequire (\n\texample.com/a v1.0.0\n\texample.com/b v2.0.0 // indirect\n\texample.com/own v0.0.0\n)
replace example.com/own => ./own\nexclude example.com/c v1.0.0\n`;
  expect(await installs({ 'go.mod': before }, { 'go.mod': after })).toEqual(['go get example.com/b@v2.0.0']);
});

it('passes any name through a shell as one operand', async () => {
  const names = fc.string({ minLength: 1, unit: fc.constantFrom(...'a-\'"$`;&|*\\ \n()') });
  await fc.assert(
    fc.asyncProperty(names, async (name) => {
      const [install] = await installs({}, { 'package.json': json({ dependencies: { [name]: '1' } }) });
      const words = execFileSync('sh', ['-c', `npm() { printf '%s\\0' "$@"; }; ${install}`], { encoding: 'utf8' });
      expect(words.split('\0')).toEqual(['install', ...(name.startsWith('-') ? ['--'] : []), `${name}@1`, '']);
    }),
    { seed: 1, numRuns: 40 },
  );
});

it('never throws on a damaged manifest', async () => {
  const path = fc.constantFrom('package.json', 'requirements.txt', 'pyproject.toml', 'Cargo.toml', 'go.mod');
  await fc.assert(
    fc.asyncProperty(path, fc.oneof(fc.string(), fc.json()), async (name, text) => {
      expect(await added({ [name]: text }, { [name]: `${text}\n` })).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

it('knows manifests and lock files', () => {
  const paths = ['a/package.json', 'pnpm-lock.yaml', 'requirements/dev.txt', 'uv.lock', 'Cargo.lock', 'go.sum'];
  expect([...paths, 'my-package.json', 'requirements.md', 'go.mod.txt'].filter(isDependencyFile)).toEqual(paths);
});
