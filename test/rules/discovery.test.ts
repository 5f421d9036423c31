import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { takeChange } from '../../src/change/sources.ts';
import { touchedPaths } from '../../src/core/diff.ts';
import { criteriaFor, discoverInstructions } from '../../src/rules/discovery.ts';
import { protectedAmong } from '../../src/rules/protected.ts';
import { RuleFiles } from '../../src/rules/rule-files.ts';
import { makeProject } from '../support/project.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

const rule = (fields, body) => `---\n${fields}\n---\n${body}\n`;

/** The criteria for a commit that writes `change`, in a repository that had `files` and `links`. */
async function discover(
  files,
  { links = {}, change = { 'src/a.ts': 'new' }, workingTree = 'governs', named = [], prepare } = {},
) {
  const project = await makeProject(files);
  const { root, trees, commit } = project;
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(target, join(root, path));
  }
  commit();
  commit(change);
  prepare?.(project);
  const { files: changed, revisions } = await takeChange({ kind: 'range', range: 'HEAD' }, project);
  const [before, after] = [trees.files(revisions.base), trees.files(revisions.head)];
  const rules = new RuleFiles({ root, changed, before, after, workingTree });
  const { criteria, notes } = await criteriaFor(rules, touchedPaths(changed), named);
  return { rules, criteria, before, names: criteria.map(({ name }) => name), notes: notes.join('\n') };
}

describe.each(['governs', 'fills-gaps', 'ignored'])('where the working tree is "%s"', (workingTree) => {
  test("each tool's rules are sent where they apply, and the rest are named", async () => {
    const sent = {
      'CLAUDE.md': '@AGENTS.md',
      'AGENTS.md': 'See @docs/style.md.',
      'docs/style.md': '@./deep/money.md#rounding and @../CLAUDE.md',
      'docs/deep/money.md': 'Never round.',
      '.claude/CLAUDE.md': 'one',
      '.claude/rules/all.md': 'two',
      '.claude/rules/web/ts.md': rule('paths:\n  - "src/**/*.{ts,tsx}"', 'three'),
      '.cursorrules': 'four',
      '.cursor/BUGBOT.md': 'five',
      '.cursor/rules/always.mdc': rule('globs: *.py\nalwaysApply: true', 'As in @docs/sample.ts'),
      'docs/sample.ts': '// @docs/unread.md',
      '.cursor/rules/ts.mdc': rule('description: Types\nglobs: *.py,*.ts\nalwaysApply: false', 'six'),
      '.github/copilot-instructions.md': 'seven',
      '.github/instructions/ts.instructions.md': rule('applyTo: "**/*.py, **/*.ts"', 'eight'),
      'src/.claude/rules/near.md': rule('paths: /a.ts', 'nine'),
    };
    const leftOut = {
      '.claude/rules/py.md': rule('paths: **/*.py', 'ten @../../docs/unread.md'),
      '.cursor/rules/asked.mdc': rule('description: Releases\nglobs:\nalwaysApply: false', 'eleven'),
      '.github/instructions/agent.instructions.md': rule('applyTo: "**"\nexcludeAgent: "code-review"', 'twelve'),
      '.github/instructions/manual.instructions.md': 'thirteen',
      '.github/instructions/misnamed.md': 'fourteen',
    };
    const others = {
      'docs/unread.md': 'no',
      'lib/.claude/CLAUDE.md': 'no',
      '.cursor/rules/copy.mdc': rule('alwaysApply: true', 'two'),
    };
    const { names, notes } = await discover({ ...sent, ...leftOut, ...others }, { workingTree });
    expect(names).toEqual(Object.keys(sent));
    expect(notes.match(/\S+\.mdc?\b/g).sort()).toEqual(Object.keys(leftOut));
  });

  test('a change cannot edit, add, delete or narrow a rule or an import', async () => {
    const files = {
      'CLAUDE.md': '@docs/a.md @docs/new.md',
      'docs/a.md': 'strict a',
      '.claude/rules/b.md': 'strict b',
      '.cursor/rules/c.mdc': rule('globs: *.ts', 'strict c'),
      'shared/d.md': 'strict d',
    };
    const change = {
      'src/a.ts': 'new',
      'docs/a.md': 'lax @lax.md',
      'docs/lax.md': 'lax',
      'docs/new.md': 'lax',
      '.claude/rules/b.md': null,
      '.claude/rules/e.md': 'lax',
      '.cursor/rules/c.mdc': rule('globs: *.py', 'strict c'),
      'shared/d.md': 'lax',
      'shared/f.md': 'lax',
    };
    const links = { '.claude/rules/shared': '../../shared' };
    const { criteria, rules } = await discover(files, { change, links, workingTree });
    expect(
      criteria
        .map(({ text }) => text)
        .join()
        .match(/lax|strict \w/g),
    ).toEqual(['strict a', 'strict b', 'strict d', 'strict c']);
    for (const path of ['docs/a.md', 'docs/new.md', '.claude/rules/b.md', '.claude/rules/e.md', 'shared/f.md']) {
      expect(rules.notes().join()).toContain(path);
    }
  });

  test('nothing comes from outside, from an ignored or encrypted file, or from .git', async () => {
    const outside = scratchFolder();
    writeFiles(outside, { 'a.md': 'SECRET' });
    const imports = [
      `${outside}/a.md`,
      '~/a.md',
      '../a.md',
      'out/a.md',
      '.env',
      'own.md',
      '.git/config',
      'key.yml',
      'gone.md',
    ];
    const files = {
      'CLAUDE.md': `${imports.map((path) => `@${path}`).join('\n')}\nAsk @alice about @types/node and @/lib/x or @${'a'.repeat(300)}`,
      'CLAUDE.local.md': 'SECRET',
      '.gitignore': 'own.md\nCLAUDE.local.md\n',
      '.env': 'SECRET',
      'own.md': 'SECRET',
      'key.yml': '\0GITCRYPT\0',
    };
    const links = {
      out: outside,
      '.claude/rules/out': outside,
      '.cursorrules': '.env',
      'AGENTS.md': `${outside}/a.md`,
    };
    const prepare = ({ write }) => write({ 'key.yml': 'SECRET' });
    const { names, notes } = await discover(files, { links, workingTree, prepare });
    expect(names).toEqual(['CLAUDE.md']);
    for (const path of imports) expect(notes).toContain(`@${path} in CLAUDE.md`);
    for (const path of ['CLAUDE.local.md', '.claude/rules/out', '.cursorrules', 'AGENTS.md'])
      expect(notes).toContain(path);
    expect(notes).not.toMatch(/alice|types|lib/);
  });
});

test('links are followed to any tracked text, and round a loop once', async () => {
  const files = { '.rules': 'one', 'ai/CLAUDE.md': '@more.md', 'ai/more.md': 'two', 'ai/rules/a.md': 'three' };
  const { names } = await discover(files, { links: { 'AGENTS.md': '.rules', '.claude': 'ai', 'ai/rules/again': '.' } });
  expect(names).toEqual(['AGENTS.md', '.claude/CLAUDE.md', 'ai/more.md', '.claude/rules/a.md']);
});

test('what is too deep or too large is named, unless the user names it', async () => {
  const chain = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${n}.md`, `@${n + 1}.md`]));
  const files = {
    ...chain,
    'CLAUDE.md': '@1.md @big.json',
    'big.json': 'x'.repeat(200_001),
    '.cursor/rules/a.mdc': 'Manual',
  };
  const named = [
    { name: '.cursor/rules/a.mdc', text: 'Manual' },
    { name: '1.md', text: '@2.md' },
  ];
  const { names, notes } = await discover(files, { named });
  expect(names).toEqual(['CLAUDE.md', '2.md', '3.md', '4.md', '5.md', '.cursor/rules/a.mdc', '1.md']);
  expect(notes).toMatch(/^.*imports deep\): 6\.md\.\n.*over the limit.*: big\.json\.$/);
});

test('a rule that is not checked out comes from the base', async () => {
  const prepare = ({ root }) => rmSync(join(root, '.claude'), { recursive: true });
  expect((await discover({ '.claude/rules/a.md': 'one' }, { prepare })).names).toEqual(['.claude/rules/a.md']);
});

test('the generator is told every rule, and may change none, nor what they import or link to', async () => {
  const files = {
    'web/.cursor/rules/py.mdc': rule('globs: *.py', '@docs/py.md'),
    'web/docs/py.md': 'one',
    'shared/a.md': 'two',
  };
  const { rules, before } = await discover(files, { links: { '.claude/rules': '../shared' } });
  expect(await discoverInstructions(rules, await before.list())).toMatchObject([
    { name: '.claude/rules/a.md', isLocal: false },
    { name: 'web/.cursor/rules/py.mdc', isLocal: true },
    { name: 'web/docs/py.md', isLocal: true },
  ]);
  const closed = [
    'web/docs/py.md',
    'shared/new.md',
    'a/.claude',
    'a/.claude/rules',
    'a/.claude/rules/b/c.md',
    '.cursorrules',
    '.github/instructions/a.instructions.md',
  ];
  const open = ['web/docs/other.md', 'shared.md', '.github/workflows/a.yml', '.claude/commands/a.md'];
  expect(protectedAmong([...closed, ...open], { globs: [], ruleFiles: [...rules.paths] })).toEqual(closed);
});
