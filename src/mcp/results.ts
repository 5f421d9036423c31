// What an agent is told of a review. Its context is small and paid for, so every result has a size limit.

import * as z from 'zod';
import { MAX_ROUNDS } from '../core/choices.ts';
import { describeStep, Finding, filesOfRepro, isProven, needsFixing, type Repro } from '../core/finding.ts';
import { prompt } from '../core/prompts.ts';
import { blockedByScoresAlone, CheckResult, commandFromRoot, isGreen, Report } from '../core/report.ts';
import { clip } from '../core/text.ts';

/** Of a result's JSON: about 6,000 tokens, which is under the size at which Claude Code warns or Codex cuts. */
export const MAX_RESULT_CHARACTERS = 20_000;
/** Of one text in a list of findings. A finding that is shown alone has the whole result. */
const MAX_LISTED_TEXT = 2000;
const MAX_ITEMS = 10;
const MAX_STEPS = 40;

const ReproView = z.object({
  command: z.string().nullable(),
  steps: z.array(z.string()),
  files: z.array(z.object({ path: z.string(), content: z.string().nullable() })),
  expect: z.string(),
  output: z.string(),
});

const FindingView = z.object({
  ...Finding.pick({ id: true, blocking: true, severity: true, path: true, line: true, endLine: true }).shape,
  ...Finding.pick({ side: true, title: true, detail: true, scenario: true, quote: true, proof: true }).shape,
  history: z.enum(['new', 'open']),
  dismissed: z.boolean(),
  repro: ReproView.nullable(),
  twins: z.array(z.object({ title: z.string(), repro: ReproView.nullable() })),
  fix: z.object({ status: z.enum(['verified', 'failed', 'untried']), patch: z.string().nullable() }).nullable(),
  suggestion: z.string().nullable(),
  mutation: z.string().nullable(),
  isCut: z.boolean(),
});
type FindingView = z.infer<typeof FindingView>;

export const AgentResult = z.object({
  verdict: z.enum([...Report.shape.verdict.options, 'unchanged']).optional(),
  next: z.string(),
  id: z.string().optional(),
  change: z.string().optional(),
  summary: z.string().optional(),
  reasons: z.array(z.string()).optional(),
  gaps: z.array(z.string()).optional(),
  notes: z.array(z.string()).optional(),
  checks: z
    .array(z.object({ name: z.string(), command: z.string(), status: CheckResult.shape.status, output: z.string() }))
    .optional(),
  fixed: z.array(z.object({ id: z.string(), title: z.string() })).optional(),
  totalFindings: z.number().optional(),
  nextOffset: z.number().optional(),
  findings: z.array(FindingView),
});
export type AgentResult = z.infer<typeof AgentResult>;

const sizeOf = (value: unknown): number => JSON.stringify(value).length;

/** Shortens the texts and lists of one view, and records whether it had to. */
class Shortener {
  hasCut = false;

  constructor(private readonly limit: number) {}

  text(text: string): string {
    this.hasCut ||= text.length > this.limit;
    return clip(text, this.limit);
  }

  /** Part of a patch, a command or a file is of no use, and may be taken for the whole. */
  whole(text: string | null | undefined): string | null {
    if (!text || text.length <= this.limit) return text ?? null;
    this.hasCut = true;
    return null;
  }

  list<Item>(items: Item[], most = MAX_ITEMS): Item[] {
    const kept = items.slice(0, Math.min(most, Math.ceil(this.limit / 25)));
    this.hasCut ||= kept.length < items.length;
    return kept;
  }
}

/** The view with the longest texts, up to `limit`, that fits in `room`. */
function shrunkToFit<View>(room: number, limit: number, view: (short: Shortener) => View): View {
  const candidate = view(new Shortener(limit));
  return sizeOf(candidate) <= room || limit <= 1 ? candidate : shrunkToFit(room, Math.floor(limit * 0.7), view);
}

function reproView(repro: Repro, short: Shortener): z.infer<typeof ReproView> {
  return {
    command: short.whole(repro.command),
    steps: short.list(repro.steps ?? [], MAX_STEPS).map((step) => short.text(describeStep(step))),
    files: short
      .list(filesOfRepro(repro))
      .map(({ path, content }) => ({ path: short.text(path), content: short.whole(content) })),
    expect: short.text(repro.expect),
    output: short.text(repro.after?.output ?? ''),
  };
}

function findingView(finding: Finding, short: Shortener): FindingView {
  const { id, blocking, severity, line, endLine, side, proof, repro, fix, mutation, twins = [] } = finding;
  const view = {
    id,
    blocking,
    severity,
    path: short.text(finding.path),
    line,
    endLine,
    side,
    title: short.text(finding.title),
    detail: short.text(finding.detail),
    scenario: short.text(finding.scenario),
    quote: short.text(finding.quote),
    proof,
    history: finding.history ?? 'new',
    dismissed: finding.dismissed !== null,
    repro: repro && isProven(finding) ? reproView(repro, short) : null,
    twins: short
      .list(twins)
      .map((twin) => ({ title: short.text(twin.title), repro: twin.repro && reproView(twin.repro, short) })),
    fix: fix ? { status: fix.status, patch: short.whole(fix.patch) } : null,
    suggestion: fix ? null : short.whole(finding.suggestion),
    mutation: isProven(finding) ? short.whole(mutation?.patch) : null,
  };
  return { ...view, isCut: short.hasCut };
}

function adviceOn(report: Report, rounds: number): string {
  if (report.verdict !== 'blocked') return prompt(`mcp/next#${report.verdict}`);
  if (rounds > MAX_ROUNDS) return prompt('mcp/next#escalate', { rounds });
  return prompt(blockedByScoresAlone(report) ? 'mcp/next#low-scores' : 'mcp/next#blocked');
}

function outline(report: Report, notes: string[], short: Shortener): Omit<AgentResult, 'next' | 'findings'> {
  const texts = (all: string[]): string[] => {
    const kept = short.list(all).map((text) => short.text(text));
    return kept.length < all.length ? [...kept, prompt('mcp/next#more', { count: all.length - kept.length })] : kept;
  };
  const checks = report.checks.toSorted((one, other) => Number(isGreen(one)) - Number(isGreen(other)));
  return {
    verdict: report.verdict,
    id: report.id,
    change: short.text(report.change),
    summary: short.text(report.summary),
    reasons: texts(report.reasons),
    gaps: texts(report.gaps.filter((gap) => !report.reasons.includes(gap))),
    notes: texts([...notes, ...report.notes.filter((note) => !notes.some((other) => other.includes(note)))]),
    checks: short.list(checks).map((check) => ({
      name: short.text(check.name),
      command: short.text(commandFromRoot(check)),
      status: check.status,
      output: short.text([check.note, !isGreen(check) && check.output].filter(Boolean).join('\n')),
    })),
    fixed: short.list(report.fixed ?? []).map(({ id, title }) => ({ id, title: short.text(title) })),
  };
}

interface ResultOptions {
  /** How many findings to pass over. */
  offset?: number | undefined;
  /** How many versions of the work in a row have been blocked. */
  rounds?: number;
  /** What the person should hear about the rules. */
  aboutRules?: string;
  warnings?: string[];
}

/** The verdict, and as many of the findings that need fixing as fit, blocking ones first. */
export function resultOfReport(report: Report, options: ResultOptions = {}): AgentResult {
  const { offset = 0, rounds = 0, aboutRules = '', warnings = [] } = options;
  const all = report.findings.filter(needsFixing).sort((one, other) => Number(other.blocking) - Number(one.blocking));
  const notes = [aboutRules, ...warnings].filter(Boolean);
  const head = shrunkToFit(MAX_RESULT_CHARACTERS / 2, 2 * MAX_LISTED_TEXT, (short) => outline(report, notes, short));
  const resultWith = (findings: FindingView[]): AgentResult => {
    const nextOffset = offset + findings.length < all.length ? offset + findings.length : undefined;
    const advice = [
      adviceOn(report, rounds),
      aboutRules && prompt('mcp/next#rules'),
      nextOffset !== undefined && prompt('mcp/next#page', { id: report.id, offset: nextOffset }),
      findings.some(({ isCut }) => isCut) && prompt('mcp/next#cut'),
      prompt('mcp/next#evidence'),
    ];
    return { ...head, next: advice.filter(Boolean).join(' '), totalFindings: all.length, nextOffset, findings };
  };

  const findings: FindingView[] = [];
  for (const finding of all.slice(offset)) {
    // With half for the outline and a third for this, the first finding always fits.
    const view = shrunkToFit(MAX_RESULT_CHARACTERS / 3, MAX_LISTED_TEXT, (short) => findingView(finding, short));
    if (sizeOf(resultWith([...findings, view])) > MAX_RESULT_CHARACTERS) break;
    findings.push(view);
  }
  return resultWith(findings);
}

export function resultOfFinding(finding: Finding): AgentResult {
  return shrunkToFit(MAX_RESULT_CHARACTERS, MAX_RESULT_CHARACTERS, (short) => {
    const view = findingView(finding, short);
    const advice = [view.isCut && prompt('mcp/next#too-long', { id: finding.id }), prompt('mcp/next#evidence')];
    return { next: advice.filter(Boolean).join(' '), findings: [view] };
  });
}

/** Not a pass, since nothing was reviewed. */
export const resultOfNoChange = (): AgentResult => ({
  verdict: 'unchanged',
  next: prompt('mcp/next#unchanged'),
  findings: [],
});
