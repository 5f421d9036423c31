import { expect, test } from 'vitest';
import { gapInCommand } from '../../src/checks/commands/chain.ts';
import { filesOf } from './files.ts';

test.each([
  ['pytest --junitxml=a.xml', {}, undefined],
  ['cd api && pytest', {}, undefined],
  ['npm run build && vitest --reporter=junit', { build: 'tsc' }, undefined],
  ['npm test -- --reporter=junit', { test: 'tsc && vitest' }, undefined],
  ['vitest --reporter=junit && tsc', {}, 'later-step'],
  ['vitest && tsc', {}, 'later-step'],
  ['CI=true npm test', { test: 'npm run unit && tsc', unit: 'vitest --reporter=junit' }, 'later-step'],
  ['yarn test', { test: 'vitest', posttest: 'tsc' }, 'later-step'],
  ['npm test', { test: 'npm test' }, undefined],
  ['npm test -- --bail', { test: 'mocha --reporter=junit' }, 'fail-fast'],
  ['sh ci.sh', {}, 'later-step'],
  ['make test', {}, 'later-step'],
])('%s with the scripts %j: %s', async (command, scripts, expected) => {
  const files = filesOf({ 'package.json': JSON.stringify({ scripts }), 'ci.sh': 'set -e\nmocha\ntsc\n' });
  expect((await gapInCommand({ command }, files))?.kind).toBe(expected);
});
