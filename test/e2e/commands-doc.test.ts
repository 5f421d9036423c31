import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sreview } from '../support/cli.ts';
import { PAGES } from '../support/docs.ts';
import { scratchFolder } from '../support/repository.ts';
import { shop } from '../support/shop.ts';

const flagsIn = (text) =>
  [...new Set(text.match(/(?<![\w-])--[a-z][a-z-]*/g))].filter((flag) => flag !== '--help').sort();

/** Each command's name with the flags that its help lists. */
async function helpOf(path = []) {
  const { stdout } = await sreview([...path, '--help'], { cwd: scratchFolder() });
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(stdout)?.[1] ?? '';
  const children = [...listed.matchAll(/^ {2}([a-z-]+)/gm)].map(([, name]) => name).filter((name) => name !== 'help');
  const own = { name: path.join(' '), help: stdout, flags: flagsIn(stdout.match(/^ {2}-.*?(?= {2}|$)/gm).join(' ')) };
  return [own, ...(await Promise.all(children.map((name) => helpOf([...path, name])))).flat()];
}

const commands = await helpOf();

test('the docs have every command of --help, and their tables name each of its flags once', () => {
  const [page, keys] = ['commands', 'configuration'].map((name) => readFileSync(`docs/${name}.md`, 'utf8'));
  expect(commands.length).toBeGreaterThan(10);
  expect(commands.filter(({ name }) => !page.includes(`sreview ${name}`))).toEqual([]);
  const named = [...page.matchAll(/^\| `(?:-\w, )?(--[a-z-]+)/gm), ...keys.matchAll(/^\| `[^|]+\| `(--[a-z-]+)/gm)];
  const listed = commands.filter(({ name }) => name).flatMap(({ flags }) => flags);
  expect(named.map(([, flag]) => flag).sort()).toEqual(flagsIn(listed.join(' ')));
});

test('a command with many flags lists the six or so most used first', () => {
  const large = commands.filter(({ flags }) => flags.length > 15);
  expect(large.length).toBeGreaterThan(5);
  for (const { name, help } of large) {
    const [, heading, flags] = /^(.*):\n((?: {2}.*\n)+)/m.exec(help.slice(help.indexOf('\n')));
    expect([name, heading, flags.match(/^ {2}-/gm).length]).toEqual([name, 'Most used', expect.toBeOneOf([6, 7])]);
  }
});

test('generate lists no flag of the reviewer, but still takes them', async () => {
  const ofReviewer = ['--fail-on', '--model', '--app-url', '--reviewers'];
  const { flags } = commands.find(({ name }) => name === 'generate');
  expect(flags.filter((flag) => ofReviewer.includes(flag))).toEqual([]);
  const args = ['generate', 'x', '--dry-run', '--fail-on', 'minor', '--model', 'm', '--no-cache', '--reviewers', '2'];
  expect((await sreview(args, { cwd: shop().root })).code).toBe(0);
});

test('every command line in the docs uses flags that its command has', () => {
  const lines = PAGES.flatMap((page) => [
    ...readFileSync(page, 'utf8')
      .replace(/"[^"\n]*"/g, 'TEXT')
      .matchAll(/sreview ([a-z][^`|\n#]*)/g),
  ]);
  const wrong = lines.flatMap(([, line]) => {
    const command = commands.findLast(({ name }) => name && `${line} `.startsWith(`${name} `));
    return command
      ? flagsIn(line)
          .filter((flag) => !command.flags.includes(flag))
          .map((flag) => `${command.name} ${flag}`)
      : [];
  });
  expect(lines.length).toBeGreaterThan(20);
  expect(wrong).toEqual([]);
});
