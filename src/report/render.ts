import type { Format } from '../core/choices.ts';
import type { Finding } from '../core/finding.ts';
import type { LoopReport, Report } from '../core/report.ts';
import { inertJson, withoutWorkflowCommands } from './inert.ts';
import { findingText, terminalText } from './text/document.ts';
import { TextLayout, type TextOptions } from './text/layout.ts';

/** A review or a loop as a whole document, ending in a line break, and safe to print in a terminal or a CI log. */
export async function render(
  format: Exclude<Format, 'html'>,
  result: Report | LoopReport,
  options: TextOptions,
): Promise<string> {
  switch (format) {
    case 'text':
      return withoutWorkflowCommands(terminalText(result, new TextLayout(options), options.next));
    case 'json':
      return inertJson(result);
    case 'markdown':
      return withoutWorkflowCommands((await import('./markdown/document.ts')).markdown(result));
    case 'sarif':
      return (await import('./formats/sarif.ts')).sarif(result);
    case 'github':
      return (await import('./formats/annotations.ts')).annotations(result);
    case 'gitlab':
      return (await import('./formats/gitlab.ts')).gitlab(result);
    case 'rdjson':
      return (await import('./formats/rdjson.ts')).rdjson(result);
  }
}

export const FINDING_FORMATS: Format[] = ['text', 'json', 'markdown'];

/** One finding with all that is known of it, in one of those formats. */
export async function renderFinding(format: Format, finding: Finding, options: TextOptions): Promise<string> {
  if (format === 'json') return inertJson(finding);
  if (format !== 'markdown')
    return withoutWorkflowCommands(findingText(finding, new TextLayout(options), options.next));
  return withoutWorkflowCommands((await import('./markdown/document.ts')).findingMarkdown(finding));
}
