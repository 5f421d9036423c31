import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { makeRepository, scratchFolder } from './repository.ts';

/** The repository at `cwd`, opened as a command would open it. */
export async function openProject(cwd) {
  const repository = await findRepository(cwd, process.env);
  return { repository, trees: await openTrees(repository, scratchFolder()) };
}

export async function makeProject(files = {}, initArgs = []) {
  const made = makeRepository(files, initArgs);
  return { ...made, ...(await openProject(made.root)) };
}

/** A tree's files, as text by path. */
export async function contentsOf(trees, tree) {
  const files = trees.files(tree);
  const paths = await files.list();
  return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, String(await files.read(path))])));
}

/** Numbered lines, with some replaced. */
export function numbered(count, replaced = {}) {
  return Array.from({ length: count }, (_, index) => `${replaced[index + 1] ?? `line ${index + 1}`}\n`).join('');
}
