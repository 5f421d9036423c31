import { createTwoFilesPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatNumbered, formatUnified } from '../../src/change/format.ts';
import { maskChange } from '../../src/change/mask.ts';
import { withCells } from '../../src/change/notebooks.ts';
import { skipReasons } from '../../src/change/skip.ts';
import { place } from '../../src/hosts/github/position.ts';
import { Code } from '../../src/review/quotes.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { readingTools } from '../../src/tools/reading.ts';
import { openText } from '../../src/tools/text-file.ts';
import { Workspace } from '../../src/tools/workspace.ts';
import { codeCell, lineWith, notebook, picture } from '../support/notebooks.ts';
import { githubToken, noise } from '../support/secrets.ts';
import { linesOf, parse } from './support.ts';

const PATH = 'a.ipynb';
const holding = (text) => ({ read: async () => Buffer.from(text) });
const patchOf = (before, after) =>
  createTwoFilesPatch(PATH, PATH, before, after, '', '', { context: 3 }).replace(/^.*?(?=--- )/s, '');
const diff = (before, after, placed = true) =>
  withCells(parse(patchOf(before, after)), placed ? { base: holding(before), head: holding(after) } : null);
const edits = (files) => linesOf(files).flatMap(({ kind, text }) => (kind === 'context' ? [] : `${kind} ${text}`));

const [OLD, NEW] = ['rows = load("a.csv")\nplot(rows["x"] / 2)', 'rows = load("a.csv")\nplot(rows["x"] / 3)'];
const LAYOUTS = {
  Jupyter: (cells) => notebook(cells),
  Colab: (cells) => notebook(cells, 2),
  'tabs and CRLF': (cells) => notebook(cells, '\t').replaceAll('\n', '\r\n'),
  'one line': (cells) => notebook(cells, 0),
  'one string a cell': (cells) => notebook(cells.map((cell) => ({ ...cell, source: cell.source.join('') }))),
};

test.each(Object.keys(LAYOUTS))('%s: an edit is shown on its real line, without outputs', async (layout) => {
  const before = LAYOUTS[layout]([codeCell('a', 'OUTPUTMARK 1'), codeCell(OLD, 'OUTPUTMARK 2')]);
  const after = LAYOUTS[layout]([codeCell('a', 'OUTPUTMARK 3'), codeCell(NEW, 'OUTPUTMARK 4')]);
  for (const placed of [true, false]) {
    const { files } = await diff(before, after, placed);
    expect(edits(files)).toEqual(['removed plot(rows["x"] / 2)', 'added plot(rows["x"] / 3)']);
    expect(formatNumbered(files[0])).not.toMatch(/OUTPUTMARK|\w{100}/);
    for (const quote of ['plot(rows["x"] / 3)', String.raw`"plot(rows[\"x\"] / 3)"`]) {
      const found = await new Code(files, null, createMasker([])).locate({ path: PATH, quote, line: 2 });
      expect(found).toMatchObject({ line: lineWith(after, '/ 3'), side: 'new', quote: 'plot(rows["x"] / 3)' });
    }
  }
});

test.each(Object.keys(LAYOUTS))('%s: a cell is edited by the text that is shown', (layout) => {
  const file = openText(Buffer.from(LAYOUTS[layout]([codeCell(OLD, 'plot')])), PATH);
  const [span, ...others] = file.find('")\nplot');
  expect(others).toEqual([]);
  expect(String(file.replaced(span, '")\nprint("\\n")\nshow'))).toBe(
    LAYOUTS[layout]([codeCell(OLD.replace('plot', 'print("\\n")\nshow'), 'plot')]),
  );
  expect(file.replaced(span, '\n# %% [code]\n')).toBeNull();
  expect(file.replaced(file.find('"nbformat"')[0], 'nbformat')).toBeNull();
  expect(file.rewritten(NEW)).toBeNull();
});

test('any edit to cells gives true line numbers, and a diff that can be stored', async () => {
  const cells = fc.array(fc.array(fc.constantFrom('a', 'b "c"', '', '# %% [code]'), { maxLength: 4 }), {
    maxLength: 4,
  });
  const write = (sources) => notebook(sources.map((lines) => codeCell(lines.map((line) => `${line}\n`).join(''))));
  await fc.assert(
    fc.asyncProperty(cells, cells, async (olds, news) => {
      const [before, after] = [write(olds), write(news)];
      fc.pre(before !== after);
      const { files } = await diff(before, after);
      expect(edits(files)).not.toEqual([]);
      for (const { text, oldLine, newLine } of linesOf(files)) {
        const real = newLine ? after.split('\n')[newLine - 1] : before.split('\n')[oldLine - 1];
        if (!real.includes('"source"')) expect(real).toContain(JSON.stringify(`${text}\n`));
      }
      expect(linesOf(parse(formatUnified(files)))).toEqual(linesOf(files));
    }),
    { seed: 3, numRuns: 150 },
  );
});

test('new outputs alone are skipped with a reason, but their secrets are reported', async () => {
  const printed = `\u001b[1m${githubToken()}\nDB_PASSWORD=${noise(20)}`;
  const after = notebook([codeCell(OLD, printed)]);
  const { files } = await diff(notebook([codeCell(OLD)]), after);
  const reasons = await skipReasons(files, { ignore: [], readBefore: async () => null });
  expect(reasons.get(PATH)).toMatch(/only outputs/);
  const masked = await maskChange(files, createMasker([]));
  expect(masked.added.map(({ line }) => line)).toEqual([lineWith(after, 'ghp_'), lineWith(after, 'DB_PASS')]);
  expect(JSON.stringify(masked.files)).not.toContain(githubToken());
});

test('types, tags and the kernel are shown, and pictures in Markdown are not', async () => {
  const text = { cell_type: 'markdown', source: [`![](data:image/png;base64,${picture()})`] };
  const after = notebook([{ ...codeCell('a'), metadata: { tags: ['skip'] } }, text]).replace('python3', 'mine');
  expect(edits((await diff(notebook([codeCell('a')]), after)).files)).toEqual([
    'removed # %% [code]',
    'added # %% [code] tags=["skip"]',
    'removed # %% [kernel] python3',
    'added # %% [markdown]',
    expect.stringMatching(/^added !\[\]\(data:image\/png;base64,\[not shown:\w{8}\]\)$/),
    'added # %% [kernel] mine',
  ]);
});

test('a broken notebook is named, and its outputs are still left out', async () => {
  const after = notebook([codeCell(NEW)]).replace('    "plot', '<<<<<<< ours\n    "plot');
  const { files, notes } = await diff(notebook([codeCell(OLD)]), after);
  expect(notes).toEqual([expect.stringContaining(`not valid JSON at line ${lineWith(after, '<<<')}`)]);
  expect(edits(files)).toEqual(expect.arrayContaining(['added <<<<<<< ours', 'added plot(rows["x"] / 3)']));
  expect(formatNumbered(files[0])).not.toMatch(/OUTPUTMARK|\w{100}/);
});

test('the tools show cells under their real numbers', async () => {
  const text = notebook([codeCell(NEW, 'plot OUTPUTMARK')]);
  const line = lineWith(text, '/ 3');
  const search = async () => [lineWith(text, 'OUTPUTMARK'), line].map((at) => ({ path: PATH, line: at }));
  const files = {
    ...holding(text),
    search,
    list: async () => [PATH],
    linkAt: async () => null,
    submodules: async () => [],
  };
  const workspace = new Workspace(files, { root: '/project', env: {} });
  const [read, find] = readingTools(async () => workspace, { masker: createMasker([]) });
  const shown = (await read.run({ path: PATH })).text;
  expect(shown).toContain(`\n${line}\tplot(rows["x"] / 3)\n`);
  expect(shown).not.toMatch(/OUTPUTMARK|\w{100}/);
  expect((await find.run({ pattern: 'plot' })).text).toBe(
    `${PATH}:${line}: plot(rows["x"] / 3)\n[It also occurs in a notebook's outputs or metadata, which are not shown.]`,
  );
});

test("a finding on a cell is placed in GitHub's diff of the JSON", () => {
  const after = notebook([codeCell(NEW)]);
  const line = lineWith(after, '/ 3');
  const finding = { path: PATH, side: 'new', line, endLine: line, quote: 'plot(rows["x"] / 3)', frame: [] };
  const files = [{ filename: PATH, patch: patchOf(notebook([codeCell(OLD)]), after) }];
  expect(place(finding, files).position).toEqual({ path: PATH, side: 'RIGHT', line });
});
