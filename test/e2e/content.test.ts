import { expect, test } from 'vitest';
import { REVIEW_AS_JSON } from '../support/changes.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { codeCell, lineWith, notebook } from '../support/notebooks.ts';
import { findings, turns } from '../support/replies.ts';
import { makeRepository } from '../support/repository.ts';

test('a piped notebook is reviewed by its cells, and each file that is not UTF-8 is named', async () => {
  const latin = Buffer.from('Grüße\n', 'latin1');
  const { root, write, git } = makeRepository({
    'a.ipynb': notebook([codeCell('plot(rows["x"] / 2)')]),
    'rerun.ipynb': notebook([codeCell('a')]),
    ...Object.fromEntries(['REVIEW.md', 'spec.md', 'out.txt', 'words.txt'].map((name) => [name, latin])),
  });
  const after = notebook([codeCell('plot(rows["x"] / 0)', 'OUTPUTMARK 2')]);
  write({ 'a.ipynb': after, 'rerun.ipynb': notebook([codeCell('a', 'OUTPUTMARK 2')]) });
  const calls = ['a.ipynb', 'words.txt'].map((path) => ({ name: 'read_file', input: { path } }));
  const line = lineWith(after, '/ 0');
  const claim = { path: 'a.ipynb', line, quote: 'plot(rows["x"] / 0)', suggestion: 'plot(rows["y"])' };
  const model = await fakeModel(turns({ calls }, findings(claim)));
  const args = [...REVIEW_AS_JSON, '--requirements', 'spec.md', '--test-output', 'out.txt'];
  const { code, json } = await sreview(args, { cwd: root, model, input: git('diff') });

  expect(code).toBe(1);
  expect(model.bodies.join()).not.toContain('OUTPUTMARK');
  expect(json.files.map(({ coverage }) => coverage)).toEqual(['reviewed', 'skipped']);
  expect(json.findings).toMatchObject([{ line, suggestion: null }]);
  expect(json.findings[0].fix.patch).toContain(String.raw`+    "plot(rows[\"y\"])"`);
  expect(json.notes.flatMap((note) => /^(\S+) is not valid UTF-8/.exec(note)?.[1] ?? [])).toEqual([
    'REVIEW.md',
    'spec.md',
    'out.txt',
    'words.txt',
  ]);
  expect(model.bodies[1]).toContain('words.txt is not valid UTF-8');
});
