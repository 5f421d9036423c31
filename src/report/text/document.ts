import type { Finding } from '../../core/finding.ts';
import type { LoopReport, NextStep, Report } from '../../core/report.ts';
import { conclusionOf, describeHistory, isLoop, NO_MODEL } from '../wording.ts';
import { ending, nextSteps } from './ending.ts';
import { spaced, type TextLayout } from './layout.ts';
import { decision, loopBody } from './loop.ts';
import { reviewBody } from './review.ts';
import { wholeFinding } from './whole-finding.ts';

/** A review or a loop, for a terminal. */
export function terminalText(result: Report | LoopReport, layout: TextLayout, next: NextStep[] = []): string {
  const { bold } = layout.chalk;
  const history = describeHistory(result);
  const lines = spaced([
    isLoop(result) ? decision(result, layout) : [],
    history ? [bold(history)] : [],
    conclusionOf(result).report?.model === null ? [bold.yellow(NO_MODEL)] : [],
    isLoop(result) ? loopBody(result, layout) : reviewBody(result, layout),
    ending(result, next, layout),
  ]);
  return `${lines.join('\n')}\n`;
}

export function findingText(finding: Finding, layout: TextLayout, next: NextStep[] = []): string {
  return `${spaced([wholeFinding(finding, layout), nextSteps(next, layout)]).join('\n')}\n`;
}
