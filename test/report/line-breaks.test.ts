import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findingHead } from '../../src/report/text/finding-parts.ts';
import { TextLayout, widthOf } from '../../src/report/text/layout.ts';
import { unbrokenPieces } from '../../src/report/text/line-breaks.ts';
import { aFinding } from '../support/reports.ts';

const layout = new TextLayout({ color: false, verbose: false, columns: 80 });
const SENTENCES = {
  ja: '奇数を渡すと小数部分が切り捨てられるため、呼び出し側が期待する値と異なる結果（「1」）が返されます。',
  zh: '传入奇数时小数部分会被舍去，因此调用方得到的结果与预期不同，账单金额也会算错。',
  th: 'เมื่อส่งจำนวนคี่ส่วนทศนิยมจะถูกตัดทิ้งทำให้ผลลัพธ์ไม่ตรงกับที่คาดไว้',
};

test.each(Object.entries(SENTENCES))('%s is wrapped and shortened, and gains no space', (_, sentence) => {
  const text = sentence.repeat(7);
  const [whole, brief] = [layout.prose(text, 12), layout.brief(text, 12, 3)];
  expect(whole.join('')).toBe(text);
  expect(brief).toHaveLength(3);
  expect(`${text.slice(0, brief.join('').length - 1)}…`).toBe(brief.join(''));
  for (const line of [...whole, ...brief]) {
    expect(widthOf(line)).toBeLessThanOrEqual(68);
    expect(line).not.toMatch(/^[、。，）」\p{M}]|[（「]$/u);
  }
  const [first, ...rest] = findingHead(aFinding({ title: text }), [], layout).slice(0, -1);
  expect(first).not.toBe('major:');
  expect(first + rest.map((line) => line.trim()).join('')).toBe(`major: ${text}`);
});

test.each([
  'src/deep/half-up.test.ts:12',
  'src/請求の書類/合計金額.ts',
  '請求書類/合計金額.ts',
  '`grep（合計金額を計算）`',
  '--max-rounds=3',
])('%s stays in one piece', (name) => {
  const pieces = unbrokenPieces(`奇数を渡すと${name}が切り捨てられる`);
  expect(pieces.find((piece) => piece.includes(name))?.length).toBeLessThan(name.length + 3);
});

test('the pieces of any text are that text', () => {
  const text = fc.string({ unit: fc.constantFrom(...'計算をー。「` /.a𠮷', 'น้ำ', 'ts'), maxLength: 40 });
  const property = fc.property(text, (paragraph) => {
    const pieces = unbrokenPieces(paragraph);
    expect(pieces.join('')).toBe(paragraph);
    for (const piece of pieces) expect(piece).not.toMatch(/\p{Cs}/u);
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});
