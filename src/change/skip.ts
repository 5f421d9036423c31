import { posix } from 'node:path';
import type { FileChange } from '../core/diff.ts';
import { isCodePath } from './file-kinds.ts';
import { attributeReader, type Marks, type ReadBefore } from './skip/attributes.ts';
import { looksMinified, reasonsFromContent } from './skip/content.ts';
import { ignoreMatcher } from './skip/globs.ts';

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
  context: { ignore: string[]; readBefore: ReadBefore },
): Promise<Map<string, string>> {
  const readBefore: ReadBefore = (path) => context.readBefore(path);
  const ignoredBy = await ignoreMatcher(context.ignore);
  const marksOf = attributeReader(
    files.map(({ path }) => path),
    readBefore,
  );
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
  const undecided: FileChange[] = [];
  await Promise.all(
    files.map(async (file) => {
      const origin = file.status === 'added' ? deletedByName.get(posix.basename(file.path)) : file.oldPath;
      const reason = await reasonFor(file.path, file);
      if (reason && (!origin || (await reasonFor(origin, file)))) reasons.set(file.path, reason);
      else if (file.binary && file.hunks.length === 0 && !hidesCode(file)) reasons.set(file.path, 'binary');
    }),
  );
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
