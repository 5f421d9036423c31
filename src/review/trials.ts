import type * as z from 'zod';
import type { CommandOutcome, Finding } from '../core/finding.ts';
import { clipOutput } from '../core/output/clip.ts';
import { fence, prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { defineTool, type Tool } from '../core/tool.ts';
import { projectPath } from '../tools/paths.ts';
import { reviewerFinding } from './findings.ts';
import type { Place } from './quotes.ts';
import type { Claim, Trial } from './submission.ts';

const OUTPUT_SHOWN = 3000;

function describeRun(label: string, outcome: CommandOutcome | null | undefined, expected = ''): string | null {
  if (!outcome) return null;
  const output = clipOutput(outcome.output, outcome.exitCode === 0 ? OUTPUT_SHOWN / 6 : OUTPUT_SHOWN, expected);
  return prompt(`review/trial#${label}`, {
    code: outcome.exitCode ?? 'none',
    output: output && fence(output),
  }).trimEnd();
}

/** What became of a repro, its fix and its mutation, for the reviewer. */
export function describeProof({ proof, repro, fix, mutation }: Finding): string {
  const lines = [
    prompt(mutation && proof !== 'unproven' ? `review/trial#weak-${proof}` : `review/trial#${proof}`),
    repro?.note,
    mutation?.note,
    fix && [prompt(`review/trial#fix-${fix.status}`), fix.note].filter(Boolean).join(' '),
    describeRun(mutation ? 'mutated' : 'after', repro?.after, repro?.expect),
    describeRun(
      mutation ? 'after' : 'before',
      repro?.before && { ...repro.before, output: clip(repro.before.output, 600) },
    ),
  ];
  return lines.filter(Boolean).join('\n');
}

/** The repros that one conversation has tried, which it can then submit by id. */
export class Trials {
  private readonly tried = new Map<string, Trial>();

  get count(): number {
    return this.tried.size;
  }

  tool(schema: z.ZodType<Trial>, prove: (finding: Finding) => Promise<Finding>): Tool {
    return defineTool('try_repro', schema, async (trial) => {
      const id = `r${this.tried.size + 1}`;
      this.tried.set(id, trial);
      const [path, line] = [projectPath(trial.path ?? '') ?? '', trial.line ?? 0];
      const place: Place = { path: line ? path : '', line, endLine: line, side: 'new', quote: '', frame: [] };
      const blank = { title: id, detail: '', scenario: '', criterion: '', quote: '', path };
      const claim: Claim = { ...trial, ...blank, category: 'functionality', severity: 'major' };
      return {
        text: `${prompt('review/trial#id', { id })}\n${describeProof(await prove(reviewerFinding({ claim, place })))}`,
      };
    });
  }

  /** A submission with each repro's id replaced by what was tried. An unknown id is left, to be refused. */
  expand(input: unknown): unknown {
    const { findings } = Object(input);
    if (!Array.isArray(findings)) return input;
    const expanded = findings.map((finding) => {
      const trial = this.tried.get(finding?.repro?.id ?? finding?.repro);
      if (!trial) return finding;
      const fix = finding.fix?.length || typeof finding.suggestion === 'string' ? finding.fix : trial.fix;
      return {
        ...finding,
        repro: trial.repro,
        fix,
        mutation: finding.mutation?.length ? finding.mutation : trial.mutation,
      };
    });
    return { ...Object(input), findings: expanded };
  }
}
