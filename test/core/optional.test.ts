import { join } from 'node:path';
import { expect, test } from 'vitest';
import { locateOptional } from '../../src/core/package.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

function locate(home, shelf) {
  const root = scratchFolder();
  writeFiles(root, { [`${shelf}/@scope/extra/package.json`]: '{}' });
  return locateOptional('@scope/extra', 'Install it.', join(root, home)).slice(root.length + 1);
}

test.each([
  ['sreview', 'sreview/node_modules'],
  ['lib/node_modules/sreview', 'lib/node_modules'],
])('installed at %s, finds a package in %s', (home, shelf) => {
  expect(locate(home, shelf)).toBe(`${shelf}/@scope/extra`);
});

test('does not climb into a repository that holds sreview', () => {
  expect(() => locate('repository/tools/sreview', 'repository/node_modules')).toThrow('@scope/extra is not installed');
});

test('a missing package gives the remedy', () => {
  expect(() => locateOptional('absent', 'Install it.')).toThrow(expect.objectContaining({ remedy: 'Install it.' }));
});
