import { expect, test, vi } from 'vitest';
import { withoutAllowed } from '../../src/change/allowed-secrets.ts';
import { maskChange, scanChange } from '../../src/change/mask.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { githubToken, noise, privateKeyLines } from '../support/secrets.ts';
import { fileOf, linesOf } from './support.ts';

const token = githubToken();
const mask = (...files) => maskChange(files, createMasker([]));

test('an added secret is reported at its line, and masked in a copy', async () => {
  const file = fileOf('a.js', [' one', '-two', `+use('${token}')`, ' three'], { start: 10 });
  const { files, added } = await mask(file);
  expect(added).toMatchObject([{ path: 'a.js', line: 11, kind: 'GitHub token' }]);
  expect(linesOf(files)).toEqual(
    linesOf([file]).map((line) =>
      line.kind === 'added' ? { ...line, text: expect.stringMatching(/^use\('\[masked:\w+\]'\)$/) } : line,
    ),
  );
  expect(JSON.stringify(file)).toContain(token);
});

test('each masker scans a change once', async () => {
  const files = [fileOf('a.js', [`+use('${token}')`])];
  for (const masker of [createMasker([]), createMasker([])]) {
    const survey = vi.spyOn(masker, 'survey');
    await scanChange(files, masker);
    expect(masker.hideKnown(token)).not.toContain(token);
    expect((await maskChange(files, masker)).added).toHaveLength(1);
    expect(survey).toHaveBeenCalledTimes(1);
  }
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
  expect(added).toMatchObject([{ path: 'id.pem', line: 2, kind: 'private key' }]);
  for (const { text } of linesOf(files).slice(1, -1)) expect(text).toMatch(/^\+*\[masked:\w+\]$/);
});

test.each([token, token.slice(0, 30)])('a heading shows no secret, whole or cut short', async (value) => {
  const file = fileOf('a');
  file.hunks[0].heading = `const key = '${value}`;
  expect(JSON.stringify((await mask(file)).files)).not.toContain(token.slice(0, 12));
});

test.each(['tests/certs/a.key', 'docs/setup.md', '.env.example', 'src/Shop.Tests/Login.cs'])(
  "in %s, only a service's own token is reported",
  async (path) => {
    const lines = [...privateKeyLines(), `password = "${noise(20)}"`, token].map((line) => `+${line}`);
    const { files, added } = await mask(fileOf(path, lines));
    expect(added).toMatchObject([{ kind: 'GitHub token' }]);
    expect(JSON.stringify(files)).not.toContain(noise(20));
    expect((await mask(fileOf('src/a.js', lines))).added).toHaveLength(3);
  },
);

const [old, other] = [githubToken('old'), githubToken('other')];
const ALLOW = '# gitleaks:allow';
const NEXT = '# pragma: allowlist nextline secret';

test.each([
  ['a new value under an old comment', [`-a = '${old}' ${ALLOW}`, `+a = '${token}' ${ALLOW}`], []],
  ['a new comment', [`-a = '${old}'`, `+a = '${token}' ${ALLOW}`], [1]],
  ['a comment that is dropped', [`-a = '${old}' ${ALLOW}`, `+a = '${token}'`], [1]],
  ['a comment taken from another line', [`-b = '${old}' ${ALLOW}`, `+a = '${token}' ${ALLOW}`], [1]],
  ['one comment used twice', [`-'${old}' ${ALLOW}`, `+'${token}' ${ALLOW}`, `+'${other}' ${ALLOW}`], [2]],
  ['an old comment above', [` ${NEXT}`, `-a = '${old}'`, `+a = '${token}'`], []],
  ['a new comment above', [`+${NEXT}`, `+a = '${token}'`], [2]],
  ['a line put under the comment of another', [` ${NEXT}`, `+a = '${token}'`, ` a = '${old}'`], [2]],
  ['an old block', [' # secretlint-disable', ' b', `+a = '${token}'`], []],
  ['the end of an old block', [' # secretlint-disable', ' # secretlint-enable', `+a = '${token}'`], [3]],
  ['a new block', [' b', '+# secretlint-disable', `+a = '${token}'`], [3]],
])('with %s, the lines reported are as the base allows', async (_, lines, reported) => {
  const { files, added } = await mask(fileOf('a.py', lines));
  const before = Buffer.from(lines.flatMap((line) => (line[0] === '+' ? [] : line.slice(1))).join('\n'));
  for (const bytes of [before, null])
    expect((await withoutAllowed(added, files, async () => bytes)).map(({ line }) => line)).toEqual(reported);
});
