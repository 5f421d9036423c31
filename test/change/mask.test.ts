import { expect, test } from 'vitest';
import { maskChange } from '../../src/change/mask.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { githubToken, noise, privateKeyLines } from '../support/secrets.ts';
import { fileOf, linesOf } from './support.ts';

const token = githubToken();
const mask = (...files) => maskChange(files, createMasker([]));

test('an added secret is reported at its line, and masked in a copy', async () => {
  const file = fileOf('a.js', [' one', '-two', `+use('${token}')`, ' three'], { start: 10 });
  const { files, added } = await mask(file);
  expect(added).toEqual([{ path: 'a.js', line: 11, kind: 'GitHub token' }]);
  expect(linesOf(files)).toEqual(
    linesOf([file]).map((line) =>
      line.kind === 'added' ? { ...line, text: expect.stringMatching(/^use\('\[masked:\w+\]'\)$/) } : line,
    ),
  );
  expect(JSON.stringify(file)).toContain(token);
});

test.each([
  ['removed', [fileOf('a', [`-${token}`])]],
  ['kept', [fileOf('a', [` ${token}`, '+x'])]],
  ['on an edited line', [fileOf('a', [`-let a = '${token}'`, `+const a = '${token}'`])]],
  ['moved', [fileOf('a', [`+${token}`]), fileOf('b', [`-${token}`])]],
])('a secret that is %s is masked but not reported', async (_, change) => {
  const { files, added } = await mask(...change);
  expect(added).toEqual([]);
  expect(JSON.stringify(files)).not.toContain(token);
});

test('a value found in a later file is masked in an earlier one', async () => {
  const value = noise(24);
  const { files } = await mask(fileOf('a', [`+login('${value}')`]), fileOf('b', [`+password = "${value}"`]));
  expect(JSON.stringify(files)).not.toContain(value);
});

test('a key that replaces another is reported once', async () => {
  const [before, after] = [privateKeyLines(), privateKeyLines()];
  const body = (key, marker) => key.slice(1, -1).map((line) => marker + line);
  const { files, added } = await mask(
    fileOf('id.pem', [` ${before[0]}`, ...body(before, '-'), ...body(after, '+'), ` ${before.at(-1)}`]),
  );
  expect(added).toEqual([{ path: 'id.pem', line: 2, kind: 'private key' }]);
  for (const { text } of linesOf(files).slice(1, -1)) expect(text).toMatch(/^\+*\[masked:\w+\]$/);
});

test.each([token, token.slice(0, 30)])('a heading shows no secret, whole or cut short', async (value) => {
  const file = fileOf('a');
  file.hunks[0].heading = `const key = '${value}`;
  expect(JSON.stringify((await mask(file)).files)).not.toContain(token.slice(0, 12));
});
