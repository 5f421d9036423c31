// Wording and groupings shared by all formats. The results are untrusted text, which each format must escape.

import { type CommandOutcome, type Finding, hasVerifiedFix, SEVERITIES, stands } from '../core/finding.ts';
import { withoutNoise } from '../core/output/noise.ts';
import {
  type CheckResult,
  describeCost,
  type FileReport,
  type LoopReport,
  type LoopRound,
  type Report,
} from '../core/report.ts';
import { count, squeeze } from '../core/text.ts';

export const NO_MODEL = 'No model reviewed this change.';

const PROOF_WORDS: Record<Finding['proof'], string> = {
  regression: 'the repro passes before the change and fails after it',
  reproduced: 'the repro fails on the change',
  refuted: 'the repro passes on the change',
  unproven: 'no run confirmed it',
};

const CHECK_WORDS = {
  passed: 'passed',
  excused: 'failed only in tests that are known to fail',
  'not-run': 'was not run',
  supplied: 'was read from supplied output',
};

const WEAK_TEST_WORDS: Partial<typeof PROOF_WORDS> = {
  reproduced: 'the checks pass with the mutation, and the repro catches it',
  refuted: 'the checks catch the mutation',
};

const FIX_WORDS = {
  verified: 'the repro passes with it',
  failed: 'do not use it as it is',
  untried: 'no repro was run with it',
};

export const describeProofOf = ({ proof, mutation }: Finding): string =>
  (mutation && WEAK_TEST_WORDS[proof]) || PROOF_WORDS[proof];

/** A fix's status and what that means, or '' where there is no fix. */
export function describeFix({ fix, mutation }: Finding): string {
  if (!fix) return '';
  const meaning =
    mutation && fix.status === 'verified' ? 'the checks catch the mutation with it' : FIX_WORDS[fix.status];
  return `${fix.status}: ${meaning}.${fix.note ? ` ${fix.note}` : ''}`;
}

/** What the two runs of a repro were on: the one that should pass, then the one that should fail. */
export const sidesOf = ({ mutation }: Finding): [string, string] =>
  mutation ? ['on the change', 'with the mutation'] : ['before the change', 'after the change'];

/** The sentences that qualify a finding's proof. */
export function remarksOn({ held, repro, mutation, deliberate, twins = [] }: Finding): string[] {
  const rewritten = deliberate && `The change rewrote ${deliberate.path}:${deliberate.line} to expect this`;
  const intent = deliberate?.excused ? 'so it is taken as deliberate' : 'which does not excuse it here';
  const others = twins.map(({ title, path, line }) => `Also proven as "${title}" at ${path}:${line}.`);
  return [held && HELD, repro?.note, mutation?.note, rewritten && `${rewritten}, ${intent}.`, ...others].filter(
    (remark) => typeof remark === 'string',
  );
}

/** Each file of a patch, with its hunks' lines. */
export function filesOfPatch(patch: string): { path: string; lines: string[] }[] {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .map((file) => ({
      path: /^\+\+\+ "?b\/(.*?)"?\t?$/m.exec(file)?.[1] ?? '',
      lines: linesOf(file.slice(file.search(/^@@/m))),
    }));
}

/** A patch without git's headers, but for each file's name. */
export const patchLines = (patch: string): string[] =>
  filesOfPatch(patch).flatMap(({ path, lines }) => [path, ...lines]);

/** The fix, or else the suggestion as if it were one. */
export function proposedEdits({ fix, suggestion, quote, path }: Finding): ReturnType<typeof filesOfPatch> {
  if (fix || suggestion === null) return filesOfPatch(fix?.patch ?? '');
  return [
    { path, lines: [...linesOf(quote).map((line) => `-${line}`), ...linesOf(suggestion).map((line) => `+${line}`)] },
  ];
}

const HELD = 'Proven earlier, and its repro does not pass yet.';

export function isLoop(result: Report | LoopReport): result is LoopReport {
  return 'rounds' in result;
}

export interface Conclusion {
  verdict: Report['verdict'] | LoopReport['outcome'];
  facts: string[];
  reasons: string[];
  spending: string[];
  /** The review itself, or that of a loop's best round. */
  report: Report | undefined;
}

/** How a review or a loop ended, in the same terms for both. */
export function conclusionOf(result: Report | LoopReport): Conclusion {
  const spending = [describeCost(result.usage), describeDuration(result.durationMs)];
  if (!isLoop(result)) {
    return {
      verdict: result.verdict,
      facts: tally(result),
      reasons: reasonsBesidesGaps(result),
      spending,
      report: result,
    };
  }
  const report = chosenRound(result)?.report;
  return { verdict: result.outcome, facts: loopTally(result), reasons: result.reasons, spending, report };
}

export function chosenRound(loop: LoopReport): LoopRound | undefined {
  return loop.rounds.find(({ round }) => round === loop.bestRound) ?? loop.rounds.at(-1);
}

/** A guard's finding is a fact about the diff, and so as sure as a reproduced one. */
function doubtOf({ proof, source }: Finding): number {
  if (proof === 'regression') return 0;
  return proof === 'reproduced' || source === 'guard' ? 1 : 2;
}

/** Blocking findings first, then the worst, then the best proven. */
export function standingFindings(report: Report): Finding[] {
  return report.findings
    .filter(stands)
    .sort(
      (a, b) =>
        Number(b.blocking) - Number(a.blocking) ||
        SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
        doubtOf(a) - doubtOf(b) ||
        Number(hasVerifiedFix(b)) - Number(hasVerifiedFix(a)),
    );
}

export function locationOf(finding: Finding): string {
  return finding.line > 0 ? `${finding.path}:${finding.line}` : finding.path;
}

/** The labels shown beside a finding's severity. */
export function tagsOf(finding: Finding): string[] {
  return [
    finding.blocking ? 'blocking' : 'not blocking',
    finding.source === 'guard' ? `guard ${finding.rule}` : finding.category,
    ...(finding.held ? ['open'] : []),
    ...(finding.deliberate?.excused ? ['deliberate'] : []),
    ...(finding.side === 'old' ? ['in the code before the change'] : []),
  ];
}

/** Whether to show a proof status. A guard's finding is a fact about the diff, and needs no proof. */
export function claimsProof(finding: Finding): boolean {
  return finding.source === 'reviewer' || finding.repro !== null;
}

export function describeExit({ exitCode }: Pick<CommandOutcome, 'exitCode'>): string {
  return exitCode === null ? 'no exit code' : `exit ${exitCode}`;
}

export function describeCheckStatus(check: CheckResult): string {
  if (check.reused) return 'passed (reused from an earlier run)';
  if (check.status !== 'failed') return CHECK_WORDS[check.status];
  const green = check.excusedBefore
    ? '; before the change it had only excused failures'
    : '; it passed before the change';
  const before = check.failedBefore ? '; it failed before the change too' : green;
  return `failed (${describeExit(check)})${check.failedBefore === null ? '' : before}`;
}

export function describeRequirements(requirements: Report['requirements']): string {
  const met = requirements.filter(({ status }) => status === 'met').length;
  return requirements.length > 0 ? `${met} of ${count(requirements.length, 'requirement')} met` : '';
}

export function describeScores(scores: Report['scores']): string {
  return Object.entries(scores)
    .flatMap(([name, score]) => (score === undefined ? [] : `${name} ${Number(score.toFixed(1))}/5`))
    .join(', ');
}

/** Such as "2 fixed, 1 open, 1 new". Empty where no earlier review proved anything about this work. */
export function describeHistory(result: Report | LoopReport): string {
  if (isLoop(result)) return '';
  const standing = result.findings.filter(stands);
  const [fixed, open] = [result.fixed?.length ?? 0, standing.filter(({ held }) => held).length];
  return fixed + open > 0 ? `${fixed} fixed, ${open} open, ${standing.length - open} new` : '';
}

/** The counts behind a verdict, such as "1 blocking finding" and "2 files reviewed". */
export function tally(report: Report): string[] {
  const standing = report.findings.filter(stands);
  const blocking = standing.filter((finding) => finding.blocking).length;
  const files = (coverage: FileReport['coverage']): number =>
    report.files.filter((file) => file.coverage === coverage).length;
  const counted = (amount: number, noun: string, suffix = ''): string[] =>
    amount > 0 ? [`${count(amount, noun)}${suffix}`] : [];
  return [
    ...counted(blocking, 'blocking finding'),
    ...counted(standing.length - blocking, 'non-blocking finding'),
    ...counted(report.checks.filter(({ status }) => status === 'failed').length, 'failed check'),
    ...counted(report.gaps.length, 'gap'),
    ...counted(files('failed'), 'file', ' not reviewed'),
    ...(report.model === null && files('failed') === 0
      ? ['no model']
      : counted(files('reviewed'), 'file', ' reviewed')),
  ];
}

export function describeDuration(milliseconds: number): string {
  if (milliseconds < 9950) return `${(milliseconds / 1000).toFixed(1)}s`;
  const seconds = Math.round(milliseconds / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** An incomplete review repeats its gaps as reasons. This drops them, so that they are shown once. */
export function reasonsBesidesGaps(report: Report): string[] {
  return report.reasons.filter((reason) => !report.gaps.includes(reason));
}

/** The paths with this coverage, by reason, the commonest reason first. */
export function filesByReason(report: Report, coverage: FileReport['coverage']): [string, string[]][] {
  const groups = new Map<string, string[]>();
  for (const file of report.files) {
    if (file.coverage !== coverage) continue;
    const reason = file.reason ?? 'no reason given';
    const paths = groups.get(reason) ?? [];
    paths.push(file.path);
    groups.set(reason, paths);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

/** The first few items, described, and then how many more there are. */
export function firstFew<Item>(items: Item[], limit: number, describe: (item: Item) => string): string[] {
  const shown = items.slice(0, limit).map(describe);
  return items.length > limit ? [...shown, `and ${items.length - limit} more`] : shown;
}

export function shortened(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** The lines of a quote or a suggestion, without line ends. An empty suggestion, a deletion, has none. */
export function linesOf(code: string): string[] {
  return code ? code.replace(/\r?\n?$/, '').split(/\r?\n/) : [];
}

/** A long output's head and tail, and the first line with the `wanted` text, with each cut marked. */
export function excerpt(output: string, limit: number, wanted = ''): string[] {
  const lines = output.split('\n');
  if (lines.length <= limit + 1) return lines;
  const found = wanted ? lines.findIndex((line) => line.includes(wanted)) : -1;
  const start = Math.min(Math.max(found - Math.floor(limit / 6), 0), lines.length - limit);
  const end = start + Math.floor(limit * (found < 0 ? 1 / 3 : 2 / 3));
  const tail = lines.length - (limit - (end - start));
  const cut = (amount: number): string[] => (amount > 0 ? [`[… ${count(amount, 'line')} cut …]`] : []);
  return [...cut(start), ...lines.slice(start, end), ...cut(tail - end), ...lines.slice(tail)];
}

/** About `limit` lines of a command's output, without its noise, around the first of the lines that show its failure. */
export function outputExcerpt(output: string, limit: number, [first = '']: string[] = []): string[] {
  const lines = withoutNoise(output);
  const wanted = squeeze(first.replace(/^✗ /, '')).slice(0, 30);
  return lines.length > 0
    ? excerpt(
        lines.join('\n'),
        limit,
        lines.find((line) => wanted && squeeze(line).includes(wanted)),
      )
    : [];
}

/** What the generator disputes, each finding once, with its latest reason. */
export function disputesOf(loop: LoopReport): { id: string; title: string; reason: string }[] {
  const findings = loop.rounds.flatMap(({ report }) => report.findings);
  const disputes = loop.rounds.flatMap(({ attempt }) => attempt?.disputes ?? []);
  return [...new Map(disputes.map(({ finding, reason }) => [finding, reason]))].map(([id, reason]) => ({
    id,
    title: findings.findLast((finding) => finding.id === id)?.title ?? '',
    reason,
  }));
}

export function describeAttempt({ round, attempt }: LoopRound): string {
  return attempt?.summary ?? (round === 0 ? 'The change that was already there.' : 'The generator gave no summary.');
}

function loopTally(loop: LoopReport): string[] {
  const best = chosenRound(loop);
  if (!best) return ['no round finished'];
  const chosen = loop.rounds.length > 1 ? `round ${best.round} was best` : `stopped after round ${best.round}`;
  const patch = loop.applied ? 'patch applied' : 'patch not applied';
  return [
    loop.outcome === 'pass' ? `in round ${best.round}` : chosen,
    loop.rounds.some(({ round }) => round > 0) ? patch : 'nothing was changed',
  ];
}
