// A reporter for Vitest.
import { createRequire } from 'node:module';

const { fromRoot, openRecord } = createRequire(import.meta.url)('./record.cjs');

const STATUSES = { pass: 'passed', fail: 'failed' };

export default class Recorder {
  onInit(vitest) {
    this.vitest = vitest;
    this.complete = openRecord('Vitest');
    // Otherwise a failing test keeps the coverage thresholds from being checked.
    vitest.config.coverage.reportOnFailure = true;
  }

  /** Vitest 3 calls both hooks, and other versions one. */
  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    const { state, config } = this.vitest;
    const tests = [];
    let gap;
    const visit = (task, file, titles) => {
      if (task.tasks) {
        if (task.result?.errors?.length) gap ??= { kind: 'load', where: file };
        for (const child of task.tasks) visit(child, file, [...titles, child.name]);
        return;
      }
      if (task.mode === 'run' && !/^(pass|fail|skip|todo)$/.test(task.result?.state))
        gap ??= { kind: 'crash', where: file };
      tests.push({ file, titles, status: STATUSES[task.result?.state] ?? 'skipped' });
    };
    for (const file of state.getFiles())
      visit(file, fromRoot(file.filepath), file.projectName ? [file.projectName] : []);

    const failures = tests.filter(({ status }) => status === 'failed').length;
    const [unhandled] = config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors();
    if (unhandled) gap = { kind: 'error', where: String(unhandled.message ?? unhandled) };
    if (config.bail > 0 && failures >= config.bail) gap = { kind: 'fail-fast', where: 'Vitest' };
    this.complete(tests, gap);
    if (!gap && failures > 0) process.exitCode = 0;
  }
}
