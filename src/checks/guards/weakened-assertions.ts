import { count } from '../../core/text.ts';
import type { CallsHelper } from './assertions.ts';
import { type Assertion, assertionsIn, assertionText, codeOf, truthSubject } from './assertions.ts';
import { changedIn, multisetOf, runsOf } from './sources.ts';
import { isTouched, type TestHistory } from './test-history.ts';
import type { Line, ProgramSource, Signal } from './types.ts';
import { coverageBy, declaredBy, listed, shareIn, wordsIn } from './words.ts';

/** One test on both sides, or the lines of a test file that lie in no test that the guards could see. */
interface AssertionEdit {
  source: ProgramSource;
  label: string;
  before: Line[];
  after: Line[];
}

/** Removed assertions count as merged if this share of their words is in the added lines. */
const MERGED = 0.75;
/** A loose assertion replaces a removed one if this share of its words is in the removed ones. */
const SAME_SUBJECT = 0.3;
/** `equal(x, true)` and `ok(x)` differ only in style. */
const WAS_ONLY_A_CONDITION = /\b(true|false|instanceof|isinstance|typeof)\b|[^=][<>]=? |!=|not None/i;
const CATCHES_ASSERTION = /^\s*except AssertionError\b|\bcatch \(AssertionError\b|\bsuppress\(AssertionError/;

export function weakenedAssertions(history: TestHistory, callsHelper: CallsHelper): Signal[] {
  const edits = [...editedTests(history), ...editsOutsideTests(history)];
  const moved = multisetOf(edits.flatMap(({ after }) => assertionsIn(after).filter(isTouched).map(assertionText)));
  const inNewTest = coverageBy(history.added.flatMap((test) => test.lines));

  return edits.flatMap((edit): Signal[] => {
    const [before, after] = [withoutRepeats(assertionsIn(edit.before)), assertionsIn(edit.after)];
    const gained = missingFrom(before, after);
    const lost = missingFrom(after, before)
      .filter((each) => each.strength !== 'vacuous' && !history.usesRemovedCode(each.lines))
      .filter((each) => !moved(assertionText(each)) && !inNewTest([...each.action, ...each.lines]));
    const weakening =
      failureCaught(edit) ??
      madeVacuous(edit, lost, gained) ??
      loosened(edit, lost, gained) ??
      madeTruthy(edit, lost, gained);
    if (weakening) return [weakening];
    if (lost.length <= gained.length || history.usesRemovedCode(changedIn(edit.before))) return [];

    const helperCount = (lines: Line[]): number =>
      changedIn(lines).filter((line) => callsHelper(line, edit.source)).length;
    if (helperCount(edit.after) > helperCount(edit.before)) return [];
    const lostWords = wordsIn(lost.flatMap((each) => each.lines));
    const isMerged = gained.length > 0 && shareIn(lostWords, wordsIn(changedIn(edit.after))) >= MERGED;
    return isMerged ? [] : [removed(edit, lost, lost.length - gained.length)];
  });
}

function firstChanged(assertion: Assertion): Line {
  return changedIn(assertion.lines)[0] as Line;
}

/** The changed ones among `assertions` that have no equal in `others`. */
function missingFrom(others: Assertion[], assertions: Assertion[]): Assertion[] {
  const hasEqual = multisetOf(others.map(assertionText));
  const unchangedFirst = assertions.toSorted((a, b) => Number(isTouched(a)) - Number(isTouched(b)));
  return unchangedFirst.filter((each) => !hasEqual(assertionText(each)) && isTouched(each));
}

/** An assertion that repeats the line above it checks nothing more. */
function withoutRepeats(assertions: Assertion[]): Assertion[] {
  return assertions.filter((each, index) => {
    const above = assertions[index - 1];
    const isAdjacent = above?.lines.at(-1)?.number === (each.lines[0]?.number ?? 0) - 1;
    return !(isAdjacent && assertionText(above) === assertionText(each));
  });
}

function editedTests(history: TestHistory): AssertionEdit[] {
  return history.kept
    .filter(({ before, after }) => isTouched(before) || isTouched(after))
    .map(({ before, after }) => ({
      source: after.source,
      label: `the test ${listed([after.name])}`,
      before: before.lines,
      after: after.lines,
    }));
}

function editsOutsideTests(history: TestHistory): AssertionEdit[] {
  const tests = [...history.added, ...history.removed, ...history.kept.flatMap(({ before, after }) => [before, after])];
  const inTests = new Set(tests.flatMap((test) => test.lines));
  const isOutside = (line: Line): boolean => history.isTestLine(line) && !inTests.has(line);
  return history.programs
    .filter(({ file, before, after }) => file.status !== 'deleted' && (before.some(isOutside) || after.some(isOutside)))
    .map((source) => {
      // Ignore the assertions of a deleted helper. Tests that stop asserting as a result are reported separately.
      const removedRuns = runsOf(changedIn(source.before));
      const inRemovedHelpers = new Set(removedRuns.filter((run) => run.some(declaredBy)).flat());
      return {
        source,
        label: 'this test file',
        before: source.before.filter((line) => isOutside(line) && !inRemovedHelpers.has(line)),
        after: source.after.filter(isOutside),
      };
    });
}

function failureCaught({ label, before, after }: AssertionEdit): Signal | null {
  const line = changedIn(after).find((each) => CATCHES_ASSERTION.test(each.code));
  if (!line || before.some((each) => CATCHES_ASSERTION.test(each.code))) return null;
  if (after.some((each) => each.number > line.number && /\b(raise|throw|assert|fail)/.test(each.code))) return null;
  return {
    rule: 'assertion-weakened',
    at: line,
    weight: 'weakening',
    title: `Failed assertions are now caught in ${label}`,
    detail: 'An assertion whose failure is caught cannot fail the test. Let it through.',
  };
}

function madeVacuous({ label }: AssertionEdit, lost: Assertion[], gained: Assertion[]): Signal | null {
  const [old] = lost;
  const vacuous = gained.filter((each) => each.strength === 'vacuous');
  if (!old || !vacuous[0] || lost.length <= gained.length - vacuous.length) return null;
  return replacement(old, vacuous[0], 'unmistakable', `An assertion in ${label} can no longer fail`);
}

const isExact = (assertion: Assertion): boolean => assertion.strength === 'exact';

function loosened({ label }: AssertionEdit, lost: Assertion[], gained: Assertion[]): Signal | null {
  const comparisons = lost.filter(
    (each) => isExact(each) && !each.lines.some(({ code }) => WAS_ONLY_A_CONDITION.test(code)),
  );
  if (comparisons.length <= gained.filter(isExact).length) return null;
  const lostWords = wordsIn(comparisons.flatMap((each) => each.lines));
  const current = gained.find(
    (each) => each.strength === 'loose' && shareIn(wordsIn(each.lines), lostWords) >= SAME_SUBJECT,
  );
  const old = current && comparisons.find((each) => shareIn(wordsIn(current.lines), wordsIn(each.lines)) > 0);
  return old ? replacement(old, current, 'weakening', `An assertion in ${label} now accepts more`) : null;
}

/** `equal(x, 3)` turned into `ok(x)`, whatever expression `x` is. */
function madeTruthy({ label }: AssertionEdit, lost: Assertion[], gained: Assertion[]): Signal | null {
  for (const current of gained) {
    const subject = truthSubject(current);
    if (!subject) continue;
    const operand = new RegExp(`(?<=[( ])${subject.replace(/[^\w ]/g, '\\$&')}(?=[,)]| ===? )`);
    const compares = (each: Assertion): boolean => {
      const rest = codeOf(each.lines).replace(operand, '');
      const hasSubject = rest !== codeOf(each.lines) && truthSubject(each) !== subject;
      return isExact(each) && hasSubject && !WAS_ONLY_A_CONDITION.test(rest);
    };
    const old = lost.find(compares);
    if (old && !gained.some(compares))
      return replacement(old, current, 'weakening', `An assertion in ${label} now accepts more`);
  }
  return null;
}

function replacement(old: Assertion, current: Assertion, weight: Signal['weight'], title: string): Signal {
  const was = listed([old.lines.map((line) => line.text.trim()).join(' ')]);
  const detail = `It was ${was}. Check the result as closely as that did.`;
  return { rule: 'assertion-weakened', at: firstChanged(current), weight, title, detail };
}

function removed({ label }: AssertionEdit, lost: Assertion[], amount: number): Signal {
  return {
    rule: 'assertion-removed',
    at: firstChanged(lost[0] as Assertion),
    weight: 'weakening',
    title: `${count(amount, 'assertion')} went from ${label}`,
    detail: 'Nothing in the change checks the same thing elsewhere, or removes the code that was checked. Restore it.',
  };
}
