import { stands } from '../../core/finding.ts';
import type { CheckResult, LoopReport, Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  describeCheckStatus,
  describeCost,
  describeDuration,
  describeExit,
  describeScores,
  filesByReason,
  firstFew,
  NO_MODEL,
  reasonsBesidesGaps,
  shortened,
  standingFindings,
  tally,
} from '../wording.ts';
import { setAsideFinding, standingFinding } from './finding.ts';
import { indent, spaced, type TextLayout, type TextLines } from './layout.ts';

const CHECK_OUTPUT_LINES = 30;
const COMMAND_LENGTH = 64;
const LISTED_ITEMS = 8;
const LISTED_PATHS = 4;
const VERDICT_COLOURS = { pass: 'green', blocked: 'red', incomplete: 'yellow', escalated: 'red' } as const;

export function reviewText(report: Report, layout: TextLayout): TextLines {
  return spaced([
    noModelNotice(report, layout),
    reviewBody(report, layout),
    [
      ...reasonsBesidesGaps(report).flatMap((reason) => layout.prose(reason)),
      verdictLine(report.verdict, tally(report), report, layout),
    ],
  ]);
}

export function noModelNotice(report: Report, layout: TextLayout): TextLines {
  return report.model === null ? [layout.chalk.bold.yellow(NO_MODEL)] : [];
}

/** Everything that a review found, without its verdict. */
export function reviewBody(report: Report, layout: TextLayout): TextLines {
  const standing = standingFindings(report);
  const { bold, dim } = layout.chalk;
  return spaced([
    ...standing.map((finding) => standingFinding(finding, layout)),
    ...report.checks.filter(({ status }) => status === 'failed').map((check) => failedCheck(check, layout)),
    report.findings.filter((finding) => !stands(finding)).flatMap((finding) => setAsideFinding(finding, layout)),
    [
      ...layout.field('change', layout.beside(report.change)),
      ...layout.field('summary', layout.beside(report.summary)),
      ...requirements(report, layout),
      ...layout.field('checks', otherChecks(report, layout)),
      ...layout.field('scores', layout.beside(describeScores(report.scores))),
      ...layout.field('commands', commands(report, layout)),
      ...browser(report, layout),
      ...layout.field('skipped', files(report, 'skipped', layout)),
      ...layout.field('unreviewed', files(report, 'failed', layout), bold.yellow),
      ...report.notes.flatMap((note) => layout.field('note', layout.beside(note))),
      ...report.gaps.flatMap((gap) => layout.field('incomplete', layout.beside(gap), bold.yellow)),
    ],
    standing.some(({ blocking }) => blocking) ? [dim('If a finding is wrong: sreview dismiss ID --reason "…"')] : [],
  ]);
}

export function paintVerdict(verdict: keyof typeof VERDICT_COLOURS, text: string, layout: TextLayout): string {
  return layout.chalk.bold[VERDICT_COLOURS[verdict]](text);
}

export function verdictLine(
  verdict: keyof typeof VERDICT_COLOURS,
  facts: string[],
  { usage, durationMs, id }: Report | LoopReport,
  layout: TextLayout,
): string {
  const spending = layout.chalk.dim(`${describeCost(usage)} · ${describeDuration(durationMs)} · run ${oneLine(id)}`);
  return `${paintVerdict(verdict, verdict.toUpperCase(), layout)}  ${[facts.join(', '), spending].filter(Boolean).join(' · ')}`;
}

function failedCheck(check: CheckResult, layout: TextLayout): TextLines {
  return [
    layout.chalk.bold(`${layout.chalk.red('check')}: ${oneLine(check.name)} ${describeCheckStatus(check)}`),
    ...indent([
      ...layout.command(check.command),
      ...layout.output(check.output, CHECK_OUTPUT_LINES),
      ...layout.prose(check.note ?? '', 2),
    ]),
  ];
}

function otherChecks({ checks }: Report, layout: TextLayout): TextLines {
  return checks
    .filter(({ status }) => status !== 'failed')
    .flatMap((check) => [
      ...layout.beside(`${check.name} ${describeCheckStatus(check)}${check.note ? `: ${check.note}` : ''}`),
      ...(layout.verbose ? [...layout.command(check.command), ...layout.output(check.output, CHECK_OUTPUT_LINES)] : []),
    ]);
}

function requirements({ requirements }: Report, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const paints = { unmet: bold.red, unknown: bold.yellow, met: bold };
  const labels = { unmet: 'unmet', unknown: 'unverified', met: 'met' };
  const met = requirements.filter(({ status }) => status === 'met').length;
  const listed = requirements.filter(({ status }) => layout.verbose || status !== 'met');
  return [
    ...layout.field(
      'required',
      requirements.length > 0 ? [`${met} of ${count(requirements.length, 'requirement')} met`] : [],
    ),
    ...listed.flatMap(({ status, text, evidence }) =>
      layout.field(
        labels[status],
        [...layout.beside(text), ...layout.beside(evidence).map((line) => dim(line))],
        paints[status],
      ),
    ),
  ];
}

function commands({ commands }: Report, layout: TextLayout): TextLines {
  const described = firstFew(commands, layout.limit(LISTED_ITEMS), ({ command, revision, ...outcome }) => {
    const ending = layout.chalk.dim(`${describeExit(outcome)}${revision === 'base' ? ', before the change' : ''}`);
    if (layout.verbose) return [...layout.command(command), ...layout.output(outcome.output, 0), ending].join('\n');
    return `${layout.command(shortened(oneLine(command), COMMAND_LENGTH)).join('')}  ${ending}`;
  });
  return described.flatMap((lines) => lines.split('\n'));
}

function browser({ browser }: Report, layout: TextLayout): TextLines {
  if (!browser) return [];
  const limit = layout.limit(LISTED_ITEMS);
  const problems = firstFew(browser.problems, limit, ({ kind, text }) => `${kind.replace('-', ' ')}: ${oneLine(text)}`);
  return [
    ...layout.field('page', layout.beside(problems.join('\n')), layout.chalk.bold.yellow),
    ...layout.field('screenshots', firstFew(browser.screenshots, limit, verbatim)),
  ];
}

function files(report: Report, coverage: 'skipped' | 'failed', layout: TextLayout): TextLines {
  const groups = firstFew(filesByReason(report, coverage), layout.limit(LISTED_ITEMS), ([reason, paths]) => {
    return `${firstFew(paths, layout.limit(LISTED_PATHS), verbatim).join(', ')}: ${oneLine(reason)}`;
  });
  return layout.beside(groups.join('\n'));
}
