// SARIF, GitLab, rdjson and annotations can only list problems, and an empty list reads as a pass.
// So whatever keeps a review from passing is turned into an entry here, once for all of them.

import type { Finding } from '../../core/finding.ts';
import { linesShowingFailure } from '../../core/output/failures.ts';
import type { LoopReport, Report } from '../../core/report.ts';
import { commandFromRoot } from '../../core/report.ts';
import { count, digest } from '../../core/text.ts';
import { manyLines, oneLine } from '../inert.ts';
import { code, line, paragraphs, prose } from '../markdown/escape.ts';
import { findingArgument, suggestedDiff } from '../markdown/finding.ts';
import {
  claimsProof,
  conclusionOf,
  describeCheckStatus,
  describeFix,
  describeProofOf,
  filesByReason,
  firstFew,
  isLoop,
  locationOf,
  NO_MODEL,
  patchLines,
  shortened,
  standingFindings,
} from '../wording.ts';

const LISTED_PATHS = 10;
const TEXT_LENGTH = 4000;

export const RUN_RULES = {
  'review-incomplete': 'Part of the review could not be finished.',
  'review-blocked': 'The review blocks the change.',
  'check-failed': 'One of the project’s checks failed.',
  'loop-escalated': 'The loop did not pass, and needs a person.',
  'no-model': NO_MODEL,
  'page-error': 'The app had an uncaught error in the browser.',
  'failed-request': 'A request of the app failed in the browser.',
} as const;

export interface Diagnostic {
  rule: string;
  level: 'error' | 'warning' | 'note';
  fingerprint: string;
  title: string;
  /** Plain text, without the title. */
  text: string;
  /** The title and the text, for a tool that shows Markdown. */
  markdown: string;
  /** For a problem with the whole run, some file of the change, since these formats need one. */
  path: string;
  /** In the changed code. Null for the whole run, a whole file, or lines that the change removed. */
  lines: { start: number; end: number } | null;
  finding: Finding | null;
}

/** Problems with the whole run come first, because hosts keep only the first few entries. */
export function diagnosticsOf(result: Report | LoopReport): Diagnostic[] {
  const { report } = conclusionOf(result);
  const files = report?.files ?? [];
  const shownAt =
    files.find(({ coverage }) => coverage === 'failed') ?? files.find(({ status }) => status !== 'deleted') ?? files[0];
  const problems = [...(isLoop(result) ? loopProblems(result) : []), ...(report ? reviewProblems(report) : [])];
  return [
    ...problems.map(({ rule, level, title, facts }, index): Diagnostic => {
      const text = shortened(manyLines(facts.join('\n')), TEXT_LENGTH) || RUN_RULES[rule];
      return {
        rule,
        level,
        // Unique to the run: a host hides what it has already seen on the target branch.
        fingerprint: digest(result.id, rule, String(index)).slice(0, 32),
        title: oneLine(title),
        text,
        markdown: paragraphs([line(title), prose(text)]),
        path: shownAt?.path ?? '.',
        lines: null,
        finding: null,
      };
    }),
    ...(report ? standingFindings(report).map(fromFinding) : []),
  ];
}

interface Problem {
  rule: keyof typeof RUN_RULES;
  level: Diagnostic['level'];
  title: string;
  facts: string[];
}

function loopProblems({ outcome, reasons }: LoopReport): Problem[] {
  if (outcome === 'pass') return [];
  return outcome === 'escalated'
    ? [{ rule: 'loop-escalated', level: 'error', title: 'The loop escalated', facts: reasons }]
    : [{ rule: 'review-incomplete', level: 'error', title: 'The loop is incomplete', facts: reasons }];
}

function reviewProblems(report: Report): Problem[] {
  const problems: Problem[] = [];
  if (report.model === null) {
    problems.push({ rule: 'no-model', level: 'note', title: 'No model reviewed this change', facts: report.notes });
  }

  const unreviewed = filesByReason(report, 'failed').map(
    ([reason, paths]) => `Not reviewed: ${firstFew(paths, LISTED_PATHS, String).join(', ')} (${reason})`,
  );
  const gaps = [
    ...new Set([...(report.verdict === 'incomplete' ? report.reasons : []), ...report.gaps, ...unreviewed]),
  ];
  if (report.verdict === 'incomplete' || gaps.length > 0) {
    problems.push({ rule: 'review-incomplete', level: 'error', title: 'The review is incomplete', facts: gaps });
  }

  const failed = report.checks.filter(({ status }) => status === 'failed');
  for (const check of failed) {
    problems.push({
      rule: 'check-failed',
      level: report.verdict === 'pass' ? 'warning' : 'error',
      title: `Check ${check.name} ${describeCheckStatus(check)}`,
      facts: [`$ ${commandFromRoot(check)}`, ...linesShowingFailure(check.output)],
    });
  }

  const explained = failed.length > 0 || standingFindings(report).some(({ blocking }) => blocking);
  if (report.verdict === 'blocked' && !explained) {
    problems.push({ rule: 'review-blocked', level: 'error', title: 'The change is blocked', facts: report.reasons });
  }
  return [...problems, ...pageProblems(report)];
}

/** One entry for each kind, so that they cannot crowd out the findings. */
function pageProblems({ browser }: Report): Problem[] {
  return (['page-error', 'failed-request'] as const).flatMap((rule): Problem[] => {
    const facts = (browser?.problems ?? []).filter(({ kind }) => kind === rule).map(({ text }) => text);
    const title = `The app had ${count(facts.length, rule.replace('-', ' '))}`;
    return facts.length > 0 ? [{ rule, level: 'warning', title, facts }] : [];
  });
}

function fromFinding(finding: Finding): Diagnostic {
  const removed = finding.side === 'old' ? `About ${locationOf(finding)}, in the code before the change.` : '';
  const hasLines = finding.side === 'new' && finding.line > 0;
  const command = finding.repro?.command;
  const facts = [
    removed,
    finding.detail,
    finding.scenario && `Scenario: ${finding.scenario}`,
    claimsProof(finding) && `Proof: ${finding.proof}, ${describeProofOf(finding)}${command ? `: ${command}` : '.'}`,
    finding.deliberate?.excused && 'A test was rewritten to expect this, so it is taken as deliberate.',
    finding.mutation && ['Mutation:', ...patchLines(finding.mutation.patch)].join('\n'),
    finding.fix && [`Fix ${describeFix(finding)}`, ...patchLines(finding.fix.patch)].join('\n'),
  ];
  return {
    rule: finding.rule,
    level: finding.blocking ? 'error' : finding.severity === 'minor' ? 'note' : 'warning',
    fingerprint: finding.id,
    title: oneLine(`${finding.severity}: ${finding.title}`),
    text: `${shortened(manyLines(facts.filter(Boolean).join('\n')), TEXT_LENGTH)}\nid: ${oneLine(finding.id)}`.trim(),
    markdown: paragraphs([
      `${finding.severity}: ${line(finding.title)}`,
      line(removed),
      findingArgument(finding),
      finding.fix && suggestedDiff(finding),
      `id ${code(finding.id)}`,
    ]),
    path: finding.path,
    lines: hasLines ? { start: finding.line, end: Math.max(finding.line, finding.endLine) } : null,
    finding,
  };
}
