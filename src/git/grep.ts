import { devNull } from 'node:os';
import type { Env } from '../core/environment.ts';
import { prompt } from '../core/prompts.ts';
import { Git } from './git.ts';
import type { SearchHit } from './types.ts';

export const SEARCH_LIMITS = { maxBytes: 32 * 2 ** 20, timeoutMs: 30_000 };
/** How many paths one command line is given. */
export const MOST_PATHS = 500;

/** Runs `git grep` with these options and operands. It throws an error whose message is meant for a model. */
export async function grep(git: Git, pattern: string, options: string[], operands: string[]): Promise<SearchHit[]> {
  if (/[\0\n]/.test(pattern)) throw new Error(prompt('git/search#multi-line'));
  const attempt = (syntax: string, expression: string): ReturnType<Git['attempt']> =>
    git.with(SEARCH_LIMITS).attempt(['grep', ...options, '-z', '-n', syntax, '-e', expression, ...operands]);
  // The prefix lets `$` match before a CRLF.
  let result = await attempt('--perl-regexp', `(*ANYCRLF)${pattern}`);
  if (result.stderr.includes('USE_LIBPCRE')) result = await attempt('--extended-regexp', pattern);
  if (result.exit === 'too-long' || result.exit === 'timed-out') throw new Error(prompt('git/search#too-broad'));
  // A sparse clone lacks the files outside its checkout.
  const complaint = result.stderr.replace(/^error: '.*': unable to read [0-9a-f]+\n/gm, '');
  if (result.exit > 1 || complaint !== '') {
    const reason = complaint.trim().replace(/^fatal: (-e option, '.*': )?/, '');
    throw new Error(prompt('git/search#failed', { reason }));
  }
  return [...result.stdout.toString().matchAll(/([^\0]+)\0(\d+)\0([^\n]*)\n/g)].map(
    ([, path = '', line, text = '']) => ({ path, line: Number(line), text: text.replace(/\r$/, '') }),
  );
}

/** Searches these files under `folder` as a tree is searched. No repository, config or attribute has a say. */
export function searchOnDisk(pattern: string, folder: string, paths: string[], inherited: Env): Promise<SearchHit[]> {
  const env = {
    GIT_DIR: devNull,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_COUNT: undefined,
    GIT_CONFIG_PARAMETERS: undefined,
    GIT_LITERAL_PATHSPECS: '1',
  };
  return grep(new Git({ cwd: folder, inherited, env }), pattern, ['--no-index', '--text'], ['--', ...paths]);
}
