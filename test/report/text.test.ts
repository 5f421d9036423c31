import { readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { describeCost } from '../../src/core/report.ts';
import { render } from '../../src/report/render.ts';
import { describeDuration, excerpt } from '../../src/report/wording.ts';
import { aCheck, aFile, aFinding, aLoopReport, aReport, aRepro } from '../support/reports.ts';

const text = (result, options = {}) => render('text', result, { color: false, verbose: false, ...options });
const numbered = (length: number) => Array.from({ length }, (_, index) => `line ${index + 1}.`);

describe('a review', () => {
  it('is compact on a clean pass', async () => {
    expect(await text(aReport())).toMatchInlineSnapshot(`
      "change      uncommitted work
      summary     The change rewrites total() with map and reduce.
      checks      test passed
      scores      design 4/5, originality 4/5, craft 4/5, functionality 5/5

      PASS  1 file reviewed · $0.05 · 12s · run r-7d41b0
      "
    `);
  });

  it('shows a finding as a compiler would, with its proof', async () => {
    expect(await text(aReport({ findings: [aFinding()] }))).toMatchInlineSnapshot(`
      "major: An empty cart throws
        --> src/cart.js:12  3f9a1c2e
        12 │ return prices.reduce((sum, price) => sum + price);
        scenario  total([]) throws a TypeError; it should return 0.
        proof     regression: the repro passes before the change and fails after it
                  │ TypeError: Reduce of empty array with no initial value
        fix       suggested, and not tried.
          - return prices.reduce((sum, price) => sum + price);
          + return prices.reduce((sum, price) => sum + price, 0);

      change      uncommitted work
      summary     The change rewrites total() with map and reduce.
      checks      test passed
      scores      design 4/5, originality 4/5, craft 4/5, functionality 2/5

      Blocking
        3f9a1c2e  src/cart.js:12  An empty cart throws

      A finding at or above major stands.
      BLOCKED  1 blocking finding, 1 file reviewed · $0.05 · 12s · run r-7d41b0
      "
    `);
  });

  it('puts blocking findings first, and refuted and dismissed ones apart', async () => {
    const findings = [
      aFinding({ title: 'Gone', proof: 'refuted', blocking: false }),
      aFinding({ title: 'Meant', dismissed: 'Carts are never empty.', blocking: false }),
      aFinding({ title: 'Guess', severity: 'critical', proof: 'unproven', blocking: false }),
      aFinding({ title: 'Real' }),
    ];
    const output = await text(aReport({ findings }));
    expect(output.match(/^(critical|major|minor): .*/gm)).toEqual(['major: Real', 'critical: Guess']);
    expect(output).toMatch(/^refuted +Gone .*\ndismissed +Meant .*\n +Carts are/m);
    expect(output).toContain('1 blocking finding, 1 non-blocking finding,');
  });

  it('says first that no model reviewed the change', async () => {
    const report = aReport({ model: null, findings: [aFinding({ source: 'guard' })] });
    const loop = aLoopReport({ rounds: [{ round: 1, report, attempt: null }], bestRound: 1 });
    for (const result of [report, loop]) expect(await text(result)).toMatch(/^No model reviewed this change\.\n/);
  });

  it.each([
    [true, '; it failed before the change too'],
    [false, '; it passed before the change'],
    [null, ''],
  ])('shows a failed check with failedBefore %s', async (failedBefore, words) => {
    const checks = [aCheck({ status: 'failed', exitCode: 2, failedBefore, output: '\x1b[31mnot ok\x1b[0m\r\n' })];
    expect(await text(aReport({ verdict: 'blocked', checks }))).toContain(
      `check: test failed (exit 2)${words}\n  $ npm test\n  │ not ok\n`,
    );
  });

  it('does not say that a check with excused failures passed before', async () => {
    const checks = [aCheck({ status: 'failed', exitCode: 1, failedBefore: false, excusedBefore: true })];
    expect(await text(aReport({ verdict: 'blocked', checks }))).toContain('it had only excused failures');
  });

  it("shows only the failure of a long repro's output, and everything with verbose", async () => {
    const repro = aRepro({ expect: 'line 50.', after: { exitCode: 1, output: numbered(100).join('\n') } });
    const report = aReport({ findings: [aFinding({ repro })] });
    expect((await text(report)).match(/line \d+/g)).toEqual(['line 50']);
    expect((await text(report, { verbose: true })).match(/line \d+/g)).toHaveLength(100);
  });

  it('puts the best proven first, and gives a minor finding one line unless it blocks', async () => {
    const findings = [
      aFinding({ title: 'Nit', severity: 'minor', blocking: false }),
      aFinding({ title: 'Strict', severity: 'minor' }),
      ...['unproven', 'reproduced', 'regression'].map((proof) => aFinding({ title: proof, proof })),
    ];
    const output = await text(aReport({ findings }));
    expect(output.match(/(?<=^(major|minor): ).*/gm)).toEqual(['regression', 'reproduced', 'unproven', 'Strict']);
    expect(output).toContain('minor:\n  3f9a1c2e  src/cart.js:12  Nit\n\n');
  });

  it.each([80, 120])('bounds a finding whose every part is long, and fits %i columns', async (columns) => {
    const long = `${'価格 word '.repeat(40)}end`;
    const lines = (sign) =>
      numbered(40)
        .map((line) => `${sign}${line}`)
        .join('\n');
    const finding = aFinding({
      title: long.slice(0, 90),
      scenario: long,
      quote: `${long}\n${lines('')}`,
      repro: aRepro({ expect: 'word', after: { exitCode: 1, output: `Error: ${long}\n${lines('at ')}` } }),
      fix: { status: 'verified', patch: `diff --git a/a.js b/a.js\n+++ b/a.js\n@@ -1 +1 @@\n${lines('+')}\n` },
    });
    const output = await text(aReport({ findings: [finding] }), { columns });
    expect(output.split('\n\n')[0].split('\n').length).toBeLessThanOrEqual(22);
    expect(Math.max(...output.split('\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(columns);
    expect(output).toMatch(/✓ verified.*\n +a\.js\n[\s\S]*… 35 more lines/);
  });

  it("keeps a runtime's frames and a second copy of the error out of a comment", async () => {
    const run = { exitCode: 1, output: readFileSync('fixtures/output/node-20-spec.txt', 'utf8') };
    const repro = aRepro({ expect: 'BUG', before: run, after: run });
    const reports = [
      aReport({ findings: [aFinding({ proof: 'reproduced', repro })] }),
      aReport({ verdict: 'blocked', checks: [aCheck({ status: 'failed', ...run })] }),
    ];
    for (const report of reports) {
      const comment = await render('markdown', report, { color: false, verbose: false });
      expect(comment.match(/BUG: wrong total|node:internal/g)).toEqual(['BUG: wrong total']);
    }
  });

  it('shows browser steps, and why a repro proves nothing', async () => {
    const steps = [{ action: 'click' as const, role: 'button', name: 'Pay' }];
    const repro = aRepro({ command: null, steps, note: 'The page did not load.' });
    expect(await text(aReport({ findings: [aFinding({ proof: 'unproven', repro })] }))).toMatch(
      /unproven.*\n +The page did not load\.\n +click button "Pay"/,
    );
  });

  it('condenses hundreds of files, and gives the rest of the report a line each', async () => {
    const report = aReport({
      verdict: 'incomplete',
      reasons: ['Part 2 has no valid review.'],
      gaps: ['Part 2 has no valid review.'],
      notes: ['AGENTS.md was edited.'],
      files: [
        aFile({ coverage: 'failed', reason: 'no valid review' }),
        ...numbered(500).map((_, n) => aFile({ path: `dist/${n}.js`, coverage: 'skipped', reason: 'generated' })),
      ],
      checks: [aCheck({ status: 'not-run', note: 'npm is missing.' })],
      requirements: [
        { text: 'Totals are in cents', evidence: 'They are in euros.', status: 'unmet' },
        { text: 'It is fast', evidence: 'One pass.', status: 'met' },
      ],
      commands: [{ command: 'ls src', revision: 'base', exitCode: 0, output: 'cart.js' }],
      browser: { problems: [{ kind: 'page-error', text: 'pay is not defined' }], screenshots: ['shot.png'] },
    });
    expect(await text(report)).toMatchInlineSnapshot(`
      "change      uncommitted work
      summary     The change rewrites total() with map and reduce.
      required    1 of 2 requirements met
      unmet       Totals are in cents
                  They are in euros.
      checks      test was not run: npm is missing.
      scores      design 4/5, originality 4/5, craft 4/5, functionality 5/5
      page        page error: pay is not defined
      screenshots shot.png
      skipped     dist/0.js, dist/1.js, dist/2.js, dist/3.js, and 496 more: generated
      unreviewed  src/cart.js: no valid review
      note        AGENTS.md was edited.
      incomplete  Part 2 has no valid review.

      INCOMPLETE  1 gap, 1 file not reviewed · $0.05 · 12s · run r-7d41b0
      "
    `);
    expect(await text(report, { verbose: true })).toMatch(/It is fast[\s\S]*\$ ls src\n +│ cart.js[\s\S]*dist\/499.js/);
  });

  it('wraps prose to the terminal and loses no word', async () => {
    const summary = numbered(60).join(' ');
    const lines = (await text(aReport({ summary, scores: {} }), { columns: 60, verbose: true })).split('\n');
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(60);
    expect(lines.join(' ').replace(/ +/g, ' ')).toContain(summary);
  });

  it('says the same in colour', async () => {
    const coloured = await text(aLoopReport({ bestRound: 1, outcome: 'escalated' }), { color: true });
    expect(coloured).toContain('\x1b[31m');
    expect(stripVTControlCharacters(coloured)).toBe(await text(aLoopReport({ bestRound: 1, outcome: 'escalated' })));
  });
});

describe('a loop', () => {
  it('shows on escalation what was tried, what stands, what is disputed and what to do', async () => {
    const finding = aFinding({ detail: '', criterion: '', suggestion: null, repro: null, proof: 'unproven' });
    const disputes = [{ finding: finding.id, reason: 'No caller passes an empty cart.' }];
    const loop = aLoopReport({
      outcome: 'escalated',
      reasons: ['The last round changed nothing.'],
      applied: false,
      bestRound: 1,
      rounds: [
        { round: 1, report: aReport({ findings: [finding] }), attempt: { summary: 'Used reduce.', disputes } },
        {
          round: 2,
          report: aReport({ findings: [aFinding({ held: true })] }),
          attempt: { summary: 'Kept it.', disputes },
        },
      ],
      next: [{ purpose: 'Take the best round', command: 'sreview apply l-52c8e9' }],
    });
    expect(await text(loop)).toMatchInlineSnapshot(`
      "Your decision: Who is right about a finding: the reviewer who raised it, or the generator, which
      disputes it?
        The last round changed nothing.
        The generator disputes "An empty cart throws" (3f9a1c2e):
          No caller passes an empty cart.

      round 1     blocked (best)  1 blocking finding, 1 file reviewed
                  Used reduce.
      round 2     blocked  1 blocking finding, 1 file reviewed
                  Kept it.
                  ✗ 3f9a1c2e (still open) An empty cart throws

      What stands in round 1

      major: An empty cart throws
        --> src/cart.js:12  3f9a1c2e
        12 │ return prices.reduce((sum, price) => sum + price);
        scenario  total([]) throws a TypeError; it should return 0.
        proof     unproven: no run confirmed it

      change      uncommitted work
      summary     The change rewrites total() with map and reduce.
      checks      test passed
      scores      design 4/5, originality 4/5, craft 4/5, functionality 2/5

      Blocking
        3f9a1c2e  src/cart.js:12  An empty cart throws

      ESCALATED  round 1 was best, patch not applied · $0.21 · 1m 23s · run l-52c8e9

      Next
        Read a finding in full  sreview show 3f9a1c2e
        Take the best round     sreview apply l-52c8e9
      "
    `);
  });

  it('has a verdict even when no round finished', async () => {
    const loop = aLoopReport({ outcome: 'incomplete', reasons: ['Over budget.'], rounds: [], bestRound: null });
    expect(await text(loop)).toBe('Over budget.\nINCOMPLETE  no round finished · $0.21 · 1m 23s · run l-52c8e9\n');
  });
});

it('words costs and times without rounding them away', () => {
  const costs = [null, 0, 0.001, 1.239].map((costUsd) => describeCost({ ...aReport().usage, costUsd }));
  expect(costs).toEqual(['cost unknown', '$0.00', '<$0.01', '$1.24']);
  expect([420, 9990, 59_700, 125_000].map(describeDuration)).toEqual(['0.4s', '10s', '1m 0s', '2m 5s']);
});

it('accounts for every line that an excerpt cuts', () => {
  const property = fc.property(fc.nat(80), fc.integer({ min: 4, max: 40 }), fc.nat(80), (extra, limit, at) => {
    const lines = numbered(extra + 1);
    const shown = excerpt(lines.join('\n'), limit, lines[at] ?? '');
    const sizes = shown.map((line) => Number(/(\d+) lines? cut/.exec(line)?.[1] ?? 1));
    expect(sizes.reduce((sum, size) => sum + size)).toBe(lines.length);
    expect(shown).toEqual(expect.arrayContaining([lines.at(-1), lines[at] ?? lines[0]]));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
