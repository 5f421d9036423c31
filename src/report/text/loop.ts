import type { LoopReport, LoopRound } from '../../core/report.ts';
import { decisionOf } from '../decision.ts';
import { oneLine } from '../inert.ts';
import { chosenRound, describeAttempt, disputesOf, firstFew, standingFindings, tally } from '../wording.ts';
import { reasonsToShow, VERDICT_COLOURS } from './ending.ts';
import { indent, LABEL_WIDTH, spaced, type TextLayout, type TextLines } from './layout.ts';
import { reviewBody } from './review.ts';

const LISTED_FINDINGS = 5;
const ATTEMPT_LINES = 2;
/** A round's label, and the two columns of a finding's mark or of the gap after a verdict. */
const ROUND_MARGIN = LABEL_WIDTH + 2;

/** What an escalation opens with: the person's decision, why it is theirs, and what the generator has to say. */
export function decision(loop: LoopReport, layout: TextLayout): TextLines {
  const question = decisionOf(loop);
  if (!question) return [];
  const { bold } = layout.chalk;
  return [
    ...layout.prose(`Your decision: ${question}`).map((line) => bold(line)),
    ...indent(reasonsToShow(loop, layout).flatMap((reason) => layout.prose(reason, 2))),
    ...indent(disputes(loop, layout)),
  ];
}

export function loopBody(loop: LoopReport, layout: TextLayout): TextLines {
  const best = chosenRound(loop);
  const hasChoice = loop.outcome !== 'pass' && loop.rounds.length > 1;
  return spaced([
    loop.rounds.flatMap((round) => roundText(round, round === best, hasChoice, layout)),
    best && best.report.verdict !== 'pass' ? [layout.chalk.bold.underline(`What stands in round ${best.round}`)] : [],
    best ? reviewBody(best.report, layout) : [],
    loop.outcome === 'incomplete' ? disputes(loop, layout) : [],
  ]);
}

/** The best round's findings are given in full below, so they are not listed here. */
function roundText(round: LoopRound, isBest: boolean, isOneOfSeveral: boolean, layout: TextLayout): TextLines {
  const { bold, dim, red } = layout.chalk;
  const { report } = round;
  const blocking = standingFindings(report).filter((finding) => finding.blocking && !isBest);
  const found = firstFew(blocking, layout.limit(LISTED_FINDINGS), ({ id, title, held }) => {
    const text = layout.rows(oneLine(`${id} ${held ? '(still open) ' : ''}${title}`), ROUND_MARGIN).join('');
    return `${red('✗')} ${text}`;
  });
  const verdict = report.verdict + (isBest && isOneOfSeveral ? ' (best)' : '');
  const counts = layout.rows(tally(report).join(', '), ROUND_MARGIN + verdict.length).join('');
  return layout.field(`round ${round.round}`, [
    `${bold[VERDICT_COLOURS[report.verdict]](verdict)}  ${dim(counts)}`,
    ...layout.beside(describeAttempt(round), ATTEMPT_LINES),
    ...found,
  ]);
}

function disputes(loop: LoopReport, layout: TextLayout): TextLines {
  return disputesOf(loop).flatMap(({ id, title, reason }) => [
    ...layout.prose(oneLine(`The generator disputes ${title ? `"${title}" (${id})` : id || 'this'}:`), 2),
    ...indent(layout.prose(reason, 4)),
  ]);
}
