import type { Format } from '../core/choices.ts';
import type { LoopReport, Report } from '../core/report.ts';
import { inertJson, withoutWorkflowCommands } from './inert.ts';
import { TextLayout, type TextOptions } from './text/layout.ts';
import { terminalText } from './text/review.ts';

/** A review or a loop as a whole document, ending in a line break, and safe to print in a terminal or a CI log. */
export async function render(
  format: Exclude<Format, 'html'>,
  result: Report | LoopReport,
  options: TextOptions,
): Promise<string> {
  switch (format) {
    case 'text':
      return withoutWorkflowCommands(terminalText(result, new TextLayout(options)));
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
