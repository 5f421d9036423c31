import type { FileChange } from '../core/diff.ts';
import { encodingProblem, fromByteString, isUtf16, isUtf32, looksBinary, toUtf8 } from '../core/encoding.ts';
import { MAX_INPUT_BYTES, UsageError } from '../core/errors.ts';
import { readCommits } from './parse/commits.ts';
import { Lines } from './parse/lines.ts';
import { insideRoot } from './parse/paths.ts';
import { mixedEncodings, notADiff, sameFileTwice, utf32Diff } from './parse/refusals.ts';
import { changesType, countLines, type Section, writeSection } from './parse/section.ts';

export interface ParsedDiff {
  files: FileChange[];
  /** Names the files whose lines are not valid UTF-8. */
  notes: string[];
  /** The same change as a git patch: `a/` and `b/` prefixes, no colour, no messages, and exact content. */
  patch(): Buffer;
}

/** Reads a diff whole, or throws a UsageError that says why it cannot. Blank input has no files. */
export function parseDiff(bytes: Buffer): ParsedDiff {
  if (bytes.length > MAX_INPUT_BYTES) {
    throw new UsageError(
      'input-too-large',
      'The diff is over the limit of 50 MB.',
      'Review a smaller range, or leave out generated files: `git diff -- . ":!dist"`.',
    );
  }
  if (isUtf32(bytes)) throw utf32Diff();
  const startsAsOtherData = isUtf16(bytes) || looksBinary(bytes.subarray(0, 4));
  if (startsAsOtherData && (bytes.includes('diff --git ') || bytes.includes('\n@@ -'))) throw mixedEncodings();
  // A byte string keeps content in any encoding exact.
  const source = toUtf8(bytes).toString('latin1');
  const lines = new Lines(source.includes('\n') ? source : source.replaceAll('\r', '\n'));
  while (!lines.done && lines.text.trim() === '') lines.advance();
  if (lines.done) return { files: [], notes: [], patch: () => Buffer.alloc(0) };
  // A page may show a diff, but with its content escaped.
  if (/^\s*<(!doctype|html)/i.test(lines.text)) throw notADiff(lines);

  const commits = readCommits(lines.fork()).map((commit) => commit.map(withSafePaths));
  if (commits.length === 0) throw notADiff(lines);
  refuseStaleMoves(commits);
  const sections = commits.flat();
  return {
    files: toFiles(sections),
    notes: notesOnEncoding(sections),
    patch: () => Buffer.from(sections.map(writeSection).join(''), 'latin1'),
  };
}

function notesOnEncoding(sections: Section[]): string[] {
  const paths = sections
    .filter(({ hunks }) => hunks.some(({ lines }) => lines.some(({ text }) => text.includes('\ufffd'))))
    .filter(({ body }) => encodingProblem(Buffer.from(body?.() ?? '', 'latin1')) !== null)
    .map(({ path }) => fromByteString(path));
  return paths.length > 0 ? [`Not valid UTF-8, so read with replacement characters: ${paths.join(', ')}.`] : [];
}

function withSafePaths(section: Section): Section {
  const { path, oldPath } = section;
  return { ...section, path: insideRoot(path), oldPath: oldPath === null ? null : insideRoot(oldPath) };
}

/** If one commit edits a file and another renames or copies it, the diff has it twice, under two names. */
function refuseStaleMoves(commits: Section[][]): void {
  const changedBy = new Map(commits.flatMap((commit) => commit.map(({ path }) => [path, commit] as const)));
  for (const commit of commits) {
    for (const { oldPath } of commit) {
      if (oldPath !== null && (changedBy.get(oldPath) ?? commit) !== commit) throw sameFileTwice(oldPath);
    }
  }
}

function toFiles(sections: Section[]): FileChange[] {
  const files = new Map<string, FileChange>();
  for (const section of sections) {
    const file = toFile(section);
    const earlier = files.get(file.path);
    if (!earlier) files.set(file.path, file);
    else if (earlier.status === 'deleted' && file.status === 'added' && changesType(earlier.oldMode, file.newMode)) {
      const hunks = [...earlier.hunks, ...file.hunks];
      const binary = earlier.binary || file.binary;
      files.set(file.path, {
        ...file,
        status: 'modified',
        oldMode: earlier.oldMode,
        binary,
        hunks,
        ...countLines(hunks),
      });
    } else throw sameFileTwice(section.path);
  }
  return [...files.values()];
}

function toFile({ path, oldPath, status, binary, oldMode, newMode, hunks }: Section): FileChange {
  return {
    path: fromByteString(path),
    oldPath: oldPath === null ? null : fromByteString(oldPath),
    status,
    binary,
    ...countLines(hunks),
    oldMode,
    newMode,
    hunks,
  };
}
