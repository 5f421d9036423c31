import { posix } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import type { GitResult } from './git.ts';
import { type ObjectStore, SUBMODULE_MODE, type TreeEntry } from './object-store.ts';
import type { Files, SearchHit, TreeId } from './types.ts';

const LINK_MODE = '120000';
const SEARCH_LIMITS = { maxBytes: 32 * 2 ** 20, timeoutMs: 30_000 };

export class TreeFiles implements Files {
  private listing: Promise<Map<string, TreeEntry>> | undefined;
  private batch: { ids: string[]; blobs: Promise<(Buffer | null)[]> } | undefined;

  constructor(
    private readonly store: ObjectStore,
    private readonly tree: TreeId,
  ) {}

  async entry(path: string): Promise<TreeEntry | null> {
    return (await this.entries()).get(normalise(path)) ?? null;
  }

  async read(path: string): Promise<Buffer | null> {
    const entry = await this.entry(path);
    if (entry === null) return null;
    // Reads that are asked for together share one process.
    this.batch ??= this.startBatch();
    const index = this.batch.ids.push(entry.id) - 1;
    return (await this.batch.blobs)[index] ?? this.unfetched(normalise(path));
  }

  /** A file outside the user's sparse checkout counts as absent. One at the root may be a rule file, and never does. */
  private async unfetched(path: string): Promise<null> {
    const status = await this.store.repository.query(['--literal-pathspecs', 'ls-files', '-t', '--', path]);
    if (path.includes('/') && status.startsWith('S ')) return null;
    throw new UsageError(
      'git-unusable',
      `This clone lacks the content of ${path}, and sreview never fetches.`,
      `Fetch it with \`git cat-file -s ${(await this.entry(path))?.id}\`, or clone without --filter.`,
    );
  }

  async linkAt(path: string): Promise<string | null> {
    return (await this.entry(path))?.mode === LINK_MODE ? String(await this.read(path)) : null;
  }

  async list(path = ''): Promise<string[]> {
    const wanted = normalise(path);
    const paths = [...(await this.entries()).keys()];
    return paths.filter((each) => wanted === '' || each === wanted || each.startsWith(`${wanted}/`)).sort();
  }

  async search(pattern: string, path = ''): Promise<SearchHit[]> {
    if (/[\0\n]/.test(pattern)) throw new Error(prompt('git/search#multi-line'));
    if ((await this.list(path)).length === 0) return [];
    // The prefix lets `$` match before a CRLF.
    let result = await this.grep('--perl-regexp', `(*ANYCRLF)${pattern}`, path);
    if (result.stderr.includes('USE_LIBPCRE')) result = await this.grep('--extended-regexp', pattern, path);
    if (result.exit === 'too-long' || result.exit === 'timed-out') throw new Error(prompt('git/search#too-broad'));
    // A sparse clone lacks the files outside its checkout.
    const complaint = result.stderr.replace(/^error: '.*': unable to read [0-9a-f]+\n/gm, '');
    if (result.exit > 1 || complaint !== '') {
      const reason = complaint.trim().replace(/^fatal: (-e option, '.*': )?/, '');
      throw new Error(prompt('git/search#failed', { reason }));
    }
    return [...result.stdout.toString().matchAll(/[^:]+:([^\0]+)\0(\d+)\0([^\n]*)\n/g)].map(
      ([, file = '', line, text = '']) => ({ path: file, line: Number(line), text: text.replace(/\r$/, '') }),
    );
  }

  private grep(syntax: string, pattern: string, path: string): Promise<GitResult> {
    const args = ['grep', '-z', '-n', '-I', syntax, '-e', pattern, this.tree, '--', normalise(path) || '.'];
    return this.store.git.with(SEARCH_LIMITS).attempt(args);
  }

  private startBatch(): NonNullable<TreeFiles['batch']> {
    const ids: string[] = [];
    const blobs = new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.batch = undefined;
      return this.store.findBlobs(ids);
    });
    return { ids, blobs };
  }

  private entries(): Promise<Map<string, TreeEntry>> {
    this.listing ??= this.store.entries(this.tree).then((entries) => {
      for (const [path, { mode }] of entries) if (mode === SUBMODULE_MODE) entries.delete(path);
      return entries;
    });
    return this.listing;
  }
}

/** A path in git's form, with no trailing slash. The root is ''. */
export function normalise(path: string): string {
  return posix.normalize(path).replace(/\/$/, '').replace(/^\.$/, '');
}
