import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { generatorOptions, judgingOptions, modelOptions, sandboxOptions } from '../../src/cli/options.ts';
import { parseJsonFile } from '../../src/rules/parse.ts';
import { PersonalConfig, ProjectConfig } from '../../src/rules/schema.ts';
import { resolveSettings } from '../../src/rules/settings.ts';

const page = readFileSync(new URL('../../docs/configuration.md', import.meta.url), 'utf8');

const rowsUnder = (heading) =>
  [
    ...page
      .split(`# ${heading}\n`)[1]
      .split('\n#')[0]
      .matchAll(/^\| `(.*?)` +\|(.*?)\|(.*?)\|/gm),
  ].map(([, key, byDefault, flag]) => ({ key, byDefault: byDefault.trim(), flag: /--[\w-]+/.exec(flag)?.[0] }));

/** The guards' own page lists their rules. */
const keysOf = (schema) =>
  Object.entries(schema.shape).flatMap(([key, value]) =>
    value.unwrap() instanceof z.ZodObject && key !== 'guards'
      ? keysOf(value.unwrap()).map((inner) => `${key}.${inner}`)
      : key,
  );

test.each([
  ['Keys', ProjectConfig],
  ['Keys for your own config only', PersonalConfig],
])('"%s" lists every key, with its default and a flag that exists', (heading, schema) => {
  const rows = rowsUnder(heading);
  expect(rows.map(({ key }) => key).sort()).toEqual(keysOf(schema).sort());
  const defaults = resolveSettings([]);
  const flags = [judgingOptions, modelOptions, sandboxOptions, generatorOptions].flatMap((group) => group());
  for (const { key, byDefault, flag } of rows) {
    if (key in defaults) expect(byDefault.split(';')[0], key).toBe(`\`${JSON.stringify(defaults[key])}\``);
    if (flag) expect(flags.map(({ long }) => long)).toContain(flag);
  }
});

test('its examples are valid configs', () => {
  const examples = [...page.matchAll(/```jsonc?\n(.*?)```/gs)];
  expect(examples).not.toHaveLength(0);
  for (const [, text] of examples)
    expect(parseJsonFile(Buffer.from(text), 'example', ProjectConfig)).toHaveProperty('checks');
});
