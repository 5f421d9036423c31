import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ProjectConfig } from '../../src/rules/layers.ts';
import { parseJsonFile } from '../../src/rules/parse.ts';

const page = readFileSync(new URL('../../docs/configuration.md', import.meta.url), 'utf8');

test('its examples are valid configs', () => {
  const examples = [...page.matchAll(/```jsonc?\n(.*?)```/gs)];
  expect(examples).not.toHaveLength(0);
  for (const [, text] of examples) expect(parseJsonFile(Buffer.from(text), 'example', ProjectConfig)).not.toEqual({});
});
