import { shellQuote } from '../core/text.ts';
import { decryptedPaths } from '../git/filters.ts';
import { findRef, RECENT_COMMITS } from '../git/outline.ts';
import { COMMIT_MESSAGE } from '../git/outline-pack.ts';
import { isPartialClone, withSubmodules } from '../git/repository.ts';
import { findCommit } from '../git/revisions.ts';
import type { Repository } from '../git/types.ts';
import { runWatchingGit } from './git-reads.ts';
import type { CommandResult, Copy, Sandbox } from './types.ts';

const UNKNOWN_REVISION =
  /^fatal: (?:ambiguous argument '(.+)': unknown revision|bad revision '(.+)'|(?:Not a valid object name|Invalid revision range|Invalid symmetric difference expression|bad object) (\S+))/gim;
const MOST_REVISIONS = 5;
const MISSING_OBJECT = /^(fatal|error): unable to read (tree \(?)?[0-9a-f]{40}/m;
const MESSAGE_LINTER = /commitlint|gitlint|commitizen|cog check/;
const WITHHELD = "[The check ran with the project's encrypted files decrypted, so its output is withheld.";

/** The sandbox as the user's own checks get it: with more history, decrypted files, and a word on what a copy lacked. */
export async function forChecks(sandbox: Sandbox, repository: Repository): Promise<Sandbox> {
  const decrypted = await Promise.all((await withSubmodules(repository)).map((each) => decryptedPaths(each)));
  const decrypts = decrypted.flat().length > 0;
  const explained = async (command: string, result: CommandResult, copy: Copy): Promise<CommandResult> => {
    const obstacle =
      result.obstacle ?? (await gitObstacle(command, result, copy, repository)) ?? pointerObstacle(result, copy);
    return obstacle ? { ...result, obstacle } : result;
  };
  const { build } = sandbox;
  return {
    ...sandbox,
    fingerprint: async (tree) => (decrypts ? null : sandbox.fingerprint(tree)),
    ...(build && {
      async build(tree) {
        const result = await (decrypts
          ? withoutPlainText(build(tree, { decrypted: true }), () => build(tree))
          : build(tree));
        if (isCleanPass(result)) return result;
        const copy = await sandbox.openCopy(tree, { builtFrom: null, forCheck: true });
        return explained('', result, copy).finally(() => copy.dispose());
      },
    }),

    async openCopy(tree, options) {
      const copy = await sandbox.openCopy(tree, { ...options, forCheck: true });
      const runDecrypted: Copy['run'] = async (...args) => {
        const plain = await sandbox.openCopy(tree, { ...options, forCheck: true, decrypted: true });
        return plain.run(...args).finally(() => plain.dispose());
      };
      const run: Copy['run'] = async (command, limits) => {
        const runHere = async (): Promise<CommandResult> => {
          const result = await runWatchingGit(copy, command, limits);
          return build && !(await build(tree)).ignoresGit ? { ...result, ignoresGit: false } : result;
        };
        const result = await (decrypts ? withoutPlainText(runDecrypted(command, limits), runHere) : runHere());
        return explained(command, result, copy);
      };
      return { ...copy, run };
    },
  };
}

const isCleanPass = ({ exitCode, output }: CommandResult): boolean =>
  exitCode === 0 && output.search(UNKNOWN_REVISION) < 0 && !MISSING_OBJECT.test(output);

/**
 * The run with plain text decides, but none of its output is kept, since that goes to models. To explain a failure, the
 * command runs again with the files encrypted.
 */
async function withoutPlainText(
  deciding: Promise<CommandResult>,
  runEncrypted: () => Promise<CommandResult>,
): Promise<CommandResult> {
  const plain = await deciding;
  const silent = { ...plain, output: `${WITHHELD}]`, isOutputWithheld: true };
  if (plain.exitCode === null || isCleanPass(plain)) return silent;
  const encrypted = await runEncrypted();
  // Times, ports and the order of parallel tests differ between any two runs.
  const gist = ({ output }: CommandResult): string =>
    output
      .replace(/[\d.]+/g, '')
      .split('\n')
      .sort()
      .join('\n');
  if (encrypted.exitCode === plain.exitCode && gist(encrypted) === gist(plain)) return encrypted;
  const output = `${WITHHELD} Run it by hand to see that. With the files encrypted, it prints this.]\n${encrypted.output}`;
  return { ...silent, exitCode: plain.exitCode === 0 ? 0 : 1, output };
}

/** Also for a check that passed: in `lint $(git diff --name-only release)`, git's failure leaves nothing to lint. */
async function gitObstacle(
  command: string,
  { exitCode, output }: CommandResult,
  copy: Copy,
  repository: Repository,
): Promise<string | undefined> {
  const named = [...output.matchAll(UNKNOWN_REVISION)].flatMap(([, ...names]) => names.join('').split(/\.{2,3}/));
  for (const revision of [...new Set(named.filter(Boolean))].slice(0, MOST_REVISIONS)) {
    // Where the copy has the revision, a test has provoked the error in a repository of its own.
    if (!(await findCommit(repository, revision)) || (await hasRevision(copy, revision))) continue;
    const name = revision.replace(/[~^].*/, '');
    return /^(HEAD|@)$/.test(name) || !(await findRef(repository, name))
      ? `It asks git for ${revision}, but a copy has only the last ${RECENT_COMMITS} commits, under other ids. Compare with a branch or a tag, and name that with --allow-ref.`
      : `It asks git for ${revision}, which a copy does not have. Let it through with --allow-ref ${name}, or "sandbox.refs" in your own config.`;
  }
  if (MISSING_OBJECT.test(output) && (await isPartialClone(repository)))
    return 'It needs files that this partial clone lacks, and sreview never fetches. Run it by hand once, which fetches them.';
  if (exitCode !== 0 && output.includes(COMMIT_MESSAGE) && MESSAGE_LINTER.test(`${command}\n${output}`))
    return 'It reads commit messages, which a copy does not have. Take that step out of the check, and run it in a commit-msg hook.';
  return undefined;
}

async function hasRevision(copy: Copy, revision: string): Promise<boolean> {
  const command = `git rev-parse --verify --quiet --end-of-options ${shellQuote(`${revision}^{commit}`)}`;
  return (await copy.run(command, { timeoutMs: 30_000 })).exitCode === 0;
}

function pointerObstacle({ exitCode }: CommandResult, { pointers }: Copy): string | undefined {
  if (exitCode === 0 || pointers.length === 0) return undefined;
  return (
    `It failed without the content of ${pointers[0]}, an LFS file that is not on this machine. sreview never downloads: ` +
    'run `git lfs fetch origin COMMIT` for the commit under review.'
  );
}
