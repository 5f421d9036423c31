import * as z from 'zod';
import { FILE_STATUSES } from './diff.ts';

/** Worst first. */
export const SEVERITIES = ['critical', 'major', 'minor'] as const;
export const CATEGORIES = ['functionality', 'security', 'tests', 'design', 'craft', 'originality'] as const;

export const CommandOutcome = z.object({
  exitCode: z.number().nullable().describe('Null when the command was stopped or could not start.'),
  output: z.string(),
});
export type CommandOutcome = z.infer<typeof CommandOutcome>;

/** Elements go by role and accessible name, which outlive a fix that changes the page. */
export const BrowserStep = z.object({
  action: z.enum(['navigate', 'click', 'type', 'select', 'press', 'wait']),
  role: z.string().nullish(),
  name: z.string().nullish(),
  /** The path to open, the text to type or wait for, the option to select, or the key to press. */
  value: z.string().nullish(),
});
export type BrowserStep = z.infer<typeof BrowserStep>;

export function describeStep({ action, role, name, value }: BrowserStep): string {
  const element = [role, name && JSON.stringify(name)].filter(Boolean).join(' ');
  const what = typeof value === 'string' ? JSON.stringify(value) : '';
  return [action, what, what && element && 'in', element].filter(Boolean).join(' ');
}

/** A command, with a new file if it needs one, or else browser steps. */
export const Repro = z.object({
  content: z.string().nullable(),
  path: z.string().nullable(),
  command: z.string().nullable(),
  steps: z.array(BrowserStep).nullable(),
  expect: z.string().describe('Text that appears while the defect is there.'),
  after: CommandOutcome.nullable().describe('What sreview saw on the change.'),
  before: CommandOutcome.nullable().describe('What sreview saw on the code before it.'),
  note: z.string().nullable().describe('Why the repro proves nothing, where it does not.'),
});
export type Repro = z.infer<typeof Repro>;

export const Finding = z.object({
  id: z.string().describe('Survives line shifts and rewording.'),
  source: z.enum(['reviewer', 'guard']),
  rule: z.string().describe("A guard's rule, or the category of a reviewer's finding."),
  path: z.string(),
  line: z.number(),
  endLine: z.number(),
  side: z.enum(['new', 'old']),
  severity: z.enum(SEVERITIES),
  category: z.enum(CATEGORIES),
  title: z.string(),
  detail: z.string(),
  scenario: z.string(),
  criterion: z.string(),
  quote: z.string().describe('Lines `line` to `endLine`, whole, as they stand in the code.'),
  suggestion: z.string().nullable().describe('Text to replace lines `line` to `endLine`.'),
  frame: z.array(z.object({ line: z.number(), text: z.string() })).describe('The quoted lines and their neighbours.'),
  proof: z.enum(['regression', 'reproduced', 'refuted', 'unproven']),
  repro: Repro.nullable(),
  blocking: z.boolean(),
  held: z.boolean().describe('Proven in an earlier round, and its repro still fails or cannot run.'),
  dismissed: z.string().nullable().describe('The reason given, if the finding was dismissed.'),
});
export type Finding = z.infer<typeof Finding>;

export function isProven(finding: Pick<Finding, 'proof'>): boolean {
  return finding.proof === 'regression' || finding.proof === 'reproduced';
}

/** Neither refuted nor dismissed. */
export function stands(finding: Finding): boolean {
  return finding.proof !== 'refuted' && finding.dismissed === null;
}

export const Usage = z.object({
  requests: z.number(),
  inputTokens: z.number().describe('Cached tokens included.'),
  outputTokens: z.number(),
  costUsd: z.number().nullable().describe('Null for a model of unknown price.'),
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
    .enum(['command', 'app', 'setup', 'contract', 'supplied'])
    .optional()
    .describe('`command` is one of the configured checks. Older stored runs have no kind.'),
  name: z.string(),
  command: z.string(),
  ...CommandOutcome.shape,
  status: z
    .enum(['passed', 'failed', 'excused', 'not-run', 'supplied'])
    .describe('`excused`: only knownFailing tests failed. `supplied`: read from --test-output.'),
  failedBefore: z.boolean().nullable().describe('For a failing check, whether it failed before the change too.'),
  note: z.string().nullable(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** It passed, or failed only in tests that are known to fail. */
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
  model: z.string().nullable().describe('The reviewer. Null where no model read anything.'),
  summary: z.string(),
  files: z.array(FileReport),
  findings: z.array(Finding),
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

export const LoopReport = z.object({
  version: z.literal(1),
  id: z.string(),
  outcome: z.enum(['pass', 'escalated', 'incomplete']),
  reasons: z.array(z.string()),
  rounds: z.array(LoopRound),
  bestRound: z.number().nullable(),
  applied: z.boolean().describe("Whether the patch has reached the user's working tree or a branch."),
  next: z.array(z.object({ purpose: z.string(), command: z.string() })).describe('What a person can run now.'),
  usage: Usage,
  durationMs: z.number(),
});
export type LoopReport = z.infer<typeof LoopReport>;

export const GenerateReport = LoopReport.extend({
  summary: z.string().describe('What the generator said of its work.'),
  patch: z.string().describe('Empty where the work is unfinished.'),
});
export type GenerateReport = z.infer<typeof GenerateReport>;
