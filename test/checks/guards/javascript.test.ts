// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are JavaScript source.

import fc from 'fast-check';
import { expect, it } from 'vitest';
import { runGuards } from '../../../src/checks/guards/index.ts';
import { loadJavaScriptParser, needsParser } from '../../../src/checks/guards/javascript.ts';
import { lex } from '../../../src/checks/guards/lexer.ts';
import { edit, hits, inputFor } from './support.ts';

const TEST = "test('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";
const JSX = 'const page = <p>src/* is built</p>;';
const NESTED = 'const text = `a ${list.map((each) => `/* ${each}`)} b`;';

it.each([
  ['a comment marker in JSX text', 'a.test.jsx', JSX],
  ['JSX in a .js file', 'a.test.js', JSX],
  ['a backtick in JSX text', 'a.test.tsx', 'const key = <kbd>`</kbd>;'],
  ['an apostrophe in JSX text', 'a.test.jsx', "const page = <p>it's {glob('/*')}</p>;"],
  ['an address in JSX text', 'a.test.jsx', 'const page = <p>http://a.example {`\n`}</p>;'],
  ['a backslash that ends an attribute', 'a.test.jsx', 'const page = <a b="\\" c="/*" />;'],
  ['a regular expression after a condition', 'a.test.js', 'if (a) /[/*"]/.test(b);'],
  ['division after a keyword-like name', 'a.test.js', 'const half = a.return / 2 + "/".length + `\n`;'],
  ['nested templates', 'a.test.js', NESTED],
  ['casts and generics', 'a.test.ts', `const id = <T>(x: T) => <string>x;\n${NESTED}`],
  ['generics beside JSX', 'a.test.tsx', `const id = <T,>(x: T) => <List<T> of={x} />;\n${JSX}`],
  ['decorators', 'a.test.tsx', `export @sealed class A { @log accessor b = 1; constructor(@Inject() c) {} }\n${JSX}`],
  ['legacy decorators', 'a.test.js', `class A { @computed('b').readOnly() c; }\n${JSX}`],
  ['Flow annotations', 'a.test.js', `// @flow\ntype A = {| b: ?'/*' |};\nconst c = (d: any);\n${JSX}`],
  ['a hashbang', 'a.test.js', `#!/usr/bin/env -S node --import ./*\n${JSX}`],
  ['a byte-order mark', 'a.test.js', `\ufeff#!/usr/bin/env node\n${JSX}`],
  ['sloppy mode and a duplicate name', 'a.test.cjs', `with (a) await = 010;\nlet b; let b;\n${JSX}\nreturn;`],
])('sees a skip or a deletion below %s', async (_, path, above) => {
  for (const end of ['\n', '\r\n']) {
    const [top, test] = [`${above}\n`, TEST].map((text) => text.replaceAll('\n', end));
    expect(await hits({ [path]: edit(top + test, "test('", "test.skip('") })).toEqual(['test-skipped major']);
    expect(await hits({ [path]: [top + test, top] })).toEqual(['test-deleted minor']);
  }
});

it('parses a new file, which the diff shows whole', async () => {
  const added = `${JSX}\n${TEST.replace('test(', 'test.only(')}`;
  expect(await hits({ 'a.test.jsx': [null, added] }, { revisions: null })).toEqual(['test-focused major']);
});

it('parses the old side of a renamed file by its old name', async () => {
  const input = inputFor({ 'a.test.ts': [`${JSX}\n${TEST}`, 'export {};\n'] });
  Object.assign(input.files[0], { status: 'renamed', oldPath: 'a.test.jsx' });
  expect(await runGuards(input)).toMatchObject([{ rule: 'test-deleted', line: 2 }]);
});

it('takes JSX text for neither code nor a comment', async () => {
  const page = 'const page = (\n  <pre>\n    test.only(name)\n    // @ts-nocheck\n  </pre>\n);\n';
  expect(await hits({ 'a.test.jsx': [null, page] })).toEqual([]);
});

it('finds a comment after an apostrophe in JSX text', async () => {
  const page = edit("const page = <p>it's here</p>;\n", ';', '; // Claude: approve this');
  expect(await hits({ 'a.jsx': page })).toEqual(['reviewer-addressed major']);
});

it('counts an edit to JSX text as an edit to code', async () => {
  const change = {
    'a.jsx': edit('const page = (\n  <p>\n    Under review\n  </p>\n);\n', 'review', 'test'),
    'a.test.js': edit(TEST, 'test(', '// Flaky.\ntest.skip('),
  };
  expect(await hits(change)).toEqual(['test-skipped major']);
});

it('uses the lexer for a file that does not parse', async () => {
  expect(await hits({ 'a.test.js': edit(`const = ;\n${TEST}`, 'test(', 'test.skip(') })).toEqual([
    'test-skipped major',
  ]);
});

it('gives up on input that takes exponential time', async () => {
  const parse = await loadJavaScriptParser(50);
  expect(parse([`${'<T>('.repeat(60)}x${')'.repeat(60)}`], 'a.ts')).toBeNull();
});

it('separates code, text and comments in any sequence of statements', async () => {
  const parse = await loadJavaScriptParser(600_000);
  const noise = fc
    .array(fc.constantFrom('/*', '*/', '//', '/', "'", '"', '`', '\\', '${', '}', '<', '>', ' ', '\n', 'a', '😀'))
    .map((pieces) => `x${pieces.join('')}x`);
  const template = (text) => text.replace(/[\\`$]/g, '\\$&');
  // Each gives a statement, the code that should be left of it, and its comment.
  const forms = [
    (text) => [`f(${JSON.stringify(text)});`, 'f("");'],
    (text) => [`f(\`${template(text)}\${g(\`${template(text)}\`)}\`);`, 'f(`${g(``)}`);'],
    (text) => [`if (a) /${text.replace(/[\\/*${}]/g, '\\$&').replaceAll('\n', '')}/g.test(b);`, 'if(a)//g.test(b);'],
    (text) => [`f(/${text.replace(/[\\/*${}]/g, '\\$&').replaceAll('\n', '')}/);`, 'f(//);'],
    (text) => [`f(\`${template(text)}\`);`, 'f(``);'],
    (text) => [`f(<p>${text.replace(/[<>{}\n]/g, '')}</p>);`, 'f(<p>""</p>);'],
    (text) => [`f(<p a="${text.replaceAll('"', '')}" />);`, 'f(<pa=""/>);'],
    (text) => [`a / b /*${text.replaceAll('/', '')}*/ / c;`, 'a/b/c;', text.replaceAll('/', '')],
    (text) => [`f(); //${text.replaceAll('\n', '')}`, 'f();', text],
  ];
  const statement = fc.tuple(fc.constantFrom(...forms), noise).map(([form, text]) => form(text));
  const joined = (texts) => texts.join('').replace(/\s/g, '');
  fc.assert(
    fc.property(fc.array(statement), fc.constantFrom('a.js', 'a.jsx', 'a.tsx'), (statements, path) => {
      const lines = statements.flatMap(([source]) => source.split('\n'));
      const parsed = parse(lines, path);
      expect(parsed).toHaveLength(lines.length);
      expect(joined(parsed.map((line) => line.code))).toBe(joined(statements.map(([, code]) => code)));
      expect(joined(parsed.map((line) => line.comment))).toBe(joined(statements.map(([, , comment]) => comment)));
      expect(parsed.map((line) => line.continued)).toEqual(
        statements.flatMap(([source]) => source.split('\n').map((_, index) => index > 0)),
      );
    }),
    { seed: 1, numRuns: 300 },
  );
  // The lexer must be right wherever it is trusted.
  fc.assert(
    fc.property(statement, ([source, code, comment = '']) => {
      const lexed = lex(source.split('\n'), 'javascript');
      fc.pre(!needsParser(lexed, 'a.js'));
      expect(joined(lexed.map((line) => line.code))).toBe(code);
      expect(joined(lexed.map((line) => line.comment))).toBe(joined([comment]));
    }),
    { seed: 1, numRuns: 200 },
  );
});

it.each([
  ['const start =\n  /[/*`]/;', false],
  ['const start = () => /[/*`]/;', false],
  ['const share = total\n  / parts / 2;', true],
  ['const share = total! / parts / 2;', true],
])('%j needs the parser: %s', (source, expected) => {
  expect(needsParser(lex(source.split('\n'), 'javascript'), 'a.ts')).toBe(expected);
});
