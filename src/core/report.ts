import * as z from 'zod';
import { FILE_STATUSES } from './diff.ts';
import { CommandOutcome, Finding } from './finding.ts';
import { count, shellQuote } from './text.ts';

export const Usage = z.object({
  requests: z.number(),
  inputTokens: z.number().describe('Cached tokens included.'),
  outputTokens: z.number(),
  costUsd: z.number().nullable().describe('Null for a model of unknown price, or an agent that reports no cost.'),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { requests: 0, inputTokens: 0, outputTokens: 0, costUsd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    requests: a.requests + b.requests,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
  };
}

export function describeCost({ costUsd }: Usage): string {
  if (costUsd === null) return 'cost unknown';
  return costUsd > 0 && costUsd < 0.005 ? '<$0.01' : `$${costUsd.toFixed(2)}`;
}

export const FileReport = z.object({
  path: z.string(),
  oldPath: z.string().nullable(),
  status: z.enum(FILE_STATUSES),
  binary: z.boolean(),
  added: z.number(),
  removed: z.number(),
  coverage: z.enum(['reviewed', 'skipped', 'failed']),
  reason: z.string().nullable(),
});
export type FileReport = z.infer<typeof FileReport>;

export const CheckResult = z.object({
  kind: z
    .enum(['command', 'build', 'app', 'setup', 'contract', 'supplied'])
    .optional()
    .describe('`command` is one of the configured checks. Older stored runs have no kind.'),
  name: z.string(),
  command: z.string(),
  cwd: z.string().optional().describe("The folder that the command ran in, where that is not the project's root."),
  ...CommandOutcome.shape,
  status: z
    .enum(['passed', 'failed', 'excused', 'not-run', 'supplied'])
    .describe('`excused`: only the tests in `excusedTests` failed. `supplied`: read from --test-output.'),
  failedBefore: z.boolean().nullable().describe('For a failing check, whether it failed before the change too.'),
  excusedBefore: z
    .boolean()
    .optional()
    .describe('Set where `failedBefore` is false because its failures then were all excused.'),
  excusedTests: z
    .array(z.string())
    .optional()
    .describe('The failing tests that `knownFailing` or `oldFailures` excused.'),
  reused: z.boolean().optional().describe('It was not run: it passed in an earlier run that saw all the same.'),
  note: z.string().nullable(),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const isConfiguredCheck = ({ kind }: CheckResult): boolean => kind === 'command' || kind === 'build';

/** It passed, or failed only in tests that are excused. */
export function isGreen({ status }: CheckResult): boolean {
  return status === 'passed' || status === 'excused';
}

export const Requirement = z.object({
  text: z.string(),
  evidence: z.string(),
  status: z.enum(['met', 'unmet', 'unknown']),
});
export type Requirement = z.infer<typeof Requirement>;

export const Scores = z.object({
  design: z.number(),
  originality: z.number(),
  craft: z.number(),
  functionality: z.number(),
});
export type Scores = z.infer<typeof Scores>;

export const LoggedCommand = z.object({
  command: z.string(),
  revision: z.enum(['head', 'base']),
  ...CommandOutcome.shape,
});
export type LoggedCommand = z.infer<typeof LoggedCommand>;

export const PageProblem = z.object({ kind: z.enum(['page-error', 'failed-request']), text: z.string() });
export type PageProblem = z.infer<typeof PageProblem>;

export const Report = z.object({
  version: z.literal(1),
  id: z.string(),
  verdict: z.enum(['pass', 'blocked', 'incomplete']),
  reasons: z.array(z.string()),
  gaps: z.array(z.string()).describe('Work that could not be finished. A blocked review can have some too.'),
  notes: z.array(z.string()).describe('Facts about the review that do not decide the verdict.'),
  change: z.string().describe('Which change was taken, in words.'),
  paths: z
    .array(z.string())
    .optional()
    .describe('Set where only some of the change was reviewed: the paths that were given, from the root.'),
  model: z.string().nullable().describe('The reviewer. Null where no model read anything.'),
  summary: z.string(),
  files: z.array(FileReport),
  findings: z.array(Finding),
  fixed: z
    .array(z.object({ id: z.string(), path: z.string(), title: z.string() }))
    .optional()
    .describe('Findings that an earlier review proved, whose repros now pass.'),
  checks: z.array(CheckResult),
  requirements: z.array(Requirement),
  scores: Scores.partial(),
  commands: z.array(LoggedCommand).describe("What the reviewer ran, from sreview's own log."),
  browser: z
    .object({
      problems: z.array(PageProblem),
      screenshots: z.array(z.string()).describe('Image files kept with the run.'),
    })
    .nullable(),
  usage: Usage,
  durationMs: z.number(),
});
export type Report = z.infer<typeof Report>;

/** Blocked with no failed check and no blocking finding. */
export function blockedByScoresAlone(report: Report): boolean {
  const hasCause =
    report.checks.some(({ status }) => status === 'failed') || report.findings.some(({ blocking }) => blocking);
  return report.verdict === 'blocked' && !hasCause;
}

/** What the generator said when it handed a round over. No reviewer sees it. */
export const Attempt = z.object({
  summary: z.string(),
  disputes: z.array(z.object({ finding: z.string(), reason: z.string() })),
});
export type Attempt = z.infer<typeof Attempt>;

export const LoopRound = z.object({
  round: z.number().describe('From 1. Round 0 is the review of the existing change, with --fix.'),
  report: Report,
  attempt: Attempt.nullable(),
});
export type LoopRound = z.infer<typeof LoopRound>;

export const NextStep = z.object({ purpose: z.string(), command: z.string() });
export type NextStep = z.infer<typeof NextStep>;

export const LoopReport = z.object({
  version: z.literal(1),
  id: z.string(),
  outcome: z.enum(['pass', 'escalated', 'incomplete']),
  reasons: z.array(z.string()),
  rounds: z.array(LoopRound),
  bestRound: z.number().nullable(),
  applied: z.boolean().describe("Whether the patch has reached the user's working tree or a branch."),
  next: z.array(NextStep).describe('What a person can run now.'),
  usage: Usage,
  durationMs: z.number(),
});
export type LoopReport = z.infer<typeof LoopReport>;

export const GenerateReport = LoopReport.extend({
  summary: z.string().describe('What the generator said of its work.'),
  patch: z.string().describe('Empty where the work is unfinished.'),
});
export type GenerateReport = z.infer<typeof GenerateReport>;

/** The command as a person or a model would type it at the project's root. */
export function commandFromRoot({ command, cwd }: Pick<CheckResult, 'command' | 'cwd'>): string {
  if (!cwd) return command;
  // After `;`, `&` or `||`, the rest would run even where `cd` failed.
  const isList = /[;|&\n]/.test(command.replaceAll('&&', ''));
  return `cd ${shellQuote(cwd)} && ${isList ? `sh -c ${shellQuote(command)}` : command}`;
}

/** The purpose of a next step that installs a dependency, by which a loop that waits for one is known. */
export const INSTALL_PURPOSE = 'Install';

/** The reasons for a verdict that its failed checks and blocking findings give. */
export function blockingReasons({ checks, findings }: Pick<Report, 'checks' | 'findings'>): string[] {
  const reasons = checks
    .filter(({ status }) => status === 'failed')
    .map(
      ({ name, failedBefore }) => `The check "${name}" failed${failedBefore ? ', as it did before the change' : ''}.`,
    );
  const held = findings.filter((finding) => finding.blocking && finding.held).length;
  const fresh = findings.filter((finding) => finding.blocking).length - held;
  if (fresh > 0) reasons.push(`${count(fresh, 'blocking finding stands', 'blocking findings stand')}.`);
  if (held > 0) reasons.push(`${count(held, 'held repro does', 'held repros do')} not pass.`);
  return reasons;
}
