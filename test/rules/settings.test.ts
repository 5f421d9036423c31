import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  flagEntries,
  flagName,
  parseFlagValue,
  settingsFromOptions,
  settingsFromVariables,
} from '../../src/rules/flags.ts';
import { lastingSettings, resolveSettings, withAbsolutePaths } from '../../src/rules/layers.ts';

test('a later layer wins one setting at a time, and guards and prices add up', () => {
  const settings = resolveSettings([
    { checks: { a: 'a' }, hook: { timeout: 5 }, guards: { 'stub-left': false }, failOn: 'minor' },
    { checks: { b: 'b' }, hook: { onIncomplete: 'warn' }, guards: { 'test-skipped': false }, failOn: undefined },
  ]);
  expect(settings).toMatchObject({ failOn: 'minor', checkTimeout: 600, hook: { timeout: 5, onIncomplete: 'warn' } });
  expect([settings.checks, settings.guards]).toEqual([{ b: 'b' }, { 'stub-left': false, 'test-skipped': false }]);
});

test('flags and variables give the same settings', () => {
  const expected = {
    checks: { test: 'a' },
    model: ['x', 'y'],
    maxCost: 2,
    cache: false,
    blind: true,
    sandbox: { ports: [80] },
  };
  expect(
    settingsFromOptions({
      test: ['a'],
      model: 'x, y',
      maxCost: 2,
      cache: false,
      blind: true,
      allowPort: [80],
      format: 'json',
    }),
  ).toEqual(expected);
  const set = {
    TEST: 'a',
    MODEL: 'x, y',
    MAX_COST: '2',
    NO_CACHE: '1',
    BLIND: 'yes',
    ALLOW_PORT: '80',
    NO_TOOLS: 'off',
    EFFORT: '',
  };
  expect(
    settingsFromVariables(Object.fromEntries(Object.entries(set).map(([name, value]) => [`SREVIEW_${name}`, value]))),
  ).toEqual(expected);
  expect(settingsFromVariables({ SREVIEW_NO_MODEL: '1' })).toEqual({ useModel: false });
});

test.each([
  ['concurrency', '1.5', 'Give a whole number from 1 to 64.'],
  ['max-cost', '-1', 'Give a number from 0 up.'],
  ['timeout', '0', 'Give a number above 0 and up to 2000000.'],
  ['allow-port', 'http', 'Give a whole number from 1 to 65535.'],
  ['test', ' ', 'It is empty.'],
])('--%s %j is refused with what to give', (name, value, message) => {
  const { schema } = flagEntries().find((entry) => flagName(entry) === name);
  expect(() => parseFlagValue(value, schema)).toThrow(message);
});

test('any text in any variable gives valid settings or a UsageError', () => {
  const names = flagEntries().map((entry) => `SREVIEW_${flagName(entry).replaceAll('-', '_').toUpperCase()}`);
  const value = fc.oneof(fc.string(), fc.double().map(String), fc.integer().map(String));
  const property = fc.property(fc.constantFrom(...names), value, (name, text) => {
    try {
      expect(resolveSettings([settingsFromVariables({ [name]: text })])).toHaveProperty('failOn');
    } catch (error) {
      expect(error).toMatchObject({ code: 'invalid-option', message: expect.stringContaining(name) });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('what a resumed run takes up has absolute paths, and no limit of one invocation', () => {
  const given = {
    criteria: ['a.md', '~/b.md'],
    sandbox: { envFile: '.env' },
    timeout: 5,
    maxRounds: 1,
    setup: 'npm ci',
  };
  expect(lastingSettings(withAbsolutePaths(given, '/project', { HOME: '/me' }))).toEqual({
    criteria: ['/project/a.md', '/me/b.md'],
    sandbox: { envFile: '/project/.env' },
    setup: 'npm ci',
  });
});
