import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { formatDismissals, parseDismissals } from '../../src/rules/dismissals.ts';
import { resolveSettings, UserConfig } from '../../src/rules/layers.ts';
import { parseJsonFile } from '../../src/rules/parse.ts';

test('any text is a config or a usage error', () => {
  const key = fc.constantFrom(...Object.keys(UserConfig.shape), 'other', '__proto__');
  const json = fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })).map((value) => JSON.stringify(value));
  const cut = fc.tuple(json, fc.nat(40)).map(([text, length]) => text.slice(0, length));
  fc.assert(
    fc.property(fc.oneof(json, cut, fc.string()), (text) => {
      let outcome: unknown;
      try {
        outcome = parseJsonFile(Buffer.from(text), 'config', UserConfig);
      } catch (error) {
        outcome = error;
      }
      expect(outcome instanceof UsageError || UserConfig.safeParse(outcome).success).toBe(true);
      expect(outcome instanceof Error && !(outcome instanceof UsageError)).toBe(false);
    }),
    { seed: 3, numRuns: 500 },
  );
});

test('dismissals read back as they were written', () => {
  const dismissal = fc.record(
    { id: fc.string(), reason: fc.string({ unit: 'grapheme' }), quote: fc.string() },
    { noNullPrototype: true },
  );
  fc.assert(
    fc.property(fc.array(dismissal), (list) => {
      expect(parseDismissals(Buffer.from(formatDismissals(list)))).toEqual(list);
    }),
    { seed: 5 },
  );
});

test('groups of settings merge by key, and checks are replaced whole', () => {
  const settings = resolveSettings([
    { app: { start: 'a', url: 'b' }, checks: { lint: 'l' } },
    { app: { start: undefined, url: 'c' }, checks: { test: 't' }, failOn: undefined },
  ]);
  expect([settings.app, settings.checks, settings.failOn]).toEqual([
    { start: 'a', url: 'c', timeout: 60 },
    { test: 't' },
    'major',
  ]);
});
