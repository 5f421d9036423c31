import { userInfo } from 'node:os';
import { orElse } from './errors.ts';

/** The caller's variables. Only a front end reads the process's own. */
export type Env = Readonly<Record<string, string | undefined>>;

/** Set for an agent that writes a change for sreview. The hooks then do nothing, since the loop reviews that work. */
export const INSIDE_GENERATOR = 'SREVIEW_INSIDE_GENERATOR';

export function homeOf(env: Env): string {
  // A container's user may have no entry in the password file.
  return orElse(() => env.HOME || userInfo().homedir, '/');
}

export function tempFolderOf(env: Env): string {
  return (env.TMPDIR || env.TMP || env.TEMP || '/tmp').replace(/(?<=.)\/+$/, '');
}
