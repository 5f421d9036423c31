import { userInfo } from 'node:os';
import { orElse } from './errors.ts';

/** The caller's variables. Only a front end reads the process's own. */
export type Env = Readonly<Record<string, string | undefined>>;

export function homeOf(env: Env): string {
  // A container's user may have no entry in the password file.
  return orElse(() => env.HOME || userInfo().homedir, '/');
}

export function tempFolderOf(env: Env): string {
  return (env.TMPDIR || env.TMP || env.TEMP || '/tmp').replace(/(?<=.)\/+$/, '');
}
