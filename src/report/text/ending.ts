// The end of a report, which is what stays on the screen: what blocks, the verdict, and what to run next.

import { hasVerifiedFix } from '../../core/finding.ts';
import { blockingReasons, type LoopReport, type NextStep, type Report } from '../../core/report.ts';
import { oneLine, verbatim } from '../inert.ts';
import { conclusionOf, describeCheckStatus, isLoop, standingFindings } from '../wording.ts';
import { indent, spaced, type TextLayout, type TextLines, widthOf } from './layout.ts';
import { findingRows } from './short-finding.ts';

export const VERDICT_COLOURS = { pass: 'green', blocked: 'red', incomplete: 'yellow', escalated: 'red' } as const;

/** The reasons for a verdict that the list of what blocks does not already give. */
export function reasonsToShow(result: Report | LoopReport, { verbose }: TextLayout): string[] {
  const { reasons, report } = conclusionOf(result);
  const listed = verbose || !report ? [] : blockingReasons(report);
  return reasons.filter((reason) => !listed.includes(reason));
}

function blockers(report: Report, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const findings = standingFindings(report).filter(({ blocking }) => blocking);
  const checks = report.checks.filter(({ status }) => status === 'failed');
  const rows = [
    ...findingRows(findings, layout),
    ...indent(checks.flatMap((check) => layout.rows(oneLine(`check ${check.name} ${describeCheckStatus(check)}`), 2))),
  ];
  const legend = findings.some(hasVerifiedFix) ? dim('  (✓ has a verified fix)') : '';
  return rows.length > 0 ? [bold('Blocking') + legend, ...rows] : [];
}

/** Each command ends its line and is never broken, so that it can be copied. */
export function nextSteps(next: NextStep[], layout: TextLayout): TextLines {
  const { bold, cyan } = layout.chalk;
  const steps = next.map(({ purpose, command }) => ({ purpose: oneLine(purpose), command: verbatim(command) }));
  const width = Math.max(...steps.map(({ purpose }) => purpose.length)) + 2;
  const lines = steps.flatMap(({ purpose, command }) =>
    widthOf(command) <= layout.room(width + 2)
      ? purpose.padEnd(width) + cyan(command)
      : [purpose, `  ${cyan(command)}`],
  );
  return lines.length > 0 ? [bold('Next'), ...indent(lines)] : [];
}

function verdictLines(result: Report | LoopReport, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const { verdict, facts, spending } = conclusionOf(result);
  const word = bold[VERDICT_COLOURS[verdict]](verdict.toUpperCase());
  const margin = verdict.length + 2;
  const spent = [...spending, `run ${oneLine(result.id)}`].join(' · ');
  const counts = layout.prose(facts.join(', '), margin);
  const fitsALine = counts.length <= 1 && `${counts} · ${spent}`.length <= layout.room(margin);
  const [first, ...rest] = fitsALine ? [[...counts, dim(spent)].join(' · ')] : [...counts, dim(spent)];
  return [`${word}  ${first}`, ...indent(rest, margin)];
}

export function ending(result: Report | LoopReport, next: NextStep[], layout: TextLayout): TextLines {
  const { verdict, report } = conclusionOf(result);
  // An escalation has opened with its reasons.
  const why = verdict === 'escalated' ? [] : reasonsToShow(result, layout);
  const [first] = report && !layout.verbose ? standingFindings(report) : [];
  const inFull = first ? [{ purpose: 'Read a finding in full', command: `sreview show ${first.id}` }] : [];
  return spaced([
    report && verdict !== 'pass' ? blockers(report, layout) : [],
    [...why.flatMap((reason) => layout.prose(reason)), ...verdictLines(result, layout)],
    nextSteps(isLoop(result) ? [...inFull, ...result.next] : next, layout),
  ]);
}
