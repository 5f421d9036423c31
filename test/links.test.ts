import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { PAGES } from './support/docs.ts';

const tokensOf = (page) => new MarkdownIt().parse(readFileSync(page, 'utf8'), {});

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  tokensOf(page)
    .filter((_, index, tokens) => tokens[index - 1]?.type === 'heading_open')
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

function resolves(link, page = '') {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

test.each(PAGES)('every link in %s leads to a file and a heading that exist', (page) => {
  const links = tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .map((token) => token.attrGet('href') ?? token.attrGet('src'))
    .filter((link) => link && !link.startsWith('https://'));
  expect(links.filter((link) => !resolves(link, page))).toEqual([]);
});

test('every page that the code names exists', () => {
  const folders = ['src', 'bin', 'scripts', '.ci', '.github', 'action.yml'];
  const found = execFileSync('grep', ['-rhoE', 'docs/[a-z-]+\\.md(#[a-z-]+)?', ...folders], { encoding: 'utf8' });
  const links = found.trim().split('\n');
  expect(links.filter((link) => !resolves(link))).toEqual([]);
});

test('the README links to every page', () => {
  const readme = readFileSync('README.md', 'utf8');
  expect(PAGES.filter((page) => page !== 'README.md' && !readme.includes(`](${page})`))).toEqual([]);
});
