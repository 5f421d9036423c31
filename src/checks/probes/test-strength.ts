import { isCodePath, isTestPath, languageOf } from '../../change/file-kinds.ts';
import { prompt } from '../../core/prompts.ts';
import { isGreen } from '../../core/report.ts';
import { isTestCheck } from '../commands/check.ts';
import type { Probe } from './probe.ts';

/** Runs the change's tests on the old code. If every test check still passes, they do not exercise the change. */
export const probeTestStrength: Probe = async (input) => {
  const { files, revisions, trees, execution, settings } = input;
  if (settings.guards['tests-pass-before'] === false) return {};
  const tests = files.filter((file) => isTestPath(file.path));
  const written = tests.filter((file) => file.added > 0);
  const testFile = written.find((file) => languageOf(file.path) !== null) ?? written[0];
  const checks = input.checks.filter(isTestCheck);
  const allGreen = checks.every((check) =>
    input.results.some((result) => result.name === check.name && isGreen(result)),
  );
  if (!testFile || checks.length === 0 || !allGreen || !files.some((file) => isCodePath(file.path))) return {};

  const paths = tests.flatMap((file) =>
    file.status === 'renamed' && file.oldPath ? [file.path, file.oldPath] : file.path,
  );
  const oldCodeNewTests = await trees.withPathsFrom(revisions.base, revisions.head, paths);
  // A test that fails with the change too is the only kind of failure that says nothing here.
  const reverted = { base: revisions.head, head: oldCodeNewTests };
  for (const check of checks) {
    if (!isGreen(await execution.checks.run(check, reverted, ' with the new tests on the old code'))) return {};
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
        detail: 'They also pass on the code from before it. That is right for a refactor, and otherwise shows nothing.',
      },
    ],
  };
};
