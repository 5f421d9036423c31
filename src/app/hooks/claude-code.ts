import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { applyEdits, type JSONPath, modify } from 'jsonc-parser';
import * as z from 'zod';
import { decodeBytes } from '../../core/encoding.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { readNamedFile } from '../../core/files.ts';
import type { Repository } from '../../git/types.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { FIND_SREVIEW, writeLauncher } from './launcher.ts';

const SETTINGS = '.claude/settings.json';

const STOP_HOOK = {
  type: 'command',
  command: `cd "$CLAUDE_PROJECT_DIR" && ${FIND_SREVIEW} sreview hook stop`,
  // Far above hook.timeout, so that it is sreview which ends a slow review, and says so.
  timeout: 3600,
  statusMessage: 'sreview is reviewing the change',
};

// Keys are listed in their usual order, which is the order that they are written back in.
const Hook = z.looseObject({ type: z.string().optional(), command: z.string().optional() });
const Group = z.looseObject({ matcher: z.string().optional(), hooks: z.array(Hook).optional() });
type Group = z.infer<typeof Group>;
const ClaudeSettings = z.looseObject({ hooks: z.looseObject({ Stop: z.array(Group).optional() }).optional() });
type ClaudeSettings = z.infer<typeof ClaudeSettings>;

const isOurs = ({ command = '' }: { command?: string | undefined }): boolean => /sreview\S* hook stop\b/.test(command);
const holdsOurs = (group: Group): boolean => group.hooks?.some(isOurs) ?? false;

function readSettings({ root }: Repository): { text: string; settings: ClaudeSettings } {
  const file = join(root, SETTINGS);
  const bytes = existsSync(file) ? readNamedFile(file, "the agent's settings") : Buffer.from('');
  return {
    text: decodeBytes(bytes).trim() ? decodeBytes(bytes) : '{}\n',
    settings: parseJsonFile(bytes, SETTINGS, ClaudeSettings),
  };
}

/** Sets one value, or removes it, and leaves the rest of the text as the user wrote it. */
function edited(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

function writeSettings({ root }: Repository, text: string): void {
  const file = join(root, SETTINGS);
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new UsageError(
      'unwritable-file',
      `${SETTINGS} could not be written: ${messageOf(error)}`,
      'Check its permissions.',
    );
  }
}

/** Safe to run twice. Gives what to tell the user. */
export function installStopHook(repository: Repository): string {
  const { text, settings } = readSettings(repository);
  writeLauncher(repository);
  if (settings.hooks?.Stop?.some(holdsOurs)) return `${SETTINGS} already runs sreview when Claude Code stops.`;
  writeSettings(repository, edited(text, ['hooks', 'Stop', -1], { hooks: [STOP_HOOK] }));
  return [
    `Added a Stop hook to ${SETTINGS}: when Claude Code says it is done, its uncommitted work is reviewed.`,
    'Commit that file, which names no path of this machine, or it will be reviewed as part of that work.',
  ].join('\n');
}

/** Gives what to tell the user. */
export function uninstallStopHook(repository: Repository): string {
  const { text, settings } = readSettings(repository);
  const { Stop: groups = [], ...otherEvents } = settings.hooks ?? {};
  if (!groups.some(holdsOurs)) return `${SETTINGS} does not run sreview.`;
  const others = groups.flatMap((group) => {
    if (!holdsOurs(group)) return [group];
    const hooks = group.hooks?.filter((hook) => !isOurs(hook));
    return hooks?.length ? [{ ...group, hooks }] : [];
  });
  const path = others.length > 0 || Object.keys(otherEvents).length > 0 ? ['hooks', 'Stop'] : ['hooks'];
  writeSettings(repository, edited(text, path, others.length > 0 ? others : undefined));
  return `Removed the Stop hook from ${SETTINGS}.`;
}
