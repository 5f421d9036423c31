// Untrusted text as Markdown that shows just that text: no HTML, links, images, mentions or structure.
import { fence } from '../../core/prompts.ts';
import { manyLines, oneLine, verbatim } from '../inert.ts';
import { shortened } from '../wording.ts';

const LINE_LENGTH = 500;
const PROSE_LENGTH = 4000;
const CODE_LINE_LENGTH = 400;

// Code hosts link mentions, URLs and issue numbers after removing Markdown escapes. Only a code span prevents that.
const LINKED_BY_HOST = /@|:\/\/|www\.|#\d|\bGH-\d/i;
const CODE_SPAN_OR_WORD = /`([^`]+)`|[^\s`]+|\s+|`/g;

export function code(text: string): string {
  return codeSpan(shortened(verbatim(text), LINE_LENGTH));
}

/** For a heading or a list item. */
export function line(text: string): string {
  return escapeLine(shortened(oneLine(text), LINE_LENGTH));
}

export function prose(text: string): string {
  return shortened(manyLines(text), PROSE_LENGTH)
    .split('\n')
    .map((part) => escapeLine(part.trim()))
    .join('\n');
}

/** The lines must be printable already. */
export function codeBlock(lines: string[], language = 'text'): string {
  return fence(lines.map((part) => shortened(part, CODE_LINE_LENGTH)).join('\n'), language);
}

/** The label is HTML, so it must be sreview's own words. */
export function folded(label: string, body: string): string {
  return `<details><summary>${label}</summary>\n\n${body}\n\n</details>`;
}

export function paragraphs(parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** Keeps the writer's own `code spans`, and escapes the rest. */
function escapeLine(text: string): string {
  const runs: { isCode: boolean; text: string }[] = [];
  for (const [token, span] of text.matchAll(CODE_SPAN_OR_WORD)) {
    const isCode = span !== undefined || LINKED_BY_HOST.test(token);
    const last = runs.at(-1);
    // Two code spans side by side would fuse their backticks into one delimiter.
    if (last?.isCode === isCode) last.text += span ?? token;
    else runs.push({ isCode, text: span ?? token });
  }
  return runs
    .map((run) => (run.isCode ? codeSpan(run.text) : run.text.replace(/[\\`*_[\]<>&|~$#]/g, '\\$&')))
    .join('')
    .replace(/^[-+=:/]/, '\\$&')
    .replace(/^(\d+)([.)])/, '$1\\$2');
}

function codeSpan(text: string): string {
  if (!text.trim()) return ' ';
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const marker = '`'.repeat(longest + 1);
  const padding = longest > 0 ? ' ' : '';
  return marker + padding + text + padding + marker;
}
