import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openText } from '../../src/tools/text-file.ts';

const ENCODINGS = {
  utf8: (text) => Buffer.from(text),
  marked: (text) => Buffer.from(`\ufeff${text}`),
  latin1: (text) => Buffer.from(text, 'latin1'),
  utf16le: (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  unmarkedUtf16le: (text) => Buffer.from(text, 'utf16le'),
  unmarkedUtf16be: (text) => Buffer.from(text, 'utf16le').swap16(),
  utf16be: (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

test('an edit changes its own bytes and no others, in any encoding and with any line endings', () => {
  const text = fc.array(fc.constantFrom('a', 'é', ' ', '\n', '\r\n')).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(
      text,
      text,
      fc.constantFrom('\n', '\r\n'),
      fc.constantFrom(...Object.values(ENCODINGS)),
      (before, after, end, encode) => {
        const file = openText(encode(`${before}OLD${end}TEXT${after}`), 'a.txt');
        const spans = file.find('OLD\nTEXT');
        expect(spans).toHaveLength(1);
        expect(file.replaced(spans[0], '$&NEW')).toEqual(encode(`${before}$&NEW${after}`));
      },
    ),
    { seed: 11, numRuns: 300 },
  );
});

test('text that the encoding cannot hold is refused', () => {
  expect(openText(Buffer.from('café', 'latin1'), 'a.txt').rewritten('caf\ufffd')).toBeNull();
});
