import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Launch } from './types.ts';

/**
 * A shell script that waits for its stdin to close, which happens when sreview ends the job or is itself killed. It
 * then kills the job's process group, every process with the job's marker variable ($1), and their descendants. All get
 * SIGSTOP before any gets SIGKILL, so that none can escape by forking or by being reparented.
 */
const WATCHER_SCRIPT = String.raw`
read -r group; read -r _
if [ -e /proc/self/environ ]; then
  marked() { grep -las "$1=1" /proc/[0-9]*/environ | cut -d/ -f3; }
  processes() { cat /proc/[0-9]*/stat | sed 's/ (.*) . / /'; }
else
  marked() { ps -axEww -o pid=,command= | grep "$1=[1]" | awk '{ print $1 }'; }
  processes() { ps -ax -o pid=,ppid=,pgid=; }
fi
targets=
for _ in 1 2 3 4 5 6 7 8; do
  found=$(processes | awk -v group="$group" -v marked="$(marked "$1" | tr '\n' ' ')" '
    { parent[$1] = $2; if ($3 == group) ours[$1] }
    END {
      for (n = split(marked, ids); n; n--) ours[ids[n]]
      do { grew = 0; for (id in parent) if (!(id in ours) && parent[id] in ours) { ours[id]; grew = 1 } } while (grew)
      for (id in ours) print id
    }' | sort)
  [ "$found" = "$targets" ] && break
  targets=$found
  kill -s STOP $targets
done
kill -s KILL $targets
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
  const watcher = spawn('/bin/sh', ['-c', WATCHER_SCRIPT, 'sreview-watcher', mark], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${env.PATH}` },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const watcherExit = exitOf(watcher);
  await once(watcher, 'spawn');
  // A command may kill the watcher, which breaks this pipe.
  watcher.stdin.on('error', () => {});
  const killAll = async (): Promise<void> => {
    watcher.stdin.end();
    await watcherExit;
  };

  try {
    const child = spawn(program, args, { cwd, env: { ...env, [mark]: '1' }, stdio, detached: true });
    if (child.pid) watcher.stdin.write(`${child.pid}\n`);
    const exitCode = exitOf(child).finally(killAll);
    await once(child, 'spawn');
    const end = async (): Promise<void> => {
      await killAll();
      child.kill('SIGKILL');
      await exitCode;
    };
    return { child, exitCode, end };
  } catch (error) {
    await killAll();
    throw error;
  }
}

function exitOf(child: ChildProcess): Promise<number | null> {
  return new Promise((resolve) => child.once('exit', resolve));
}
