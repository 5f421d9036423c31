// Whatever a model or a diff says, in whichever field, it stays text.
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, it } from 'vitest';
import { FORMATS } from '../../src/core/choices.ts';
import { inlineBody, summaryBody } from '../../src/hosts/github/comments.ts';
import { prose } from '../../src/report/markdown/escape.ts';
import { render } from '../../src/report/render.ts';
import { aCheck, aFile, aFinding, aLoopReport, aReport, aRepro } from '../support/reports.ts';

const PIECES = [
  ...['\x1b[2J', '\x1b]8;;x\x07', '\x9b', '\x1b', '\0', '\u202e', '\u200b', '\u2028', '\x85', '\ud800'],
  ...['\n', '\n\n', '\r', '\r\n', ' ', '    ', '\t', 'word', '::', ':', '::stop-commands::x', '##[', '#', '[', '%0A'],
  ...['`', '``', '```', '~~~', '\\', '*', '_', '|', '---', '===', '> ', '- ', '1. ', '<', '&lt;', '&#64;all', '$'],
  ...['<img src=x>', '</details>', '<!--', '![a](//b.test/c)', '[a]: b', 'https://b.test', 'www.b.test', '@all', '#12'],
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(''));

/** A review and a loop in which every free-text field is hostile. */
const results = fc.array(hostile, { minLength: 23, maxLength: 23 }).map((texts) => {
  let used = 0;
  const filled = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, texts[used++ % 23]]));
  const some = () => [filled('text').text];
  const outcome = () => ({ exitCode: 1, ...filled('output') });
  const finding = (overrides = {}) =>
    aFinding({
      ...filled('id rule path title detail scenario criterion quote suggestion'),
      frame: [{ line: 12, ...filled('text') }],
      repro: aRepro({
        ...filled('content path command expect note'),
        steps: [{ action: 'type', ...filled('role name value') }],
        before: outcome(),
        after: outcome(),
      }),
      ...overrides,
    });
  const report = aReport({
    ...filled('id change model summary'),
    reasons: some(),
    gaps: some(),
    notes: some(),
    findings: [
      finding(),
      finding({ source: 'guard', side: 'old' }),
      finding({ proof: 'refuted' }),
      finding(filled('dismissed')),
    ],
    files: ['skipped', 'failed'].map((coverage) => aFile({ coverage, ...filled('path reason') })),
    checks: ['failed', 'excused'].map((status) => aCheck({ status, ...filled('name command output note') })),
    requirements: [{ status: 'unmet', ...filled('text evidence') }],
    commands: [{ revision: 'head', ...filled('command'), ...outcome() }],
    browser: { problems: [{ kind: 'page-error', ...filled('text') }], screenshots: some() },
  });
  const loop = aLoopReport({
    ...filled('id'),
    outcome: 'escalated',
    reasons: some(),
    rounds: [{ round: 1, report, attempt: { ...filled('summary'), disputes: [filled('finding reason')] } }],
    next: [filled('purpose command')],
  });
  return { report, loop };
});

const holds = (check) => fc.assert(fc.asyncProperty(results, check), { seed: 1, numRuns: 100 });
const plain = { color: false, verbose: false };

it.each(FORMATS.filter((format) => format !== 'html'))('%s drives neither a terminal nor a CI runner', (format) =>
  holds(async ({ report, loop }) => {
    const outputs = [await render(format, report, plain), await render(format, loop, { ...plain, verbose: true })];
    for (const output of outputs) {
      expect(output).not.toMatch(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2028]/u);
      const asRunnerSees = output.replace(/\p{Cf}/gu, '');
      expect(asRunnerSees).not.toContain('##[');
      const commands = asRunnerSees.split('\n').filter((line) => line.trimStart().startsWith('::'));
      const own = /^::(error|warning) (file=[^,:]*,)?(line=12,endLine=12,)?title=[^,:]*::/;
      expect(commands.filter((line) => !own.test(line))).toEqual([]);
      expect(commands).toHaveLength(format === 'github' ? 5 + outputs.indexOf(output) : 0);
    }
  }),
);

it('JSON loses nothing by that', () =>
  holds(async ({ loop }) => {
    expect(JSON.parse(await render('json', loop, plain))).toEqual(loop);
  }));

const parser = new MarkdownIt({ html: true });
const OWN_HTML = /^(<details><summary>[\w ,’]+<\/summary>|<\/details>|<!-- sreview:[\w ]+ -->)\n?$/;
const OWN_TOKENS =
  /^(heading|paragraph|bullet_list|list_item|strong)_|^(inline|text|softbreak|code_inline|fence|html_block)$/;

function expectOnlyText(markdown: string) {
  const tokens = parser.parse(`${markdown}\n\nThe end.`, {}).flatMap((token) => [token, ...(token.children ?? [])]);
  const contents = (type: string) => tokens.filter((token) => token.type === type).map(({ content }) => content);
  expect(tokens.map(({ type }) => type).filter((type) => !OWN_TOKENS.test(type))).toEqual([]);
  expect(contents('html_block').filter((html) => !OWN_HTML.test(html))).toEqual([]);
  expect(contents('text').join(' ')).not.toMatch(/@|:\/\/|www\.|#\d/);
  expect(contents('text').at(-1)).toBe('The end.');
}

it('Markdown, wherever it goes, has no HTML, link, image, mention or open code block of theirs', () =>
  holds(async ({ report, loop }) => {
    const [finding] = report.findings;
    const { diagnostics } = JSON.parse(await render('rdjson', loop, plain));
    const { runs } = JSON.parse(await render('sarif', loop, plain));
    [
      await render('markdown', loop, plain),
      summaryBody(report, new Set([finding]), 'abc', 'def'),
      inlineBody(finding, true),
      ...diagnostics.map(({ message }) => message),
      ...runs[0].results.map(({ message }) => message.markdown),
    ].forEach(expectOnlyText);
  }));

it('prose makes nothing but paragraphs and code spans', () => {
  const property = fc.property(hostile, hostile, (first, second) => {
    expect(parser.render(prose(first + second)).replace(/<\/?(p|code)>/g, '')).not.toContain('<');
    expectOnlyText(prose(first + second));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('prose still reads as it was written', () => {
  expect(parser.renderInline(prose('- `a<b>` needs @types/node, not <b>*this*</b>'))).toBe(
    '- <code>a&lt;b&gt;</code> needs <code>@types/node,</code> not &lt;b&gt;*this*&lt;/b&gt;',
  );
});
