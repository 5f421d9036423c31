import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { packagePath } from '../../core/package.ts';
import type { Repository } from '../../git/types.ts';
import { writePrivately } from '../../store/files.ts';

/** Finds this clone's launcher, else any sreview on the PATH. It names no machine's path, so it can be committed. */
export const FIND_SREVIEW = 'PATH="$(git rev-parse --git-common-dir)/sreview/bin:$PATH"';

export const SKIP_ONCE = 'To push once without a review, use `git push --no-verify`.';

/** Shell lines for when sreview is nowhere to be found. Exit 2 would be taken by an agent as a reason to go on. */
export const IF_GONE = `if ! command -v sreview >/dev/null; then
  echo 'sreview was not found, so nothing was reviewed. Install it, then run \`sreview hook install\` here.' >&2
  echo '${SKIP_ONCE}' >&2
  exit 127
fi`;

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** Records where sreview, Node and the user's tools are, inside the git directory, for clients with a bare PATH. */
export function writeLauncher({ commonDir, env }: Repository): void {
  const file = join(commonDir, 'sreview', 'bin', 'sreview');
  const [node, script] = [quoted(process.execPath), quoted(packagePath('bin', 'sreview.js'))];
  const folders = [dirname(process.execPath), ...(env.PATH ?? '').split(delimiter)];
  const path = [...new Set(folders)].filter((folder) => isAbsolute(folder) && folder !== dirname(file));
  writePrivately(
    file,
    `#!/bin/sh
# Written by \`sreview hook install\`. It takes its own folder off the PATH, so that it cannot call itself.
PATH=\${PATH#"\${0%/*}":}:${quoted(path.join(delimiter))}
if [ -f ${script} ]; then
  [ -x ${node} ] && exec ${node} ${script} "$@"
  command -v node >/dev/null && exec node ${script} "$@"
fi
${IF_GONE}
exec sreview "$@"
`,
    0o700,
  );
}
