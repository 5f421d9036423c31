import { posix } from 'node:path';
import { orElse } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import { ProjectConfig } from '../../rules/layers.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';

/** Why a copy of these files lacks the folder that a check runs in, and what to do. */
export async function describeMissingFolder(cwd: string, files: Files): Promise<string> {
  const folder = posix.join(cwd, '.');
  if ((await files.list(folder)).length > 0)
    return `Its folder ${cwd} is outside your sparse checkout. Run \`git sparse-checkout add ${shellQuote(folder)}\`.`;
  const bytes = await files.read(CONFIG_FILE);
  const checks = bytes && orElse(() => parseJsonFile(bytes, CONFIG_FILE, ProjectConfig).checks, undefined);
  const isCorrected = checks && !Object.values(checks).some((check) => typeof check !== 'string' && check.cwd === cwd);
  const remedy = isCorrected
    ? `The new ${CONFIG_FILE} no longer names it, but a change is reviewed by the settings from before it. ` +
      'To use the new ones, copy that file to a folder outside the repository, and name the copy with --config (in a hook, SREVIEW_CONFIG).'
    : `Correct "cwd" in ${CONFIG_FILE}.`;
  return `Its folder ${cwd} is not in the project. ${remedy}`;
}
