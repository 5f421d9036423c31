import * as z from 'zod';
import { prompt } from '../core/prompts.ts';
import { BrowserStep, CATEGORIES, Requirement, SEVERITIES } from '../core/report.ts';

const words = z.string().trim().min(1);
const score = z.number().min(1).max(5);

const Citation = z.object({ quote: z.string(), path: z.string(), line: z.number().nullish() });
export type Citation = z.infer<typeof Citation>;

const CommandRepro = z.object({
  content: z.string().nullish(),
  path: z.string().nullish(),
  command: z.string().nullish(),
  expect: z.string(),
});
const AnyRepro = CommandRepro.extend({ steps: z.array(BrowserStep).nullish() });

// Each object ends in a short field, because arrays of objects that end in long text can stop after one item.
function claimWith<Repro extends z.ZodType>(repro: Repro) {
  return z.object({
    title: words,
    detail: z.string(),
    scenario: z.string().describe(prompt('review/labels#scenario')),
    criterion: z.string().describe(prompt('review/labels#criterion')),
    quote: z.string(),
    suggestion: z.string().nullish(),
    repro: repro.nullish(),
    path: z.string(),
    line: z.number().nullish(),
    category: z.enum(CATEGORIES),
    severity: z.enum(SEVERITIES),
  });
}

/** A finding as the reviewer states it, before anything is checked. */
export const Claim = claimWith(AnyRepro);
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

/** What a reviewer with no browser is shown. */
export const SubmissionWithoutSteps = Submission.extend({ findings: z.array(claimWith(CommandRepro)) });
