import {
  type CommandOutcome,
  describeStep,
  type Finding,
  filesOfRepro,
  isProven,
  type Repro,
} from '../../core/finding.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  claimsProof,
  describeExit,
  describeFix,
  describeProofOf,
  linesOf,
  locationOf,
  patchLines,
  remarksOn,
  sidesOf,
  tagsOf,
} from '../wording.ts';
import { indent, spaced, type TextLayout, type TextLines } from './layout.ts';

const FAILING_OUTPUT_LINES = 12;
const PASSING_OUTPUT_LINES = 4;
const REPRO_FILE_LINES = 15;
const SEVERITY_COLOURS = { critical: 'redBright', major: 'red', minor: 'yellow' } as const;

export function standingFinding(finding: Finding, layout: TextLayout): TextLines {
  const { bold, cyan, dim } = layout.chalk;
  const paint = bold[SEVERITY_COLOURS[finding.severity]];
  return spaced([
    [
      `${paint(finding.severity)}${bold(`: ${oneLine(finding.title)}`)}`,
      `  ${dim('-->')} ${cyan(verbatim(locationOf(finding)))}  ${dim(`(${oneLine(tagsOf(finding).join(', '))})`)}`,
      ...indent(codeFrame(finding, layout)),
    ],
    indent(layout.prose(finding.detail, 2)),
    indent([
      ...layout.field('scenario', layout.beside(finding.scenario)),
      ...layout.field('criterion', layout.beside(finding.criterion)),
      ...layout.field('proof', claimsProof(finding) ? proof(finding, layout) : []),
      ...layout.field('mutation', patch(finding.mutation?.patch ?? '', layout)),
      ...(finding.fix
        ? layout.field('fix', [...layout.beside(describeFix(finding)), ...patch(finding.fix.patch, layout)])
        : layout.field('suggestion', suggestion(finding, layout))),
      ...layout.field('id', [oneLine(finding.id)]),
    ]),
  ]);
}

/** A refuted or dismissed finding. It has no severity or code frame, so that it is not mistaken for an open one. */
export function setAsideFinding(finding: Finding, layout: TextLayout): TextLines {
  const { dim } = layout.chalk;
  const heading = dim(`${oneLine(finding.title)} (${verbatim(locationOf(finding))}, ${oneLine(finding.id)})`);
  if (finding.dismissed !== null) {
    return layout.field('dismissed', [heading, ...layout.beside(finding.dismissed)], dim);
  }
  const { repro } = finding;
  const evidence = !repro ? [] : layout.verbose ? reproRun(finding, repro, layout) : invocation(repro, layout);
  return layout.field('refuted', [heading, `${describeProofOf(finding)}${repro ? ':' : ''}`, ...evidence], dim);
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
    const code = text && ` ${codeLine(text, layout)}`;
    return line >= finding.line && line <= finding.endLine
      ? `${marker} ${dim(gutter)}${code}`
      : `  ${dim(gutter + code)}`;
  });
}

function codeLine(text: string, layout: TextLayout): string {
  return layout.shorten(verbatim(text).replaceAll('\t', '    '));
}

function proof(finding: Finding, layout: TextLayout): TextLines {
  const { repro } = finding;
  const name = isProven(finding) ? layout.chalk.bold.magenta(finding.proof) : finding.proof;
  return [
    `${name}: ${describeProofOf(finding)}`,
    ...remarksOn(finding).flatMap((remark) => layout.beside(remark)),
    ...(repro ? reproRun(finding, repro, layout) : []),
  ];
}

function reproRun(finding: Finding, repro: Repro, layout: TextLayout): TextLines {
  const run = (label: string, outcome: CommandOutcome | null): TextLines => {
    if (!outcome) return [];
    const passed = outcome.exitCode === 0;
    return [
      `${label}: ${(passed ? layout.chalk.green : layout.chalk.red)(describeExit(outcome))}`,
      ...layout.output(outcome.output, passed ? PASSING_OUTPUT_LINES : FAILING_OUTPUT_LINES, repro.expect),
    ];
  };
  const file = filesOfRepro(repro).flatMap(({ path, content }) => [
    `with ${verbatim(path)}:`,
    ...layout.output(content, REPRO_FILE_LINES),
  ]);
  const [before, after] = sidesOf(finding);
  return [...invocation(repro, layout), ...file, ...run(before, repro.before), ...run(after, repro.after)];
}

function invocation(repro: Repro, layout: TextLayout): TextLines {
  return [
    ...(repro.command === null ? [] : layout.command(repro.command)),
    ...(repro.steps ?? []).map((step, index) => `${index + 1}. ${oneLine(describeStep(step))}`),
  ];
}

function suggestion({ quote, suggestion }: Finding, layout: TextLayout): TextLines {
  if (suggestion === null) return [];
  const signed = (sign: string, text: string): TextLines =>
    linesOf(text).map((line) => `${sign} ${codeLine(line, layout)}`.trimEnd());
  return [
    ...signed('-', quote).map((line) => layout.chalk.red(line)),
    ...signed('+', suggestion).map((line) => layout.chalk.green(line)),
  ];
}

function patch(text: string, layout: TextLayout): TextLines {
  const { red, green, dim } = layout.chalk;
  return patchLines(text).map((line) => {
    const colour = line.startsWith('-') ? red : line.startsWith('+') ? green : dim;
    return colour(codeLine(line, layout));
  });
}
