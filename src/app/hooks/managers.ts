import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readIfThere } from '../../core/files.ts';
import { FIND_SREVIEW } from './launcher.ts';

/** A tool that owns the hooks folder, and would overwrite a hook put there. Its files are the user's to edit. */
export interface Manager {
  name: string;
  /** The files, from the root, in which it could be told to run sreview. */
  files: string[];
  /** What to add, for the user. */
  instructions: string;
}

export const PRE_PUSH_LINE = `${FIND_SREVIEW} sreview hook pre-push "$@"`;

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

export function findManager(root: string, hooksFolder: string): Manager | null {
  const has = (path: string): boolean => existsSync(join(root, path));
  if (/\/\.husky(\/_)?$/.test(hooksFolder) || has('.husky')) return husky;
  const config = LEFTHOOK_CONFIGS.find(has);
  if (config) return lefthook(config);
  return has(PRE_COMMIT_CONFIG) ? preCommit : null;
}

/** Whether a script or a manager's config calls sreview, outside a comment. */
export function callsSreview(file: string): boolean {
  return /^[^#\n]*(sreview\S* hook pre-push|id: *["']?sreview\b)/m.test(readIfThere(file)?.toString() ?? '');
}
