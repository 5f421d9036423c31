import { Chalk, type ChalkInstance } from 'chalk';
import { manyLines } from '../inert.ts';
import { excerpt, shortened } from '../wording.ts';

export interface TextOptions {
  color: boolean;
  verbose: boolean;
  /** The terminal's width. Prose is wrapped to it, up to a width that still reads well. */
  columns?: number | undefined;
}

export type TextLines = string[];

const WIDEST = 100;
const NARROWEST = 50;
const LABEL_WIDTH = 12;
const OUTPUT_LINE_LENGTH = 400;

export function indent(lines: TextLines, width = 2): TextLines {
  return lines.map((line) => (line ? ' '.repeat(width) + line : line));
}

/** Joins blocks with a blank line, skipping empty ones. */
export function spaced(blocks: TextLines[]): TextLines {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}

/** Lays untrusted text out for a terminal. */
export class TextLayout {
  readonly chalk: ChalkInstance;
  readonly verbose: boolean;
  readonly #width: number;

  constructor({ color, verbose, columns }: TextOptions) {
    this.chalk = new Chalk({ level: color ? 1 : 0 });
    this.verbose = verbose;
    this.#width = Math.max(NARROWEST, Math.min(WIDEST, columns || WIDEST));
  }

  /** Wraps between words, leaving room for a margin. A long word, such as a path, is never broken. */
  prose(text: string, margin = 0): TextLines {
    const clean = manyLines(text);
    if (!clean) return [];
    return clean.split('\n').flatMap((paragraph) => {
      const lines = [''];
      for (const word of paragraph.trimEnd().split(/(?<=\S)(?= )/)) {
        const line = lines.pop() ?? '';
        const fits = !line || line.length + word.length <= this.#width - margin;
        lines.push(...(fits ? [line + word] : [line, word.trimStart()]));
      }
      return lines;
    });
  }

  /** A label in the margin, and lines beside it. */
  field(label: string, lines: TextLines, paint: ChalkInstance = this.chalk.bold): TextLines {
    const [first, ...rest] = lines;
    if (first === undefined) return [];
    const padding = ' '.repeat(Math.max(1, LABEL_WIDTH - label.length));
    return [paint(label) + padding + first, ...indent(rest, LABEL_WIDTH)];
  }

  /** Wraps prose to fit beside a `field` label. */
  beside(text: string): TextLines {
    return this.prose(text, LABEL_WIDTH + 2);
  }

  /** What a program printed: whole with --verbose, else about `limit` lines of it. */
  output(text: string, limit: number, wanted = ''): TextLines {
    const clean = manyLines(text);
    if (!clean) return [];
    const lines = this.verbose ? clean.split('\n') : excerpt(clean, limit, wanted);
    return lines.map((line) => `${this.chalk.dim('│')} ${this.shorten(line)}`.trimEnd());
  }

  /** A minified line would otherwise fill the screen. */
  shorten(line: string): string {
    return this.verbose ? line : shortened(line, OUTPUT_LINE_LENGTH);
  }

  command(text: string): TextLines {
    return manyLines(text)
      .split('\n')
      .map((line, index) => `${index === 0 ? this.chalk.dim('$') : ' '} ${line}`);
  }

  /** How many items of a list to show. */
  limit(usual: number): number {
    return this.verbose ? Number.POSITIVE_INFINITY : usual;
  }
}
