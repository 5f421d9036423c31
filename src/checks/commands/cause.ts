// Why a check may end otherwise in a clean copy than by hand, mostly read from what it printed.

import { posix } from 'node:path';
import { isProgramPath } from '../../change/file-kinds.ts';
import { isRoutine } from '../../core/output/test-names.ts';
import { entriesOf, isWithin, realPath } from '../../core/paths.ts';
import { type CheckResult, isGreen } from '../../core/report.ts';
import { shellQuote } from '../../core/text.ts';
import type { Project, TreeId } from '../../git/types.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { withheldPaths } from '../../sandbox/dependencies/installation.ts';
import { ignoredPart, isEnvFile, isSurelyBuilt, lentInside, looksBuilt } from './setup-warnings.ts';
import { RUNNER_MISSING } from './test-output.ts';

export interface Cause {
  kind: 'not-installed' | 'build' | 'ignored-file' | 'service' | 'network';
  /** The line of output that shows it, if one does. */
  line: string | null;
  /** What the copy lacks, and what to do about it. */
  advice: string;
}

export interface CauseContext extends Project {
  tree: TreeId;
  cwd?: string | undefined;
  hasBuild: boolean;
  /** The paths that the user lets commands read. */
  lent: string[];
}

const LINE_LENGTH = 200;
const NOT_INSTALLED = [
  /^(\S*sh|make(\[\d+\])?|\S*env): .*(not found|No such file or directory)$|^make.*Error 127$/,
  RUNNER_MISSING,
  /^error: (Failed to spawn|no matching package named)|^Command not found: |module lookup disabled by GOPROXY|ERR_PNPM_NO_OFFLINE_META/,
  /Cannot access .* in offline mode|No cached version .*available for offline mode|was not found in any of the following sources/,
  // The Gradle and Maven wrappers download the tool itself.
  /UnknownHostException: services\.gradle\.org|Failed to fetch \S*apache-maven/,
];
const MISSING =
  /ENOENT|No such file|FileNotFound|NoSuchFile|No module named|(Cannot|Could not|Can't|Couldn't|Failed to|Unable to) (find|resolve|load|open|read|locate)|not found|does not exist/i;
const PATH_LIKE = /['"`]([^'"`]+)['"`]|[\w@.+/-]*[./][\w@.+/-]*\w|[\w-]+(?=: No such)/g;
const ENV_FAULTS = [
  /\b(missing|invalid|required)\b.{0,20}\b(env|environment)\b(?![./])|\b(env|environment) variable.{0,80}\b(missing|required|not (set|defined|found))/i,
  /KeyError: '[A-Z\d_]{4,}'|\b[A-Z][A-Z\d]*(_[A-Z\d]+)+\b.{0,20}\b(missing|required|not set|must be set)/,
];
const LOCAL_PORT =
  /(?:ECONNREFUSED|[Cc]onnection refused).{0,80}?(?:127\.0\.0\.1|localhost|::1\]?):(\d+)|(?:127\.0\.0\.1|localhost|::1\]?)(?::|\W{1,4}(?:\([^)]*\)\W+)?port[ =])(\d+)\b.{0,200}?[Rr]efused/;
const NO_NETWORK =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED|UnknownHostException|name resolution|not resolve host|no such host|[Nn]etwork is unreachable/;
const OWN_CONFIG = '.git/sreview/config.json';

const allow = (flag: string, setting: object): string =>
  `Pass ${flag}, or put ${JSON.stringify({ sandbox: setting })} in ${OWN_CONFIG}.`;

/** The paths, from the root, that a word may mean from these folders. A workspace package stands for its folder. */
function pathsMeantBy(word: string, folders: string[], root: string): string[] {
  return folders
    .flatMap((folder) => [posix.resolve(root, folder, word), posix.resolve(root, folder, 'node_modules', word)])
    .flatMap((absolute) => {
      // A link in node_modules leads to the package's folder, whether or not the rest of the path is there.
      const [, link = '', rest = ''] = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)(.*)$/.exec(absolute) ?? [];
      const real = link ? (realPath(link) ?? link) + rest : absolute;
      return isWithin(real, root) && real !== root && !real.includes('/node_modules/')
        ? posix.relative(root, real)
        : [];
    });
}

/** The path as it is on disk, since an import may leave out the file's extension. */
function onDisk(root: string, path: string): string | null {
  const [folder, name] = [posix.dirname(path), posix.basename(path)];
  const names = entriesOf(posix.join(root, folder)).map((entry) => entry.name);
  const found = names.includes(name) ? name : names.find((other) => other.startsWith(`${name}.`));
  return found ? posix.join(folder, found) : null;
}

/** Whether an ignored program has a tracked one of the same stem, as `a.js` has `a.ts`, and so is compiled from it. */
async function hasSourceBeside(path: string, { trees, tree }: CauseContext): Promise<boolean> {
  const stem = (file: string): string => file.slice(0, file.length - posix.extname(file).length);
  const isSource = (other: string): boolean => stem(other) === stem(path) && isProgramPath(other);
  return isProgramPath(path) && (await trees.files(tree).list()).some(isSource);
}

async function missingPath(line: string, withheld: string[], context: CauseContext): Promise<Cause | null> {
  const { repository, trees, tree, hasBuild, cwd = '.' } = context;
  const files = trees.files(tree);
  const build = (what: string): Cause => {
    const remedy = hasBuild
      ? `Make "build" in ${CONFIG_FILE} write it.`
      : `Set "build" in ${CONFIG_FILE} to the command that makes it.`;
    return { kind: 'build', line, advice: `It needs ${what}. ${remedy}` };
  };
  for (const [text, quoted] of line.matchAll(PATH_LIKE)) {
    const word = (quoted ?? text).replace(/^file:\/\//, '');
    // A relative import is from a file that the line does not name, so it is tried beside each ignored path.
    const isRelative = /^\.\.?\//.test(word);
    const folders = new Set([cwd, '.', ...(isRelative ? withheld.map(posix.dirname) : [])]);
    for (const path of pathsMeantBy(word.replace(/^(\.\.\/)+/, ''), [...folders], repository.root)) {
      const ignored = withheld.find((other) => isWithin(path, other) || other.startsWith(`${path}.`));
      const needed = ignored && onDisk(repository.root, path);
      if (!ignored || !needed || (await files.list(path)).length > 0) continue;
      const isBuilt = looksBuilt(ignoredPart(needed, ignored)) || (await hasSourceBeside(needed, context));
      return isBuilt ? build(`${ignored}, which a build makes`) : lend(needed, line);
    }
    // Once a build has passed, output that is missing by hand too is the code's own fault.
    for (const path of hasBuild || word.startsWith('../') ? [] : pathsMeantBy(word, [cwd, '.'], repository.root)) {
      const isTracked = (await files.list(path)).length > 0;
      const isPackageName = quoted !== undefined && word !== path && !/^[./]/.test(word);
      if (isPackageName && (await files.read(`${path}/package.json`))) return build(`the build output of ${path}`);
      const isOutput = !isTracked && !onDisk(repository.root, path) && looksBuilt(posix.dirname(path));
      if (isOutput && (await repository.probe(['check-ignore', '-q', '--', path])) !== null)
        return build(`${path}, which a build makes`);
    }
  }
  return null;
}

const lending = (path: string): string => allow(`--allow-path ${shellQuote(path)}`, { paths: [path] });

function lend(path: string, line: string): Cause {
  // A name cannot tell whether a file is generated, and a lent one would be out of date.
  const unlessMade = isEnvFile(path) ? '' : `If a command makes it, set "build" in ${CONFIG_FILE} to that. If not: `;
  const advice = `It needs ${path}, which git ignores, so no copy has it. ${unlessMade}${lending(path)}`;
  return { kind: 'ignored-file', line, advice };
}

/** One in the check's folder, or above or below it. */
const envFileAmong = (withheld: string[], { cwd = '.', repository: { root } }: CauseContext): string | undefined =>
  withheld.filter(isEnvFile).find((path) => {
    const [one, other] = [posix.resolve(root, posix.dirname(path)), posix.resolve(root, cwd)];
    return isWithin(one, other) || isWithin(other, one);
  });

/** Null where nothing in the output points at the copy, so that the code itself is probably at fault. */
export async function findCause(output: string, context: CauseContext): Promise<Cause | null> {
  const lines = output
    .split('\n')
    .map((line) => line.trim().slice(0, 5 * LINE_LENGTH))
    .filter((line) => !isRoutine(line));
  const withheld = await withheldPaths(context.repository, context.lent);
  const lineWith = (pattern: RegExp): string | undefined => lines.find((line) => pattern.test(line));
  const causeOf = async (): Promise<Cause | null> => {
    for (const line of [...new Set(lines.filter((text) => MISSING.test(text)))].slice(0, 20)) {
      const cause = await missingPath(line, withheld, context);
      if (cause) return cause;
    }
    const absent = NOT_INSTALLED.map(lineWith).find(Boolean);
    if (absent) {
      const advice =
        "Install the project's dependencies, or correct the command. For a program that the sandbox hides, pass --allow-path PATH.";
      return { kind: 'not-installed', line: absent, advice: `Something that it runs is not installed. ${advice}` };
    }
    const refused = lineWith(LOCAL_PORT);
    const port = Number(refused && LOCAL_PORT.exec(refused)?.slice(1).find(Boolean));
    // Python's error does not say where it tried to connect.
    const unnamed = !refused && lineWith(/ConnectionRefusedError: \[Errno/);
    if (unnamed)
      return {
        kind: 'service',
        line: unnamed,
        advice: 'It needs a local service. Start that, and pass --allow-port with its port.',
      };
    if (refused)
      return {
        kind: 'service',
        line: refused,
        advice: `It needs a service on port ${port}. Start that. ${allow(`--allow-port ${port}`, { ports: [port] })}`,
      };
    const offline = lineWith(NO_NETWORK);
    if (offline)
      return {
        kind: 'network',
        line: offline,
        advice: `It needs the network, which the sandbox withholds. ${allow('--allow-network', { network: true })}`,
      };
    const unset = ENV_FAULTS.map(lineWith).find(Boolean);
    const envFile = envFileAmong(withheld, context);
    return unset && envFile ? lend(envFile, unset) : null;
  };
  const cause = await causeOf();
  return cause && { ...cause, line: cause.line?.slice(0, LINE_LENGTH) ?? null };
}

/** The first lent path that a build made. */
async function lentBuild(context: CauseContext): Promise<string | null> {
  const inside = lentInside(context.repository.root, context.lent);
  const ignored = inside.length > 0 ? await withheldPaths(context.repository, []) : [];
  for (const path of inside) {
    const top = ignored.find((other) => isWithin(path, other));
    if (top && (isSurelyBuilt(ignoredPart(path, top)) || (await hasSourceBeside(path, context)))) return path;
  }
  return null;
}

/** Why a check's result in a copy, green or not, may differ from its result by hand. */
export async function causeOfResult(result: CheckResult, context: CauseContext): Promise<Cause | null> {
  const { status, output } = result;
  const { repository, lent } = context;
  const stale = isGreen(result) && (await lentBuild(context));
  if (stale) {
    const advice = `${stale} is lent as it is, so it may hold an old build. Set "build" in ${CONFIG_FILE}, and stop lending it.`;
    return { kind: 'build', line: null, advice };
  }
  // A test that the user has named is excused whatever its cause.
  if (status === 'passed' || result.excusedByName) return null;
  const cause = await findCause(output, context);
  // A test that needs a missing program fails by hand too.
  if (status !== 'excused' || (cause && cause.kind !== 'not-installed')) return cause;
  // A test that lacks a variable seldom says so, and to excuse it would pass any break in what it covers.
  const envFile = envFileAmong(await withheldPaths(repository, lent), context);
  if (!envFile) return null;
  const advice = `Its failing tests may need ${envFile}, which git ignores, so no copy has it. ${lending(envFile)}`;
  return { kind: 'ignored-file', line: null, advice };
}
