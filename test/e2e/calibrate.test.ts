import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  atTheBug,
  CASES,
  caseOf,
  elsewhere,
  isSelfReview,
  reviewer,
  rubberStamp,
  sharp,
  witnessRepro,
} from '../support/calibration.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap, hasPython, withoutSandbox } from '../support/programs.ts';
import { call, lastSaid, openingOf, systemOf, turns } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { shop } from '../support/shop.ts';

const BUG = CASES.find(({ id }) => id === 'case-01');
const CLEAN = CASES.find(({ half, kind }) => half === 'tuning' && kind === 'clean');
const ONE_BUG = ['--case', BUG.id];
const BOTH = [...ONE_BUG, '--case', CLEAN.id];
const JSON_FORMAT = ['--format', 'json'];

async function calibrate(args, script, { cwd = scratchFolder(), env = {} } = {}) {
  const model = await fakeModel(script);
  const result = await sreview(['calibrate', ...args], { cwd, model, env });
  return Object.assign(result, { requests: model.requests });
}

describe.skipIf(!hasBubblewrap() || !hasPython())('calibrate', () => {
  test('finds no fault with any case itself, and tells a reviewer none of the answers', async () => {
    const { code, json, requests } = await calibrate(JSON_FORMAT, sharp);
    const [score] = json.ways;
    expect(score.cases.map(({ outcome }) => outcome)).toEqual(CASES.map(({ bug }) => (bug ? 'caught' : 'passed')));
    expect(score).toMatchObject({ way: 'tools', bugsCaught: { count: 16, total: 16, high: 1 }, medianRequests: 1 });
    expect(score.bugsCaught.low).toBeCloseTo(0.806, 3);
    expect(score.cleanBlocked).toMatchObject({ count: 0, total: 8 });
    expect(json.usage.requests).toBe(requests.length);
    expect(code).toBe(0);
    const leaks = requests.filter((request) => {
      const sent = systemOf(request) + openingOf(request);
      const { bug } = caseOf(request);
      return /case-\d|calibrat|witness|held-out/i.test(sent) || (bug && sent.includes(bug.description));
    });
    expect(leaks.map((request) => caseOf(request).id)).toEqual([]);
  }, 120_000);

  test("uses the user's model, effort and criteria, but not their checks, policy, cache or run store", async () => {
    const config = { model: 'claude-sonnet-5-6', failOn: 'never', ignore: ['src/**'], checks: { test: 'exit 1' } };
    const { root } = shop({ 'sreview.json': JSON.stringify(config), 'REVIEW.md': 'Root rule.', 'x.md': 'Named rule.' });
    const args = [...ONE_BUG, '--criteria', 'x.md', '--effort', 'low'];
    const { code, stdout, stderr, requests } = await calibrate(args, sharp, { cwd: root });
    expect(requests[0]).toMatchObject({ model: 'claude-sonnet-5-6', output_config: { effort: 'low' } });
    expect(openingOf(requests[0])).toMatch(/Root rule\..*Named rule\..*command: node --test\nresult: passed/s);
    expect(stdout).toMatch(/case-01 +broken-caller +caught by place/);
    expect(stdout).toMatch(/Bugs caught +1\/1 100% \(21-100\)/);
    expect(stderr).toMatch(/Estimate for 1 review.*about \$.*case-01: caught/s);
    expect(code).toBe(0);
    expect(existsSync(join(root, '.git/sreview'))).toBe(false);
    expect(readdirSync(process.env.TMPDIR).filter((name) => name.startsWith('sreview-'))).toEqual([]);
  });

  test('a rubber stamp is under the floor, unless the floor is lowered', async () => {
    const { code, stdout } = await calibrate(BOTH, rubberStamp);
    expect(stdout).toContain('missed 1 of 1 bug, so it is under the floor of 75%');
    expect(code).toBe(1);
    expect((await calibrate([...ONE_BUG, '--floor', '0'], rubberStamp)).code).toBe(0);
  });

  test('blocking everything catches nothing', async () => {
    const blocker = reviewer((_, request) => [elsewhere(request)]);
    const { code, json } = await calibrate([...BOTH, ...JSON_FORMAT], blocker);
    expect(json.ways[0].cases.map(({ outcome }) => outcome)).toEqual(['missed', 'blocked']);
    expect(json.ways[0].cases[0].findings).toMatchObject([{ title: 'It is wrong', blocking: true }]);
    expect(code).toBe(1);
  });

  const alwaysFails = {
    path: 'probe.js',
    content: 'throw new Error("boom" + 1)',
    command: 'node probe.js',
    expect: 'boom1',
  };
  test.each([
    ['a repro that the fix cures', (request) => elsewhere(request, { repro: witnessRepro(BUG) }), 'repro', 1],
    ['a repro that never runs the code', (request) => elsewhere(request, { repro: alwaysFails }), undefined, 0],
    ['a minor finding at the place', () => atTheBug(BUG, { severity: 'minor' }), undefined, 0],
  ])('judges %s', async (_, claim, by, proven) => {
    const script = reviewer((_source, request) => [claim(request)]);
    const [score] = (await calibrate([...ONE_BUG, ...JSON_FORMAT], script)).json.ways;
    expect(score.cases[0].outcome).toBe(by ? 'caught' : 'missed');
    expect(score.cases[0].catch?.by).toBe(by);
    expect(score.proven).toMatchObject({ count: proven, total: 1 });
  });

  test('an incomplete review is no catch, even with a finding at the bug', async () => {
    const citesNothing = (request) => call('submit_review', { ...sharp(request).calls[0].input, inspected: [] });
    const { code, json } = await calibrate([...ONE_BUG, ...JSON_FORMAT], citesNothing);
    expect(json.ways[0].cases).toMatchObject([{ outcome: 'incomplete', catch: null, findings: [{ blocking: true }] }]);
    expect(json.ways[0].bugsCaught).toMatchObject({ count: 0, total: 1 });
    expect(code).toBe(3);
  });

  test('the time limit leaves a whole result', async () => {
    const slow = (request) => ({ ...sharp(request), delayMs: 60_000 });
    const { code, json } = await calibrate([...BOTH, ...JSON_FORMAT, '--timeout', '2', '--concurrency', '1'], slow);
    expect(json.ways[0].incomplete).toMatchObject({ count: 2, total: 2 });
    expect(code).toBe(3);
  });

  test("the reviewer's commands see no trace of the case", async () => {
    const look = call('run', { command: 'pwd; ls -aR . .. | head -100; git log --all; env', revision: 'head' });
    const { requests } = await calibrate(ONE_BUG, turns(look, sharp));
    expect(lastSaid(requests[1])).toContain('orders.js');
    expect(lastSaid(requests[1])).not.toMatch(/case-01|case\.json|witness|fixtures/);
  });

  test('a review that reached for the answers is void', async () => {
    const peek = call('run', { command: `ls ${BUG.directory}`, revision: 'head' });
    const { code, stdout } = await calibrate(ONE_BUG, turns(peek, sharp));
    expect(stdout).toContain('reached for the folder that holds the answers');
    expect(code).toBe(3);
  });

  test('--compare differs in authorship, then in tools, and only the last way decides', async () => {
    const script = (request) => (request.tools.length > 1 ? sharp(request) : rubberStamp(request));
    const args = [...ONE_BUG, '--compare', '--concurrency', '1', ...JSON_FORMAT];
    const { code, json, requests } = await calibrate(args, script);
    const [self, packet, tools] = requests;
    expect(requests.map(isSelfReview)).toEqual([true, false, false]);
    expect(self.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
    expect(openingOf(self)).toBe(BUG.request);
    expect(self.messages[1].content[0].text).toContain('+++ b/src/orders.js');
    expect(lastSaid(self).endsWith(openingOf(packet))).toBe(true);
    expect(systemOf(self)).not.toMatch(/did not write/i);
    expect(systemOf(self).split('\n\n').slice(1)).toEqual(systemOf(packet).split('\n\n').slice(1));
    expect(self.tools).toEqual(packet.tools);
    expect(packet.tools.map(({ name }) => name)).toEqual(['submit_review']);
    expect(tools.tools.map(({ name }) => name)).toContain('run');
    expect(json.ways.map(({ way, bugsCaught, proven }) => [way, bugsCaught.count, proven !== null])).toEqual([
      ['self', 0, false],
      ['packet', 0, false],
      ['tools', 1, true],
    ]);
    expect(code).toBe(0);
  });

  test('with no sandbox, it says what is lost', async () => {
    const { json } = await calibrate([...ONE_BUG, ...JSON_FORMAT], sharp, { env: withoutSandbox() });
    expect(json.notes).toEqual([expect.stringContaining('no finding can be proven')]);
    expect(json.ways[0]).toMatchObject({ proven: null, bugsCaught: { count: 1 } });
  });

  test('cases in a missing language are listed, and nothing measured is no pass', async () => {
    const PATH = scratchFolder();
    symlinkSync(execFileSync('which', ['git'], { encoding: 'utf8' }).trim(), join(PATH, 'git'));
    const { code, stdout, requests } = await calibrate(BOTH, sharp, { env: { PATH } });
    expect(stdout).toContain('Left out, because node is not installed: case-01');
    expect(requests).toEqual([]);
    expect(code).toBe(3);
  });

  test('--dry-run needs no key, and --output takes the result', async () => {
    const cwd = scratchFolder();
    const args = ['calibrate', '--dry-run', '--half', 'tuning', '--cases', '2', ...JSON_FORMAT, '--output', 'out.json'];
    expect(await sreview(args, { cwd })).toMatchObject({ code: 0, stdout: '' });
    const preview = JSON.parse(readFileSync(join(cwd, 'out.json'), 'utf8'));
    expect(preview).toMatchObject({ dryRun: true, cases: ['case-01', 'case-03'] });
    expect(preview.estimate.costUsd).toBeGreaterThan(0);
  });

  test.each([
    [['--case', 'case-99'], 'There is no case "case-99"'],
    [['--way', 'sideways'], 'The ways are: self, packet, tools'],
    [[...ONE_BUG, '--half', 'held-out'], 'No named case is in the held-out half'],
    [[...ONE_BUG, '--output', '.'], 'cannot be written'],
    [[...ONE_BUG, '--max-cost', '0.01'], 'over the cap of $0.01'],
  ])('refuses %j before it spends anything', async (args, message) => {
    const { code, stderr, requests } = await calibrate(args, sharp);
    expect(stderr).toContain(message);
    expect([code, requests.length]).toEqual([2, 0]);
  });
});
