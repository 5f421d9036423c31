import { expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { filesSent } from '../support/pushing.ts';
import { approve, call, findings, turns } from '../support/replies.ts';
import { makeRepository } from '../support/repository.ts';

const NAMES = Array.from({ length: 20 }, (_, index) => `m${index}`);
const source = (name, top = '') =>
  top +
  Array.from(
    { length: 45 },
    (_, line) =>
      `export const ${name}_step${line} = (rows) => rows.filter((row) => row.${name}.amount > ${line}).length;\n`,
  ).join('');

/** A change of 20 files that has had a complete review. `m2` imports `m1`. */
async function reviewed(...first) {
  const project = makeRepository({ 'README.md': 'Hello.\n' });
  project.write(
    Object.fromEntries(NAMES.map((name) => [`${name}.js`, source(name, name === 'm2' ? "import './m1.js';\n" : '')])),
  );
  const model = await fakeModel(turns(...first, approve));
  const review = async (...args) => {
    const earlier = model.requests.length;
    const { json } = await sreview(['review', '--format', 'json', ...args], { cwd: project.root, model });
    return {
      json,
      sent: filesSent(model).slice(earlier).flat().sort(),
      bytes: model.bodies.slice(earlier).join('').length,
    };
  };
  const edit = (name) => project.write({ [`${name}.js`]: `${project.read(`${name}.js`)}// More.\n` });
  return { ...project, review, edit, whole: await review() };
}

test('a one-file follow-up sends under a third of the bytes, and a rerun sends none', async () => {
  const { review, edit, write, whole } = await reviewed();
  edit('m7');
  const { json, sent, bytes } = await review();
  expect(sent).toEqual(['m7.js']);
  expect(bytes).toBeLessThan(whole.bytes / 3);
  expect(json.files.map(({ coverage }) => coverage)).toEqual(NAMES.map(() => 'reviewed'));
  expect((await review()).sent).toEqual([]);
  write({ 'NOTES.md': 'One more file.\n' });
  expect((await review()).sent).toEqual(['NOTES.md']);
  edit('m1');
  expect((await review()).sent).toEqual(['m1.js', 'm2.js']);
});

test('a change that loses a file is reviewed again, since the rest may have relied on it', async () => {
  const { review, write } = await reviewed();
  write({ 'm7.js': null });
  expect((await review()).sent).toHaveLength(19);
});

test('a review of some paths has follow-ups of its own, and neither draws on the whole review nor replaces it', async () => {
  const { review, edit } = await reviewed();
  edit('m7');
  expect((await review('--', 'm7.js', 'm8.js')).sent).toEqual(['m7.js', 'm8.js']);
  edit('m8');
  expect((await review('--', 'm8.js', 'm7.js')).sent).toEqual(['m8.js']);
  expect((await review()).sent).toEqual(['m7.js', 'm8.js']);
});

test('a file with an opinion standing is asked about again, but not on a plain rerun', async () => {
  const opinion = findings({ path: 'm3.js', quote: 'export const m3_step0' });
  const { review, edit } = await reviewed(opinion, opinion);
  edit('m7');
  expect(await review()).toMatchObject({ sent: ['m3.js', 'm7.js'], json: { verdict: 'blocked' } });
  expect(await review()).toMatchObject({ sent: [], json: { verdict: 'blocked' } });
});

test.each([
  ['read the edited file', [call('read_file', { path: 'm7.js' })], [], 20],
  ['read its first line, by a URL', [call('read_file', { path: 'file://./m7.js:1:1', to: 1 })], [], 20],
  ['ran a command', [call('run', { command: 'true' })], [], 1],
  ['is another model', [], ['--model', 'claude-sonnet-5-6'], 20],
  ['has other requirements', [], ['--requirements', 'README.md'], 20],
  ['has another focus', [], ['--focus', 'Rounding'], 20],
  ['writes in another language', [], ['--language', 'de'], 20],
  ['may not use the cache', [], ['--no-cache'], 20],
])('where the reviewer %s', async (_, first, args, files) => {
  const { review, edit } = await reviewed(...first);
  edit('m7');
  expect((await review(...args)).sent).toHaveLength(files);
});

test.each([[['user.js']], [['user.js', 'other.js']]])(
  'of %j, a new base makes due only what imports its edits',
  async (paths) => {
    const { root, write, git } = makeRepository({ 'rate.js': 'export const rate = 1;\n', 'far.js': '// Far.\n' });
    const files = { 'user.js': "import { rate } from './rate.js';\n", 'other.js': 'export const other = 1;\n' };
    write(Object.fromEntries(paths.map((path) => [path, files[path]])));
    const model = await fakeModel(approve);
    await sreview(['review'], { cwd: root, model });
    for (const path of ['far.js', 'rate.js']) {
      write({ [path]: 'export const rate = 100;\n' });
      git('commit', '-qm', 'A new base', path);
      await sreview(['review'], { cwd: root, model });
    }
    expect(filesSent(model).slice(1)).toEqual([['user.js']]);
  },
);
