// What the short and the whole form of a finding have in common.

import { type Finding, isProven, stands } from '../../core/finding.ts';
import { oneLine, verbatim } from '../inert.ts';
import { describeProofOf, locationOf } from '../wording.ts';
import { indent, type TextLayout, type TextLines } from './layout.ts';

export const SEVERITY_COLOURS = { critical: 'redBright', major: 'red', minor: 'yellow' } as const;

const FINDING_LABEL_WIDTH = 10;
/** The column at which a field's text begins. */
export const MARGIN = 2 + FINDING_LABEL_WIDTH;

export const findingField = (label: string, lines: TextLines, layout: TextLayout): TextLines =>
  indent(layout.field(label, lines, layout.chalk.bold, FINDING_LABEL_WIDTH));

export const codeLine = (text: string): string => verbatim(text).replaceAll('\t', '    ');

/** The title, the place and the id. One that does not stand has no severity, so that it is not taken for an open one. */
export function findingHead(finding: Finding, tags: string[], layout: TextLayout): TextLines {
  const { bold, cyan, dim } = layout.chalk;
  const kind = stands(finding) ? finding.severity : finding.dismissed === null ? 'refuted' : 'dismissed';
  const paint = stands(finding) ? bold[SEVERITY_COLOURS[finding.severity]] : dim;
  const title = `${kind}: ${oneLine(finding.title)}`;
  const [first = ''] = layout.prose(title, 0);
  return [
    paint(kind) + bold(first.slice(kind.length)),
    ...indent(layout.prose(title.slice(first.length).trimStart(), 2).map((line) => bold(line))),
    `  ${dim('-->')} ${cyan(verbatim(locationOf(finding)))}  ${dim(oneLine([finding.id, ...tags].join(' · ')))}`,
  ];
}

export function proofLine(finding: Finding, layout: TextLayout): TextLines {
  const { proof } = finding;
  const [first = '', ...rest] = layout.prose(`${proof}: ${describeProofOf(finding)}`, MARGIN);
  return [(isProven(finding) ? layout.chalk.bold.magenta(proof) : proof) + first.slice(proof.length), ...rest];
}

/** Paints `text` in the colour of a patch's `line`. */
export function paintedEdit(line: string, text: string, { chalk }: TextLayout): string {
  return (line.startsWith('-') ? chalk.red : line.startsWith('+') ? chalk.green : chalk.dim)(text);
}
