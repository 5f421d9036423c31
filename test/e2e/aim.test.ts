import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { review as reviewByLibrary } from '../../src/index.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { fakeGitLab } from '../support/fake-gitlab.ts';
import { pullRequest } from '../support/pull-request.ts';
import { filesSent, hookedShop } from '../support/pushing.ts';
import { approve, byRole, findings, generation, isReviewer, openingOf, systemOf, turns } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const TAX = { 'lib/tax.js': 'export const RATE = 0.2;\n' };
const SECRET = 'q8Zr2LmX91vTk4Hs7BnW';
const review = (args, options) => sreview(['review', '--format', 'json', ...args], options);

describe('paths', () => {
  test('only their files are sent, from a subfolder, a pipe, a dry run and the library alike', async () => {
    const { root, write, git } = editedShop();
    write({ ...TAX, 'test/cart.test.js': CART_TEST.replace("test('", "test.skip('") });
    git('add', '-A');
    const model = await fakeModel(approve);
    const cwd = join(root, 'lib');
    const args = ['--no-cache', '--no-exec', '--', 'tax.js'];
    const settings = { cache: false, exec: false };
    const reports = [
      (await review(args, { cwd, model })).json,
      (await review(args, { cwd, model, input: git('diff', 'HEAD') })).json,
      await reviewByLibrary({ cwd, env: { ...process.env, ...model.env }, paths: ['tax.js'], settings }),
    ];
    const skipped = { coverage: 'skipped', reason: 'outside the paths to review' };
    const files = [{ path: 'lib/tax.js', coverage: 'reviewed' }, skipped, skipped];
    for (const report of reports)
      expect(report).toMatchObject({ verdict: 'pass', paths: ['lib/tax.js'], files, findings: [] });
    expect(filesSent(model)).toEqual(reports.map(() => ['lib/tax.js']));
    expect(openingOf(model.requests[0])).toContain('some paths only');
    expect((await review(['--dry-run', ...args], { cwd })).json.files).toMatchObject(files);
    expect((await review(['--no-model'], { cwd })).json.findings).toMatchObject([{ rule: 'test-skipped' }]);
  });

  test('a lone range after the dashes is still the range, unless it is a path', async () => {
    const { root, commit, git } = shop();
    commit({ ...TAX, 'src/cart.js': FIXED });
    git('branch', 'lib');
    git('switch', '-qc', 'work');
    git('branch', '-f', 'main', 'HEAD^');
    const changeOf = async (word) => (await review(['--no-model', '--', word], { cwd: root })).json.change;
    expect(await changeOf('main..HEAD')).toBe('the range main..HEAD');
    expect(await changeOf('lib')).toBe('this branch against main, limited to lib');
    git('rm', '-rq', 'lib');
    expect(await changeOf('lib')).toBe('uncommitted work');
  });

  test("their pass never stands in for the hook's, even where the rest is a file that no model reads", async () => {
    const { root, commit, push } = await hookedShop();
    commit({ ...TAX, 'package-lock.json': `{ "resolved": "https://me:${SECRET}@registry.acme.io/a.tgz" }\n` });
    const model = await fakeModel(approve);
    expect((await review(['HEAD', '--', 'lib'], { cwd: root, model })).code).toBe(0);
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('adds a secret') });
  });

  test('they neither hide nor close a finding elsewhere, nor replace the summary of the whole', async () => {
    const { cwd, env, github } = await pullRequest();
    const model = await fakeModel(turns(findings(EMPTY_CART), approve));
    const post = async (...paths) => {
      const args = ['--post', 'github', '--pr', '7', '--', ...paths];
      return (await review(args, { cwd, model, env: { ...env, GITHUB_BASE_REF: '' } })).json;
    };
    writeFiles(cwd, { ...TAX, 'src/cart.js': `${BUGGY}// More.\n` });
    // The branch's own commit is taken out of history, so that the bug is part of the uncommitted work.
    execFileSync('git', ['reset', '-q', 'origin/main'], { cwd });
    expect((await post()).verdict).toBe('blocked');
    const [{ body: whole }] = github.comments;
    expect(await post('lib')).toMatchObject({ verdict: 'blocked', findings: [{ history: 'open' }] });

    writeFiles(cwd, { 'src/cart.js': FIXED });
    expect(await post('lib')).toMatchObject({ verdict: 'pass', fixed: [] });
    expect(github.comments.map(({ body }) => body)).toEqual([whole, expect.stringMatching(/limited to `lib`.*✅/s)]);
    expect(github.inlineComments.map(({ isResolved }) => isResolved)).toEqual([undefined]);
    // Only a fix that the pull request has resolves its thread.
    const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8' }).trim();
    git('add', '-A');
    git('-c', 'user.name=Dev', '-c', 'user.email=dev@example.invalid', 'commit', '-qm', 'Fix');
    github.headSha = git('rev-parse', 'HEAD');
    expect((await post()).fixed).toHaveLength(1);
    expect(github.inlineComments).toMatchObject([{ isResolved: true }]);
  });
});

test('a focus is a masked criterion, and a language changes only the instructions', async () => {
  const { root } = editedShop(BUGGY, { 'sreview.json': '{ "language": "pt-BR" }' });
  const model = await fakeModel(approve);
  const env = { SREVIEW_FOCUS: `Is ${SECRET} logged?`, SHOP_TOKEN: SECRET };
  const { json } = await review(['--no-exec'], { cwd: root, model, env });
  await review(['--no-exec', '--language', 'de'], { cwd: root, model, env });
  const [first, second] = model.requests;
  expect(openingOf(first)).toMatch(/# Criteria\n\n.*most closely.*\n```\nIs \[masked:\w+\] logged\?\n```/);
  expect(json.notes).toContainEqual(expect.stringMatching(/^Focus: Is \[masked:/));
  expect(systemOf(first).replace('Brazilian Portuguese', 'German')).toBe(systemOf(second));
  expect(openingOf(second)).toBe(openingOf(first));
});

describe('--requirements-from', () => {
  const GIVEN = expect.stringContaining("given the author's own words");
  const requirementsIn = (request) => /# Requirements\n\n(.*)\n\n# Test output/s.exec(openingOf(request))[1];

  test("commits gives the change's own messages, fenced and masked, and only when asked", async () => {
    const { root, git, commit } = shop();
    git('switch', '-qc', 'secret-plan');
    commit(
      { 'src/cart.js': FIXED },
      `Total an empty cart\n\n\`\`\`\nTried with ${SECRET}\n\nCo-authored-by: A Model <m@x.io>`,
    );
    git('switch', '-q', 'main');
    commit({ 'other.js': '' }, 'Work of others');
    git('switch', '-q', 'secret-plan');
    git('merge', '-q', '--no-edit', 'main');
    commit(TAX, 'Add the tax rate');
    const model = await fakeModel(approve);
    const options = { cwd: root, model, env: { SHOP_TOKEN: SECRET } };
    expect((await review(['--no-exec'], options)).json.notes).not.toContainEqual(GIVEN);
    expect(model.bodies[0]).not.toContain('Total an empty cart');
    const { json } = await review(['--no-exec', '--requirements-from', 'commits'], options);
    expect(json).toMatchObject({ notes: [GIVEN], requirements: [] });
    expect(requirementsIn(model.requests[1])).toMatch(
      /:\n````\nTotal an empty cart\n\n```\nTried with \[masked:\w+\]\n\nAdd the tax rate\n````\n\n.*author's claim/,
    );
  });

  test("pr reads the job's event, GitLab's variables or the API", async () => {
    const { cwd, env, github, event } = await pullRequest();
    const folder = scratchFolder();
    const body = 'Keep totals exact.\r\n<!-- Describe\r\nyour change -->';
    writeFiles(folder, {
      event: JSON.stringify({ pull_request: { ...event.pull_request, title: 'In the event', body } }),
    });
    const preview = (more, ...args) =>
      review(['--dry-run', '--no-exec', '--requirements-from', 'pr', ...args], { cwd, env: { ...env, ...more } });
    const wordsIn = ({ json }) => /pull request:\n```\n(.*?)\n```/s.exec(json.packets[0].shared)[1];
    const inEvent = await preview({ GITHUB_EVENT_PATH: join(folder, 'event'), GITHUB_TOKEN: '' });
    expect(wordsIn(inEvent)).toBe('In the event\n\nKeep totals exact.');
    const inCode = 'Write `<!-- a -->` and\n~~~\n<!-- b -->\n<!-- open\n~~~\nMust stay.';
    const described = { CI_MERGE_REQUEST_TITLE: 'Title', CI_MERGE_REQUEST_DESCRIPTION: `${inCode}\n<!--\n~~~\n-->` };
    expect(wordsIn(await preview(described))).toBe(`Title\n\n${inCode}`);
    expect(wordsIn(await preview({ CI_MERGE_REQUEST_TITLE: 'On GitLab' }))).toBe('On GitLab');
    const { env: onGitLab } = await fakeGitLab();
    expect(wordsIn(await preview(onGitLab, '--pr', '7'))).toBe('From the API');
    expect((await preview(onGitLab, '--pr', '8')).stderr).toContain('Could not read the merge request');
    expect(github.requests).toEqual([]);

    const byApi = await preview({}, '--pr', '7');
    expect([wordsIn(byApi), byApi.json.notes]).toEqual(['Simplify the total', [GIVEN]]);
    expect((await preview({}, '--pr', '7', 'origin/main')).stderr).toContain("lacks the pull request's newest commit");
    expect(await preview({}, '--pr', '8')).toMatchObject({ code: 2, stderr: expect.stringContaining('HTTP 404') });
  });

  test('the command that --pr alone suggests reviews that pull request', async () => {
    const { cwd, origin, sha } = await pullRequest();
    origin.git('update-ref', 'refs/pull/7/head', sha);
    execFileSync('git', ['remote', 'set-head', 'origin', 'main'], { cwd });
    const [, fetch, range] = /Without gh: git (.*) && sreview review (.*)/.exec(
      (await review(['--pr', '7'], { cwd })).stderr,
    );
    execFileSync('git', fetch.split(' '), { cwd, stdio: 'pipe' });
    expect((await review([range, '--no-model'], { cwd })).json.files).toMatchObject([{ path: 'src/cart.js' }]);
  });

  test('a loop keeps the words beside its task, through a resume', async () => {
    const { root, git, commit } = shop();
    git('switch', '-qc', 'work');
    commit({ 'src/cart.js': BUGGY }, 'Simplify the total');
    const opinion = findings({ path: 'src/cart.js', quote: 'export function total(items) {' });
    const generator = [generation({ 'src/cart.js': FIXED }), generation({ 'src/cart.js': `${FIXED}// Done.\n` })];
    const model = await fakeModel(byRole({ reviewer: [opinion, opinion, approve], generator }));
    const loop = (...args) => sreview(['loop', '--format', 'json', ...args], { cwd: root, model });
    const { json } = await loop(
      'Keep it short',
      '--fix',
      '--requirements-from',
      'commits',
      '--max-rounds',
      '1',
      '--test',
      TEST,
    );
    expect((await loop('--resume', json.id)).json.outcome).toBe('pass');
    const told = model.requests.filter(isReviewer).map(requirementsIn);
    expect(told).toEqual(Array(3).fill(expect.stringMatching(/Keep it short.*Simplify the total/s)));
  });

  test("a hook takes the pushed commits' words, and goes on where there are none", async () => {
    const { commit, push } = await hookedShop();
    const model = await fakeModel(approve);
    const from = (source) => ({ env: { ...model.env, SREVIEW_REQUIREMENTS_FROM: source } });
    commit(TAX, 'Add the tax rate');
    expect((await push(from('commits'), 'main')).code).toBe(0);
    commit({ 'src/cart.js': FIXED });
    expect(await push(from('pr'), 'main')).toMatchObject({
      code: 0,
      output: expect.stringContaining("none of the author's"),
    });
    expect(model.requests.map(requirementsIn)).toEqual([
      expect.stringMatching(/```\nAdd the tax rate\n```/),
      expect.stringMatching(/^None were given/),
    ]);
  });
});
