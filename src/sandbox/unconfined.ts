import { copyDependencies } from './dependencies/copy.ts';
import { unconfinedEnvironment } from './environment.ts';
import type { Confinement, SandboxHost } from './types.ts';

/** Commands run in the copy with the user's own rights, and without their credentials in the environment. */
export function openUnconfined(host: SandboxHost): Confinement {
  const copyInto = copyDependencies(host);
  return {
    async prepare(copyPaths) {
      const { placed, redirect, release } = await copyInto(copyPaths);
      const env = { ...redirect(unconfinedEnvironment(host, copyPaths)), ...host.settings.env };
      return { placed, release, wrap: async (argv) => ({ argv, cwd: copyPaths.folder, env }) };
    },
  };
}
