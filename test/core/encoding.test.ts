import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBytes, decodeForEditing, encodingProblem, toUtf8 } from '../../src/core/encoding.ts';

const wide = (text) => Buffer.from(text, 'utf16le');
const ENCODERS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => wide(text),
  (text) => wide(text).swap16(),
  (text) => wide(`\ufeff${text}`),
  (text) => wide(`\ufeff${text}`).swap16(),
];

test('reading and editing see the same text in every supported encoding', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), fc.constantFrom(...ENCODERS), (rest, encode) => {
      const text = `# ${rest}`;
      const bytes = encode(text);
      expect([decodeBytes(bytes), decodeForEditing(bytes).text, decodeBytes(toUtf8(bytes))]).toEqual([
        text,
        text,
        text,
      ]);
      expect(encodingProblem(bytes)).toBeNull();
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('any bytes come back exactly from an edit that changes nothing', () => {
  const start = fc.constantFrom('', 'efbbbf', 'fffe', 'feff', '61006200', '00610062', 'fffe00d8', 'fffe0000');
  fc.assert(
    fc.property(start, fc.uint8Array(), (hex, rest) => {
      const bytes = Buffer.concat([Buffer.from(hex, 'hex'), rest]);
      const { text, encode } = decodeForEditing(Buffer.from(bytes));
      expect(encode(text)).toEqual(bytes);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['636166e9', 'not valid UTF-8'],
  ['fffe61000a', 'not valid UTF-16LE'],
  ['0000feff00000061', 'UTF-32, which is not supported'],
])('the problem with %s is named', (hex, problem) => {
  expect(encodingProblem(Buffer.from(hex, 'hex'))).toBe(problem);
});
