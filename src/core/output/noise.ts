// A command's output for a person: without the runtime's own stack frames, a runner's bookkeeping, or repeats.

import { plainText } from '../text.ts';

/** Patterns are tried on this much of a line, so that a minified one costs no more than any other. */
export const EXAMINED_LENGTH = 1000;

const JS_RUNTIME = /node:[\w/]+:\d+|\(<anonymous>\)|[/\\]node_modules[/\\]|\(index \d+\)$/;
/** TAP gives frames without their `at`. */
const JS_FRAME = /^(at |❯ )|^(?!\S*Error\b).*(:\d+:\d+\)?|\(<anonymous>\))$/;
const JVM_RUNTIME = /^at (java|jdk|sun|org\.(junit|gradle|apache\.maven))\.|^\.\.\. \d+ more$/;
const PYTHON_RUNTIME = /^File "(<frozen |.*\/(lib\/python[\d.]*|site-packages)\/)/;
/** Go and Rust give a frame two lines, of which this is the second. */
const RUNTIME_LOCATION = /^at \/rustc\/|^\S*\/src\/(runtime|testing|reflect)\/\S+\.(go|s):\d+/;
/** The message has already given these fields of an assertion's error. */
const ERROR_FIELD = /^(generatedMessage|operator|diff): \S+$|^code: 'ERR_ASSERTION',?$/;
const BOOKKEEPING = [
  /^(TAP version \d+|1\.\.\d+|Node\.js v[\d.]+|✖ failing tests:|test at \S+|stack backtrace:)$|^(# )?Subtest: /,
  /^[#ℹ] (duration_ms |suites |(cancelled|skipped|todo) 0$)|^(Start at|Duration) {2}/,
  /^(platform \w+ -- Python|rootdir: |plugins: |cachedir: |configfile: )|^note: .*RUST_BACKTRACE/,
  /^[⎯=_ -]{20,}(\[\d+\/\d+\]⎯)?$/,
];
const TAP_BOOKKEEPING = /^ *(duration_ms|type|location|failureType|code|name|operator|exitCode|signal|stack):/;

const indentOf = (line: string): number => line.length - line.trimStart().length;

/** The YAML after a TAP result, as the error that it describes and that error's stack. */
function describedError(block: string[]): string[] {
  const margin = indentOf(block[0] ?? '');
  const isField = (line: string): boolean => indentOf(line) <= margin;
  const fields = block.filter(isField).map((line) => line.trim());
  if (fields.includes("failureType: 'subtestsFailed'")) return [];
  const name = fields.map((field) => /^name: '(\w+)'$/.exec(field)?.[1]).find(Boolean) ?? 'Error';
  const opening = `${' '.repeat(margin)}${name}: `;
  return block.flatMap((line, at) => {
    if (block[at - 1]?.trim() === 'error: |-') return opening + line.trim();
    if (!isField(line)) return line;
    const message = /^ *error: (['"`]?)(.*)\1$/.exec(line)?.[2];
    if (message !== undefined) return message === '|-' || message === 'test failed' ? [] : opening + message;
    return TAP_BOOKKEEPING.test(line) ? [] : line;
  });
}

function withoutTapFraming(lines: string[]): string[] {
  const kept: string[] = [];
  let isTap = false;
  let block: string[] | null = null;
  for (const [at, line] of lines.entries()) {
    isTap ||= line.startsWith('TAP version ');
    if (block && line.trim() === '...' && indentOf(line) <= indentOf(block[0] ?? line)) {
      for (const described of describedError(block)) kept.push(described);
      block = null;
    } else if (block) block.push(line);
    else if (line.trim() === '---' && /^ *(not )?ok \d/.test(lines[at - 1] ?? '')) block = [];
    // What a test prints comes as comments.
    else kept.push(isTap ? line.replace(/^# (?!\w+ [\d.]+$)/, '') : line);
  }
  return kept.concat(block ?? []);
}

function withoutRuntimeFrames(lines: string[]): string[] {
  const texts = lines.map((line) => line.trim().slice(0, EXAMINED_LENGTH));
  const dropped = new Set<number>();
  for (const [at, text] of texts.entries()) {
    const frame = text.replace(/ \{$/, '');
    const isFrame = (JS_FRAME.test(frame) && JS_RUNTIME.test(frame)) || JVM_RUNTIME.test(text);
    if (isFrame || ERROR_FIELD.test(text) || BOOKKEEPING.some((pattern) => pattern.test(text))) dropped.add(at);
    // The brace that closes an error's fields, where the one that opened them has gone with its frame.
    const closing = isFrame && frame !== text ? texts.slice(at, at + 40).indexOf('}') : -1;
    if (closing > 0) dropped.add(at + closing);
    if (RUNTIME_LOCATION.test(text)) dropped.add(at - 1).add(at);
    // Node quotes its own source line, and points into it.
    if (/^node:[\w/]+:\d+$/.test(text) && /^\^+$/.test(texts[at + 2] ?? ''))
      for (const offset of [0, 1, 2]) dropped.add(at + offset);
    if (!PYTHON_RUNTIME.test(text)) continue;
    dropped.add(at);
    const margin = indentOf(lines[at] ?? '');
    for (let next = at + 1; next <= at + 2 && indentOf(lines[next] ?? '') > margin; next++) dropped.add(next);
  }
  return lines.filter((_, at) => !dropped.has(at));
}

/** After a message that shows both values, Node gives them again as the error's fields. */
function withoutRepeatedValues(lines: string[]): string[] {
  let areShown = false;
  let fieldMargin: number | null = null;
  return lines.filter((line) => {
    const [text, margin] = [line.trim(), indentOf(line)];
    if (fieldMargin !== null && (margin > fieldMargin || (margin === fieldMargin && /^[\]}],?$/.test(text))))
      return false;
    if (/^(\w*Error\b|error: )/.test(text)) areShown = false;
    areShown ||= text === '+ actual - expected' || text.includes(' !== ');
    fieldMargin = areShown && /^(actual|expected):/.test(text) ? margin : null;
    return fieldMargin === null;
  });
}

/** node --test gives each failure where it happens, and again at the end. Newer versions give it only at the end. */
function withoutRecap(lines: string[]): string[] {
  const start = lines.findIndex((line) => line.trim() === '✖ failing tests:');
  if (start < 0) return lines;
  const earlier = new Set(lines.slice(0, start).map((line) => line.trim()));
  const isNew = (line: string): boolean => /^\s/.test(line) && !earlier.has(line.trim());
  return lines.slice(start).some(isNew) ? lines : lines.slice(0, start);
}

/** The lines of an output that are worth a person's time. */
export function withoutNoise(output: string): string[] {
  const all = plainText(output)
    .split('\n')
    .map((line) => line.trimEnd());
  const lines = withoutRuntimeFrames(withoutTapFraming(withoutRepeatedValues(withoutRecap(all))))
    .map((line) => line.replace(/^(\s*\w*Error) \[(ERR_ASSERTION|Error)\]/, '$1'))
    .filter((line, at, each) => line !== '' || Boolean(each[at - 1]));
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}
