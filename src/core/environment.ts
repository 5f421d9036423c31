import { userInfo } from 'node:os';

/** The caller's variables. Only a front end reads the process's own. */
export type Env = Readonly<Record<string, string | undefined>>;

export function homeOf(env: Env): string {
  try {
    return env.HOME || userInfo().homedir;
  } catch {
    // A container's user may have no entry in the password file.
    return '/';
  }
}

export function tempFolderOf(env: Env): string {
  return (env.TMPDIR || env.TMP || env.TEMP || '/tmp').replace(/(?<=.)\/+$/, '');
}
