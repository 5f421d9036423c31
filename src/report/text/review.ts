import { type Finding, stands } from '../../core/finding.ts';
import { linesShowingFailure } from '../../core/output/failures.ts';
import { type CheckResult, commandFromRoot, type Report } from '../../core/report.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  describeCheckStatus,
  describeExit,
  describeRequirements,
  describeScores,
  filesByReason,
  firstFew,
  standingFindings,
} from '../wording.ts';
import { indent, spaced, type TextLayout, type TextLines } from './layout.ts';
import { findingRows, setAsideFinding, shortFinding } from './short-finding.ts';
import { wholeFinding } from './whole-finding.ts';

const LISTED_ITEMS = 8;
const LISTED_PATHS = 4;
const SUMMARY_LINES = 4;

/** Everything that a review found, without its verdict. */
export function reviewBody(report: Report, layout: TextLayout): TextLines {
  const { bold } = layout.chalk;
  const standing = standingFindings(report);
  const setAside = report.findings.filter((finding) => !stands(finding));
  const takesALine = ({ severity, blocking }: Finding): boolean => severity === 'minor' && !blocking;
  const minor = findingRows(standing.filter(takesALine), layout);
  const findings = layout.verbose
    ? [...standing, ...setAside].map((finding) => wholeFinding(finding, layout))
    : [
        ...standing.filter((finding) => !takesALine(finding)).map((finding) => shortFinding(finding, layout)),
        minor.length > 0 ? [bold.yellow('minor:'), ...minor] : [],
        setAside.flatMap((finding) => setAsideFinding(finding, layout)),
      ];
  return spaced([
    ...findings,
    ...report.checks.filter(({ status }) => status === 'failed').map((check) => failedCheck(check, layout)),
    [
      ...(report.fixed ?? []).flatMap(({ path, title }) =>
        layout.field('fixed', layout.beside(`${oneLine(title)} (${verbatim(path)})`), bold.green),
      ),
      ...layout.field('change', layout.beside(report.change)),
      ...layout.field('summary', layout.beside(report.summary, SUMMARY_LINES)),
      ...requirements(report, layout),
      ...layout.field('checks', otherChecks(report, layout)),
      ...layout.field('scores', layout.beside(describeScores(report.scores))),
      ...layout.field('commands', layout.verbose ? commands(report, layout) : []),
      ...browser(report, layout),
      ...layout.field('skipped', files(report, 'skipped', layout)),
      ...layout.field('unreviewed', files(report, 'failed', layout), bold.yellow),
      ...report.notes.flatMap((note) => layout.field('note', layout.beside(note))),
      ...report.gaps.flatMap((gap) => layout.field('incomplete', layout.beside(gap), bold.yellow)),
    ],
  ]);
}

function failedCheck(check: CheckResult, layout: TextLayout): TextLines {
  return [
    layout.chalk.bold(`${layout.chalk.red('check')}: ${oneLine(check.name)} ${describeCheckStatus(check)}`),
    ...indent([
      ...layout.command(commandFromRoot(check)),
      ...layout.output(layout.verbose ? check.output : linesShowingFailure(check.output).join('\n'), 2),
      ...layout.prose(check.note ?? '', 2),
    ]),
  ];
}

function otherChecks({ checks }: Report, layout: TextLayout): TextLines {
  return checks
    .filter(({ status }) => status !== 'failed')
    .flatMap((check) => [
      ...layout.beside(`${check.name} ${describeCheckStatus(check)}${check.note ? `: ${check.note}` : ''}`),
      ...(layout.verbose ? [...layout.command(commandFromRoot(check)), ...layout.output(check.output)] : []),
    ]);
}

function requirements({ requirements }: Report, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const paints = { unmet: bold.red, unknown: bold.yellow, met: bold };
  const labels = { unmet: 'unmet', unknown: 'unverified', met: 'met' };
  const listed = requirements.filter(({ status }) => layout.verbose || status !== 'met');
  return [
    ...layout.field('required', layout.beside(describeRequirements(requirements))),
    ...listed.flatMap(({ status, text, evidence }) => {
      const lines = [...layout.beside(text), ...layout.beside(evidence, 2).map((line) => dim(line))];
      return layout.field(labels[status], lines, paints[status]);
    }),
  ];
}

function commands({ commands }: Report, layout: TextLayout): TextLines {
  return commands.flatMap(({ command, revision, ...outcome }) => [
    ...layout.command(command),
    ...layout.output(outcome.output),
    layout.chalk.dim(`${describeExit(outcome)}${revision === 'base' ? ', before the change' : ''}`),
  ]);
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
  // A gap gives the same reason, and names the files unless they are many.
  const isUntold = ([reason]: [string, string[]]): boolean =>
    layout.verbose || !report.gaps.some((gap) => gap.endsWith(`: ${reason}`));
  const groups = firstFew(
    filesByReason(report, coverage).filter(isUntold),
    layout.limit(LISTED_ITEMS),
    ([reason, paths]) => {
      return `${firstFew(paths, layout.limit(LISTED_PATHS), verbatim).join(', ')}: ${oneLine(reason)}`;
    },
  );
  return layout.beside(groups.join('\n'));
}
