import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packageFolders } from '../../src/sandbox/dependencies/python.ts';
import { CopyError } from '../../src/sandbox/types.ts';
import { hasPython } from '../support/programs.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { DEPENDENCY_MODES, LIMIT, MODES, outputOf, setEnv, startSandbox, writePrograms } from './support.ts';

const CHANGE = { 'src/shop/__init__.py': "NAME = 'changed'" };
const project = () => makeRepository({ '.gitignore': '.venv\n', 'src/shop/__init__.py': "NAME = 'original'" });

/** What each kind of install leaves in site-packages. */
const INSTALLS = {
  'a .pth file': (root) => ({ '__editable__.shop-1.pth': `${root}/src\n` }),
  'a finder': (root) => ({
    '__editable__.shop-1.pth': 'import __editable___shop_1_finder\n',
    '__editable___shop_1_finder.py': `import sys, importlib.util
MAPPING: dict[str, str] = {'shop': '${root}/src/shop'}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
`,
  }),
  'a plain install': (root) => ({
    'shop/__init__.py': "NAME = 'original'",
    'shop-1.dist-info/RECORD': 'shop/__init__.py,,\n',
    'shop-1.dist-info/direct_url.json': JSON.stringify({ url: `file://${root}`, dir_info: {} }),
  }),
};

/** A virtual environment with one library, these further files, and a script that imports the project. */
function makeEnvironment(folder, files, flags = ['--without-pip']) {
  execFileSync('python3', ['-m', 'venv', ...flags, folder]);
  writeFiles(packageFolders(folder)[0], { 'library/__init__.py': "NAME = 'library'", ...files });
  writePrograms(folder, { 'bin/tool': '' });
  writeFiles(folder, { 'bin/tool': `#!${folder}/bin/python\nimport shop, library\nprint(shop.NAME, library.NAME)\n` });
  return folder;
}

const activate = (folder) => setEnv({ VIRTUAL_ENV: folder, PATH: `${folder}/bin:${process.env.PATH}` });

describe.runIf(hasPython())('Python', () => {
  describe.each(Object.keys(INSTALLS))("runs the copy's code through %s", (kind) => {
    test.each(DEPENDENCY_MODES)('in a .venv that is not activated (%s)', async (mode) => {
      const { root } = project();
      makeEnvironment(join(root, '.venv'), INSTALLS[kind](root));
      const copy = await (await startSandbox(root, mode)).open(CHANGE);

      const output = await outputOf(copy, "tool; .venv/bin/tool; python -c 'import shop; print(shop.NAME)'");
      expect(output).toBe('changed library\nchanged library\nchanged');
    });

    test.each(MODES)('in an active environment outside the repository (%s)', async (mode) => {
      const { root } = project();
      activate(makeEnvironment(join(scratchFolder(), 'env'), INSTALLS[kind](root)));

      expect(await outputOf(await (await startSandbox(root, mode)).open(CHANGE), 'tool')).toBe('changed library');
    });

    test.each(MODES)("in the main checkout's environment, from a linked worktree (%s)", async (mode) => {
      const main = project();
      activate(makeEnvironment(join(main.root, '.venv'), INSTALLS[kind](main.root)));
      const linked = join(scratchFolder(), 'linked');
      main.git('worktree', 'add', '-q', linked);

      expect(await outputOf(await (await startSandbox(linked, mode)).open(CHANGE), 'tool')).toBe('changed library');
    });
  });

  test.each(MODES)("runs the copy's code from an editable install in the user's site-packages (%s)", async (mode) => {
    const { root } = project();
    setEnv({ HOME: scratchFolder() });
    const site = execFileSync('python3', ['-m', 'site', '--user-site'], { encoding: 'utf8' }).trim();
    writeFiles(site, INSTALLS['a finder'](root));
    const copy = await (await startSandbox(root, mode)).open(CHANGE);

    expect(await outputOf(copy, "python3 -c 'import shop; print(shop.NAME)'")).toBe('changed');
  });

  test.each(MODES)("runs the copy's code in the environment that Poetry keeps for the project (%s)", async (mode) => {
    const { root } = project();
    setEnv({ HOME: scratchFolder() });
    const script = `import base64, hashlib; print(base64.urlsafe_b64encode(hashlib.sha256(b'${root}').digest()).decode())`;
    const hash = execFileSync('python3', ['-c', script], { encoding: 'utf8' }).slice(0, 8);
    const environments = join(process.env.HOME, '.cache/pypoetry/virtualenvs');
    makeEnvironment(join(environments, `shop-${hash}-py3.11`), INSTALLS['a .pth file'](root));
    makeEnvironment(join(environments, 'shop-AAAAAAAA-py3.11'), INSTALLS['a .pth file'](project().root));

    expect(await outputOf(await (await startSandbox(root, mode)).open(CHANGE), 'tool')).toBe('changed library');
  });

  test.each(MODES)('finds a nested environment that only its own .gitignore hides (%s)', async (mode) => {
    const { root } = makeRepository({ 'api/main.py': '', 'src/shop/__init__.py': '' });
    writeFiles(makeEnvironment(join(root, 'api/own'), INSTALLS['a .pth file'](root)), { '.gitignore': '*\n' });

    expect(await outputOf(await (await startSandbox(root, mode)).open(CHANGE), 'api/own/bin/tool')).toBe(
      'changed library',
    );
  });

  test('refuses a project that was compiled into the environment', async () => {
    const { root } = project();
    const compiled = { 'shop-1.dist-info/RECORD': 'shop/__init__.py,,\nshop/fast.so,,\n' };
    makeEnvironment(join(root, '.venv'), { ...INSTALLS['a plain install'](root), ...compiled });

    await expect((await startSandbox(root, 'none')).open(CHANGE)).rejects.toThrow(CopyError);
  });

  test("installs a wheel for later copies, and leaves the user's environment as it was", async () => {
    const { root } = project();
    const environment = makeEnvironment(join(scratchFolder(), 'env'), INSTALLS['a .pth file'](root), []);
    const wheels = scratchFolder();
    writeFiles(wheels, {
      'fresh.py': "NAME = 'fresh'",
      'fresh-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: fresh\nVersion: 1\n',
      'fresh-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'fresh-1.dist-info/RECORD': '',
    });
    const wheel = join(wheels, 'fresh-1-py3-none-any.whl');
    execFileSync('python3', ['-m', 'zipfile', '-c', wheel, 'fresh.py', 'fresh-1.dist-info'], { cwd: wheels });
    activate(environment);

    for (const mode of MODES) {
      const { sandbox, tree, open } = await startSandbox(root, mode, { paths: [wheel] });
      const result = await sandbox.install(tree, `pip install --no-index --disable-pip-version-check ${wheel}`, LIMIT);

      expect(result, mode).toMatchObject({ exitCode: 0, tree });
      const output = await outputOf(await open(CHANGE), "tool; python -c 'import fresh; print(fresh.NAME)'");
      expect(output, mode).toBe('changed library\nfresh');
      expect(readdirSync(packageFolders(environment)[0]), mode).not.toContain('fresh.py');
    }
  });
});
