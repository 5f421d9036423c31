import { type CommandOutcome, describeStep, type Finding, filesOfRepro, type Repro } from '../../core/finding.ts';
import { linesShowingDefect } from '../../core/output/failures.ts';
import { manyLines, oneLine, verbatim } from '../inert.ts';
import {
  claimsProof,
  describeExit,
  describeFix,
  describeProofOf,
  excerpt,
  linesOf,
  locationOf,
  outputExcerpt,
  patchLines,
  remarksOn,
  sidesOf,
  tagsOf,
} from '../wording.ts';
import { code, codeBlock, folded, line, paragraphs, prose } from './escape.ts';

const BLOCK_LINES = 40;
const REPRO_OUTPUT_LINES = 20;

export function findingHeading(finding: Finding): string {
  return `**${finding.severity}:** ${line(finding.title)}`;
}

export function findingFacts(finding: Finding): string {
  return [code(locationOf(finding)), line(tagsOf(finding).join(', ')), `id ${code(finding.id)}`].join(' · ');
}

/** What is wrong, and the evidence for it. */
export function findingArgument(finding: Finding): string {
  return paragraphs([
    prose(finding.detail),
    labelled('Scenario', finding.scenario),
    labelled('Criterion', finding.criterion),
    claimsProof(finding) && `**Proof:** ${finding.proof}, ${describeProofOf(finding)}.`,
    ...remarksOn(finding).map(prose),
    finding.mutation?.patch && paragraphs(['**Mutation:**', patchBlock(finding.mutation.patch)]),
    finding.repro && reproRun(finding, finding.repro),
    labelled('Fix', describeFix(finding)),
  ]);
}

export function quotedCode({ quote }: Finding): string {
  return quote && codeBlock(excerpt(linesOf(quote).map(verbatim).join('\n'), BLOCK_LINES));
}

const patchBlock = (patch: string): string => patch && codeBlock(patchLines(patch).map(verbatim), 'diff');

export function suggestedDiff({ quote, suggestion, fix }: Finding): string {
  if (fix) return patchBlock(fix.patch);
  if (suggestion === null) return '';
  const signed = (sign: string, text: string): string[] => linesOf(text).map((part) => sign + verbatim(part));
  return paragraphs(['**Suggestion:**', codeBlock([...signed('-', quote), ...signed('+', suggestion)], 'diff')]);
}

/** A command and what it printed, as the lines of a code block. `failure` has the lines that must not be cut. */
export function transcript(command: string, output: string, failure: string[] = []): string[] {
  return [...blockLines(`$ ${command}`), ...outputExcerpt(manyLines(output), BLOCK_LINES, failure)];
}

function labelled(label: string, text: string): string {
  const escaped = prose(text);
  return escaped && `**${label}:** ${escaped}`;
}

function reproRun(finding: Finding, repro: Repro): string {
  const [before, after] = sidesOf(finding);
  const run = (label: string, outcome: CommandOutcome | null, isQuoted: boolean): string[] => {
    if (!outcome) return [];
    const output = manyLines(outcome.output);
    const lines = isQuoted ? outputExcerpt(output, REPRO_OUTPUT_LINES, linesShowingDefect(output, repro)) : [];
    return [`# ${label}: ${describeExit(outcome)}`, ...lines];
  };
  return paragraphs([
    codeBlock([
      ...(repro.command === null ? [] : blockLines(`$ ${repro.command}`)),
      ...(repro.steps ?? []).map((step, index) => `${index + 1}. ${oneLine(describeStep(step))}`),
      // Only the run on the change shows the defect, and the other often repeats it.
      ...run(before, repro.before, false),
      ...run(after, repro.after, true),
    ]),
    ...filesOfRepro(repro).map(({ path, content }) =>
      folded('The repro’s file', paragraphs([code(path), codeBlock(blockLines(content))])),
    ),
  ]);
}

function blockLines(text: string): string[] {
  const clean = manyLines(text);
  return clean ? excerpt(clean, BLOCK_LINES) : [];
}
