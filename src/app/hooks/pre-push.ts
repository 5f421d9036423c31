import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import { readIfThere, writeAtomically } from '../../core/files.ts';
import { isExecutable, isTaken } from '../../core/paths.ts';
import type { Repository } from '../../git/types.ts';
import { writePrivately } from '../../store/files.ts';
import { FIND_SREVIEW, IF_GONE, SKIP_ONCE, writeLauncher } from './launcher.ts';

const SIGNATURE = '# Written by `sreview hook install`. `sreview hook uninstall` takes it away.';
const KEPT = '.before-sreview';
/** In the git directory of each repository that wants a hook which many share. */
const OPT_IN = 'sreview/pre-push';
/** How a script asks for its own path, in the shell, Perl, Python, Ruby and Node. */
const OWN_PATH =
  /\$\{?0|BASH_SOURCE|\$PROGRAM_NAME|__file__|__filename|sys\.argv\[0\]|process\.argv\[1\]|basename.*argv/i;
const OWN_FOLDER = /dirname[ (]+(-- )?"?(\$0|\$\{0\}|\$\{?BASH_SOURCE(\[0\])?\}?|__file__|__filename)"?\s*[)`]/gi;

interface PrePushStatus {
  installed: boolean;
  /** One sentence: what runs sreview, or why nothing does. */
  detail: string;
}

/** A tool that owns the hooks folder, and would overwrite a hook put there. Its files are the user's to edit. */
interface Manager {
  name: string;
  /** The files, from the root, in which it could be told to run sreview. */
  files: string[];
  /** What to add, for the user. */
  instructions: string;
}

const PRE_PUSH_LINE = `${FIND_SREVIEW} sreview hook pre-push "$@"`;

const LEFTHOOK_CONFIGS = ['lefthook', '.lefthook', '.config/lefthook', 'lefthook-local', '.lefthook-local'].flatMap(
  (name) => ['yml', 'yaml', 'toml', 'json', 'jsonc'].map((extension) => `${name}.${extension}`),
);
const LEFTHOOK_SCRIPT = '.lefthook/pre-push/sreview.sh';
const PRE_COMMIT_CONFIG = '.pre-commit-config.yaml';

const husky: Manager = {
  name: 'husky',
  files: ['.husky/pre-push'],
  instructions: `Add this line to .husky/pre-push, before any command that reads stdin:

${PRE_PUSH_LINE}`,
};

// A script, since lefthook skips a pre-push command when the branch that is checked out has nothing to push.
const lefthook = (config: string): Manager => ({
  name: 'lefthook',
  files: [LEFTHOOK_SCRIPT, ...LEFTHOOK_CONFIGS],
  instructions: `Put this line in ${LEFTHOOK_SCRIPT}:

${PRE_PUSH_LINE}

Add this to ${config}, then run \`lefthook install\`:

pre-push:
  follow: true
  scripts:
    sreview.sh:
      runner: sh
      use_stdin: true`,
});

const preCommit: Manager = {
  name: 'pre-commit',
  files: [PRE_COMMIT_CONFIG],
  instructions: `Add this under "repos" in ${PRE_COMMIT_CONFIG}, then run \`pre-commit install --hook-type pre-push\`:

- repo: local
  hooks:
    - id: sreview
      name: sreview
      entry: sh -c '${FIND_SREVIEW} sreview hook pre-push'
      language: system
      stages: [pre-push]
      always_run: true
      pass_filenames: false
      verbose: true`,
};

function findManager(root: string, hooksFolder: string): Manager | null {
  const has = (path: string): boolean => existsSync(join(root, path));
  if (/\/\.husky(\/_)?$/.test(hooksFolder) || has('.husky')) return husky;
  const config = LEFTHOOK_CONFIGS.find(has);
  if (config) return lefthook(config);
  return has(PRE_COMMIT_CONFIG) ? preCommit : null;
}

interface HookLocation {
  file: string;
  /** The file, as the user should read it. */
  name: string;
  /** The user's own git config gives this folder to all their repositories. */
  shared: boolean;
  /** `core.hooksPath` is relative, so each worktree looks in a folder of its own. */
  perWorktree: boolean;
  manager: Manager | null;
}

const hookScript = (shared: boolean): string => `#!/bin/sh
${SIGNATURE}
refs=$(cat)
if [ -x "$0${KEPT}" ]; then
  { [ -z "$refs" ] || printf '%s\\n' "$refs"; } | "$0${KEPT}" "$@" || exit
fi
[ -n "$refs" ] || exit 0
${shared ? `[ -e "$(git rev-parse --git-common-dir)/${OPT_IN}" ] || exit 0\n` : ''}${FIND_SREVIEW}
${IF_GONE}
printf '%s\\n' "$refs" | sreview hook pre-push "$@"
`;

/** Throws for a file that cannot be read, which must not be taken for an empty one and replaced. */
const scriptAt = (file: string): string => readIfThere(file)?.toString() ?? '';
const isOurs = (file: string): boolean => scriptAt(file).includes(SIGNATURE);
/** Such a script may do nothing under another name. Its folder stays the same. */
const usesOwnName = (file: string): boolean => OWN_PATH.test(scriptAt(file).replace(OWN_FOLDER, ''));

/** Whether a script or a manager's config calls sreview, outside a comment. */
function callsSreview(file: string): boolean {
  return /^[^#\n]*(sreview\S* hook pre-push|id: *["']?sreview\b)/m.test(scriptAt(file));
}

async function placeOf(repository: Repository): Promise<HookLocation> {
  const folder = await repository.query(['rev-parse', '--path-format=absolute', '--git-path', 'hooks']);
  const setting = await repository.probe(['config', '--show-scope', '--type=path', 'core.hooksPath']);
  const file = join(folder, 'pre-push');
  return {
    file,
    name: file.startsWith(repository.root + sep) ? relative(repository.root, file) : file,
    shared: /^(global|system)\t\//.test(setting ?? ''),
    perWorktree: /^\w+\t[^/]/.test(setting ?? ''),
    manager: findManager(repository.root, folder),
  };
}

/** The file of the user's own in which they call sreview. */
function callerOf({ root }: Repository, { file, name, manager }: HookLocation): string | null {
  if (!isOurs(file) && callsSreview(file)) return name;
  return manager?.files.find((path) => callsSreview(join(root, path))) ?? null;
}

export async function prePushStatus(repository: Repository): Promise<PrePushStatus> {
  const place = await placeOf(repository);
  const { file, name, shared, manager } = place;
  const ours = isOurs(file) && (!shared || existsSync(join(repository.commonDir, OPT_IN)));
  const caller = ours ? name : callerOf(repository, place);
  if (caller === null) return { installed: false, detail: 'No pre-push hook runs sreview.' };
  if (isExecutable(file)) return { installed: true, detail: `${caller} runs sreview before each push.` };
  const cause = caller === name ? 'it is not executable' : `${manager?.name} has not installed its pre-push hook here`;
  return { installed: false, detail: `${caller} calls sreview, but ${cause}.` };
}

function writeHook(repository: Repository, { file, name, shared, perWorktree }: HookLocation): string {
  const keeps = !isOurs(file) && isTaken(file);
  if (keeps && (isTaken(file + KEPT) || usesOwnName(file))) {
    const why = isTaken(file + KEPT) ? `${name}${KEPT} is taken` : 'it goes by its own name';
    return `Not installed yet: ${name} cannot be moved aside, since ${why}. Have it run this, with its stdin:\n\n${PRE_PUSH_LINE} || exit`;
  }
  mkdirSync(dirname(file), { recursive: true });
  if (keeps) renameSync(file, file + KEPT);
  try {
    writeAtomically(file, hookScript(shared), 0o755);
  } catch (error) {
    if (keeps) renameSync(file + KEPT, file);
    throw error;
  }
  if (shared) writePrivately(join(repository.commonDir, OPT_IN), '');
  return [
    `Installed ${name}, which reviews each push.`,
    isTaken(file + KEPT) && `Your earlier hook runs first, as ${name}${KEPT}.`,
    shared && 'All your repositories share that folder; it reviews only those where you ran this command.',
    perWorktree &&
      'core.hooksPath is relative, so linked worktrees push unreviewed until you commit the hook or make that path absolute.',
    SKIP_ONCE,
  ]
    .filter(Boolean)
    .join('\n');
}

/** Safe to run twice. Gives what to tell the user. */
export async function installPrePush(repository: Repository): Promise<string> {
  const place = await placeOf(repository);
  const { file, name, manager } = place;
  try {
    writeLauncher(repository);
    if (callerOf(repository, place)) return (await prePushStatus(repository)).detail;
    if (manager && !isOurs(file))
      return `Not installed yet: ${manager.name} manages the hooks here. ${manager.instructions}`;
    return writeHook(repository, place);
  } catch (error) {
    throw new UsageError(
      'unwritable-file',
      `${name} could not be installed: ${messageOf(error)}`,
      'Check the permissions there, and that `git config core.hooksPath` is unset or names a folder.',
    );
  }
}

/** Gives what to tell the user. */
export async function uninstallPrePush(repository: Repository): Promise<string> {
  const place = await placeOf(repository);
  const { file, name, shared } = place;
  if (!isOurs(file)) {
    const caller = callerOf(repository, place);
    return caller ? `${caller} is yours to edit: take sreview out of it.` : 'No pre-push hook runs sreview.';
  }
  if (shared) {
    rmSync(join(repository.commonDir, OPT_IN), { force: true });
    return `Pushes from this repository are no longer reviewed. ${name} stays, for the others that share it.`;
  }
  if (!isTaken(file + KEPT)) {
    rmSync(file);
    return `Removed ${name}.`;
  }
  renameSync(file + KEPT, file);
  return `Put your earlier hook back as ${name}.`;
}
