import * as z from 'zod';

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
