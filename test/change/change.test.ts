import { chmodSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changeBetween } from '../../src/change/change.ts';
import { takeChange } from '../../src/change/sources.ts';
import { makeProject } from '../support/project.ts';

const NAMES = ['a.js', 'b c', 'b/x b/y', 'é/日本', 'tab\there', 'new\nline', '"q"', 'back\\slash', ' edge ', '-d'];
const AWKWARD = [
  '',
  ' ',
  '--- a/x',
  '++ b/x',
  '@@ -1 +1 @@',
  'diff --git a/x b/x',
  '\\ No newline',
  'cr\r',
  'é',
  '-- ',
];
const STATUSES = { A: 'added', D: 'deleted', M: 'modified', T: 'modified', R: 'renamed' };

const line = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.nat(999).map((number) => `line number ${number}`),
);
const kind = fc.constantFrom('text', 'text', 'text', 'unended', 'executable', 'binary', 'link');
const splice = fc.tuple(fc.nat(30), fc.nat(3), fc.array(line, { maxLength: 3 }));
const fileStory = fc.record({
  lines: fc.array(line, { maxLength: 30, size: 'max' }),
  fate: fc.constantFrom('edited', 'edited', 'added', 'deleted', 'moved'),
  splices: fc.array(splice, { maxLength: 3 }),
  kinds: fc.oneof(
    kind.map((same) => [same, same]),
    fc.tuple(kind, kind),
  ),
});
const stories = fc.dictionary(fc.constantFrom(...NAMES), fileStory, { minKeys: 3 });

function commitFiles({ root, write, commit }, files) {
  for (const name of readdirSync(root)) if (name !== '.git') rmSync(join(root, name), { recursive: true });
  for (const { path, lines, kind } of files) {
    write({
      [path]: `${kind === 'binary' ? '\0'.repeat(99) : ''}${lines.join('\n')}${kind === 'unended' ? '' : '\n'}`,
    });
    if (kind === 'executable') chmodSync(join(root, path), 0o755);
    if (kind !== 'link') continue;
    write({ [path]: null });
    symlinkSync(`target ${lines.length}`, join(root, path));
  }
  return commit();
}

function sidesOf(story) {
  const [before, after] = [[], []];
  for (const [path, { lines, fate, splices, kinds }] of Object.entries(story)) {
    const edited = splices.reduce((all, [at, removed, added]) => all.toSpliced(at, removed, ...added), lines);
    if (fate !== 'added') before.push({ path, lines, kind: kinds[0] });
    if (fate !== 'deleted') after.push({ path: fate === 'moved' ? `to/${path}` : path, lines: edited, kind: kinds[1] });
  }
  return [before, after];
}

function gitsReading(git, base, head) {
  const counts = [...git('diff', '-z', '--numstat', base, head).matchAll(/(\S+)\t(\S+)\t(?:\0[^\0]+\0)?[^\0]+\0/g)];
  const names = git('diff', '-z', '--name-status', base, head).matchAll(/(?:(R\d+)\0([^\0]+)|([ADMT]))\0([^\0]+)\0/g);
  return [...names].map(([, rename, oldPath = null, letter = 'R', path], index) => {
    const file = { path, oldPath, status: STATUSES[letter] };
    const [, added, removed] = counts[index];
    // Git counts a change of type as one edit, but prints it as a removal and an addition.
    if (letter === 'T') return file;
    if (added !== '-') return { ...file, binary: false, added: Number(added), removed: Number(removed) };
    // What has become text is read, though git still calls it binary.
    if (letter !== 'D' && !git('show', `${head}:${path}`).includes('\0')) return { ...file, binary: false };
    // A patch calls a file binary only where its content changed.
    const idIn = (commit, name) => git('rev-parse', `${commit}:${name}`);
    const same = (rename || letter === 'M') && idIn(base, oldPath ?? path) === idIn(head, path);
    return { ...file, binary: !same, added: 0, removed: 0 };
  });
}

test("random changes read as git reads them, and git's diff of them is placed exactly", async () => {
  const project = await makeProject();
  const { git, trees } = project;
  const property = fc.asyncProperty(stories, fc.constantFrom('-U0', '-U3'), async (story, context) => {
    const [base, head] = sidesOf(story).map((files) => commitFiles(project, files));
    const revisions = { base: await trees.ofCommit(base), head: await trees.ofCommit(head) };
    const { files } = await changeBetween(trees, revisions.base, revisions.head, 'a change');
    expect(files).toMatchObject(gitsReading(git, base, head));

    for (const file of files.filter(({ hunks }) => hunks.length > 0)) {
      const before = file.status === 'added' ? [] : git('show', `${base}:${file.oldPath ?? file.path}`).split('\n');
      const after = file.status === 'deleted' ? [] : git('show', `${head}:${file.path}`).split('\n');
      for (const { text, oldLine, newLine } of file.hunks.flatMap(({ lines }) => lines)) {
        if (oldLine !== null) expect(before[oldLine - 1]?.replace(/\r$/, '')).toBe(text.replace(/\r$/, ''));
        if (newLine !== null) expect(after[newLine - 1]?.replace(/\r$/, '')).toBe(text.replace(/\r$/, ''));
      }
    }

    if (files.length === 0) return;
    const request = { kind: 'diff', bytes: Buffer.from(git('diff', context, base, head)), name: 'stdin' };
    expect((await takeChange(request, project)).revisions).toEqual(revisions);
    git('reset', '-q', '--hard', base);
    expect((await takeChange(request, project)).revisions).toEqual(revisions);
  });
  await fc.assert(property, { seed: 20, numRuns: 25, endOnFailure: true });
});
