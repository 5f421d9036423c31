import { once } from '../core/async.ts';

const IMPORT = /(?<=^|[\s(*])@((?:\\ |[^\s\\])+)/g;

/** Emphasis is not parsed, since it would cut a name such as `__init__.py`. */
const loadParser = once(async () => {
  const { default: MarkdownIt } = await import('markdown-it');
  return new MarkdownIt('commonmark').disable('emphasis');
});

/** What a Markdown text imports with `@path`, as written. Code and comments import nothing. */
export async function importsIn(markdown: string): Promise<string[]> {
  if (!markdown.match(IMPORT)) return [];
  const prose = (await loadParser())
    .parse(markdown, {})
    .flatMap((token) => token.children ?? token)
    .filter(({ type }) => type === 'text' || type === 'html_block')
    .map(({ content }) => content.replace(/<!--.*?(-->|$)/gs, ' '));
  const paths = [...prose.join('\n').matchAll(IMPORT)].map(([, path = '']) =>
    // A heading's anchor and a sentence's punctuation are no part of the path.
    path.replace(/#.*|[.,;:!?)*]+$/, '').replaceAll('\\ ', ' '),
  );
  return [...new Set(paths)].filter(Boolean);
}

/** Tells a path from `@someone`, `@scope/package` or `@pytest.fixture`, which are not worth a note when missing. */
export function looksLikeFile(imported: string): boolean {
  return /^(~|\.\.?)\/|\/.*\.[a-z]+$|\.(md|mdc|txt)$/i.test(imported);
}
