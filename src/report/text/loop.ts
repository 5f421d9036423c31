import type { LoopReport, LoopRound } from '../../core/report.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  chosenRound,
  describeAttempt,
  disputesOf,
  firstFew,
  locationOf,
  loopTally,
  standingFindings,
  tally,
} from '../wording.ts';
import { indent, spaced, type TextLayout, type TextLines } from './layout.ts';
import { noModelNotice, paintVerdict, reviewBody, verdictLine } from './review.ts';

const LISTED_FINDINGS = 5;

export function loopText(loop: LoopReport, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const best = chosenRound(loop);
  const passed = loop.outcome === 'pass';
  const next = loop.next.flatMap(({ purpose, command }) => [dim(oneLine(purpose)), `  ${verbatim(command)}`]);
  return spaced([
    best ? noModelNotice(best.report, layout) : [],
    loop.rounds.flatMap((round) => roundText(round, !passed && round === best, layout)),
    best && best.report.verdict !== 'pass' ? [bold.underline(`What still stands in round ${best.round}`)] : [],
    best ? reviewBody(best.report, layout) : [],
    passed ? [] : disputes(loop, layout),
    next.length > 0 ? [bold.underline('Next'), ...indent(next)] : [],
    [
      ...loop.reasons.flatMap((reason) => layout.prose(reason)),
      verdictLine(loop.outcome, loopTally(loop), loop, layout),
    ],
  ]);
}

function roundText(round: LoopRound, best: boolean, layout: TextLayout): TextLines {
  const { report } = round;
  const blocking = standingFindings(report).filter((finding) => finding.blocking);
  const found = firstFew(blocking, layout.limit(LISTED_FINDINGS), (finding) => {
    const facts = `${verbatim(locationOf(finding))}, ${finding.held ? 'held from an earlier round' : finding.proof}`;
    return `${layout.chalk.red('✗')} ${oneLine(finding.title)} ${layout.chalk.dim(`(${facts})`)}`;
  });
  const verdict = paintVerdict(report.verdict, report.verdict, layout) + (best ? layout.chalk.bold(' (best)') : '');
  return layout.field(`round ${round.round}`, [
    `${verdict}  ${layout.chalk.dim(tally(report).join(', '))}`,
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
