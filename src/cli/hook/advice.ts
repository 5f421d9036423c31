// Remedies are written for a person at a prompt. These lines say how to follow them through a hook.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../change/change.ts';
import type { Revisions } from '../../git/types.ts';
import { CONFIG_FILE } from '../../rules/schema.ts';
import { userConfigPath } from '../wiring/configure.ts';
import type { Project } from '../wiring/session.ts';

const OLDER_GOVERNS = {
  push: `A committed ${CONFIG_FILE} governs as it was before the push, so an edit to it counts only after it has been pushed.`,
  agent: `This hook goes by the committed ${CONFIG_FILE}, so an edit there counts only after you commit it.`,
};

/** The line to add where `text` advises a flag. */
export function flagAdvice(text: string): string[] {
  if (!/(^|[\s(])--(?!no-verify)[a-z]/.test(text)) return [];
  return [
    `A hook takes a flag as a variable (--no-model is SREVIEW_NO_MODEL=1), or as a setting in ${userConfigPath()}.`,
  ];
}

/** The lines to add where `text` advises a flag, or an edit to the config. */
export function hookAdvice(text: string, caller: keyof typeof OLDER_GOVERNS): string[] {
  const isAboutConfig = text.includes(CONFIG_FILE) || text.includes('"hook.');
  return [...flagAdvice(text), ...(isAboutConfig ? [OLDER_GOVERNS[caller]] : [])];
}

/** Why the config on disk is not the one that governs an agent's work, if it is not. */
export async function unusedConfig(
  { repository, trees }: Project,
  { files, revisions }: Change & { revisions: Revisions },
): Promise<string | null> {
  const isCommitted = (await trees.files(revisions.base).read(CONFIG_FILE)) !== null;
  if (isCommitted && files.some(({ path }) => path === CONFIG_FILE)) {
    return `The edit to ${CONFIG_FILE} was not committed before this work, so the older version governs.`;
  }
  const isNew = !isCommitted && existsSync(join(repository.root, CONFIG_FILE));
  return isNew ? `${CONFIG_FILE} is not committed, so this hook does not read it, or run its checks.` : null;
}
