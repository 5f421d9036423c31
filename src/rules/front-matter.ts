// Not read as YAML: Cursor writes `globs: *.ts,*.tsx`, which is none, and Claude Code accepts the same.

const FRONT_MATTER = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/;
/** A field runs to the next line that is neither indented, a list's item or end, a comment nor blank. */
const FIELD = /^([\w-]+)[ \t]*:(.*(?:\n(?![^\s#\]-]).*)*)/gm;

/** A rule file's fields, each as a list of values, and the text that follows them. */
export function readFrontMatter(text: string): { fields: Map<string, string[]>; body: string } {
  const lines = text.replaceAll('\r\n', '\n');
  const [whole = '', header = ''] = FRONT_MATTER.exec(lines) ?? [];
  const fields = [...header.matchAll(FIELD)].map(([, key = '', value = '']) => [key, valuesOf(value)] as const);
  return { fields: new Map(fields), body: lines.slice(whole.length).trim() };
}

/** The values of a list in any style, or of a string with commas. A comma inside braces belongs to its glob. */
function valuesOf(field: string): string[] {
  const list = field
    .replace(/(^|\s)#.*/g, '')
    .trim()
    .replace(/^[>|][+-]?\n/, '')
    .replace(/^\[(.*)\]$/s, '$1');
  return (list.match(/(?:\{[^}\n]*\}|[^,\n])+/g) ?? [])
    .map((value) =>
      value
        .trim()
        .replace(/^-\s+/, '')
        .replace(/^["']|["']$/g, '')
        .trim(),
    )
    .filter((value) => !/^(null|~|-|)$/.test(value));
}
