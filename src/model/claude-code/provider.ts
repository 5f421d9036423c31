import { tempFolderOf } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { runToEnd } from '../../core/subprocess.ts';
import { createProvider } from '../conversation.ts';
import { quoted } from '../faults.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { ClaudeCodeChannel } from './channel.ts';
import { clientEnvironment, NEEDED_FLAGS, PROGRAM } from './command.ts';

const HELP_TIMEOUT_MS = 30_000;

/** The user's own Claude Code, signed in however they chose, as one process for each conversation. */
export async function openClaudeCode(options: ProviderOptions): Promise<Provider> {
  const help = await runToEnd(PROGRAM, ['--help'], {
    cwd: tempFolderOf(options.env),
    env: clientEnvironment(options.env),
    timeoutMs: HELP_TIMEOUT_MS,
  });
  if (help.exit === 'missing') {
    throw new UsageError(
      'provider-unusable',
      `The claude-code provider needs Claude Code, and there is no \`${PROGRAM}\` on PATH.`,
      'Install it with `npm install -g @anthropic-ai/claude-code`, run `claude` once to sign in, then try again.',
    );
  }
  if (help.exit !== 0) {
    throw new UsageError(
      'provider-unusable',
      `\`${PROGRAM} --help\` failed: ${quoted(help.stderr || `exit ${help.exit}`)}`,
      'Install Claude Code again, or use another --provider.',
    );
  }
  const listed = new Set(help.stdout.toString().match(/--[\w-]+/g));
  const missing = NEEDED_FLAGS.filter((flag) => !listed.has(flag));
  if (missing.length > 0) {
    throw new UsageError(
      'provider-unusable',
      `This version of Claude Code lacks ${missing.join(', ')}, so the reviewer could not be kept isolated.`,
      'Run `claude update`. Version 2.1.358 is known to work.',
    );
  }
  return createProvider(options.signal, (conversation) => new ClaudeCodeChannel(conversation, options));
}
