import type { LoopReport, Report } from '../../core/report.ts';
import { verbatim, withoutWorkflowCommands } from '../inert.ts';
import { conclusionOf, shortened } from '../wording.ts';
import { type Diagnostic, diagnosticsOf } from './diagnostics.ts';

const COMMANDS = { error: 'error', warning: 'warning', note: 'notice' } as const;
const TITLE_LENGTH = 200;

/** GitHub Actions workflow commands, one a problem, and then the verdict as a plain line. */
export function annotations(result: Report | LoopReport): string {
  const { verdict, facts, spending } = conclusionOf(result);
  const ending = [verdict, ...facts, ...spending].join(', ');
  return `${[...diagnosticsOf(result).map(annotation), `sreview: ${ending}`].join('\n')}\n`;
}

function annotation({ level, finding, path, lines, title, text }: Diagnostic): string {
  const properties = [
    ...(finding ? [`file=${escapeProperty(verbatim(path))}`] : []),
    ...(lines ? [`line=${lines.start}`, `endLine=${lines.end}`] : []),
    `title=${escapeProperty(shortened(title, TITLE_LENGTH))}`,
  ];
  // The log shows only the message, so the title is in it too.
  return `::${COMMANDS[level]} ${properties.join(',')}::${escapeData(`${shortened(title, TITLE_LENGTH)}\n${text}`)}`;
}

function escapeData(text: string): string {
  return withoutWorkflowCommands(text).replace(/[%\r\n]/g, encodeURIComponent);
}

function escapeProperty(text: string): string {
  return escapeData(text).replace(/[:,]/g, encodeURIComponent);
}
