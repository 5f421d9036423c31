export interface Span {
  start: number;
  end: number;
}

/** A file's text, which is written back in its own encoding and line endings. Null where the encoding cannot hold it. */
export interface TextFile {
  text: string;
  /** Where a text occurs, whatever line endings either has. */
  find(wanted: string): Span[];
  replaced(span: Span, replacement: string): Buffer | null;
  rewritten(text: string): Buffer | null;
}

export function spansOf(wanted: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length))
    spans.push({ start: at, end: at + wanted.length });
  return spans;
}
