import { stands } from '../../core/finding.ts';
import type { CheckResult, LoopReport, LoopRound, Report } from '../../core/report.ts';
import { commandFromRoot } from '../../core/report.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  chosenRound,
  conclusionOf,
  describeAttempt,
  describeCheckStatus,
  describeExit,
  describeHistory,
  describeRequirements,
  describeScores,
  disputesOf,
  filesByReason,
  firstFew,
  isLoop,
  locationOf,
  NO_MODEL,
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
const LISTED_FINDINGS = 5;
const VERDICT_COLOURS = { pass: 'green', blocked: 'red', incomplete: 'yellow', escalated: 'red' } as const;

/** A review or a loop, for a terminal. */
export function terminalText(result: Report | LoopReport, layout: TextLayout): string {
  const { bold, dim } = layout.chalk;
  const { verdict, facts, reasons, spending, report } = conclusionOf(result);
  const summary = [facts.join(', '), dim([...spending, `run ${oneLine(result.id)}`].join(' · '))].filter(Boolean);
  const verdictLine = `${bold[VERDICT_COLOURS[verdict]](verdict.toUpperCase())}  ${summary.join(' · ')}`;
  const history = describeHistory(result);
  const lines = spaced([
    history ? [bold(history)] : [],
    report?.model === null ? [bold.yellow(NO_MODEL)] : [],
    isLoop(result) ? loopBody(result, layout) : reviewBody(result, layout),
    [...reasons.flatMap((reason) => layout.prose(reason)), verdictLine],
  ]);
  return `${lines.join('\n')}\n`;
}

/** Everything that a review found, without its verdict. */
function reviewBody(report: Report, layout: TextLayout): TextLines {
  const standing = standingFindings(report);
  const { bold, dim } = layout.chalk;
  return spaced([
    ...standing.map((finding) => standingFinding(finding, layout)),
    ...report.checks.filter(({ status }) => status === 'failed').map((check) => failedCheck(check, layout)),
    report.findings.filter((finding) => !stands(finding)).flatMap((finding) => setAsideFinding(finding, layout)),
    [
      ...(report.fixed ?? []).flatMap(({ path, title }) =>
        layout.field('fixed', layout.beside(`${oneLine(title)} (${verbatim(path)})`), bold.green),
      ),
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
    standing.some(({ fix, deliberate }) => fix?.status === 'verified' && !deliberate?.excused)
      ? [dim('To apply the verified fixes: sreview fix')]
      : [],
    standing.some(({ blocking }) => blocking) ? [dim('If a finding is wrong: sreview dismiss ID --reason "…"')] : [],
  ]);
}

function failedCheck(check: CheckResult, layout: TextLayout): TextLines {
  return [
    layout.chalk.bold(`${layout.chalk.red('check')}: ${oneLine(check.name)} ${describeCheckStatus(check)}`),
    ...indent([
      ...layout.command(commandFromRoot(check)),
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
      ...(layout.verbose
        ? [...layout.command(commandFromRoot(check)), ...layout.output(check.output, CHECK_OUTPUT_LINES)]
        : []),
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
      const lines = [...layout.beside(text), ...layout.beside(evidence).map((line) => dim(line))];
      return layout.field(labels[status], lines, paints[status]);
    }),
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

function loopBody(loop: LoopReport, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const best = chosenRound(loop);
  const passed = loop.outcome === 'pass';
  const next = loop.next.flatMap(({ purpose, command }) => [dim(oneLine(purpose)), `  ${verbatim(command)}`]);
  return spaced([
    loop.rounds.flatMap((round) => roundText(round, !passed && round === best, layout)),
    best && best.report.verdict !== 'pass' ? [bold.underline(`What still stands in round ${best.round}`)] : [],
    best ? reviewBody(best.report, layout) : [],
    passed ? [] : disputes(loop, layout),
    next.length > 0 ? [bold.underline('Next'), ...indent(next)] : [],
  ]);
}

function roundText(round: LoopRound, best: boolean, layout: TextLayout): TextLines {
  const { bold, dim, red } = layout.chalk;
  const { report } = round;
  const blocking = standingFindings(report).filter((finding) => finding.blocking);
  const found = firstFew(blocking, layout.limit(LISTED_FINDINGS), (finding) => {
    const facts = `${verbatim(locationOf(finding))}, ${finding.held ? 'held from an earlier round' : finding.proof}`;
    return `${red('✗')} ${oneLine(finding.title)} ${dim(`(${facts})`)}`;
  });
  const verdict = bold[VERDICT_COLOURS[report.verdict]](report.verdict) + (best ? bold(' (best)') : '');
  return layout.field(`round ${round.round}`, [
    `${verdict}  ${dim(tally(report).join(', '))}`,
    ...layout.beside(describeAttempt(round)),
    ...found,
  ]);
}

function disputes(loop: LoopReport, layout: TextLayout): TextLines {
  const lines = disputesOf(loop).flatMap(({ id, title, reason }) => [
    layout.chalk.bold(oneLine(title ? `${title} (${id})` : id)),
    ...indent(layout.prose(reason, 4)),
  ]);
  return lines.length > 0 ? [layout.chalk.bold.underline('The generator disputes'), ...indent(lines)] : [];
}
