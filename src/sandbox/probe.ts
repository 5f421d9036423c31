import { existsSync } from 'node:fs';
import type { Env } from '../core/environment.ts';
import { findProgram, textOf } from '../core/paths.ts';
import { complaintOf, runToEnd } from '../core/subprocess.ts';
import { mountArguments, systemMounts } from './mounts.ts';
import { tryRuntime } from './runtime.ts';
import type { SandboxSupport } from './types.ts';

/** Gives the sandbox its own namespaces, drops privileges and the terminal, and ends it when sreview exits. */
export const ISOLATION = [
  ...['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--new-session'],
  ...['--proc', '/proc', '--dev', '/dev'],
];

/** Which sandbox works here, found by starting one. */
export async function probeSandbox(env: Env): Promise<SandboxSupport> {
  if (process.platform === 'darwin') return probeMac(env);
  if (process.platform !== 'linux') return unavailable('There is no sandbox for this system. On Windows, use WSL 2.');
  const program = findProgram('bwrap', env);
  if (!program) {
    return unavailable('bubblewrap is not installed. Install it, for example with `sudo apt install bubblewrap`.');
  }
  const failure = await tryBubblewrap(program, []);
  if (failure === null) return { kind: 'bubblewrap', advice: null };
  const container = ['/.dockerenv', '/run/.containerenv'].some(existsSync) || 'KUBERNETES_SERVICE_HOST' in env;
  const appArmor = textOf('/proc/sys/kernel/apparmor_restrict_unprivileged_userns').trim() === '1';
  return unavailable(`bubblewrap cannot start (${failure}). ${remedyFor({ container, appArmor })}`);
}

async function probeMac(env: Env): Promise<SandboxSupport> {
  const failure = await tryRuntime(env);
  if (failure === null) return { kind: 'sandbox-runtime', advice: null };
  return unavailable(
    `@anthropic-ai/sandbox-runtime does not work (${failure}). Install sreview with its optional dependencies, and ` +
      'run it outside any other sandbox.',
  );
}

/** Starts an empty sandbox with these extra arguments. Returns the error, or null on success. */
export async function tryBubblewrap(program: string, args: string[]): Promise<string | null> {
  const all = [...ISOLATION, ...mountArguments(systemMounts()), ...args, '/bin/sh', '-c', ':'];
  return complaintOf(await runToEnd(program, all, { env: {}, timeoutMs: 30_000 }));
}

export function remedyFor({ container, appArmor }: { container: boolean; appArmor: boolean }): string {
  if (container) {
    return (
      'This container may not create namespaces. Start it with `--security-opt seccomp=unconfined --security-opt ' +
      'apparmor=unconfined --security-opt systempaths=unconfined`, or pass `--sandbox none` if the container is ' +
      'confinement enough.'
    );
  }
  if (appArmor) {
    return (
      'AppArmor restricts user namespaces here. On Ubuntu 24.04, give bwrap a profile (see docs/sandbox.md). From 25.04, ' +
      "use Ubuntu's /usr/bin/bwrap, which has one. `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` lifts " +
      'the restriction for every program.'
    );
  }
  return 'It needs user namespaces: check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.';
}

const unavailable = (advice: string): SandboxSupport => ({ kind: 'unavailable', advice });
