import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SourceFile } from '../../src/review/proof/break-source.ts';
import { hasPython } from '../support/programs.ts';

const broken = (path, text, way = 'calls') => SourceFile.of(path, text).broken(way, 'process');
const ending = (program, flag, code) => {
  const { status, signal } = spawnSync(program, [flag, code]);
  return signal ?? status;
};

test.each([
  ['function f() { return 1; }', 'f()'],
  ['const f = () => ({ a: 1 });', 'f()'],
  ['const f = (a) => (b) => a + b;', 'f(1)'],
  ['class A {} class B extends A { constructor() { super(); } }', 'new B()'],
  ['const o = { get x() { return 1; } };', 'o.x'],
])('%s still loads, and no call of it can be caught', async (source, use) => {
  const code = await broken('a.js', source);
  expect([ending('node', '-e', code), ending('node', '-e', `${code}\ntry { ${use}; } catch {}`)]).toEqual([
    0,
    'SIGKILL',
  ]);
});

test.skipIf(!hasPython()).each([
  ['def f(\n    a=(1,\n  2),\n):\n    """Doc\ndef g():\n"""\n    return 1\n', 'f()'],
  ['class A:\r\n\tdef m(self):\r\n\t\t# Why.\r\n\t\treturn 1\r\n', 'A().m()'],
  ['def f():\n    global x\n    x = 1\n', 'f()'],
])('%j still loads, and no call of it can be caught', async (source, use) => {
  const code = await broken('a.py', source);
  const calling = `${code}\ntry: ${use}\nexcept BaseException: pass\n`;
  expect([ending('python3', '-c', code), ending('python3', '-c', calling)]).toEqual([0, 'SIGKILL']);
});

test.skipIf(!hasPython())('a __future__ import stays first', async () => {
  expect(ending('python3', '-c', await broken('a.py', 'from __future__ import annotations\nx = 1\n', 'load'))).toBe(
    'SIGKILL',
  );
});

test('whatever a file holds, all of its text stays, in order', async () => {
  const piece = fc.constantFrom(
    'def f():',
    'func f() {',
    'fn f() {',
    'int f() {',
    'function f() {',
    '() => 1',
    '}',
    '(',
    '"',
    '\n',
    '\n  ',
    'x',
  );
  const paths = fc.constantFrom('a.js', 'a.py', 'a.go', 'a.rs', 'A.java', 'a.c', 'a.rb');
  const property = fc.asyncProperty(
    paths,
    fc.array(piece),
    fc.constantFrom('calls', 'load', 'compile'),
    async (path, pieces, way) => {
      const text = pieces.join('');
      const kept = [...(await broken(path, text, way))].reduce(
        (at, character) => at + Number(character === text[at]),
        0,
      );
      expect(kept).toBe(text.length);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
