import { posix } from 'node:path';
import type { DiffLine, FileChange } from '../core/diff.ts';
import { readDocument } from '../core/encoding.ts';
import { isCodePath } from './file-kinds.ts';

const LOCK_FILES = new Set(
  `package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock Cargo.lock go.sum
  go.work.sum Gemfile.lock composer.lock poetry.lock Pipfile.lock uv.lock pdm.lock pixi.lock conda-lock.yml flake.lock
  mix.lock pubspec.lock Podfile.lock Package.resolved packages.lock.json paket.lock gradle.lockfile Chart.lock
  .terraform.lock.hcl MODULE.bazel.lock renv.lock stack.yaml.lock`.split(/\s+/),
);
/** Other `vendor` folders, such as `src/vendor/`, may be the project's own code about suppliers. */
const VENDORED = /^vendor\/|(^|\/)(node_modules|bower_components|third[_-]party|(assets|public|static)\/vendor)\//;
const MINIFIED = /[.-]min\.([cm]?js|css)$/;
const SOURCE_MAP = /\.([cm]?js|css|d\.ts)\.map$/;
const GENERATED = /(\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|\.(g|freezed)\.dart|\.designer\.cs)$/i;
const OTHER_TEXT =
  /\.(bash|bat|cfg|clj|cmake|cmd|conf|css|erb|erl|fs|gradle|graphql|groovy|hs|html?|ini|jsonc?|jsp|kts|m|md|mk|mm|nix|pl|pm|proto|ps1|r|scss|sol|sql|tf|toml|vb|xml|ya?ml|zsh)$|^(Dockerfile|Makefile|Gemfile|Rakefile|Jenkinsfile|requirements.*\.txt|\.gitattributes|\.\w+rc)$/i;

const ATTRIBUTE = /^([-!]?)(?:linguist|gitlab)-(generated|vendored)(?:=(\S*))?$/;
/** Each `.gitattributes` lookup may start a git process. */
const MOST_FOLDERS = 12;
const COMMENT = /^\s*(?:\/\/+|\/?\*+|#+|--|;+|<!--|""")!?\s*(.*)/;
const GENERATED_MARKER =
  /^(@generated\b|<auto-?generated|(this (file|code) (is|was|has been) )?auto(matically)?[- ]?generated( (by|from|file|code)\b|\W*$))|^((code|this (file|code) (is|was)) )?(auto-?)?generated\b.*\bdo not (edit|modify)|^do not (edit|modify)\b.*\bgenerated/i;
/** A marker counts only this near the top. */
const TOP_LINES = 10;
const MINIFIED_LINE = 1000;
/** Some minifiers wrap their lines, but none as narrowly as a person does. */
const WRAPPED_LINE = 200;
/** Each read may cost a process, and a generated file that goes unnoticed is merely reviewed. */
const MOST_READS = 12;

type ReadBefore = (path: string) => Promise<Buffer | null>;

type Matcher = (path: string) => boolean;

/** True or false where `.gitattributes` says so, and absent where it is silent. */
interface Marks {
  generated?: boolean;
  vendored?: boolean;
}

interface AttributeRule {
  matches: Matcher;
  marks: Marks;
}

/**
 * Whether program text has changed in a way that the diff does not show, because git takes it for binary.
 * One NUL byte in a comment is enough. Unless `skipReasons` lists such a file, its review cannot be complete.
 */
export function hidesCode({ path, binary, status, newMode }: FileChange): boolean {
  if (!binary || status === 'deleted') return false;
  const extension = posix.extname(path).toLowerCase();
  const mayBeScript = extension === '' && newMode === '100755';
  return mayBeScript || isCodePath(`file${extension}`) || OTHER_TEXT.test(posix.basename(path));
}

/** The files to leave out of review, with reasons. Markers and attributes that the change itself adds do not count. */
export async function skipReasons(
  files: FileChange[],
  { ignore, readBefore }: { ignore: string[]; readBefore: ReadBefore },
): Promise<Map<string, string>> {
  const ignoredBy = await ignoreMatcher(ignore);
  const marksOf = attributeReader(files, readBefore);
  const reasonFor = async (path: string, file: FileChange): Promise<string | undefined> => {
    const glob = ignoredBy(path);
    if (glob !== undefined) return `ignored by ${glob}`;
    // A link or a submodule is one line that can bring in any code.
    if (/^1[26]/.test(file.newMode ?? '')) return undefined;
    return LOCK_FILES.has(posix.basename(path)) ? 'lock file' : reasonFromPath(path, file, await marksOf(path));
  };

  // Where renames are not detected, a move is a deletion and an addition under the same name.
  const deletedByName = new Map<string, string>();
  for (const file of files.filter(({ status }) => status === 'deleted')) {
    if (!(await reasonFor(file.path, file))) deletedByName.set(posix.basename(file.path), file.path);
  }

  const reasons = new Map<string, string>();
  await Promise.all(
    files.map(async (file) => {
      const origin = file.status === 'added' ? deletedByName.get(posix.basename(file.path)) : file.oldPath;
      const reason = await reasonFor(file.path, file);
      if (reason && (!origin || (await reasonFor(origin, file)))) reasons.set(file.path, reason);
      else if (file.binary && file.hunks.length === 0 && !hidesCode(file)) reasons.set(file.path, 'binary');
    }),
  );
  const undecided: FileChange[] = [];
  for (const file of files) {
    if (!reasons.has(file.path) && !file.binary && (await marksOf(file.path)).generated !== false) undecided.push(file);
  }
  return new Map([...reasons, ...(await reasonsFromContent(undecided, readBefore))]);
}

function reasonFromPath(path: string, file: FileChange, marks: Marks): string | undefined {
  if (marks.vendored ?? VENDORED.test(path)) return 'vendored';
  // A new file must not escape review by taking a generated file's name.
  if (marks.generated ?? (SOURCE_MAP.test(path) || (file.status !== 'added' && GENERATED.test(path))))
    return 'generated';
  return marks.generated !== false && MINIFIED.test(path) && looksMinified(file) ? 'minified' : undefined;
}

/** As in git, a pattern with no slash before its end matches at any depth. */
async function compileGlob(pattern: string, suffixes: string[]): Promise<Matcher> {
  const { default: picomatch } = await import('picomatch');
  const glob = pattern.replace(/\/$/, '');
  const rooted = glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`;
  if (glob === '' || rooted === '') return () => false;
  const matches = picomatch(
    suffixes.map((suffix) => rooted + suffix),
    { dot: true, nonegate: true, windows: false },
  );
  return (path) => matches(path);
}

/** A pattern of `.gitattributes`, which never matches the files inside a folder that it names. */
function attributeMatcher(pattern: string): Promise<Matcher> {
  // Braces and brackets of this kind are plain characters to git.
  return compileGlob(pattern.endsWith('/') ? '' : pattern.replace(/[{}()|]/g, '\\$&'), ['']);
}

/** Gives the glob that ignores a path, if any. The last match decides, and `!` includes a path again. */
async function ignoreMatcher(globs: string[]): Promise<(path: string) => string | undefined> {
  const rules = await Promise.all(
    globs.map(async (glob) => ({
      glob,
      matches: await compileGlob(glob.replace(/^!/, ''), glob.endsWith('/') ? ['/**/*'] : ['', '/**/*']),
    })),
  );
  return (path) => {
    const glob = rules.findLast(({ matches }) => matches(path))?.glob;
    return glob?.startsWith('!') ? undefined : glob;
  };
}

/** Reads the marks of `files` from the attribute files as they were before the change. */
function attributeReader(files: FileChange[], readBefore: ReadBefore): (path: string) => Promise<Marks> {
  const fewFolders = new Set(files.flatMap(({ path }) => folderPrefixes(path))).size <= MOST_FOLDERS;
  const rulesByFolder = new Map<string, Promise<AttributeRule[]>>();

  return async (path) => {
    const marks: Marks = {};
    for (const folder of folderPrefixes(path)) {
      const rules = rulesByFolder.get(folder) ?? readBefore(`${folder}.gitattributes`).then(parseRules);
      rulesByFolder.set(folder, rules);
      for (const rule of await rules) if (rule.matches(path.slice(folder.length))) Object.assign(marks, rule.marks);
      // Over the limit, keep reading only for a marked file: a nested file may unset the mark.
      if (!fewFolders && !marks.generated && !marks.vendored) break;
    }
    return marks;
  };
}

/** From the root down: `''`, `'src/'`, `'src/cart/'`. */
function folderPrefixes(path: string): string[] {
  return ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))];
}

async function parseRules(bytes: Buffer | null): Promise<AttributeRule[]> {
  const rules: AttributeRule[] = [];
  for (const line of bytes ? readDocument(bytes).split('\n') : []) {
    const [, quoted, bare, attributes = ''] = /^\s*(?:"([^"]+)"|([^\s#]\S*))\s+(.*)/.exec(line) ?? [];
    const marks: Marks = {};
    for (const attribute of attributes.split(/\s+/)) {
      const [, sign, name, value = 'true'] = ATTRIBUTE.exec(attribute) ?? [];
      if (name === 'generated' || name === 'vendored')
        marks[name] = sign === '!' ? undefined : !sign && value === 'true';
    }
    if (Object.keys(marks).length > 0) rules.push({ matches: await attributeMatcher(quoted ?? bare ?? ''), marks });
  }
  return rules;
}

/** The files that were already generated or minified before the change, going by their text. */
async function reasonsFromContent(files: FileChange[], readBefore: ReadBefore): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  const unseen: FileChange[] = [];
  for (const file of files) {
    // A copied or renamed file would bring its marker to a path that was not generated before.
    if (file.status === 'added' || file.oldPath !== null || file.hunks.length === 0 || dropsMarker(file)) continue;
    const top = (file.hunks[0]?.lines ?? []).filter(({ oldLine }) => oldLine !== null && oldLine <= TOP_LINES);
    if (top.some(({ text }) => isMarker(text))) reasons.set(file.path, 'generated');
    else if (top.length < TOP_LINES && file.status !== 'deleted') unseen.push(file);
  }

  const weight = (file: FileChange): number =>
    replacesLongLine(file) ? Number.MAX_SAFE_INTEGER : file.added + file.removed;
  const largest = unseen
    .map((file) => ({ file, weight: weight(file) }))
    .sort((one, other) => other.weight - one.weight);
  await Promise.all(
    largest.slice(0, MOST_READS).map(async ({ file }) => {
      const before = await readBefore(file.path);
      const top = before ? readDocument(before.subarray(0, 1_000_000)).split('\n', TOP_LINES + 1) : [];
      if (top.slice(0, TOP_LINES).some(isMarker)) reasons.set(file.path, 'generated');
      else if (before && top.length <= TOP_LINES && replacesLongLine(file)) reasons.set(file.path, 'minified');
    }),
  );
  return reasons;
}

/** Whether most lines of code that the change writes, or else removes, are long and have hardly any spaces. */
function looksMinified({ added, hunks }: FileChange): boolean {
  const code = hunks
    .flatMap(({ lines }) => lines.filter(({ kind }) => kind === (added > 0 ? 'added' : 'removed')))
    .map(({ text }) => text)
    .filter((text) => text.length > WRAPPED_LINE || !/^\s*(\/\/|\/?\*|$)/.test(text));
  const dense = code.filter((text) => text.length > WRAPPED_LINE && text.split(' ').length < text.length / 10);
  return dense.length > code.length / 2;
}

function isMarker(line: string): boolean {
  return GENERATED_MARKER.test(COMMENT.exec(line.slice(0, 300))?.[1] ?? '');
}

/** A file that loses its marker is written by hand from now on. */
function dropsMarker({ status, hunks }: FileChange): boolean {
  const marked = (side: 'oldLine' | 'newLine', kind: DiffLine['kind']): boolean =>
    hunks
      .slice(0, TOP_LINES)
      .some(({ lines }) =>
        lines.some((line) => line.kind === kind && (line[side] ?? 0) <= TOP_LINES && isMarker(line.text)),
      );
  return status !== 'deleted' && marked('oldLine', 'removed') && !marked('newLine', 'added');
}

function replacesLongLine({ path, hunks }: FileChange): boolean {
  const has = (kind: DiffLine['kind']): boolean =>
    hunks.some(({ lines }) => lines.some((line) => line.kind === kind && line.text.length > MINIFIED_LINE));
  return /\.([cm]?js|css)$/.test(path) && has('removed') && has('added');
}
