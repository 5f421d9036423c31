import { expect, test } from 'vitest';
import { changeSoFar } from '../../src/generate/change-so-far.ts';
import { inputFor } from '../checks/guards/support.ts';

test('cited files and source come first, and long tests are only named', () => {
  const { files } = inputFor({
    'a.test.js': [null, 'expect(long).toBe(1);\n'.repeat(1000)],
    'b.test.js': [null, 'short();\n'],
    'src/a.js': [null, 'other();\n'],
    'src/z.js': [null, 'cited();\n'],
  });
  const { source, rest } = changeSoFar(files, new Set(['src/z.js']));
  expect(source.match(/^\+\w+/gm)).toEqual(['+cited', '+other']);
  expect(rest.match(/^\+\w+/gm)).toEqual(['+short']);
  expect(rest).toContain('a.test.js (added, +1000 -0)');
});
