import type { Repository } from './types.ts';

export const DEFAULT_BRANCH_NAMES = ['main', 'master', 'trunk', 'develop'];

/** The full name of the default branch's ref. A remote's comes before a local one, which may be stale or ahead. */
export async function findDefaultBranch(repository: Repository): Promise<string | null> {
  const candidates = [
    ...['origin', 'upstream', '*'].flatMap((remote) =>
      ['HEAD', ...DEFAULT_BRANCH_NAMES].map((name) => `refs/remotes/${remote}/${name}`),
    ),
    ...DEFAULT_BRANCH_NAMES.map((name) => `refs/heads/${name}`),
  ];
  const listing = await repository.query(['for-each-ref', '--format=%(refname) %(symref)', ...candidates]);
  const refs = listing.split('\n').map((line) => line.split(' '));
  for (const candidate of candidates) {
    const pattern = new RegExp(`^${candidate.replace('*', '[^/]+')}$`);
    const [name, target] = refs.find(([name = '']) => pattern.test(name)) ?? [];
    if (name) return target || name;
  }
  return null;
}
