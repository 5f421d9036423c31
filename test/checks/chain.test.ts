import { expect, test } from 'vitest';
import { mayHaveStoppedEarly } from '../../src/checks/commands/chain.ts';

test.each([
  ['pytest --junitxml=a.xml', {}, false],
  ['cd api && pytest', {}, false],
  ['npm run build && vitest --reporter=junit', { build: 'tsc' }, false],
  ['npm test -- --reporter=junit', { test: 'tsc && vitest' }, false],
  ['vitest --reporter=junit && tsc', {}, true],
  ['vitest && tsc', {}, true],
  ['CI=true npm test', { test: 'npm run unit && tsc', unit: 'vitest --reporter=junit' }, true],
  ['yarn test', { test: 'vitest', posttest: 'tsc' }, true],
  ['npm test', { test: 'npm test' }, false],
])('%s with the scripts %j: %s', async (command, scripts, expected) => {
  const files = { read: async () => Buffer.from(JSON.stringify({ scripts })) };
  expect(await mayHaveStoppedEarly(command, files)).toBe(expected);
});
