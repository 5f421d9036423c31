import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { takeChange } from '../../src/change/sources.ts';
import { RuleFiles } from '../../src/rules/rule-files.ts';
import { makeProject } from '../support/project.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

function link(root, links) {
  for (const [path, target] of Object.entries(links)) {
    rmSync(join(root, path), { recursive: true, force: true });
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(target, join(root, path));
  }
}

/** The rule files for a commit that writes `files` and `relinked`, in a repository that had `links`. */
async function rulesFor(links, { files = {}, relinked = {} }, workingTree = 'governs') {
  const project = await makeProject({ 'real/rules.md': 'strict', 'lax/rules.md': 'lax', '.env': 'secret' });
  const { root, trees, commit } = project;
  link(root, links);
  commit();
  link(root, relinked);
  commit(files);
  const { files: changed, revisions } = await takeChange({ kind: 'range', range: 'HEAD' }, project);
  const [before, after] = [trees.files(revisions.base), trees.files(revisions.head)];
  return { root, rules: new RuleFiles({ root, changed, before, after, workingTree }) };
}

const EDIT = { files: { 'real/rules.md': 'lax' } };

describe.each(['governs', 'fills-gaps', 'ignored'])('where the working tree is "%s"', (workingTree) => {
  test.each([
    ['a linked file', 'REVIEW.md', { 'REVIEW.md': 'real/rules.md' }, EDIT],
    ['a linked folder', 'docs/rules.md', { docs: 'real' }, EDIT],
    ['a chain of links', 'a/REVIEW.md', { 'a/REVIEW.md': '../step', step: 'docs/rules.md', docs: 'real' }, EDIT],
    ['a link that is pointed elsewhere', 'docs/rules.md', { docs: 'real' }, { relinked: { docs: 'lax' } }],
    ['a folder that becomes a link', 'real/rules.md', {}, { relinked: { real: 'lax' } }],
  ])('%s gives the rule from before the change', async (_, path, links, change) => {
    const { root, rules } = await rulesFor(links, change, workingTree);
    const outside = scratchFolder();
    link(outside, { workspace: root, 'mine.md': join(root, path) });
    expect(String(await rules.read(path))).toBe('strict');
    for (const file of [join(root, path), join(outside, 'workspace', path), join(outside, 'mine.md')])
      expect(String(await rules.readNamed(file, '--criteria'))).toBe('strict');
    expect(rules.notes()).toEqual([expect.stringContaining('The change edits')]);
    expect(rules.paths).toContain('real/rules.md');
  });
});

test('only a file that the user names may lie outside, or behind a new link', async () => {
  const outside = scratchFolder();
  writeFiles(outside, { 'rules.md': 'outside' });
  const links = { out: outside, 'CLAUDE.md': '.env', 'loop.md': 'loop.md' };
  const { root, rules } = await rulesFor(links, { relinked: { fresh: 'lax' } });
  for (const path of ['out/rules.md', 'CLAUDE.md', 'loop.md', 'fresh/rules.md'])
    expect(await rules.read(path)).toBeNull();
  expect(String(await rules.readNamed(join(root, 'out/rules.md'), '--criteria'))).toBe('outside');
  expect(String(await rules.readNamed(join(root, 'fresh/rules.md'), '--criteria'))).toBe('lax');
  await expect(rules.readNamed(join(root, 'loop.md'), '--criteria')).rejects.toThrow('cannot be read');
});

test('a config that is added as a link is read at its target', async () => {
  const { rules } = await rulesFor({}, { files: { 'ci.json': '{}' }, relinked: { 'sreview.json': 'ci.json' } });
  expect(String(await rules.readAdded('sreview.json'))).toBe('{}');
});
