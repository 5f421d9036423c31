import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inlineBody } from '../../../src/hosts/github/comments.ts';
import { bodies } from '../../../src/hosts/gitlab/comments.ts';
import { effectsOf, markdown } from '../../support/fake-gitlab.ts';
import { aCheck, aFinding, aReport, aRepro } from '../../support/reports.ts';

const ACTIVE = [
  ...['\n/approve\n', '\n/MERGE', '@all', '#1', '!2', '&3', '$4', '~bug', '~"a b"', '%v1', 'a/b!5', 'a/b>', 'GL-6'],
  ...['[issue:7]', '[[Home]]', '*iteration:"a"', '9ba12248'],
];
const MARKUP = [
  '\n',
  '\n\n',
  '\r',
  ' ',
  '\t',
  '`',
  '``',
  '\n```\n',
  '\\',
  '*',
  '_',
  '<code>',
  '</code>',
  '>>>',
  'word',
  '/',
];
const hostile = fc.array(fc.constantFrom(...ACTIVE, ...MARKUP), { maxLength: 8 }).map((pieces) => pieces.join(''));

const saying = (text: string) =>
  aFinding({
    ...{ title: text, detail: text, scenario: text, path: text, quote: text, suggestion: text },
    repro: aRepro({ content: text, command: text, after: { exitCode: 1, output: text } }),
  });
const shown = (body: string) => markdown.render(body).replace(/<\/?code[^>]*>/g, '');

it.each(ACTIVE)('the stand-in acts on %j', (text) => {
  expect(effectsOf(text)).toHaveLength(1);
});

it('no text runs a quick action or makes a reference, and it reads as it does on GitHub', () => {
  const property = fc.property(hostile, (text) => {
    const finding = saying(text);
    const checks = [aCheck({ status: 'failed', name: text, output: text })];
    const report = aReport({ findings: [finding], summary: text, notes: [text], checks, fixed: [finding] });
    const inline = bodies.inlineBody(finding, true);
    const fixed = bodies.bodyOnceFixed(inline, report, 'abcdef12');
    const summary = bodies.summaryBody(report, new Set([finding]), 'abcdef12', 'abcdef34');
    expect([inline, fixed, summary].flatMap(effectsOf)).toEqual([]);
    expect(shown(inline)).toBe(shown(inlineBody(finding, true)));
    expect(fixed.endsWith(inline.slice(inline.indexOf('\n')))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it('a suggestion with a line like a quick action keeps its exact text', () => {
  const suggestion = '/close\n\n\tindented\n```\n/merge';
  const tokens = markdown.parse(bodies.inlineBody(aFinding({ suggestion }), true), {});
  expect(tokens.find(({ info }) => info.startsWith('suggestion')).content).toBe(`${suggestion}\n`);
});
