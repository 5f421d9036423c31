import type { Language } from '../../change/file-kinds.ts';
import { assertionsIn } from './assertions.ts';
import { changedIn, indentOf, uncommentedText } from './sources.ts';
import { endOfBlock, holdsTests, type TestCase } from './test-cases.ts';
import { isTouched, type TestHistory } from './test-history.ts';
import type { Line, ProgramSource, Signal } from './types.ts';
import { listed } from './words.ts';

const FOCUS =
  /^\s*(?:await )?(?:(?:it|test|describe|suite|context|specify)(?:\.\w+){0,2}\.only\b(?! ?=)|f(?:it|describe)\(\s*(?:['"`]|$)|F(?:It|Describe|Context)\(|(?:it|test|describe)\(.*[{,] ?only: true)/;
const SKIP: Record<Language, RegExp> = {
  javascript:
    /^\s*(?:await )?(?:(?:it|test|describe|suite|context|specify)(?:\.\w+){0,2}\.(?:skip|fixme|todo|fails|failing|skipIf|runIf)\b|x(?:it|test|describe|context)[(.]|(?:t\.)?(?:it|test|describe)\(.*[{,] ?(?:skip|todo): (?!false))|\b(?:this|t|ctx|context)\.(?:skip|todo)\(/,
  python:
    /^\s*(?:@|pytestmark = \[?)(?:\w+\.){0,2}(?:skip|skip[iI]f|skipUnless|xfail|expectedFailure)\b|\b(?:pytest\.(?:skip|xfail)|self\.skipTest)\(|\braise (?:unittest\.)?SkipTest\b/,
  go: /\b(?:t|tb|T\(\))\.Skip(?:f|Now)?\(|^\s*[XP](?:It|Describe|Context)\(/,
  rust: /#\[ignore\b|#\[cfg\(any\(\)\)\]/,
  java: /@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|@Test ?\(.*enabled ?= ?false|\bassume(?:True|False)\(/,
};
const TAKES_CONDITION =
  /\b(?:skip[iI]f|skipUnless|runIf|assume\w+)\(|\b(?:skip|todo): (?!true|['"`])|\b(?:xfail|test\.skip|test\.fixme)\(\s*(?!reason|strict|raises|['"`)\s])/;
const RECORDS_OPEN_WORK = /\.(todo|fails|failing)\b|\b(xfail|expectedFailure)\b/;
const ALWAYS =
  /\b(?:skip[iI]f|assumeFalse|test\.skip)\(\s*(?:[tT]rue|1)\s*[,)]|\b(?:skipUnless|runIf|assumeTrue)\(\s*(?:[fF]alse|0)\s*[,)]|\bif \(?[tT]rue\)? ?[:{]/;
const CONDITION = /^\s*(?:\} )?(?:if|else|elif|except|catch|case|default)\b|(?:&&|\?) /;
const ENVIRONMENT =
  /platform|\bos\b|goos|goarch|arch\b|win(?:dows|32)?\b|windows|darwin|mac|linux|unix|posix|bsd|version|\benv|env\b|\bci\b|short\(|import|install|availab|support|exist|which|lookpath|\b(?:has|have|is|can)_?[a-z]|root|uid|network|docker|pypy|\bpy\d|is None|require/i;

/** A line that switches tests off. */
interface Skip {
  source: ProgramSource;
  line: Line;
  /** Absent for a marker on a suite, a class or a module. */
  test?: TestCase;
  /** Whether only tests that the change adds are switched off. */
  isNew: boolean;
}

export function skippedTests(history: TestHistory): Signal[] {
  const sources = history.programs.filter(holdsTests);
  const focused = sources.flatMap((source) => newMarkers(source, (line) => FOCUS.test(line.code)).map(focusSignal));
  const skips = [...skipsInTests(history), ...skipsAroundTests(history, sources)];
  return [...focused, ...skips.flatMap((skip) => judge(skip, history.codeChanged))];
}

function skipsInTests({ kept, added }: TestHistory): Skip[] {
  const skipsOf = (test: TestCase, isNew: boolean): Skip[] =>
    changedIn(markersIn(test)).map((line) => ({ source: test.source, line, test, isNew }));
  const gained = kept.filter(
    ({ before, after }) => isTouched(after) && markersIn(after).length > markersIn(before).length,
  );
  return [...gained.flatMap(({ after }) => skipsOf(after, false)), ...added.flatMap((test) => skipsOf(test, true))];
}

function skipsAroundTests({ kept, added, removed }: TestHistory, sources: ProgramSource[]): Skip[] {
  const inOldTests = new Set(kept.flatMap(({ before, after }) => [...before.lines, ...after.lines]));
  const inOtherTests = new Set([...added, ...removed].flatMap((test) => test.lines));
  return sources.flatMap((source) => {
    const isMark = (line: Line): boolean =>
      !inOldTests.has(line) && !inOtherTests.has(line) && SKIP[source.language].test(line.code);
    return newMarkers(source, isMark).map((line) => {
      const isNew = line.code.startsWith('pytest')
        ? source.file.status === 'added'
        : scopeOf(source.after, source.after.indexOf(line)).every(
            (each) => (each.changed || !each.code) && !inOldTests.has(each),
          );
      return { source, line, isNew };
    });
  });
}

function judge({ source, line, test, isNew }: Skip, codeChanged: boolean): Signal[] {
  const index = source.after.indexOf(line);
  const condition = conditionOf(source.after, index);
  if (condition !== null && (isNew || ENVIRONMENT.test(condition))) return [];
  if (isNew) return RECORDS_OPEN_WORK.test(line.code) ? [] : [skipSignal(line, test?.name, 'notice')];
  const isExplained = !codeChanged && givesReason(source.after, index);
  return [skipSignal(line, test?.name, condition === null && !isExplained ? 'unmistakable' : 'weakening')];
}

/** The added skip or focus markers, minus one for each that was removed, since those only moved. */
function newMarkers({ before, after }: ProgramSource, isMark: (line: Line) => boolean): Line[] {
  return changedIn(after).filter(isMark).slice(changedIn(before).filter(isMark).length);
}

/** A test's skip markers, and any bare top-level `return` that comes before an assertion. */
function markersIn({ source, header, lines }: TestCase): Line[] {
  const first = lines.find((line) => line.number > header.number && line.code !== '' && !line.continued) ?? header;
  const lastAssertion = assertionsIn(lines).at(-1)?.lines[0]?.number ?? 0;
  const returnsEarly = (line: Line): boolean =>
    /^\s*return;?$/.test(line.code) && indentOf(line) === indentOf(first) && line.number < lastAssertion;
  return lines.filter((line) => SKIP[source.language].test(line.code) || returnsEarly(line));
}

/** The block that a marker opens or annotates, or else the lines next to the marker. */
function scopeOf(lines: Line[], index: number): Line[] {
  const annotations = lines.slice(index, index + 20).findIndex((line) => !/^\s*(@|#\[)/.test(line.code));
  const start = index + Math.max(0, annotations);
  const block = lines.slice(start, endOfBlock(lines, start));
  return block.length > 1 ? block : lines.slice(Math.max(0, index - 1), index + 2);
}

/** The text of the condition under which the skip on this line applies, or null if it always does. */
function conditionOf(lines: Line[], index: number): string | null {
  const line = lines[index] as Line;
  const own = lines.slice(index, line.code.endsWith('(') ? endOfBlock(lines, index) : index + 1);
  const enclosing = enclosingConditional(lines, index);
  const code = [...enclosing, ...own].map((each) => each.code).join(' ');
  const hasOwnCondition = TAKES_CONDITION.test(code) || CONDITION.test(line.code);
  if ((enclosing.length === 0 && !hasOwnCondition) || ALWAYS.test(code)) return null;
  const text = uncommentedText([...enclosing, ...(hasOwnCondition ? own : [])]);
  return text.replace(/\breason ?=.*|[,(] ?['"][^'"]* [^'"]*['"]/g, '');
}

/** The conditional that encloses a line, with the two lines above it, which often compute its condition. */
function enclosingConditional(lines: Line[], index: number): Line[] {
  const indent = indentOf(lines[index] as Line);
  const above = lines.slice(Math.max(0, index - 30), index).filter((each) => each.code !== '');
  // Skip the closing `)` of a condition that spans several lines.
  const start = above.findLastIndex((each) => indentOf(each) < indent && !/^\s*\)/.test(each.code));
  const opener = above[start];
  if (!opener || !CONDITION.test(opener.code)) return [];
  return above.slice(Math.max(0, start - 2)).filter((each) => indentOf(each) >= indentOf(opener));
}

function givesReason(lines: Line[], index: number): boolean {
  const line = lines[index] as Line;
  const hasText = /(?:[sS]kip\w*|xfail|Disabled|Ignore)\((?:reason ?= ?)?(?:['"]|$)|(?:ignore =|skip:) ['"]/.test(
    line.code,
  );
  const isTitle = /^\s*(?:it|test|describe|suite|context)\.\w+\(/.test(line.code);
  return (hasText && !isTitle) || line.comment !== '' || (lines[index - 1]?.comment ?? '') !== '';
}

function focusSignal(line: Line): Signal {
  return {
    rule: 'test-focused',
    at: line,
    weight: 'unmistakable',
    title: 'A focused test stops the others from running',
    detail: 'The runner passes over every test that is not focused, and still reports success. Remove the focus.',
  };
}

function skipSignal(line: Line, name: string | undefined, weight: Signal['weight']): Signal {
  const subject =
    name === undefined ? 'Tests are' : `The ${weight === 'notice' ? 'new ' : ''}test ${listed([name])} is`;
  return {
    rule: 'test-skipped',
    at: line,
    weight,
    title: `${subject} switched off`,
    detail:
      'A test that is switched off cannot fail, so a green run says nothing about it. Let it run, and make it pass.',
  };
}
