import fc from 'fast-check';
import { expect, test } from 'vitest';
import { similarGroups } from '../../src/change/similar.ts';
import { fileOf } from './support.ts';

const NAMES = ['one', 'two', 'three', 'four'];

test('white space, numbers, strings, own names and context may differ, and operators and identifiers may not', () => {
  const variant = fc.tuple(fc.constantFrom('', ' ', '\t '), fc.nat(), fc.stringMatching(/^[a-z "\\]*$/));
  const odd = fc.constantFrom(['<', '<='], ['<', '>'], ['limit', 'limit2'], ['limit', 'lim it'], ['+', '+!']);
  const property = fc.property(fc.array(variant, { minLength: 5, maxLength: 9 }), odd, (variants, [from, to]) => {
    const files = variants.map(([space, number, text], index) => {
      const line = `+${space}m${index}.set(${JSON.stringify(text)},${space}limit < ${number});`;
      return fileOf(`m${index}.ts`, [` context${index}`, '-old();', index === 0 ? line.replace(from, to) : line]);
    });
    const expected = [files.slice(1).map(({ path }) => path)];
    expect(similarGroups(files)).toEqual(expected);
    expect(similarGroups(files.toReversed())).toEqual(expected);
    expect(similarGroups(files.slice(0, 4))).toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});

test.each([
  ['py', '+print(f"{NAME}")'],
  ['js', '+print(`$' + '{NAME}`)'],
  ['sh', '+echo "$(NAME)"'],
  ['rs', "+fn f<'a>(x: NAME, y: &'a str)"],
  ['json', '+"NAME": true,'],
  ['md', "+It's NAME, isn't it"],
])('in .%s, the name in `%s` is no string literal', (extension, line) => {
  const files = (nameOf) =>
    NAMES.map((name, index) => fileOf(`f${index}.${extension}`, [line.replace('NAME', nameOf(name))]));
  expect(similarGroups(files((name) => name))).toEqual([]);
  expect(similarGroups(files(() => 'same'))).toHaveLength(1);
});

test('an edit and its reverse are not alike', () => {
  const files = NAMES.map((name, index) => fileOf(`${name}.js`, index ? ['-a', '+b'] : ['-b', '+a']));
  expect(similarGroups(files)).toEqual([]);
});
