import { once } from '../core/async.ts';
import type { Repository } from '../git/types.ts';
import type { ReadableInstallation } from '../sandbox/dependencies/readable.ts';
import type { Installation, Sandbox } from '../sandbox/types.ts';
import type { Surroundings } from '../tools/workspace.ts';

/** What a model's tools may read besides a tree. Where its commands can run, both see the same dependencies. */
export function surroundingsOf(
  repository: Repository,
  openSandbox: (() => Promise<Sandbox>) | null,
  withheld: string[],
): Surroundings {
  const { root, env } = repository;
  const own = once(async () => {
    const { findInstallation, worktreesOf } = await import('../sandbox/dependencies/installation.ts');
    return findInstallation({ repository, env, worktrees: await worktreesOf(repository), settings: { paths: [] } });
  });
  // A set-up command replaces the installation.
  const known = new WeakMap<Installation, ReadableInstallation>();
  return {
    root,
    env,
    withheld,
    ignored: once(async () => (await import('../sandbox/dependencies/installation.ts')).withheldPaths(repository, [])),
    async installation() {
      const { readableInstallation } = await import('../sandbox/dependencies/readable.ts');
      const sandbox = await openSandbox?.();
      const isLent = sandbox !== undefined && sandbox.kind !== 'unavailable';
      const installation = await (isLent ? sandbox.installation() : own());
      const readable = known.get(installation) ?? readableInstallation(repository, installation, isLent);
      known.set(installation, readable);
      return readable;
    },
  };
}
