import sarifSchema from '@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json';
import { validate as validateRdjson } from '@umbrelladocs/rdformat-validator';
import Ajv from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { describe, expect, it } from 'vitest';
import { render } from '../../src/report/render.ts';
import { aCheck, aFile, aFinding, aLoopReport, aReport } from '../support/reports.ts';

const show = (format, result) => render(format, result, { color: false, verbose: false });
const parsed = async (format, result) => JSON.parse(await show(format, result));
const isSarif = addFormats(new Ajv({ unicodeRegExp: false, strict: false })).compile(sarifSchema);

/** What a host would count as errors. */
const ERRORS = {
  sarif: async (result) => (await parsed('sarif', result)).runs[0].results.filter(({ level }) => level === 'error'),
  gitlab: async (result) => (await parsed('gitlab', result)).filter(({ severity }) => !/info|minor/.test(severity)),
  rdjson: async (result) => (await parsed('rdjson', result)).diagnostics.filter(({ severity }) => severity === 'ERROR'),
  github: async (result) => (await show('github', result)).match(/^::error .*/gm) ?? [],
};

const TROUBLED = {
  'an incomplete review': aReport({ verdict: 'incomplete', reasons: ['Telltale'] }),
  'an incomplete review of no files': aReport({ verdict: 'incomplete', gaps: ['Telltale'], files: [] }),
  'a gap in a blocked review': aReport({ findings: [aFinding()], gaps: ['Telltale'] }),
  'a file that failed': aReport({ verdict: 'incomplete', files: [aFile({ coverage: 'failed', reason: 'Telltale' })] }),
  'a failed check alone': aReport({
    verdict: 'blocked',
    checks: [aCheck({ status: 'failed', exitCode: 1, output: 'Telltale' })],
  }),
  'low scores alone': aReport({
    verdict: 'blocked',
    reasons: ['Telltale'],
    findings: [aFinding({ severity: 'minor', blocking: false })],
  }),
  'an escalation whose best round passed': aLoopReport({ outcome: 'escalated', reasons: ['Telltale'] }),
  'a loop with no round': aLoopReport({ outcome: 'incomplete', reasons: ['Telltale'], rounds: [], bestRound: null }),
  'the best round of a loop': aLoopReport({
    outcome: 'escalated',
    bestRound: 1,
    rounds: [
      { round: 1, report: aReport({ findings: [aFinding({ scenario: 'Telltale' })] }), attempt: null },
      { round: 2, report: aReport({ findings: [aFinding()] }), attempt: null },
    ],
  }),
};

const setAside = aReport({
  findings: [aFinding({ proof: 'refuted', blocking: false }), aFinding({ dismissed: 'Meant.', blocking: false })],
});
const varied = aReport({
  model: null,
  findings: [
    aFinding({ path: 'src/größe, #1: 5%.js', title: 'See [this](x) {0}' }),
    aFinding({ id: 'old', side: 'old', source: 'guard', rule: 'test-deleted', blocking: false }),
    aFinding({ id: 'whole', line: 0, endLine: 0, quote: '', detail: '', severity: 'minor', blocking: false }),
  ],
});

describe.each(Object.entries(TROUBLED))('%s', (_, result) => {
  it.each(Object.keys(ERRORS))('is an error in %s', async (format) => {
    expect(JSON.stringify(await ERRORS[format](result))).toContain('Telltale');
  });

  it('is no pass in text or Markdown', async () => {
    expect(await show('text', result)).toMatch(
      /Telltale[\s\S]*\n(BLOCKED|INCOMPLETE|ESCALATED) .*\n(\nNext\n( .*\n)+)?$/,
    );
    expect(await show('markdown', result)).toMatch(/^## \S+ sreview: (blocked|incomplete|escalated)[\s\S]*Telltale/);
  });
});

it.each([aReport(), aLoopReport(), setAside])('lists nothing where nothing stands (%#)', async (result) => {
  expect((await parsed('sarif', result)).runs[0]).toMatchObject({
    results: [],
    invocations: [{ executionSuccessful: true }],
  });
  expect(await parsed('gitlab', result)).toEqual([]);
  expect((await parsed('rdjson', result)).diagnostics).toEqual([]);
  expect(await show('github', result)).toMatch(/^sreview: pass, .*\n$/);
  expect(await show('markdown', result)).not.toContain('major');
});

it.each([...Object.values(TROUBLED), varied, aReport()])("keeps each format's rules (%#)", async (result) => {
  const log = await parsed('sarif', result);
  expect(isSarif(log), JSON.stringify(isSarif.errors)).toBe(true);
  const [{ tool, results }] = log.runs;
  const words = { text: expect.stringMatching(/\S/) };
  for (const { ruleId, ruleIndex, message, locations, partialFingerprints } of results) {
    const rule = { id: ruleId, shortDescription: words, fullDescription: words, help: words };
    expect(tool.driver.rules[ruleIndex]).toEqual(rule);
    expect(message).toMatchObject(words);
    expect(Object.keys(locations[0].physicalLocation.region)).toHaveLength(4);
    expect(Object.values(partialFingerprints)).toEqual([words.text]);
  }

  expect((await validateRdjson(await show('rdjson', result))).errors).toEqual([]);

  const entries = await parsed('gitlab', result);
  expect(new Set(entries.map(({ fingerprint }) => fingerprint)).size).toBe(entries.length);
  for (const { description, check_name, severity, location } of entries) {
    expect([description, check_name, location.path]).toEqual([words.text, words.text, words.text]);
    expect(severity).toMatch(/^(info|minor|major|critical|blocker)$/);
    expect(location.lines.begin).toBeGreaterThan(0);
  }
});

it('has validators that refuse a wrong document', async () => {
  expect(isSarif(JSON.parse((await show('sarif', varied)).replace('"error"', '"fatal"')))).toBe(false);
  expect((await validateRdjson((await show('rdjson', varied)).replace('"ERROR"', '"fatal"'))).valid).toBe(false);
});

it('gives SARIF an encoded path, a fix, no link or placeholder, and a failed run when incomplete', async () => {
  const [, { message, locations, fixes }, removed] = (await parsed('sarif', varied)).runs[0].results;
  const region = { startLine: 12, startColumn: 1, endLine: 12, endColumn: aFinding().quote.length + 1 };
  const artifactLocation = { uri: 'src/gr%C3%B6%C3%9Fe%2C%20%231%3A%205%25.js' };
  expect(locations).toEqual([{ physicalLocation: { artifactLocation, region } }]);
  expect(fixes[0].artifactChanges[0].replacements).toEqual([
    { deletedRegion: region, insertedContent: { text: aFinding().suggestion } },
  ]);
  expect(message.text).toContain('See [this] (x) {{0}}');
  expect(removed).not.toHaveProperty('fixes');
  const { runs } = await parsed('sarif', TROUBLED['a gap in a blocked review']);
  expect(runs[0].invocations[0].executionSuccessful).toBe(false);
});

it('gives rdjson a range and a suggestion only on new lines', async () => {
  const [, placed, removed] = (await parsed('rdjson', varied)).diagnostics;
  const range = { start: { line: 12 }, end: { line: 12 } };
  expect(placed).toMatchObject({ location: { range }, suggestions: [{ range, text: aFinding().suggestion }] });
  expect([removed.location, removed.suggestions]).toEqual([{ path: 'src/cart.js' }, undefined]);
});

it('escapes the properties of annotations', async () => {
  const commands = (await show('github', varied)).match(/^::.*?::/gm);
  expect(commands).toEqual([
    '::notice title=No model reviewed this change::',
    '::error file=src/größe%2C #1%3A 5%25.js,line=12,endLine=12,title=major%3A See [this](x) {0}::',
    '::warning file=src/cart.js,title=major%3A An empty cart throws::',
    '::notice file=src/cart.js,title=minor%3A An empty cart throws::',
  ]);
});

it('does not let GitLab hide a gap because the target branch had the same one', async () => {
  const fingerprint = async (id) => (await parsed('gitlab', aReport({ id, gaps: ['Gap'] })))[0].fingerprint;
  expect(await fingerprint('one')).not.toBe(await fingerprint('two'));
});

it("keeps Markdown under a job summary's limit, with the verdict, the gaps and every title", async () => {
  const findings = Array.from({ length: 400 }, (_, n) => aFinding({ title: `No. ${n}.`, detail: '漢 '.repeat(9000) }));
  const page = await show('markdown', aReport({ findings, gaps: ['Telltale'], model: null }));
  expect(Buffer.byteLength(page)).toBeLessThan(1024 * 1024);
  expect(page).toMatch(/^\*\*No model[\s\S]*blocked[\s\S]*Telltale[\s\S]*No\. 399\.[\s\S]*To fit a size limit/);
});

it.each([
  ['github', '::warning '],
  ['sarif', '"warning"'],
  ['gitlab', '"major"'],
  ['rdjson', '"WARNING"'],
])('page problems are warnings in %s', async (format, level) => {
  const problems = [
    { kind: 'page-error', text: 'Boom' },
    { kind: 'failed-request', text: 'Gone' },
  ];
  const output = await show(format, aReport({ browser: { problems, screenshots: [] } }));
  for (const words of [level, '1 page error', 'Boom', '1 failed request', 'Gone']) expect(output).toContain(words);
});
