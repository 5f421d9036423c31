import { filesOfRepro, type Repro } from '../finding.ts';
import { squeeze } from '../text.ts';

/**
 * Tracebacks and code frames print a repro's own source, which holds the expected text whatever went wrong. This gives
 * the test for such a line, whose white space must have been squeezed.
 */
export function echoTestFor(repro: Repro): (line: string) => boolean {
  const expected = squeeze(repro.expect);
  const sourceLines = [...filesOfRepro(repro).map(({ content }) => content), repro.command]
    .join('\n')
    .split('\n')
    .map(squeeze);
  const carriers = sourceLines.filter((line) => line.includes(expected) && line !== expected);
  return (line) =>
    carriers.some(
      (source) => line.includes(source) || (line !== expected && /['"`]/.test(line) && source.includes(line)),
    );
}
