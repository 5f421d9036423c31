import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFrontMatter } from '../../src/rules/front-matter.ts';
import { importsIn } from '../../src/rules/imports.ts';
import { matchesGlobs } from '../../src/rules/rule-formats.ts';

const STYLES = [
  (globs) => ` ${globs.join(',')}`,
  (globs) => ` "${globs.join(', ')}" # a comment`,
  (globs) => ` ${JSON.stringify(globs)}`,
  (globs) => ` [\n${globs.map((glob) => `  '${glob}',\n`).join('')}]`,
  (globs) => globs.map((glob) => `\n- ${glob}`).join(''),
  (globs) => globs.map((glob) => `\n  # why\n\n  - "${glob}"`).join(''),
];

test('globs read the same in every style of list', () => {
  const glob = fc.constantFrom('*.ts', '**/*.{js,jsx}', 'app/[id]/**', 'my docs/a-b.md', '!src/gen/**');
  const inputs = [fc.array(glob), fc.constantFrom(...STYLES), fc.constantFrom('\n', '\r\n')];
  const property = fc.property(...inputs, (globs, style, end) => {
    const text = `---\ndescription: a: b\nglobs:${style(globs)}\nalwaysApply: false\n---\nBody\n---\nMore`;
    const { fields, body } = readFrontMatter(text.replaceAll('\n', end));
    expect([fields.get('globs'), fields.get('alwaysApply'), body]).toEqual([globs, ['false'], 'Body\n---\nMore']);
  });
  fc.assert(property, { seed: 1 });
});

test('any field gives globs that can be matched', () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'ab/.*!{}()[],"\\- \n') }), (value) => {
    const globs = readFrontMatter(`---\npaths:${value}\n---\n`).fields.get('paths');
    expect(matchesGlobs(globs, ['a/b'])).toBeTypeOf('boolean');
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  [['*.ts'], 'a/.b/c.ts', true],
  [['./src'], 'src/a/b.ts', true],
  [['src/*.ts'], 'lib/src/a.ts', false],
  [['app/(shop)/[id]/**'], 'app/(shop)/[id]/page.tsx', true],
  [['**/*.ts', '!*.test.ts'], 'src/a.test.ts', false],
  [['!docs/'], 'src/a.ts', true],
])('%j and %s: %s', (globs, path, matches) => {
  expect(matchesGlobs(globs, [path])).toBe(matches);
});

test.each([
  ['See @a.md, (@b.md) and **@c/__init__.py**.', ['a.md', 'b.md', 'c/__init__.py']],
  ['- rules\n    - @my\\ docs/a.md#top', ['my docs/a.md']],
  ['<rules>\n@a.md\n</rules>', ['a.md']],
  ['me@a.md `x @b.md` <!-- @c.md -->\n\n```\n@d.md\n```\n\n    @e.md\n\n<!--\n@f.md\n-->', []],
])('%j imports %j', async (text, paths) => {
  expect(await importsIn(text)).toEqual(paths);
});
