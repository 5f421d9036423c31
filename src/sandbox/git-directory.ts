import { constants, copyFile, mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { once } from '../core/async.ts';
import { homeOf } from '../core/environment.ts';
import { isTaken, pathsIn, textOf } from '../core/paths.ts';
import { Git } from '../git/git.ts';
import { IDENTITY } from '../git/outline-pack.ts';
import type { Project, Repository } from '../git/types.ts';
import type { CopyHistory, GitState } from './git-state.ts';
import type { CopyPaths } from './types.ts';

interface PackedHistory {
  packs: string[];
  /** The copy's id for each of the user's commits and tags. */
  ids: Map<string, string>;
}

/** The user's settings that decide what git shows, and that can hold no secret. */
interface Preferences {
  config: string;
  ignored: string[];
}

/** Makes each copy's `.git`. Commands can edit its config, so sreview never runs git on it once one has run. */
export class GitDirectories {
  private readonly packed = new Map<CopyHistory, Promise<PackedHistory>>();
  private readonly preferences = once(() => preferencesOf(this.project.repository));

  constructor(
    private readonly project: Project,
    private readonly folder: string,
    private readonly withheld: string[],
  ) {}

  /** The copy's files must be checked out already. `hasNewTimes` says that their times have been set since. */
  async write({ folder, installation }: CopyPaths, state: GitState, { hasNewTimes = false } = {}): Promise<void> {
    const { repository, trees } = this.project;
    const gitDir = join(folder, '.git');
    const [{ packs, ids }, { config, ignored }] = await Promise.all([this.pack(state.history), this.preferences()]);
    const { outline } = state.history;
    const refs = new Map([...outline.refs].map(([name, commit]) => [name, ids.get(name) ?? ids.get(commit)]));
    if (state.commit) refs.set(state.branch, ids.get(state.commit));
    const added = [...this.withheld, ...installation.dependencies.map(({ path }) => path)];
    const files = [
      ['HEAD', `ref: ${state.branch}`],
      ['config', config + configFor(repository, state)],
      ['info/exclude', [...ignored, ...added.map((path) => `/${path.replace(/[\\*?[]/g, '\\$&')}`)].join('\n')],
      ...[...refs].filter(([, id]) => id),
      ...[...outline.remoteHeads].map(([name, target]) => [name, `ref: ${target}`]),
    ];
    await Promise.all(
      ['refs/heads', 'hooks', 'objects/pack'].map((name) => mkdir(join(gitDir, name), { recursive: true })),
    );
    for (const [name = '', text] of files) {
      await mkdir(dirname(join(gitDir, name)), { recursive: true });
      await writeFile(join(gitDir, name), `${text}\n`);
    }
    for (const pack of packs)
      await copyFile(pack, join(gitDir, 'objects/pack', basename(pack)), constants.COPYFILE_FICLONE);
    await trees.writeIndex(folder, state.staged, join(gitDir, 'index'));

    const env = { GIT_DIR: gitDir, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', GIT_LITERAL_PATHSPECS: '1' };
    const git = new Git({ cwd: folder, inherited: repository.env, env });
    // `git diff-index` and its like take a file with another time for modified.
    if (hasNewTimes) await git.attempt(['update-index', '-q', '--ignore-submodules', '--refresh']);
    const announced = state.announced.filter((path) => isTaken(join(folder, path)));
    if (announced.length === 0) return;
    const args = ['add', '--intent-to-add', '--force', '--pathspec-from-file=-', '--pathspec-file-nul'];
    await git.bytes(args, announced.join('\0'));
  }

  /** Writes a global config, which also serves the repositories that a test creates. Any setting of theirs wins. */
  async writeGlobalConfig(file: string, { included }: { included: string[] }): Promise<void> {
    const includes = included.map((path) => `[include]\npath = ${JSON.stringify(path)}\n`).join('');
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, `${IDENTITY_CONFIG}${(await this.preferences()).config}${includes}`);
  }

  private pack(history: CopyHistory): Promise<PackedHistory> {
    const make = async (): Promise<PackedHistory> => {
      const objects = await mkdtemp(join(this.folder, 'history-'));
      await mkdir(join(objects, 'pack'));
      const options = { objects, withheld: this.withheld, trees: history.staged };
      const ids = await this.project.trees.packOutline(history.outline, options);
      return { ids, packs: pathsIn(join(objects, 'pack')) };
    };
    const packed = this.packed.get(history) ?? make();
    this.packed.set(history, packed);
    return packed;
  }
}

const IDENTITY_CONFIG = `[user]\nname = ${IDENTITY.name}\nemail = ${IDENTITY.email}\n`;

export async function preferencesOf(repository: Repository): Promise<Preferences> {
  const { env, commonDir } = repository;
  const [settings, excludesFile] = await Promise.all([
    repository.probe(['config', '--get-regexp', String.raw`^(core\.(autocrlf|eol)|init\.defaultbranch)$`]),
    repository.probe(['config', '--path', 'core.excludesFile']),
  ]);
  const usual = join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'git/ignore');
  return {
    config: [...(settings ?? '').matchAll(/^(\w+)\.(\w+) ([\w./-]+)$/gm)]
      .map(([, section, key, value]) => `[${section}]\n${key} = ${value}\n`)
      .join(''),
    ignored: [excludesFile ?? usual, join(commonDir, 'info/exclude')].flatMap(
      (file) => textOf(file).match(/^[^#\n].*/gm) ?? [],
    ),
  };
}

function configFor({ objectFormat }: Repository, { history: { outline }, branch }: GitState): string {
  // Some git libraries refuse any extension, so SHA-1, the default, is not declared.
  const format =
    objectFormat === 'sha1'
      ? ''
      : `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${objectFormat}\n`;
  const [, remote, tracked] = /^refs\/remotes\/([^/]+)\/(.+)$/.exec(outline.upstream ?? '') ?? [];
  const quoted = JSON.stringify;
  const tracking = remote
    ? `[remote ${quoted(remote)}]\nfetch = ${quoted(`+refs/heads/*:refs/remotes/${remote}/*`)}\n` +
      `[branch ${quoted(branch.slice('refs/heads/'.length))}]\nremote = ${quoted(remote)}\n` +
      `merge = ${quoted(`refs/heads/${tracked}`)}\n`
    : '';
  return `${format}${tracking}${IDENTITY_CONFIG}[gc]\nauto = 0`;
}
