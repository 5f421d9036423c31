import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { findings } from '../support/replies.ts';
import { shop } from '../support/shop.ts';

const FILE = '.sreview-dismissals.json';

test('dismissals made at once are all recorded, even after a killed one', async () => {
  const { root: cwd, write, read } = shop();
  const claims = [...'abcdefgh'].map((name) => ({ path: `src/${name}.js`, quote: `export const ${name} = 1;` }));
  write(Object.fromEntries(claims.map(({ path, quote }) => [path, `${quote}\n`])));
  const { json } = await sreview(['review', '--format', 'json'], { cwd, model: await fakeModel(findings(...claims)) });
  const [first, ...rest] = json.findings.map(({ id }) => id);
  const dismiss = (id) => sreview(['dismiss', id, '--reason', 'Intended'], { cwd });
  const lock = join(cwd, `${FILE}.lock`);
  mkdirSync(lock);
  utimesSync(lock, 0, 0);
  await dismiss(first);
  expect((await Promise.all(rest.map(dismiss))).map(({ code }) => code)).toEqual(Array(7).fill(0));
  const recorded = JSON.parse(read(FILE)).dismissals.map(({ id }) => id);
  expect(recorded.sort()).toEqual([first, ...rest].sort());
  expect(existsSync(lock)).toBe(false);
});
