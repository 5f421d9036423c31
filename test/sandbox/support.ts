import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { takeChange } from '../../src/change/sources.ts';
import { findProgram } from '../../src/core/paths.ts';
import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { forChecks } from '../../src/sandbox/for-checks.ts';
import { openSandbox, openSandboxWith } from '../../src/sandbox/open.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

export const LIMIT = { timeoutMs: 120_000 };
export const bubblewrap = hasBubblewrap();
const runtime = bubblewrap && available('ripgrep', 'rg');
/** The adapter for macOS is exercised through the library's Linux back end. */
export const SANDBOXES = [...(bubblewrap ? ['bubblewrap'] : []), ...(runtime ? ['sandbox-runtime'] : [])];
export const MODES = [...SANDBOXES, 'none'];
/** Each way in which dependencies can reach a copy. */
export const DEPENDENCY_MODES = [...MODES, ...(bubblewrap ? ['bubblewrap without overlays'] : [])];

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
  });
}

export function writePrograms(root, scripts) {
  for (const [path, script] of Object.entries(scripts)) {
    writeFiles(root, { [path]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(root, path), 0o755);
  }
}

/** Puts first on the PATH a bwrap that, like those before 0.11, knows no overlay options. */
function useOldBubblewrap() {
  const folder = scratchFolder();
  const refuse = 'case " $* " in *" --overlay-src "*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac';
  writePrograms(folder, { bwrap: `${refuse}\nexec ${findProgram('bwrap', process.env)} "$@"` });
  setEnv({ PATH: `${folder}:${process.env.PATH}` });
}

/** A sandbox on a real repository. `open` gives a copy of the working tree with some files changed. */
export async function startSandbox(root, mode, settings = {}, { take = () => null, withheld = [], buildCaches } = {}) {
  if (mode === 'bubblewrap without overlays') useOldBubblewrap();
  const repository = await findRepository(root, process.env);
  const folder = scratchFolder();
  const trees = await openTrees(repository, folder);
  const controller = new AbortController();
  const change = await take({ repository, trees });
  const options = {
    repository,
    trees,
    folder,
    view: { change, withheld },
    buildCaches,
    signal: controller.signal,
    settings: {
      mode: mode === 'none' ? 'none' : 'auto',
      network: false,
      ports: [],
      env: {},
      paths: [],
      refs: [],
      maxProcesses: 1024,
      ...settings,
    },
  };
  const sandbox = await (mode === 'sandbox-runtime'
    ? openSandboxWith({ kind: mode, advice: null }, options)
    : openSandbox(options));
  onTestFinished(() => sandbox.dispose());
  const tree = await trees.ofWorkingTree();
  const treeWith = (files) =>
    trees.withFiles(
      tree,
      Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) })),
    );
  const open = async (files = {}) => sandbox.openCopy(await treeWith(files));
  return { sandbox, trees, tree, treeWith, open, controller, folder, repository, change };
}

/** The sandbox for a change, and the same as checks get it. `request` may also be null, or a function that takes one. */
export async function startReview(root, request, { settings, withheld } = {}) {
  const take = typeof request === 'function' ? request : (project) => request && takeChange(request, project);
  const started = await startSandbox(root, MODES[0], settings, { take, withheld });
  const checks = await forChecks(started.sandbox, started.repository);
  return { ...started, checks, head: started.tree, ...started.change?.revisions };
}

/** The trimmed output of a command that must succeed. */
export async function outputOf(copy, command) {
  const { exitCode, output } = await copy.run(command, LIMIT);
  if (exitCode !== 0) throw new Error(`${command} exited with ${exitCode}:\n${output}`);
  return output.trim();
}

/** A server outside any sandbox that greets its callers, on a loopback port or a socket's path. */
export async function listen(path) {
  const server = createServer((socket) => socket.end('hello from outside'));
  await once(path ? server.listen(path) : server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
  });
  const address = path ? JSON.stringify(path) : `${server.address().port}, "127.0.0.1"`;
  const call = `node -e 'require("net").connect(${address}).on("error", () => console.log("unreachable")).pipe(process.stdout)'`;
  return { port: server.address().port, call };
}

/** A `sleep` command whose processes can be told from all others. */
export function markedSleep() {
  const command = `sleep 600.${Math.floor(Math.random() * 1e9)}`;
  const living = () =>
    spawnSync('ps', ['-axo', 'args='], { encoding: 'utf8' })
      .stdout.split('\n')
      .filter((line) => line.trim() === command).length;
  return { command, living };
}
