import * as z from 'zod';
import { REQUIREMENT_SOURCES } from './choices.ts';
import { Finding } from './finding.ts';
import { Attempt, LoopReport, Report } from './report.ts';

/** What --requirements-from found, masked. */
export const AuthorsWords = z.object({
  from: z.enum(REQUIREMENT_SOURCES),
  text: z.string(),
  note: z.string().optional(),
});
export type AuthorsWords = z.infer<typeof AuthorsWords>;

const common = { version: z.literal(1), id: z.string(), createdAt: z.string(), authorsWords: AuthorsWords.optional() };

export const ReviewRun = z.object({
  ...common,
  kind: z.literal('review'),
  /** The trees that were compared, unless the diff was reviewed as text. */
  revisions: z.object({ base: z.string(), head: z.string() }).nullable(),
  /** The settings that it was given and the rule files that it read, which `sreview fix` goes by. */
  settings: z.record(z.string(), z.unknown()).optional(),
  ruleFiles: z.array(z.string()).optional(),
  /** Whether its checks and its build were given for this run. The commands themselves are in the report, masked. */
  wasGiven: z.object({ checks: z.boolean(), build: z.boolean() }).optional(),
  report: Report,
});
export type ReviewRun = z.infer<typeof ReviewRun>;

/** The generator's work as two trees: the user's files, and the same with the work done. */
export const Patch = z.object({ start: z.string(), tree: z.string() });
export type Patch = z.infer<typeof Patch>;

export const PatchRun = z.object({
  ...common,
  kind: z.enum(['loop', 'generate']),
  task: z.string().nullable(),
  taskFile: z.string().optional(),
  /** The run began by reviewing a change that was already there. */
  fix: z.boolean().optional(),
  /** The settings that it was given, which --resume takes up again. */
  settings: z.record(z.string(), z.unknown()).optional(),
  /** What older runs hold in place of the three fields above. See loop/upgrade.ts. */
  flags: z.record(z.string(), z.unknown()).optional(),
  /** HEAD when the snapshot was taken. */
  parent: z.string().nullable(),
  /** The snapshot of the working tree. */
  start: z.string(),
  /** With --fix, the tree from before the existing change. Otherwise reviews begin at `start`. */
  base: z.string().nullable(),
  patches: z.array(Patch.extend({ round: z.number() })),
  /** Work with no finished review. `attempt` is null where the generator had not handed it over. */
  draft: Patch.extend({ attempt: Attempt.nullable() }).nullable(),
  /** Proven findings, whose repros run again every round. */
  held: z.array(Finding),
  /** The last round before a follow-up was added to the task. */
  followUpAfter: z.number().optional(),
  /** A round that passed and is in the user's files, where they may have edited it since. */
  appliedRound: z.int().nullish(),
  /** Dependencies that a person was asked to install. */
  requested: z.array(z.string()),
  result: LoopReport,
});
export type PatchRun = z.infer<typeof PatchRun>;

export const Run = z.discriminatedUnion('kind', [ReviewRun, PatchRun]);
export type Run = z.infer<typeof Run>;

/** Everything that a reviewer is told before its first reply. */
export const Packet = z.object({
  system: z.string(),
  /** Criteria and test output: the same for every part of a change, so that the service can cache it. */
  shared: z.string(),
  /** This part's diff. */
  part: z.string(),
});
export type Packet = z.infer<typeof Packet>;

/** The bulky part of a round, kept apart so that listing runs stays quick. Secrets are masked. */
export const RoundMaterial = z.object({
  diff: z.string(),
  packets: z.array(Packet),
  /** A digest of the criteria and settings that governed the review. */
  standard: z.string().optional(),
  /** The tree that the review compared with. */
  base: z.string().optional(),
});
export type RoundMaterial = z.infer<typeof RoundMaterial>;

export function reportsOf(run: Run): Report[] {
  return run.kind === 'review' ? [run.report] : run.result.rounds.map((round) => round.report);
}

export function resultOf(run: Run): Report | LoopReport {
  return run.kind === 'review' ? run.report : run.result;
}

/** The patch of a given round, or else the one that a person should take. */
export function patchOf(run: PatchRun, round: number | null = null): Patch | null {
  const reviewed = run.patches.find((patch) => patch.round === (round ?? run.result.bestRound));
  if (round !== null) return reviewed ?? null;
  return (reviewed && reviewed.tree !== reviewed.start ? reviewed : run.draft) ?? null;
}
