import type { Finding, Repro } from '../../src/core/finding.ts';
import type { CheckResult, FileReport, LoopReport, Report } from '../../src/core/report.ts';

/** A repro that passes before the change and fails after it. */
export function aRepro(overrides: Partial<Repro> = {}): Repro {
  return {
    content: "import { total } from './src/cart.js';\nconsole.log(total([]));\n",
    path: 'probe.js',
    command: 'node probe.js',
    steps: null,
    expect: 'Reduce of empty array',
    after: { exitCode: 1, output: 'TypeError: Reduce of empty array with no initial value\n' },
    before: { exitCode: 0, output: '0\n' },
    note: null,
    ...overrides,
  };
}

/** A blocking finding, proven as a regression. */
export function aFinding(overrides: Partial<Finding> = {}): Finding {
  return {
    id: '3f9a1c2e',
    source: 'reviewer',
    rule: 'functionality',
    path: 'src/cart.js',
    line: 12,
    endLine: 12,
    side: 'new',
    severity: 'major',
    category: 'functionality',
    title: 'An empty cart throws',
    detail: 'reduce has no initial value, so it throws when there is nothing to add up.',
    scenario: 'total([]) throws a TypeError; it should return 0.',
    criterion: 'Existing behaviour is kept.',
    quote: '  return prices.reduce((sum, price) => sum + price);',
    suggestion: '  return prices.reduce((sum, price) => sum + price, 0);',
    frame: [
      { line: 11, text: '  const prices = items.map((item) => item.price);' },
      { line: 12, text: '  return prices.reduce((sum, price) => sum + price);' },
      { line: 13, text: '}' },
    ],
    proof: 'regression',
    repro: aRepro(),
    blocking: true,
    held: false,
    dismissed: null,
    ...overrides,
  };
}

export function aFile(overrides: Partial<FileReport> = {}): FileReport {
  return {
    path: 'src/cart.js',
    oldPath: null,
    status: 'modified',
    binary: false,
    added: 2,
    removed: 3,
    coverage: 'reviewed',
    reason: null,
    ...overrides,
  };
}

export function aCheck(overrides: Partial<CheckResult> = {}): CheckResult {
  return {
    name: 'test',
    command: 'npm test',
    exitCode: 0,
    output: '4 tests passed\n',
    status: 'passed',
    failedBefore: null,
    note: null,
    ...overrides,
  };
}

/** A clean pass; or, given a blocking finding, a blocked review. */
export function aReport(overrides: Partial<Report> = {}): Report {
  const blocked = overrides.findings?.some((finding) => finding.blocking) ?? false;
  return {
    version: 1,
    id: 'r-7d41b0',
    verdict: blocked ? 'blocked' : 'pass',
    reasons: blocked ? ['A finding at or above major stands.'] : [],
    gaps: [],
    notes: [],
    change: 'uncommitted work',
    model: 'claude-opus-5-6',
    summary: 'The change rewrites total() with map and reduce.',
    files: [aFile()],
    findings: [],
    checks: [aCheck()],
    requirements: [],
    scores: { design: 4, originality: 4, craft: 4, functionality: blocked ? 2 : 5 },
    commands: [],
    browser: null,
    usage: { requests: 1, inputTokens: 5200, outputTokens: 900, costUsd: 0.0485 },
    durationMs: 12_400,
    ...overrides,
  };
}

/** A loop that was blocked once and then passed. */
export function aLoopReport(overrides: Partial<LoopReport> = {}): LoopReport {
  return {
    version: 1,
    id: 'l-52c8e9',
    outcome: 'pass',
    reasons: [],
    rounds: [
      {
        round: 1,
        report: aReport({ findings: [aFinding()] }),
        attempt: { summary: 'Rewrote total() with reduce.', disputes: [] },
      },
      { round: 2, report: aReport(), attempt: { summary: 'Gave reduce an initial value.', disputes: [] } },
    ],
    bestRound: 2,
    applied: true,
    next: [],
    usage: { requests: 9, inputTokens: 41_000, outputTokens: 5200, costUsd: 0.21 },
    durationMs: 83_000,
    ...overrides,
  };
}
