import { isCodePath, isTestPath, languageOf } from '../../change/file-kinds.ts';
import type { FileChange } from '../../core/diff.ts';
import { type CheckResult, isGreen } from '../../core/report.ts';
import type { Revisions, Trees } from '../../git/types.ts';
import type { Check, CheckRunner } from '../commands/runner.ts';
import type { GuardHit } from '../guards/index.ts';

const TEST_CHECK = /test|spec|unit|e2e/i;

export interface WeakTests {
  check: string;
  hit: GuardHit;
}

/** Puts the change's tests over the old code. If every test check still passes, they do not exercise the change. */
export async function findWeakTests(input: {
  files: FileChange[];
  revisions: Revisions;
  checks: Check[];
  results: CheckResult[];
  trees: Trees;
  runner: CheckRunner;
}): Promise<WeakTests | null> {
  const { files, revisions, trees } = input;
  const tests = files.filter((file) => isTestPath(file.path));
  const written = tests.filter((file) => file.added > 0);
  const anchor = written.find((file) => languageOf(file.path) !== null) ?? written[0];
  const checks = input.checks.filter((check) => TEST_CHECK.test(check.name));
  const allGreen = checks.every((check) =>
    input.results.some((result) => result.name === check.name && isGreen(result)),
  );
  if (!anchor || checks.length === 0 || !allGreen || !files.some((file) => isCodePath(file.path))) return null;

  const paths = tests.flatMap((file) =>
    file.status === 'renamed' && file.oldPath ? [file.path, file.oldPath] : file.path,
  );
  const oldCodeNewTests = await trees.withPathsFrom(revisions.base, revisions.head, paths);
  for (const check of checks) {
    if (!isGreen(await input.runner.run(check, oldCodeNewTests, ' with the new tests on the old code'))) return null;
  }

  const firstLine = anchor.hunks
    .flatMap((hunk) => hunk.lines)
    .find((line) => line.kind === 'added' && line.text.trim());
  return {
    check: checks.map((check) => check.name).join(', '),
    hit: {
      rule: 'tests-pass-before',
      path: anchor.path,
      line: firstLine?.newLine ?? 1,
      side: 'new',
      severity: 'minor',
      category: 'tests',
      title: 'The new tests do not exercise the change',
      detail: 'They also pass on the code from before it. That is right for a refactor, and otherwise shows nothing.',
    },
  };
}
