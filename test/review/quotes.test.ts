import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseDiff } from '../../src/change/parse.ts';
import { squeeze } from '../../src/core/text.ts';
import { Code, matchesIn, passageOfFile } from '../../src/review/quotes.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { noise } from '../support/secrets.ts';

const DIFF = `diff --git a/a.js b/a.js
--- a/a.js
+++ b/a.js
@@ -10,5 +10,6 @@
 function first() {
-  check(user);
+  return null;
 }
 function second() {
+  return null;
 }
`;
const code = new Code(parseDiff(Buffer.from(DIFF)).files, null, createMasker([]));

test.each([
  ['the claimed line chooses among twins', 'return null;', 14, { line: 14, side: 'new' }],
  ['and the nearer twin when it is off', 'return null;', 3, { line: 11 }],
  ['a removed line is on the old side', 'check(user);', 11, { line: 11, side: 'old' }],
  ['white space does not count', 'function  second() {\r\n\treturn null;', 1, { line: 13, endLine: 14 }],
  [
    'copied numbers and markers do not count',
    '13  function second() {\n14 +  return null;',
    13,
    { line: 13, endLine: 14 },
  ],
])('%s', async (_, quote, line, place) => {
  expect(await code.locate({ path: './a.js', quote, line })).toMatchObject({ path: 'a.js', ...place });
});

test.each([
  ['a.js', 'return undefined;'],
  ['a.js', 'function first() {\nfunction second() {'],
  ['a.js', '   '],
  ['b.js', 'return null;'],
])('%s has no %j', async (path, quote) => {
  expect(await code.locate({ path, quote, line: 11 })).toBeNull();
});

test('a long file is read once for many quotes, and again when it holds a newly known secret', async () => {
  const secret = noise(32);
  const content = Buffer.from(`${'fill();\n'.repeat(3000)}use('${secret}');\nlast();\n`);
  const read = vi.fn(async () => content);
  const masker = createMasker([]);
  const long = new Code([], { base: { read }, head: { read } }, masker);
  const quote = () => long.locate({ path: 'long.js', quote: 'last();', line: 1 });
  await quote();
  expect(JSON.stringify(await quote())).toContain(secret);
  expect(read).toHaveBeenCalledTimes(1);
  await masker.survey(`password = '${secret}'`);
  expect(await quote()).toMatchObject({ line: 3002 });
  expect(JSON.stringify(await quote())).not.toContain(secret);
});

test('any run of lines is found where it stands', () => {
  const line = fc.stringMatching(/^ {0,2}[ab(){}; ]{0,8}$/);
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 12 }), fc.nat(), fc.nat(3), (lines, from, extra) => {
      const first = from % lines.length;
      const quoted = lines.slice(first, first + extra + 1);
      const wanted = squeeze(quoted.join('\n'));
      fc.pre(wanted.length >= 4 && squeeze(quoted[0]) !== '');
      const matches = matchesIn(
        passageOfFile(
          lines.map((text, at) => ({ line: at + 1, text })),
          'new',
        ),
        'a',
        wanted,
        first + 1,
      );
      expect(matches.map(({ place }) => place().line)).toContain(first + 1);
      for (const { place } of matches) expect(squeeze(place().quote)).toContain(wanted);
    }),
    { seed: 7, numRuns: 300 },
  );
});
