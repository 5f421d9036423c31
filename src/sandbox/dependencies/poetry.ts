// By default, Poetry keeps a project's virtual environment outside the project and does not activate it.

import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { type Env, homeOf } from '../../core/environment.ts';
import { pathsIn } from '../../core/paths.ts';

/** The folders in which Poetry may keep its environments. */
export function poetryFolders(env: Env): string[] {
  const home = homeOf(env);
  const caches = [env.XDG_CACHE_HOME || join(home, '.cache'), join(home, 'Library/Caches')];
  const own = env.POETRY_CACHE_DIR ? [env.POETRY_CACHE_DIR] : caches.map((cache) => join(cache, 'pypoetry'));
  return env.POETRY_VIRTUALENVS_PATH ? [env.POETRY_VIRTUALENVS_PATH] : own.map((cache) => join(cache, 'virtualenvs'));
}

/** Poetry names it by a hash of the project's folder. Where there are several, the choice is left to Poetry. */
export function poetryEnvironmentOf(folder: string, env: Env): string | undefined {
  const hash = createHash('sha256').update(folder).digest('base64url').slice(0, 8);
  const all = poetryFolders(env).flatMap(pathsIn);
  const [only, ...others] = all.filter((path) => basename(path).includes(`-${hash}-py`));
  return others.length === 0 ? only : undefined;
}
