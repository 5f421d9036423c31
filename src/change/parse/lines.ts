import type { DiffLine } from '../../core/diff.ts';
import { UTF8_MARK } from '../../core/encoding.ts';

/** The colour codes and CRLF endings that a terminal or an editor added, detected from a section's header lines. */
export interface LineDecoration {
  colour: boolean;
  crlf: boolean;
}

const ESCAPE = '\x1b';
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;:]*[mK]`, 'g');

export function stripDecoration(raw: string, { colour, crlf }: LineDecoration): string {
  const line = colour ? raw.replace(COLOUR, '') : raw;
  return crlf && line.endsWith('\r') ? line.slice(0, -1) : line;
}

/** A cursor over the lines of a byte string. Only LF ends a line. */
export class Lines {
  /** The current line as it came, without its LF. Empty at the end. */
  raw = '';

  constructor(
    readonly source: string,
    /** Which lines of a hunk to keep, if not all. */
    readonly keeps?: (line: DiffLine) => boolean,
    public offset = 0,
    public number = 1,
  ) {
    this.load();
  }

  get done(): boolean {
    return this.offset >= this.source.length;
  }

  /** Whether the input stops within the current line. */
  get unterminated(): boolean {
    return !this.done && this.offset + this.raw.length === this.source.length;
  }

  /** The current line read as a header or as prose, where colour, CR and byte-order marks mean nothing. */
  get text(): string {
    const line = stripDecoration(this.raw, this.decoration);
    return line.startsWith(UTF8_MARK) ? line.slice(UTF8_MARK.length) : line;
  }

  get decoration(): LineDecoration {
    return { colour: this.raw.includes(ESCAPE), crlf: this.raw.endsWith('\r') };
  }

  advance(): this {
    this.offset += this.raw.length + 1;
    this.number += 1;
    this.load();
    return this;
  }

  take(): string {
    const { text } = this;
    this.advance();
    return text;
  }

  /** A second cursor at the same place, for looking ahead. */
  fork(): Lines {
    return new Lines(this.source, this.keeps, this.offset, this.number);
  }

  get nextText(): string {
    return this.fork().advance().text;
  }

  private load(): void {
    const end = this.source.indexOf('\n', this.offset);
    this.raw = this.source.slice(this.offset, end < 0 ? undefined : end);
  }
}
