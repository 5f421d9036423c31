import * as z from 'zod';

/** Worst first. */
export const SEVERITIES = ['critical', 'major', 'minor'] as const;

export const CATEGORIES = ['functionality', 'security', 'tests', 'design', 'craft', 'originality'] as const;

/** What a finding says is broken. The last two never block. */
export const BREAKS = [
  'requirement',
  'docs',
  'type',
  'test',
  'sibling-api',
  'purpose',
  'crash',
  'bypass',
  'wrong-data',
  'style',
  'nothing',
] as const;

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

/** Replaces text that is in a file once. An empty `old` makes a new file. */
export const FileEdit = z.object({ old: z.string(), new: z.string(), path: z.string() });
export type FileEdit = z.infer<typeof FileEdit>;

/** When the control's code fails: when a function is called, when a file is loaded, or when it is compiled. */
export const ControlKind = z.enum(['calls', 'load', 'compile', 'none']);
export type ControlKind = z.infer<typeof ControlKind>;

/** A command, with a new file if it needs one, or else browser steps. */
export const Repro = z.object({
  content: z.string().nullable(),
  path: z.string().nullable(),
  files: z
    .array(z.object({ path: z.string(), content: z.string() }))
    .optional()
    .describe('Further files that it adds.'),
  command: z.string().nullable(),
  steps: z.array(BrowserStep).nullable(),
  expect: z.string().describe('Text that appears while the defect is there.'),
  after: CommandOutcome.nullable().describe('What sreview saw on the change; for a weak test, with the mutation.'),
  before: CommandOutcome.nullable().describe('What sreview saw on the code before it; for a weak test, on the change.'),
  control: ControlKind.optional().describe('How the code was broken to see that the repro runs it.'),
  tests: z
    .object({ failed: z.array(z.string()), ran: z.number() })
    .optional()
    .describe('Under a test runner, the tests that failed when it was proven.'),
  exits: z.number().optional().describe('How many calls that end the process the change had added when it was proven.'),
  note: z.string().nullable().describe('Why the repro proves nothing, or had no control.'),
});
export type Repro = z.infer<typeof Repro>;

export function filesOfRepro({ path, content, files = [] }: Repro): { path: string; content: string }[] {
  return path && content ? [{ path, content }, ...files] : files;
}

const edited = {
  patch: z.string().describe('A git patch, with secrets masked. Empty where the edits could not be made.'),
  edits: z.array(FileEdit).optional(),
  note: z.string().nullish().describe('Why it failed, or showed nothing.'),
};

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
  fix: z
    .object({
      ...edited,
      status: z.enum(['verified', 'failed', 'untried']).describe('`verified`: the repro passes with it.'),
    })
    .nullish(),
  mutation: z
    .object({
      ...edited,
      survived: z.boolean().nullable().describe('Whether the test checks pass with it. Null if not run.'),
    })
    .nullish()
    .describe('For a weak test, a break in the code that the tests should notice.'),
  twins: z
    .array(z.object({ title: z.string(), path: z.string(), line: z.number(), repro: Repro.nullable() }))
    .optional()
    .describe("Other reviewers' proofs of the same defect."),
  breaks: z.enum(BREAKS).optional(),
  deliberate: z
    .object({
      path: z.string(),
      line: z.number(),
      quote: z.string(),
      requirement: z.string().nullable(),
      excused: z.boolean(),
    })
    .optional()
    .describe('The test that the change rewrote to the new behaviour. An excused finding does not block.'),
  blocking: z.boolean(),
  held: z.boolean().describe('Proven in an earlier round or review, and its repro does not pass yet.'),
  history: z.enum(['new', 'open']).optional().describe('`open` for a held finding.'),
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

/** It stands, and is not a change that was made on purpose. */
export function needsFixing(finding: Finding): boolean {
  return stands(finding) && !finding.deliberate?.excused;
}

/** A guard's finding that --allow-test-changes lifts. */
export function isAboutTestChange({ source, category }: Finding): boolean {
  return source === 'guard' && category === 'tests';
}

export function hasVerifiedFix({ fix }: Finding): boolean {
  return fix?.status === 'verified';
}
