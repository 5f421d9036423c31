import { expect, test } from 'vitest';
import { CopyError } from '../../src/sandbox/types.ts';
import { makeRepository } from '../support/repository.ts';
import { MODES, outputOf, startSandbox } from './support.ts';

function withSubmodule() {
  const library = makeRepository({ 'version.txt': 'old', '.gitignore': 'node_modules\n' });
  const old = library.git('rev-parse', 'HEAD').trim();
  library.commit({ 'version.txt': 'new' });
  const outer = makeRepository({ 'a.txt': '' });
  outer.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'third party/lib');
  outer.commit();
  outer.write({ 'third party/lib/node_modules/dep': ' installed' });
  const pointAt = (commit) => outer.git('update-index', '--cacheinfo', `160000,${commit},third party/lib`);
  return { outer, old, pointAt };
}

test.each(MODES)('a copy holds each submodule at the commit that its tree records (%s)', async (mode) => {
  const { outer, old, pointAt } = withSubmodule();
  const { sandbox, trees, tree } = await startSandbox(outer.root, mode);
  pointAt(old);
  const [now, before] = [await sandbox.openCopy(tree), await sandbox.openCopy(await trees.ofIndex())];
  const show = "cd 'third party/lib' && cat version.txt node_modules/dep";

  expect(await outputOf(now, show)).toBe('new installed');
  expect(await outputOf(before, show)).toBe('old installed');
  expect(await now.capture()).toBe(tree);
});

test("a submodule's commit that was never fetched is refused", async () => {
  const { outer, pointAt } = withSubmodule();
  const { sandbox, trees } = await startSandbox(outer.root, 'none');
  pointAt('1'.repeat(40));

  await expect(sandbox.openCopy(await trees.ofIndex())).rejects.toThrow(CopyError);
});
