import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { prompt } from '../../src/core/prompts.ts';

test('a missing variable or section throws, and a value stays text', () => {
  expect(() => prompt('review/whole')).toThrow(/needs the variable diff/);
  expect(() => prompt('check#absent')).toThrow(/no prompt check#absent/);
  expect(prompt('check#name', { name: '{{command}} $&' })).toBe('check: {{command}} $&');
});

test('every prompt that the source names exists', () => {
  const files = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.ts'));
  const names = files.flatMap((path) => [...readFileSync(`src/${path}`, 'utf8').matchAll(/prompt\('([^']+)'/g)]);
  expect(names.length).toBeGreaterThan(50);
  const anyVariable = new Proxy({}, { get: () => 'x' });
  for (const [, name] of names) expect(prompt(name, anyVariable), name).not.toBe('');
});
