import { isCodePath, isTestPath, languageOf } from '../../change/file-kinds.ts';
import { prompt } from '../../core/prompts.ts';
import { isGreen } from '../../core/report.ts';
import { type Check, isTestCheck } from '../commands/check.ts';
import { TYPE_ASSERTION } from '../guards/type-assertions.ts';
import { addsOnlyRepros } from './kept-repros.ts';
import type { Probe } from './probe.ts';

const isTypeCheck = (check: Check): boolean =>
  check.kind !== 'build' &&
  !isTestCheck(check) &&
  /type|\b(tsc|tsd|tsgo|tstyche|mypy|pyright)\b/i.test(`${check.name} ${check.command}`);

/** Runs the change's tests on the old code. If every test check still passes, they do not exercise the change. */
export const probeTestStrength: Probe = async (input) => {
  const { files, revisions, trees, execution, settings, progress } = input;
  if (settings.guards['tests-pass-before'] === false) return {};
  const tests = files.filter((file) => isTestPath(file.path));
  const checks = input.checks.filter(isTestCheck);
  const isGreenCheck = ({ name }: Check): boolean => input.results.some((each) => each.name === name && isGreen(each));
  const allGreen = checks.every(isGreenCheck);
  if (tests.length === 0 || checks.length === 0 || !allGreen || !files.some((file) => isCodePath(file.path))) return {};

  // The repro of a regression passes on the old code by definition, and is known to fail on a broken change.
  const repros = await input.provenRepros();
  const written = tests.filter((file) => file.added > 0 && !addsOnlyRepros(file, repros));
  const testFile = written.find((file) => languageOf(file.path) !== null) ?? written[0];
  if (!testFile) return {};
  // Only a type checker can fail a type-level assertion.
  const assertsTypes = written
    .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines))
    .some(({ kind, text }) => kind === 'added' && TYPE_ASSERTION.test(text.slice(0, 500)));
  if (assertsTypes) checks.push(...input.checks.filter((check) => isTypeCheck(check) && isGreenCheck(check)));

  const paths = tests.flatMap((file) =>
    file.status === 'renamed' && file.oldPath ? [file.path, file.oldPath] : file.path,
  );
  const oldCodeNewTests = await trees.withPathsFrom(revisions.base, revisions.head, paths);
  // A test that fails with the change too is the only kind of failure that says nothing here.
  const reverted = { base: revisions.head, head: oldCodeNewTests };
  for (const check of checks) {
    const passes = await execution.checks.staysGreen(check, reverted, ' with the new tests on the old code');
    if (passes === false) return {};
    if (passes) continue;
    progress.note(`Stopped ${check.name} on the old code, so whether the new tests exercise the change is not known.`);
    return { observations: [prompt('review/tests-hang-before', { name: check.name })] };
  }

  const firstLine = testFile.hunks
    .flatMap((hunk) => hunk.lines)
    .find((line) => line.kind === 'added' && line.text.trim());
  return {
    observations: [prompt('review/tests-pass-before', { name: checks.map((check) => check.name).join(', ') })],
    hits: [
      {
        rule: 'tests-pass-before',
        path: testFile.path,
        line: firstLine?.newLine ?? 1,
        side: 'new',
        severity: 'minor',
        category: 'tests',
        title: 'The new tests do not exercise the change',
        detail:
          'They also pass on the code from before it. That is right for a refactor, or for the repro of a bug that the change had earlier, and otherwise shows nothing.',
      },
    ],
  };
};
