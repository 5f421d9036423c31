import { branchName, DEFAULT_BRANCH_NAMES } from './history.ts';
import { findCommit } from './revisions.ts';
import type { Commit, Outline, Repository } from './types.ts';

/** How far back `HEAD~N` is exact in a detailed outline, and how many of a change's own commits it keeps. */
export const RECENT_COMMITS = 20;
const MOST_OWN_COMMITS = 200;
/** What a branch is called whose name is the author's own. */
export const ANONYMOUS_BRANCH = 'change';

const VERSION_TAG = /^v?\d+(\.\d+)*(-\d+|-?(alpha|beta|rc|pre|next|canary|dev|a|b)\.?\d*)?$/;
const USUAL_REFS = ['heads', 'remotes/origin', 'remotes/upstream'].flatMap((place) =>
  DEFAULT_BRANCH_NAMES.map((name) => `refs/${place}/${name}`),
);

export interface OutlineRequest {
  head: string;
  base: string | null;
  /** Adds the change's own commits, those just before `head`, and the last version tag. */
  detailed: boolean;
  /** Further branches and tags, which keep their names. */
  refs: string[];
}

interface Ref {
  name: string;
  commit: string;
  target: string;
  upstream: string;
  isCurrent: boolean;
}

/** The commits that a command needs to ask what changed: both ends of the change, and the default branches. */
export async function outlineOf(repository: Repository, request: OutlineRequest): Promise<Outline> {
  const { head, base, detailed } = request;
  const lines = async (...args: string[]): Promise<string[]> => (await repository.probe(args))?.split('\n') ?? [];
  const own = [`--max-count=${MOST_OWN_COMMITS}`, head, ...(base ? [`^${base}`] : [])];
  const [all, recent, ownCommits, tags] = await Promise.all([
    listRefs(repository),
    detailed ? lines('rev-list', '--first-parent', `--max-count=${RECENT_COMMITS + 1}`, head, '--') : [],
    detailed && base ? lines('rev-list', ...own, '--') : [],
    detailed ? lines('describe', '--tags', '--abbrev=0', '--match=v[0-9]*', '--match=[0-9]*', head) : [],
  ]);
  const versions = tags.filter((tag) => VERSION_TAG.test(tag)).map((tag) => `refs/tags/${tag}`);
  const wanted = await Promise.all([...request.refs, ...versions].map((name) => findRef(repository, name)));
  const named = nameRefs(all, head, new Map(wanted.filter((ref) => ref !== null)));
  const tips = [...new Set(named.refs.values())].filter((tip) => tip !== head);
  const forks = await Promise.all(tips.map((tip) => lines('merge-base', '--all', head, tip)));
  const kept = new Set([head, base ?? head, ...tips, ...forks.flat(), ...recent, ...ownCommits].filter(Boolean));

  const [oldest] = kept.size === 1 ? [head] : await lines('merge-base', '--octopus', ...kept);
  const listing = await repository.query([
    ...['rev-list', '--topo-order', '--reverse', '--no-commit-header', '--format=%H %T %P'],
    ...[...kept, ...(oldest ? [`^${oldest}^@`] : []), '--'],
  ]);
  const commits = listing.split('\n').map((line): Commit => {
    const [id = '', tree = '', ...parents] = line.trim().split(' ');
    return { id, tree, parents };
  });
  return { ...named, commits: keepCommits(commits, ({ id }) => kept.has(id)) };
}

/** Leaves commits out of a history, which lists parents first, without changing which is an ancestor of which. */
export function keepCommits(commits: Commit[], isKept: (commit: Commit) => boolean): Commit[] {
  const nearest = new Map<string, string[]>();
  return commits.flatMap((commit) => {
    const parents = [...new Set(commit.parents.flatMap((parent) => nearest.get(parent) ?? []))];
    nearest.set(commit.id, isKept(commit) ? [commit.id] : parents);
    return isKept(commit) ? { ...commit, parents } : [];
  });
}

/** The full name and the commit of a branch or a tag. Null for any other revision. */
export async function findRef(repository: Repository, name: string): Promise<[string, string] | null> {
  const [full, commit] = await Promise.all([
    repository.probe(['rev-parse', '--verify', '--quiet', '--symbolic-full-name', '--end-of-options', name]),
    findCommit(repository, name),
  ]);
  return full?.startsWith('refs/') && commit ? [full, commit] : null;
}

async function listRefs(repository: Repository): Promise<Ref[]> {
  const format = '--format=%(refname)\t%(objectname)\t%(symref)\t%(upstream)\t%(HEAD)';
  const listing = await repository.query(['for-each-ref', format, 'refs/heads', 'refs/remotes']);
  return listing.split('\n').map((line) => {
    const [name = '', commit = '', target = '', upstream = '', mark] = line.split('\t');
    return { name, commit, target, upstream, isCurrent: mark === '*' };
  });
}

/** Chooses the refs that keep their names. */
function nameRefs(all: Ref[], head: string, wanted: Map<string, string>): Omit<Outline, 'commits'> {
  const current = all.find(({ isCurrent }) => isCurrent);
  const heads = all.filter(({ name }) => /^refs\/remotes\/(origin|upstream)\/HEAD$/.test(name));
  const hasUsual = all.some(({ name }) => USUAL_REFS.includes(name));
  // A clone of a working repository has its HEAD on whatever branch the author had checked out there.
  const defaults = heads
    .map(({ target }) => target)
    .filter((target) => target && !(hasUsual && branchName(target) === branchName(current?.name ?? '')));
  const names = [...USUAL_REFS, ...defaults, ...defaults.map((target) => `refs/heads/${branchName(target)}`)];
  const refs = new Map([
    ...all.filter(({ name }) => names.includes(name)).map(({ name, commit }) => [name, commit] as const),
    ...wanted,
  ]);
  const remoteHeads = new Map<string, string>();
  for (const { name, target, commit } of heads) {
    if (refs.has(target)) remoteHeads.set(name, target);
    else refs.set(name, commit);
  }

  const own = [current, ...all].find((ref) => ref?.commit === head && ref.name.startsWith('refs/heads/'));
  const branch = own && refs.has(own.name) ? own.name : `refs/heads/${ANONYMOUS_BRANCH}`;
  const tracked = all.find(({ name }) => name === own?.upstream && name.startsWith('refs/remotes/'));
  if (!tracked) return { refs, remoteHeads, branch, upstream: null };
  const upstream = refs.has(tracked.name) ? tracked.name : `refs/remotes/origin/${ANONYMOUS_BRANCH}`;
  return { refs: refs.set(upstream, tracked.commit), remoteHeads, branch, upstream };
}
