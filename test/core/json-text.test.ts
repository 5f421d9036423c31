import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { parseJsonText } from '../../src/core/json-text.ts';
import { defineTool, jsonSchemaOf, runTool } from '../../src/core/tool.ts';

const Input = z.object({
  text: z.string().nullish(),
  items: z.array(z.object({ line: z.number().int().nullable(), isNew: z.boolean().optional() })).optional(),
  repro: z.union([z.string(), z.object({ command: z.string() })]).optional(),
});
const parse = (value) => parseJsonText(value, jsonSchemaOf(Input));

test.each([
  [{ items: '[{"line":"2","isNew":"true"},{"line":"null"}]' }, { items: [{ line: 2, isNew: true }, { line: null }] }],
  [{ repro: '{"command":"1"}' }, { repro: { command: '1' } }],
  ['{"items":"[]"}', { items: [] }],
])('%j is parsed', (given, parsed) => {
  expect(parse(given)).toEqual(parsed);
});

test.each([
  { text: 'null' },
  { text: '[1]' },
  { repro: '7' },
  { items: '[{"line":2}' },
  { items: '"[]"' },
  { items: '{}' },
  { constructor: '[]' },
])('%j is left as it is', (given) => {
  expect(parse(given)).toEqual(given);
});

test('any items read the same as text, and text is never changed', () => {
  const input = fc.record({ text: fc.json(), items: fc.array(fc.record({ line: fc.integer() })) });
  const property = fc.property(input, ({ text, items }) => {
    expect(parse({ text, items: JSON.stringify(items) })).toEqual({ text, items });
  });
  fc.assert(property, { seed: 1 });
});

test('a tool is given the parsed input', async () => {
  const tool = defineTool('count', Input, async ({ items }) => ({ text: `${items.length}` }), 'Counts.');
  expect(await runTool([tool], 'count', { items: '[{"line":1}]' })).toEqual({ text: '1' });
});
