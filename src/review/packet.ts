import { isCodePath } from '../change/file-kinds.ts';
import { formatNumbered } from '../change/format.ts';
import { describeCheck, summarised } from '../checks/commands/describe.ts';
import type { FileChange } from '../core/diff.ts';
import { languageName } from '../core/language.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { CheckResult } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { printable } from '../core/text.ts';
import type { Document } from '../rules/criteria.ts';

/** Changed lines of source, without tests or docs. */
const SMALL_CHANGE_LINES = 60;
const BRIEFS = 3;
const MAX_LISTED_FILES = 400;
/** In a small window, the list of files must not crowd out the diff. */
const WINDOW_TOKENS_PER_LISTED_FILE = 200;

/**
 * All that a reviewer may know: the diff, the criteria and the test output. There is no room here, on purpose, for the
 * generator's words, branch names, the round's number or an earlier review. Commit messages and a pull request's text
 * come only as requirements, where the user asks for that.
 */
export interface PacketSource {
  files: FileChange[];
  /** Why some of `files` are shown to no reviewer, by path. */
  skipped: Map<string, string>;
  /** In tokens, where the user has stated it. */
  contextWindow?: number | undefined;
  criteria: Document[];
  requirements: Document[];
  /** The tag of the language for the reviewer's prose. */
  language?: string | undefined;
  /** Set where only some files are reviewed: the paths that chose them. */
  paths?: string[] | undefined;
  checks: CheckResult[];
  /** What sreview saw when it ran the change. */
  observations: string[];
  isSelfReview?: boolean | undefined;
  abilities: { look: boolean; prove: boolean; appUrl: string | null; installed: string[] };
  /** Independent conversations for each part. */
  reviewers: number;
}

/** What one reviewer is to judge. `open` holds the user's own words. */
export type PartAssignment =
  | {
      kind: 'whole' | 'part';
      files: FileChange[] /** Counted from 0. The first has no special brief. */;
      reviewer?: number;
    }
  | { kind: 'settle'; files: FileChange[]; open: string[] };

const oneLine = (text: string): string => printable(text).replaceAll('\n', '\\n');

function documents(list: Document[], whenEmpty: string): string {
  const sections = list.flatMap(({ name, text, isByAuthor }) => [
    `${oneLine(name)}:\n${fence(text)}`,
    ...(isByAuthor ? [prompt('review/aim#authors-words')] : []),
  ]);
  return sections.join('\n\n') || prompt(whenEmpty);
}

/** Without line counts, so that an edit to one part leaves the other parts' packets, and their cache, as they were. */
function fileList({ files, skipped, contextWindow = Infinity }: PacketSource): string {
  const most = Math.min(MAX_LISTED_FILES, Math.floor(contextWindow / WINDOW_TOKENS_PER_LISTED_FILE));
  const lines = files.slice(0, most).map((file) => {
    const reason = skipped.get(file.path);
    const facts = [
      file.status !== 'modified' && file.status,
      reason && prompt('review/labels#not-shown', { reason }),
    ].filter(Boolean);
    return facts.length > 0 ? `${oneLine(file.path)} (${facts.join('; ')})` : oneLine(file.path);
  });
  if (files.length > lines.length)
    lines.push(prompt('review/labels#more-files', { more: files.length - lines.length }));
  return fence(lines.join('\n'));
}

function systemPrompt({ abilities: { look, prove, appUrl }, isSelfReview, language }: PacketSource): string {
  const abilities = [
    prompt(look ? 'review/can-look' : 'review/cannot-look'),
    prompt(prove ? 'review/can-prove' : 'review/cannot-prove'),
    ...(appUrl ? [prompt('browser/guide', { url: appUrl })] : []),
    ...(language ? [prompt('review/aim#language', { language: languageName(language) ?? language })] : []),
  ];
  return `${prompt('review/system', { role: prompt(isSelfReview ? 'calibrate/self-role' : 'review/role'), abilities: abilities.join('\n\n') })}\n`;
}

/** How hard to look, by the size of the part, and where. */
function directionsFor(assignment: PartAssignment, { look, prove }: PacketSource['abilities']): string[] {
  if (assignment.kind === 'settle') return [];
  const { files, reviewer = 0 } = assignment;
  const lines = files
    .filter(({ path }) => isCodePath(path) || isNotebook(path))
    .reduce((sum, { added, removed }) => sum + added + removed, 0);
  const isLarge = lines > SMALL_CHANGE_LINES;
  return [
    ...(isLarge ? [prompt('review/effort#large')] : look ? [prompt('review/effort#small')] : []),
    ...(isLarge && look && prove ? [prompt('review/effort#compare')] : []),
    ...(reviewer > 0 ? [prompt(`review/briefs#${((reviewer - 1) % BRIEFS) + 1}`)] : []),
  ];
}

export function buildPacket(source: PacketSource, assignment: PartAssignment): Packet {
  const testOutput = [...source.checks.map(summarised).map(describeCheck), ...source.observations];
  const { prove, installed } = source.abilities;
  const tools =
    prove &&
    prompt('review/labels#installed', {
      installed: installed.map(oneLine).join(', ') || prompt('review/labels#nothing-installed'),
    });
  const shared = prompt('review/shared', {
    criteria: documents(source.criteria, 'review/no-criteria'),
    requirements: documents(source.requirements, 'review/no-requirements'),
    testOutput: [testOutput.join('\n\n') || prompt('review/no-tests'), tools].filter(Boolean).join('\n\n'),
    files: fileList(source),
  });
  const part = prompt(`review/${assignment.kind}`, {
    diff: fence(assignment.files.map(formatNumbered).join('\n'), 'diff'),
    open: assignment.kind === 'settle' ? fence(assignment.open.join('\n')) : '',
  });
  return {
    system: systemPrompt(source),
    shared: `${shared}\n\n`,
    part: `${[part, ...(source.paths ? [prompt('review/aim#paths')] : []), ...directionsFor(assignment, source.abilities)].join('\n\n')}\n`,
  };
}
