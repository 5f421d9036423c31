// A reporter for Jest.
const { fromRoot, openRecord } = require('./record.cjs');

module.exports = class Recorder {
  constructor({ bail }) {
    this.bail = bail;
  }

  onRunStart() {
    this.complete = openRecord('Jest');
  }

  onRunComplete(_, run) {
    const tests = run.testResults.flatMap(({ testFilePath, displayName, testResults }) =>
      testResults.map(({ ancestorTitles, title, status }) => ({
        file: fromRoot(testFilePath),
        titles: [displayName?.name ?? [], ancestorTitles, title].flat(),
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
      })),
    );
    const broken = run.testResults.find(({ testExecError }) => testExecError);
    if (broken) return this.complete(tests, { kind: 'load', where: fromRoot(broken.testFilePath) });
    if (this.bail > 0 && run.numFailedTests >= this.bail)
      return this.complete(tests, { kind: 'fail-fast', where: 'Jest' });
    if (run.testResults.length < run.numTotalTestSuites) return this.complete(tests, { kind: 'crash', where: 'Jest' });
    this.complete(tests);
    // Jest takes its exit code from these, and from its other causes of failure, once the reporters have ended.
    run.numFailedTests = 0;
    if (run.snapshot.unmatched > 0) run.snapshot.failure = false;
  }
};
