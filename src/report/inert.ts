import { plainText, printable } from '../core/text.ts';

/** One line of untrusted text. */
export function oneLine(text: string): string {
  return printable(plainText(text).replace(/\s+/g, ' ').trim());
}

/** Escapes a path or a line of code. Hidden characters are shown, not dropped, since one may be the defect. */
export function verbatim(text: string): string {
  return printable(text.replace(/\r$/, '')).replaceAll('\n', '\\n');
}

/** Untrusted prose or a program's output, without colour or blank lines at its ends. */
export function manyLines(text: string): string {
  return printable(plainText(text).trimEnd().replace(/^\n+/, ''));
}

// CI runners treat `::` at the start of a line, and `##[` or `##vso[` anywhere, as a command. Some compare by locale
// and ignore invisible format characters, so the patterns match across those too.
const LINE_COMMAND = /^((?:[^\S\n]|\p{Cf})*)(?=:\p{Cf}*:)/gmu;
const INLINE_COMMAND = /(#\p{Cf}*#\p{Cf}*(?:vso|teamcity)?)\[/giu;

/** Escapes anything that a CI runner would execute as a workflow command. */
export function withoutWorkflowCommands(text: string): string {
  return text.replace(LINE_COMMAND, '$1\\').replace(INLINE_COMMAND, '$1\\[');
}

/** JSON that is safe in a terminal or a CI log, and still parses to exactly `value`. */
export function inertJson(value: unknown): string {
  return `${printable(JSON.stringify(value, null, 2)).replace(INLINE_COMMAND, '$1\\u005b')}\n`;
}
