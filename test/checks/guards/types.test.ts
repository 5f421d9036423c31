import { expect, test } from 'vitest';
import { edit, expectHits, hits } from './support.ts';

const inTest = (body) => `test('is typed', () => {\n  const value = parse('1');\n  ${body}\n});\n`;

test.each([
  'expectTypeOf(value).toEqualTypeOf<number>();',
  'expectTypeOf<typeof value>().toBeNumber();',
  'expectAssignable<number>(value);',
  'assertType<number>(value);',
  'type _ = Expect<Equal<typeof value, number>>;',
  'type _ = Expect<\n    Equal<typeof value, number>\n  >;',
  'type cases = [Assert<IsExact<typeof value, number>>];',
  'const same: Equal<typeof value, number> = true;',
  'value satisfies number;',
])('%j is an assertion', async (line) => {
  await expectHits({ 'a.test.ts': [null, inTest(line)] }, []);
  await expectHits(
    { 'a.test-d.ts': edit(inTest(line), line, '') },
    ['assertion-removed minor'],
    ['assertion-removed major'],
  );
  // It is as exact as the comparison that it replaces.
  await expectHits({ 'a.test.ts': [inTest('expect(value).toBe(1);'), inTest(line)] }, []);
});

test.each([
  'type _ = Expect<true>;',
  'expectTypeOf(value);',
  'use(value satisfies number);',
  'type A = Array<number>;',
])('%j asserts nothing', async (line) =>
  expect(await hits({ 'a.test.ts': [null, inTest(line)] })).toEqual(['test-without-assertion minor']),
);
