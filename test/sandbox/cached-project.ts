import { takeChange } from '../../src/change/sources.ts';
import { Snapshots } from '../../src/store/snapshots.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { LIMIT, startSandbox } from './support.ts';

/** An empty store of build caches, and a way to run a command with it as one whole run of sreview would. */
export function cachedRuns(root, mode = 'bubblewrap') {
  const snapshots = new Snapshots(scratchFolder());
  const run = async (command, { edits, request, isByAgent = false, settings, limit = LIMIT, ...options } = {}) => {
    const take = (project) => request && takeChange(request, project);
    const buildCaches = { snapshots, isByAgent };
    const { sandbox, treeWith, change } = await startSandbox(root, mode, settings, { take, buildCaches });
    const tree = change?.revisions.head ?? (await treeWith(edits ?? {}));
    const copy = await sandbox.openCopy(tree, { forCheck: true, ...options });
    return copy.run(command, limit).finally(() => copy.dispose());
  };
  return { run, snapshots };
}

export function project(files, mode = 'bubblewrap') {
  const repository = makeRepository(files);
  return { ...repository, ...cachedRuns(repository.root, mode) };
}
