import { expect, test } from 'vitest';
import { prompt } from '../../src/core/prompts.ts';

test('a prompt with a missing variable throws', () => {
  expect(() => prompt('review/whole')).toThrow(/needs the variable diff/);
});
