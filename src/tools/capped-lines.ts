const MAX_RESULT_CHARACTERS = 30_000;

/** As many whole lines as fit in a result, then a word on the rest. */
export function cappedLines(lines: string[], most: number, rest: (shown: number) => string): string {
  let size = 0;
  const over = lines.findIndex((line, index) => {
    size += line.length + 1;
    return index >= most || size > MAX_RESULT_CHARACTERS;
  });
  return (over < 0 ? lines : [...lines.slice(0, over), rest(over)]).join('\n');
}
