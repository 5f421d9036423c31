import { type Finding, stands } from '../../core/finding.ts';
import type { CheckResult, LoopReport, Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { verbatim } from '../inert.ts';
import {
  chosenRound,
  describeAttempt,
  describeCheckStatus,
  describeCost,
  describeDuration,
  describeExit,
  describeScores,
  disputesOf,
  filesByReason,
  firstFew,
  isLoop,
  locationOf,
  loopTally,
  NO_MODEL,
  PROOF_WORDS,
  reasonsBesidesGaps,
  standingFindings,
  tally,
} from '../wording.ts';
import { bullets, code, codeBlock, folded, line, paragraphs, prose } from './escape.ts';
import { findingArgument, findingFacts, findingHeading, quotedCode, suggestedDiff, transcript } from './finding.ts';
import { type MarkdownSection, withinLimit } from './within-limit.ts';

/** GitHub drops a job summary of more than 1 MiB, and others may write to the same one. */
const SUMMARY_BYTES = 900_000;
const LISTED_ITEMS = 20;
const LISTED_PATHS = 10;
const MARKS = { pass: '✅', blocked: '❌', incomplete: '⚠️', escalated: '✋' } as const;
const IF_WRONG = 'If a finding is wrong: `sreview dismiss ID --reason "…"`, or in CI `--dismiss ID`';

export function markdown(result: Report | LoopReport): string {
  return `${withinLimit(isLoop(result) ? loopSections(result) : reviewSections(result, new Set()), SUMMARY_BYTES)}\n`;
}

/** The findings in `inline` have a comment of their own beside the code, so here they are folded. */
export function reviewSections(
  report: Report,
  inline: ReadonlySet<Finding>,
  ifWrong: string = IF_WRONG,
): MarkdownSection[] {
  return [
    { full: noModelNotice(report) },
    { full: verdictHeading(report.verdict, tally(report), report) },
    { full: list(reasonsBesidesGaps(report), line) },
    ...reviewBody(report, inline, ifWrong),
  ];
}

function loopSections(loop: LoopReport): MarkdownSection[] {
  const best = chosenRound(loop);
  const rounds = list(loop.rounds, (round) => {
    const facts = [round.report.verdict, ...tally(round.report)].join(', ');
    return `**Round ${round.round}${round === best ? ' (best)' : ''}:** ${facts}. ${line(describeAttempt(round))}`;
  });
  const disputes = list(disputesOf(loop), ({ id, title, reason }) => `${code(id)} ${line(title)}: ${line(reason)}`);
  const next = loop.next.map(({ purpose, command }) => paragraphs([line(purpose), codeBlock([verbatim(command)])]));
  return [
    { full: best ? noModelNotice(best.report) : '' },
    { full: verdictHeading(loop.outcome, loopTally(loop), loop) },
    { full: list(loop.reasons, line) },
    titled('Rounds', rounds),
    ...(best ? reviewBody(best.report, new Set(), IF_WRONG) : []),
    titled('The generator disputes', loop.outcome === 'pass' ? '' : disputes),
    titled('Next', paragraphs(next)),
  ];
}

function noModelNotice(report: Report): string {
  return report.model === null ? `**${NO_MODEL}**` : '';
}

function verdictHeading(verdict: keyof typeof MARKS, facts: string[], result: Report | LoopReport): string {
  const spending = [describeCost(result.usage), describeDuration(result.durationMs)];
  const summary = line([facts.join(', '), ...spending].filter(Boolean).join(' · '));
  return paragraphs([`## ${MARKS[verdict]} sreview: ${verdict}`, `${summary} · run ${code(result.id)}`]);
}

function reviewBody(report: Report, inline: ReadonlySet<Finding>, ifWrong: string): MarkdownSection[] {
  const standing = standingFindings(report);
  const failed = report.checks.filter(({ status }) => status === 'failed');
  const open = report.requirements.filter(({ status }) => status !== 'met');
  return [
    titled('⚠️ The review is incomplete', list(report.gaps, line)),
    titled('⚠️ Not reviewed', files(report, 'failed')),
    { full: prose(report.summary), brief: line(report.summary) },
    ...failed.map(failedCheck),
    ...standing.map((finding) => standingFinding(finding, inline.has(finding))),
    titled(
      'Requirements not shown to be met',
      list(open, ({ status, text, evidence }) => `**${status}:** ${line(text)} (${line(evidence)})`),
    ),
    titled(
      'Page problems',
      list(report.browser?.problems ?? [], ({ kind, text }) => `${kind.replace('-', ' ')}: ${code(text)}`),
    ),
    titled('Notes', list(report.notes, line)),
    aside('Refuted or dismissed, so not standing', setAsideFindings(report)),
    aside('Skipped files', files(report, 'skipped')),
    aside('Commands that the reviewer ran', commands(report)),
    aside('What was reviewed, checks and scores', reviewDetails(report)),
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
  return {
    brief,
    full: paragraphs([brief, codeBlock(transcript(check.command, check.output)), prose(check.note ?? '')]),
  };
}

function setAsideFindings(report: Report): string {
  return list(
    report.findings.filter((finding) => !stands(finding)),
    (finding) => {
      const why =
        finding.dismissed === null ? `refuted: ${PROOF_WORDS.refuted}` : `dismissed: ${line(finding.dismissed)}`;
      return `${code(locationOf(finding))} ${line(finding.title)} (${why})`;
    },
  );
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
  const met = requirements.filter(({ status }) => status === 'met').length;
  const scored = describeScores(scores);
  return list(
    [
      `Change: ${line(change)}`,
      model === null ? '' : `Reviewer: ${code(model)}`,
      scored && `Scores: ${scored}`,
      requirements.length > 0 ? `${met} of ${count(requirements.length, 'requirement')} met` : '',
      ...checks.map((check) =>
        `Check ${code(check.name)} ${describeCheckStatus(check)}. ${line(check.note ?? '')}`.trim(),
      ),
    ].filter(Boolean),
    (item) => item,
  );
}

function list<Item>(items: Item[], describe: (item: Item) => string): string {
  return bullets(firstFew(items, LISTED_ITEMS, describe));
}

function titled(title: string, body: string): MarkdownSection {
  return { full: body && `### ${title}\n\n${body}`, brief: `### ${title}` };
}

function aside(label: string, body: string): MarkdownSection {
  return { full: body && folded(label, body), brief: '' };
}
