import { type CommandOutcome, describeStep, type Finding, filesOfRepro, type Repro } from '../../core/finding.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  claimsProof,
  describeExit,
  describeFix,
  filesOfPatch,
  linesOf,
  proposedEdits,
  remarksOn,
  sidesOf,
  tagsOf,
} from '../wording.ts';
import {
  codeLine,
  findingField,
  findingHead,
  MARGIN,
  paintedEdit,
  proofLine,
  SEVERITY_COLOURS,
} from './finding-parts.ts';
import { indent, spaced, type TextLayout, type TextLines } from './layout.ts';

/** All that is known of a finding, with nothing cut. */
export function wholeFinding(finding: Finding, layout: TextLayout): TextLines {
  const field = (label: string, lines: TextLines): TextLines => findingField(label, lines, layout);
  const prose = (text: string): TextLines => layout.prose(text, MARGIN);
  const { repro, mutation, fix, dismissed } = finding;
  const proof = [
    ...proofLine(finding, layout),
    ...remarksOn(finding).flatMap(prose),
    ...(repro ? reproRun(finding, repro, layout) : []),
  ];
  return spaced([
    [...findingHead(finding, tagsOf(finding), layout), ...indent(codeFrame(finding, layout))],
    indent(layout.prose(finding.detail, 2)),
    [
      ...field('dismissed', prose(dismissed ?? '')),
      ...field('scenario', prose(finding.scenario)),
      ...field('criterion', prose(finding.criterion)),
      ...field('proof', claimsProof(finding) ? proof : []),
      ...field('mutation', patch(filesOfPatch(mutation?.patch ?? ''), layout)),
      ...field(fix ? 'fix' : 'suggested', [...prose(describeFix(finding)), ...patch(proposedEdits(finding), layout)]),
    ],
  ]);
}

function codeFrame(finding: Finding, layout: TextLayout): TextLines {
  const { bold, dim } = layout.chalk;
  const marker = bold[SEVERITY_COLOURS[finding.severity]]('>');
  const quoted = linesOf(finding.quote);
  const frame =
    finding.frame.length > 0 ? finding.frame : quoted.map((text, index) => ({ line: finding.line + index, text }));
  const width = String(frame.at(-1)?.line).length;
  return frame.map(({ line, text }) => {
    const gutter = `${String(line).padStart(width)} │`;
    const code = text && ` ${codeLine(text)}`;
    return line >= finding.line && line <= finding.endLine
      ? `${marker} ${dim(gutter)}${code}`
      : `  ${dim(gutter + code)}`;
  });
}

function reproRun(finding: Finding, repro: Repro, layout: TextLayout): TextLines {
  const run = (label: string, outcome: CommandOutcome | null): TextLines => {
    if (!outcome) return [];
    const paint = outcome.exitCode === 0 ? layout.chalk.green : layout.chalk.red;
    return [`${label}: ${paint(describeExit(outcome))}`, ...layout.output(outcome.output)];
  };
  const [before, after] = sidesOf(finding);
  return [
    ...(repro.command === null ? [] : layout.command(repro.command)),
    ...(repro.steps ?? []).map((step, index) => `${index + 1}. ${oneLine(describeStep(step))}`),
    ...filesOfRepro(repro).flatMap(({ path, content }) => [`with ${verbatim(path)}:`, ...layout.output(content)]),
    ...run(before, repro.before),
    ...run(after, repro.after),
  ];
}

function patch(files: ReturnType<typeof filesOfPatch>, layout: TextLayout): TextLines {
  return files.flatMap(({ path, lines }) => [
    layout.chalk.dim(verbatim(path)),
    ...lines.map((line) => paintedEdit(line, codeLine(line), layout)),
  ]);
}
