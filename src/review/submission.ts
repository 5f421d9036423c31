import * as z from 'zod';
import { once } from '../core/async.ts';
import { BREAKS, BrowserStep, CATEGORIES, FileEdit, SEVERITIES } from '../core/finding.ts';
import { prompt } from '../core/prompts.ts';
import { Requirement } from '../core/report.ts';

const words = z.string().trim().min(1);
const score = z.number().min(1).max(5);

const Citation = z.object({ quote: z.string(), path: z.string(), line: z.number().nullish() });
export type Citation = z.infer<typeof Citation>;

const CommandRepro = z.object({
  content: z.string().nullish(),
  path: z.string().nullish(),
  files: z.array(z.object({ content: z.string(), path: z.string() })).nullish(),
  command: z.string().nullish(),
  expect: z.string(),
});
const ClaimedRepro = CommandRepro.extend({ steps: z.array(BrowserStep).nullish() });
export type ClaimedRepro = z.infer<typeof ClaimedRepro>;

const edits = z.array(FileEdit).nullish();
const RewrittenTest = Citation.extend({ requirement: z.string().nullish() }).nullish();

// Each object ends in a short field, because arrays of objects that end in long text can stop after one item.
const claimFields = {
  title: words,
  detail: z.string(),
  scenario: z.string(),
  criterion: z.string(),
  quote: z.string(),
  repro: ClaimedRepro.nullish(),
  fix: edits,
  mutation: edits,
  rewritten_test: RewrittenTest,
  path: z.string(),
  line: z.number().nullish(),
  breaks: z.enum(BREAKS),
  category: z.enum(CATEGORIES),
  severity: z.enum(SEVERITIES),
};

/** A finding as the reviewer states it, before anything is checked. A fault in an extra must not cost the finding. */
export const Claim = z.object({
  ...claimFields,
  suggestion: z.string().nullish(),
  fix: edits.catch(null),
  mutation: edits.catch(null),
  rewritten_test: RewrittenTest.catch(null),
  breaks: claimFields.breaks.nullish().catch(null),
});
export type Claim = z.infer<typeof Claim>;

export const Submission = z.object({
  inspected: z.array(Citation),
  findings: z.array(Claim),
  requirements: z.array(Requirement),
  strongest_case: z.object({ scenario: words, evidence: words, outcome: z.enum(['fails', 'holds']) }),
  scores: z.object({ design: score, originality: score, craft: score, functionality: score }),
  summary: z.string(),
});
export type Submission = z.infer<typeof Submission>;

const trialWith = (repro: z.ZodType<ClaimedRepro>) =>
  z.object({ repro, fix: edits, mutation: edits, path: z.string().nullish(), line: z.number().nullish() });
export type Trial = z.infer<ReturnType<typeof trialWith>>;

function schemasWith(shape: typeof CommandRepro | typeof ClaimedRepro): {
  submission: z.ZodType;
  trial: z.ZodType<Trial>;
} {
  const about = (field: string): string => prompt(`review/labels#${field}`);
  const repro = z.object({ ...shape.shape, files: shape.shape.files.describe(about('files')) });
  const finding = z.object({
    ...claimFields,
    scenario: z.string().describe(about('scenario')),
    criterion: z.string().describe(about('criterion')),
    repro: z.union([z.string(), repro]).nullish(),
  });
  return { submission: Submission.extend({ findings: z.array(finding) }), trial: trialWith(repro) };
}

/** What a reviewer is shown. Only one with a browser is told of steps. */
export const SHOWN_SCHEMAS = {
  withBrowser: once(() => schemasWith(ClaimedRepro)),
  plain: once(() => schemasWith(CommandRepro)),
};
