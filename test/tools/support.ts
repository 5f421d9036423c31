import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { surroundingsOf } from '../../src/app/surroundings.ts';
import { runTool } from '../../src/core/tool.ts';
import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { DISMISSALS_FILE, withoutDismissals } from '../../src/rules/dismissals.ts';
import { findInstallation } from '../../src/sandbox/dependencies/installation.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { editingTools } from '../../src/tools/editing.ts';
import { readingTools } from '../../src/tools/reading.ts';
import { Workspace } from '../../src/tools/workspace.ts';
import { scratchFolder } from '../support/repository.ts';

export function writeLinks(root, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(target, join(root, path));
  }
}

/** The tools on a repository's last commit. Edits go to `copy`. With `isLent`, a sandbox lends the toolchains' caches. */
export async function toolsFor(root, { env = {}, isLent = false, paths = [] } = {}) {
  const repository = await findRepository(root, { ...process.env, ...env });
  const trees = await openTrees(repository, scratchFolder());
  const tree = await withoutDismissals(trees, await trees.ofCommit('HEAD'));
  const installation = await findInstallation({ repository, env: repository.env, worktrees: [], settings: { paths } });
  const sandbox = async () => ({ kind: 'bubblewrap', installation: async () => installation });
  const surroundings = surroundingsOf(repository, isLent ? sandbox : null, [DISMISSALS_FILE]);
  const opened = new Workspace(trees.files(tree), surroundings);
  const [masker, workspace, copy] = [createMasker([]), async () => opened, join(scratchFolder(), 'copy')];
  await trees.checkout(tree, copy);
  const tools = [
    ...readingTools(workspace, { masker }),
    ...editingTools({ folder: async () => copy, workspace, surroundings, masker }),
  ];
  const use = async (name, input) => (await runTool(tools, name, input)).text;
  return {
    copy,
    use,
    read: (path) => use('read_file', { path }),
    list: (path) => use('list_files', { path }),
    search: (pattern, path) => use('search', { pattern, path }),
  };
}
