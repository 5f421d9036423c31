import { structuredPatch } from 'diff';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Finding } from '../../../src/core/finding.ts';
import { silentProgress } from '../../../src/core/progress.ts';
import { place } from '../../../src/hosts/github/position.ts';
import { findPullRequest, postToGitHub } from '../../../src/hosts/github/post.ts';
import { fakeGitHub } from '../../support/fake-github.ts';
import { aFinding, aReport } from '../../support/reports.ts';

const patch = [
  '@@ -1,3 +1,3 @@ heading',
  ' a',
  '-old',
  '+new\r',
  ' }',
  '@@ -5,2 +5,3 @@',
  ' e',
  '+f',
  ' }',
  '\\ No newline at end of file',
].join('\n');
const placeIn = (overrides: Partial<Finding>) =>
  place(aFinding({ path: 'a.js', frame: [], ...overrides }), [
    { filename: 'a.js', previous_filename: 'was.js', patch },
  ]);

it('places a quote whatever its line ends', () => {
  expect(placeIn({ line: 1, endLine: 2, quote: 'a\nnew' })).toEqual({
    position: { path: 'a.js', side: 'RIGHT', line: 2, start_side: 'RIGHT', start_line: 1 },
    replaceable: true,
  });
});

it('keeps a range within one hunk, where it can take no suggestion', () => {
  expect(placeIn({ line: 3, endLine: 5, quote: '}\nd\ne' })).toEqual({
    position: { path: 'a.js', side: 'RIGHT', line: 3 },
    replaceable: false,
  });
});

it("places removed lines on the left, under a renamed file's new name", () => {
  expect(placeIn({ path: 'was.js', side: 'old', line: 1, endLine: 2, quote: 'a\nold' })).toEqual({
    position: { path: 'a.js', side: 'LEFT', line: 2 },
    replaceable: false,
  });
});

it('follows shifted lines only where their neighbours agree', () => {
  const brace = { line: 40, endLine: 40, quote: '}' };
  expect(placeIn({ ...brace, frame: [{ line: 39, text: 'f' }] })?.position.line).toBe(7);
  expect(placeIn({ ...brace, frame: [{ line: 39, text: 'elsewhere' }] })).toBeNull();
  expect(placeIn({ line: 40, endLine: 40, quote: 'f' })).toBeNull();
});

it('gives no place to a finding that quotes nothing', () => {
  expect(placeIn({ line: 1, endLine: 1, quote: '' })).toBeNull();
});

it('gives only positions that GitHub takes, on the quoted code, for any diff', async () => {
  const github = await fakeGitHub();
  const text = fc.array(fc.constantFrom('a', 'b', '', '-- c', '++ d', '@@ e', '\\ f'), {
    minLength: 1,
    maxLength: 30,
    size: 'max',
  });
  const claims = fc.array(fc.tuple(fc.constantFrom('new', 'old'), fc.nat(29), fc.nat(5), fc.nat(1)), { minLength: 5 });
  let placed = 0;
  await fc.assert(
    fc.asyncProperty(text, text, claims, async (before, after, claimed) => {
      const { hunks } = structuredPatch('', '', `${before.join('\n')}\n`, after.join('\n'), '', '', { context: 1 });
      const headed = hunks.flatMap((h) => [
        `@@ -${h.oldStart},${h.oldLines} +${h.newStart},${h.newLines} @@`,
        ...h.lines,
      ]);
      Object.assign(github, { files: [{ filename: 'a.js', patch: headed.join('\n') }], inlineComments: [] });
      const findings = claimed.map(([side, start, more, shift], index) => {
        const quote = (side === 'new' ? after : before).slice(start, start + more + 1);
        const line = start + 1 + shift;
        return aFinding({
          id: `f${index}`,
          path: 'a.js',
          side,
          line,
          endLine: line + quote.length - 1,
          quote: quote.join('\n'),
        });
      });

      const options = { progress: silentProgress, signal: new AbortController().signal };
      const { message } = await postToGitHub(aReport({ findings }), findPullRequest(github.env, 7), options);
      expect(message).toMatch(/is up to date\.$/);
      for (const { body, line, start_line = line } of github.inlineComments.filter((c) =>
        c.body.includes('```suggestion'),
      )) {
        placed++;
        expect(after.slice(start_line - 1, line).join('\n')).toBe(
          findings.find(({ id }) => body.includes(`\`${id}\``)).quote,
        );
      }
    }),
    { seed: 1, numRuns: 60 },
  );
  expect(placed).toBeGreaterThan(10);
});
