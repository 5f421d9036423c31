import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Launch } from './types.ts';

/**
 * Waits for its input to close, which happens when sreview ends the job and also when sreview is killed. It then ends
 * the job's process group, whatever inherited the job's mark ($1), and all their descendants. Each is stopped before
 * any is killed, so that none can fork out of sight or be orphaned.
 */
const REAPER = String.raw`
read -r group; read -r _
if [ -e /proc/self/environ ]; then
  marked() { grep -las "$1=1" /proc/[0-9]*/environ | cut -d/ -f3; }
  family() { cat /proc/[0-9]*/stat | sed 's/ (.*) . / /'; }
else
  marked() { ps -axEww -o pid=,command= | grep "$1=[1]" | awk '{ print $1 }'; }
  family() { ps -ax -o pid=,ppid=,pgid=; }
fi
doomed=
for _ in 1 2 3 4 5 6 7 8; do
  found=$(family | awk -v group="$group" -v marked="$(marked "$1" | tr '\n' ' ')" '
    { parent[$1] = $2; if ($3 == group) ours[$1] }
    END {
      for (n = split(marked, ids); n; n--) ours[ids[n]]
      do { grew = 0; for (id in parent) if (!(id in ours) && parent[id] in ours) { ours[id]; grew = 1 } } while (grew)
      for (id in ours) print id
    }' | sort)
  [ "$found" = "$doomed" ] && break
  doomed=$found
  kill -s STOP $doomed
done
kill -s KILL $doomed
[ -z "$group" ] || kill -s KILL -- "-$group"
`;

/** A program and everything that it starts. */
export interface Job {
  child: ChildProcess;
  /** Settles once the program has exited and all that it started has been ended. Null if a signal ended it. */
  exitCode: Promise<number | null>;
  end(): Promise<void>;
}

/** Rejects if the program cannot start. */
export async function startJob({ argv: [program = '', ...args], cwd, env }: Launch, stdio: StdioOptions): Promise<Job> {
  const mark = `_SREVIEW_JOB_${randomBytes(8).toString('hex')}`;
  const reaper = spawn('/bin/sh', ['-c', REAPER, 'sreview-reaper', mark], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${env.PATH}` },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const reaped = exitOf(reaper);
  await once(reaper, 'spawn');
  // A command may kill the reaper, which breaks this pipe.
  reaper.stdin.on('error', () => {});
  const reap = async (): Promise<void> => {
    reaper.stdin.end();
    await reaped;
  };

  try {
    const child = spawn(program, args, { cwd, env: { ...env, [mark]: '1' }, stdio, detached: true });
    if (child.pid) reaper.stdin.write(`${child.pid}\n`);
    const exitCode = exitOf(child).finally(reap);
    await once(child, 'spawn');
    const end = async (): Promise<void> => {
      await reap();
      child.kill('SIGKILL');
      await exitCode;
    };
    return { child, exitCode, end };
  } catch (error) {
    await reap();
    throw error;
  }
}

function exitOf(child: ChildProcess): Promise<number | null> {
  return new Promise((resolve) => child.once('exit', resolve));
}
