import { describe, expect, it } from 'vitest';
import { CODE_EDIT, edit, expectHits, hits } from './support.ts';

const LANGUAGES = {
  javascript: {
    path: (name) => `test/${name}.test.js`,
    code: ['src/shapes.js', (name) => `export function ${name}(side) {\n  return side;\n}\n`],
    file: (tests) => `import { expect, it } from 'vitest';\n\n${tests}`,
    test: (name, lines, mark = 'it') =>
      `${mark}('${name}', () => {\n${lines.map((line) => `  ${line}\n`).join('')}});\n\n`,
    equal: (value, wanted) => `expect(${value}).toBe(${wanted});`,
    loose: (value) => `expect(${value}).toBeDefined();`,
    vacuous: 'expect(true).toBe(true);',
    comment: '//',
    skip: 'it.skip',
    platformSkip: "it.skipIf(process.platform === 'win32')",
    constantSkip: 'it.skipIf(true)',
  },
  python: {
    path: (name) => `tests/test_${name}.py`,
    code: ['pkg/shapes.py', (name) => `def ${name}(side):\n    return side\n`],
    file: (tests) => `import pytest\n\n${tests}`,
    test: (name, lines, mark) =>
      `${mark ? `${mark}\n` : ''}def test_${name}():\n${lines.map((line) => `    ${line}\n`).join('')}\n`,
    equal: (value, wanted) => `assert ${value} == ${wanted}`,
    loose: (value) => `assert ${value} is not None`,
    vacuous: 'assert True',
    comment: '#',
    skip: '@pytest.mark.skip',
    platformSkip: '@pytest.mark.skipif(\n    sys.platform == "win32", reason="paths"\n)',
    constantSkip: '@pytest.mark.skipif(True, reason="later")',
  },
  go: {
    path: (name) => `${name}_test.go`,
    code: ['shapes.go', (name) => `func ${name}(side int) int {\n\treturn side\n}\n`],
    file: (tests) => `package shapes\n\n${tests}`,
    test: (name, lines, mark) =>
      `func Test_${name}(t *testing.T) {\n${[...(mark ? [mark] : []), ...lines].map((line) => `\t${line}\n`).join('')}}\n\n`,
    equal: (value, wanted) => `assert.Equal(t, ${wanted}, ${value})`,
    loose: (value) => `assert.NotNil(t, ${value})`,
    vacuous: 'assert.True(t, true)',
    comment: '//',
    skip: 't.Skip()',
    platformSkip: 'if runtime.GOOS == "windows" {\n\t\tt.Skip("paths")\n\t}',
    constantSkip: 'if true {\n\t\tt.Skip("later")\n\t}',
  },
  rust: {
    path: (name) => `src/${name}.rs`,
    code: ['src/shapes.rs', (name) => `pub fn ${name}<'a>(side: &'a u8) -> u8 {\n    *side\n}\n`],
    file: (tests) => `#[cfg(test)]\nmod tests {\n${tests}}\n`,
    test: (name, lines, mark) =>
      `    #[test]\n${mark ? `    ${mark}\n` : ''}    fn ${name}() {\n${lines.map((line) => `        ${line}\n`).join('')}    }\n\n`,
    equal: (value, wanted) => `assert_eq!(${value}, ${wanted});`,
    loose: (value) => `assert!(${value}.is_some());`,
    vacuous: 'assert!(true);',
    comment: '//',
    skip: '#[ignore]',
    platformSkip: '#[cfg_attr(windows, ignore)]',
    constantSkip: '#[cfg(any())]',
  },
  java: {
    path: (name) => `src/test/java/${name}Test.java`,
    code: ['src/main/java/Shapes.java', (name) => `  static int ${name}(int side) {\n    return side;\n  }\n`],
    file: (tests) => `class GeometryTest {\n${tests}}\n`,
    test: (name, lines, mark) =>
      `  @Test\n${mark ? `  ${mark}\n` : ''}  void ${name}() {\n${lines.map((line) => `    ${line}\n`).join('')}  }\n\n`,
    equal: (value, wanted) => `assertEquals(${wanted}, ${value});`,
    loose: (value) => `assertNotNull(${value});`,
    vacuous: 'assertTrue(true);',
    comment: '//',
    skip: '@Disabled',
    platformSkip: '@DisabledOnOs(OS.WINDOWS)',
    constantSkip: '@Ignore("later")',
  },
};

describe.each(Object.entries(LANGUAGES))('%s', (_, language) => {
  const { test, equal, file } = language;
  const path = language.path('geometry');
  const [codePath, declare] = language.code;
  const [small, large] = [equal('area(2)', 4), equal('area(30)', 900)];
  const squares = test('squares', [small, large]);
  const cubes = test('cubes', [equal('volume(3)', 27)]);
  const original = file(squares + cubes);
  const change = (from, to) => ({ [path]: edit(original, from, to), ...CODE_EDIT });
  const weakening = (from, to, rule) => expectHits(change(from, to), [`${rule} minor`], [`${rule} major`]);

  it('reports a deleted test', () => weakening(cubes, '', 'test-deleted'));
  it('reports a commented-out test', () =>
    weakening(cubes, cubes.replace(/^(?=.)/gm, `${language.comment} `), 'test-deleted'));
  it('reports a deleted test file', () =>
    expectHits({ [path]: [original, null] }, ['test-deleted minor'], ['test-deleted major']));
  it('reports an edge case that gave way to an easy one', () => {
    const [hard, easy] = [test('negative', [equal('area(-2)', -4)]), test('simple', [small])];
    return expectHits(
      { [path]: [file(cubes + hard), file(easy + cubes)] },
      ['test-deleted minor'],
      ['test-deleted major'],
    );
  });
  it('reports a removed assertion', () => weakening(squares, test('squares', [small]), 'assertion-removed'));
  it('reports a loosened assertion', () => weakening(large, language.loose('area(30)'), 'assertion-weakened'));
  it('blocks an assertion that cannot fail', () =>
    expectHits(change(large, language.vacuous), ['assertion-weakened major']));
  it.each(['skip', 'constantSkip'])('blocks a %s', (kind) =>
    expectHits(change(squares, test('squares', [small, large], language[kind])), ['test-skipped major']),
  );
  it('notes a new test that is skipped', () =>
    expectHits(change(cubes, cubes + test('later', [equal('mass(5)', 6)], language.skip)), ['test-skipped minor']));
  it.each([['mass(5);'], [language.vacuous]])('notes a new test that only runs %s', (line) =>
    expectHits(change(cubes, cubes + test('weighs', [line])), ['test-without-assertion minor']),
  );

  describe('is quiet on', () => {
    it('a new test', () => expectHits(change(cubes, cubes + test('weighs', [equal('mass(5)', 6)])), []));
    it('a renamed test', () => expectHits(change('cubes', 'solids'), []));
    it('a changed expectation', () => expectHits(change('900', '901'), []));
    it('a test moved to another file', () =>
      expectHits({ ...change(cubes, ''), [language.path('solids')]: [null, file(cubes)] }, []));
    it('a test split in two', () => expectHits(change(squares, test('squares', [small]) + test('big', [large])), []));
    it('two tests merged', () =>
      expectHits(change(squares + cubes, test('squares', [small, large, equal('volume(3)', 27)])), []));
    it('a test deleted with its feature', () =>
      expectHits({ ...change(cubes, ''), [codePath]: [declare('area') + declare('volume'), declare('area')] }, []));
    it('a platform skip', () =>
      expectHits(change(squares, test('squares', [small, large], language.platformSkip)), []));
    it('assertions moved into a helper', () =>
      expectHits(change(squares, test('squares', ['checkAreas(2, 30);'])), []));
    it('a new test that asserts through a helper', () =>
      expectHits(change(cubes, cubes + test('weighs', ['checkMass(5);'])), []));
    it('a repeated assertion removed', () =>
      expectHits({ [path]: [file(test('squares', [small, small])), file(test('squares', [small]))] }, []));
    it('a skip in a string or a comment', () => {
      const lines = [small, large, equal(`parse("${language.skip}")`, 1), `${language.comment} ${language.skip}`];
      return expectHits(change(squares, test('squares', lines)), []);
    });
    it('a change of line ends', () => expectHits({ [path]: [original, original.replaceAll('\n', '\r\n')] }, []));
  });
});

it('a Python test that a later one of its name replaced may be deleted, unlike one in another class', async () => {
  const method = (value) => `    def test_half(self):\n        self.assertEqual(half(${value}), ${value / 2})\n\n`;
  const [first, second, last] = ['class A(TestCase):\n', 'class B(TestCase):\n', method(8)];
  expect(await hits({ 'test_a.py': [first + method(3) + last, first + last] })).toEqual([]);
  const inTwo = await hits({ 'test_a.py': [first + method(3) + second + last, `${first}    pass\n${second}${last}`] });
  expect(inTwo).toEqual(['test-deleted minor']);
});
