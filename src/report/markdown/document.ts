import { type Finding, stands } from '../../core/finding.ts';
import { linesShowingFailure } from '../../core/output/failures.ts';
import type { CheckResult, LoopReport, Report } from '../../core/report.ts';
import { commandFromRoot } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { decisionOf } from '../decision.ts';
import { verbatim } from '../inert.ts';
import {
  chosenRound,
  conclusionOf,
  describeAttempt,
  describeCheckStatus,
  describeExit,
  describeHistory,
  describeProofOf,
  describeRequirements,
  describeScores,
  disputesOf,
  filesByReason,
  firstFew,
  isLoop,
  locationOf,
  NO_MODEL,
  standingFindings,
  tally,
} from '../wording.ts';
import { code, codeBlock, folded, line, paragraphs, prose } from './escape.ts';
import { findingArgument, findingFacts, findingHeading, quotedCode, suggestedDiff, transcript } from './finding.ts';

export interface MarkdownSection {
  full: string;
  /** What to show where there is no room for all of it. */
  brief?: string;
  /** The content is also shown elsewhere, so this section is shortened first. */
  repeated?: boolean;
}

/** GitHub drops a job summary of more than 1 MiB, and others may write to the same one. */
const SUMMARY_BYTES = 900_000;
const NOTICE_BYTES = 200;
const LISTED_ITEMS = 20;
const LISTED_PATHS = 10;
const MARKS = { pass: '✅', blocked: '❌', incomplete: '⚠️', escalated: '✋' } as const;
const IF_WRONG = 'If a finding is wrong: `sreview dismiss ID --reason "…"`, or in CI `--dismiss ID`';

export function markdown(result: Report | LoopReport): string {
  return `${withinLimit(sectionsOf(result, new Set(), IF_WRONG), SUMMARY_BYTES)}\n`;
}

export const findingMarkdown = (finding: Finding): string => `${standingFinding(finding, false).full}\n`;

/** The findings in `inline` have a comment of their own beside the code, so here they are folded. */
export function sectionsOf(
  result: Report | LoopReport,
  inline: ReadonlySet<Finding>,
  ifWrong: string,
): MarkdownSection[] {
  const { verdict, facts, reasons, spending, report } = conclusionOf(result);
  const summary = line([facts.join(', '), ...spending].filter(Boolean).join(' · '));
  const body = report ? reviewBody(report, inline, ifWrong) : [];
  const history = describeHistory(result);
  const decision = isLoop(result) ? decisionOf(result) : '';
  return [
    { full: history && `**${history}**` },
    { full: report?.model === null ? `**${NO_MODEL}**` : '' },
    { full: paragraphs([`## ${MARKS[verdict]} sreview: ${verdict}`, `${summary} · run ${code(result.id)}`]) },
    { full: decision && `**Your decision:** ${line(decision)}` },
    { full: list(reasons, line) },
    ...(isLoop(result) ? loopSections(result, body) : body),
  ];
}

function loopSections(loop: LoopReport, bestReview: MarkdownSection[]): MarkdownSection[] {
  const best = chosenRound(loop);
  const rounds = list(loop.rounds, (round) => {
    const facts = [round.report.verdict, ...tally(round.report)].join(', ');
    return `**Round ${round.round}${round === best ? ' (best)' : ''}:** ${facts}. ${line(describeAttempt(round))}`;
  });
  const disputes = list(disputesOf(loop), ({ id, title, reason }) => `${code(id)} ${line(title)}: ${line(reason)}`);
  const next = loop.next.map(({ purpose, command }) => paragraphs([line(purpose), codeBlock([verbatim(command)])]));
  return [
    titled('Rounds', rounds),
    ...bestReview,
    titled('The generator disputes', loop.outcome === 'pass' ? '' : disputes),
    titled('Next', paragraphs(next)),
  ];
}

function reviewBody(report: Report, inline: ReadonlySet<Finding>, ifWrong: string): MarkdownSection[] {
  const standing = standingFindings(report);
  const failed = report.checks.filter(({ status }) => status === 'failed');
  const open = report.requirements.filter(({ status }) => status !== 'met');
  const unmet = list(open, ({ status, text, evidence }) => `**${status}:** ${line(text)} (${line(evidence)})`);
  const problems = list(report.browser?.problems ?? [], ({ kind, text }) => `${kind.replace('-', ' ')}: ${code(text)}`);
  const setAside = report.findings.filter((finding) => !stands(finding));
  return [
    titled('⚠️ The review is incomplete', list(report.gaps, line)),
    titled('⚠️ Not reviewed', files(report, 'failed')),
    { full: prose(report.summary), brief: line(report.summary) },
    ...failed.map(failedCheck),
    ...standing.map((finding) => standingFinding(finding, inline.has(finding))),
    titled(
      'Fixed',
      list(report.fixed ?? [], ({ path, title }) => `${code(path)} ${line(title)}`),
    ),
    titled('Requirements not shown to be met', unmet),
    titled('Page problems', problems),
    titled('Notes', list(report.notes, line)),
    foldedSection('Refuted or dismissed, so not standing', list(setAside, setAsideFinding)),
    foldedSection('Skipped files', files(report, 'skipped')),
    foldedSection('Commands that the reviewer ran', commands(report)),
    foldedSection('What was reviewed, checks and scores', reviewDetails(report)),
    { full: standing.some(({ blocking }) => blocking) ? ifWrong : '' },
  ];
}

function standingFinding(finding: Finding, isInline: boolean): MarkdownSection {
  const brief = paragraphs([`### ${findingHeading(finding)}`, findingFacts(finding)]);
  const body = paragraphs([quotedCode(finding), findingArgument(finding), suggestedDiff(finding)]);
  const full = paragraphs([brief, isInline ? folded('Commented on in the diff', body) : body]);
  return { brief, full, repeated: isInline };
}

function failedCheck(check: CheckResult): MarkdownSection {
  const brief = `### Check ${code(check.name)} ${describeCheckStatus(check)}`;
  const run = codeBlock(transcript(commandFromRoot(check), check.output, linesShowingFailure(check.output)));
  return { brief, full: paragraphs([brief, run, prose(check.note ?? '')]) };
}

function setAsideFinding(finding: Finding): string {
  const why =
    finding.dismissed === null ? `refuted: ${describeProofOf(finding)}` : `dismissed: ${line(finding.dismissed)}`;
  return `${code(locationOf(finding))} ${line(finding.title)} (${why})`;
}

function files(report: Report, coverage: 'skipped' | 'failed'): string {
  return list(
    filesByReason(report, coverage),
    ([reason, paths]) => `${firstFew(paths, LISTED_PATHS, code).join(', ')}: ${line(reason)}`,
  );
}

function commands(report: Report): string {
  return paragraphs(
    firstFew(report.commands, LISTED_ITEMS, ({ command, revision, ...outcome }) => {
      const ending = `# ${describeExit(outcome)}${revision === 'base' ? ', before the change' : ''}`;
      return codeBlock([...transcript(command, outcome.output), ending]);
    }),
  );
}

function reviewDetails({ change, model, checks, requirements, scores }: Report): string {
  const scored = describeScores(scores);
  const details = [
    `Change: ${line(change)}`,
    model === null ? '' : `Reviewer: ${code(model)}`,
    scored && `Scores: ${scored}`,
    describeRequirements(requirements),
    ...checks.map((check) =>
      `Check ${code(check.name)} ${describeCheckStatus(check)}. ${line(check.note ?? '')}`.trim(),
    ),
  ];
  return list(details.filter(Boolean), String);
}

function list<Item>(items: Item[], describe: (item: Item) => string): string {
  return firstFew(items, LISTED_ITEMS, describe)
    .map((item) => `- ${item}`)
    .join('\n');
}

function titled(title: string, body: string): MarkdownSection {
  return { full: body && `### ${title}\n\n${body}`, brief: `### ${title}` };
}

function foldedSection(label: string, body: string): MarkdownSection {
  return { full: body && folded(label, body), brief: '' };
}

/**
 * Joins sections within a size limit. Every section is given its brief form before any is given its full one,
 * and earlier sections go first. Only whole sections are cut, so no code block is ever left open.
 */
export function withinLimit(sections: MarkdownSection[], limitBytes: number): string {
  const size = (text: string): number => Buffer.byteLength(text) + 2;
  const wanted = sections.filter(({ full }) => full);
  let room = limitBytes - NOTICE_BYTES;
  const take = (bytes: number): boolean => {
    if (bytes > room) return false;
    room -= bytes;
    return true;
  };

  const kept = wanted.filter(({ full, brief = full }) => take(size(brief)));
  const byNeed = [...kept.filter(({ repeated }) => !repeated), ...kept.filter(({ repeated }) => repeated)];
  const whole = new Set(byNeed.filter(({ full, brief = full }) => take(size(full) - size(brief))));
  const shown = kept.map((section) => (whole.has(section) ? section.full : (section.brief ?? '')));
  const cut = wanted.length - whole.size;
  const notice = `_To fit a size limit, ${count(cut, 'section was', 'sections were')} shortened or left out. \`--format json\` has everything._`;
  return paragraphs([...shown, cut > 0 && notice]);
}
