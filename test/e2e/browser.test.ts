import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { fakeModel, sreview, startSreview } from '../support/cli.ts';
import { loginApp, loginRepros } from '../support/login-app.ts';
import { hasBubblewrap, hasChromium } from '../support/programs.ts';
import { approve, call, findings, generation, lastSaid, turns } from '../support/replies.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';

const CRASH = {
  title: 'Wrong credentials crash',
  path: 'public/login.js',
  quote: 'reply.error.message',
  repro: loginRepros.crash,
};
const NO_ROUTE = {
  title: 'No dashboard',
  path: 'app.js',
  quote: "{ next: '/dashboard' }",
  repro: loginRepros.missingRoute,
};

function changedApp(files = {}) {
  const repository = makeRepository(loginApp.before);
  repository.write({ ...loginApp.change, ...files });
  return repository;
}

test('an app with no browser is exit 2 with the remedy, never a review without it', async () => {
  const model = await fakeModel(approve);
  const { code, stderr } = await sreview(['review', '--browser', '/no/such/chromium'], {
    cwd: changedApp().root,
    model,
  });
  expect({ code, requests: model.requests }).toEqual({ code: 2, requests: [] });
  expect(stderr).toContain('/no/such/chromium');
});

describe.skipIf(!hasBubblewrap() || !hasChromium())('an app in the browser', () => {
  test('loop --fix proves both defects by replay, holds them, and passes once both are fixed', async () => {
    const { root, read } = changedApp();
    const look = {
      calls: [
        { name: 'browser_navigate', input: { url: 'http://127.0.0.1:3000/dashboard' } },
        { name: 'browser_take_screenshot', input: {} },
      ],
    };
    const fix = (path) => generation({ [path]: loginApp.fix[path] });
    const model = await fakeModel(
      turns(look, findings(CRASH, NO_ROUTE), fix('public/login.js'), fix('app.js'), approve),
    );
    const { code, json } = await sreview(['loop', '--fix', '--format', 'json'], { cwd: root, model });
    expect(
      json.rounds.map(({ report }) => report.findings.map(({ title, proof, held }) => [title, proof, held])),
    ).toEqual([
      [
        [NO_ROUTE.title, 'reproduced', false],
        [CRASH.title, 'reproduced', false],
      ],
      [],
    ]);
    expect([code, read('app.js')]).toEqual([0, loginApp.fix['app.js']]);

    expect(lastSaid(model.requests[3])).toContain(NO_ROUTE.title);
    expect(lastSaid(model.requests[3])).not.toContain(CRASH.title);
    expect(lastSaid(model.requests[1])).toContain('Page not found');
    expect(model.bodies[1]).toContain('"type":"image"');
    expect(json.rounds[0].report.browser).toMatchObject({
      problems: [{ text: expect.stringContaining('/dashboard') }],
    });
    const page = `${scratchFolder()}/run.html`;
    await sreview(['show', '--html', page], { cwd: root });
    expect(readFileSync(page, 'utf8')).toMatch(/data:image\/png;base64/);
  }, 400_000);

  test('a page error is reported though the reviewer never opens the browser', async () => {
    const pages = loginApp.before['pages.js'].replace('<h1>', '<script>missing()</script><h1>');
    const { json } = await sreview(['review', '--format', 'json'], {
      cwd: changedApp({ 'pages.js': pages }).root,
      model: await fakeModel(approve),
    });
    expect(json.browser.problems).toMatchObject([
      { kind: 'page-error', text: expect.stringContaining('missing is not defined') },
    ]);
  });

  test('an app that does not start is a failed check, with its log', async () => {
    const { root } = changedApp({ 'server.js': 'throw new Error("No database");\n' });
    const { code, stdout } = await sreview(['review', '--no-model'], { cwd: root });
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining('No database') });
  });

  test('so is one whose front page leads to a server error', async () => {
    const server = `import { createServer } from 'node:http';
      createServer(({ url }, response) => {
        console.error('No database');
        response.writeHead(url === '/' ? 302 : 503, { location: '/home' }).end('Sorry');
      }).listen(3000, '127.0.0.1');`;
    const { root } = changedApp({ 'server.js': server });
    const { code, json } = await sreview(['review', '--no-model', '--format', 'json'], { cwd: root });
    expect([code, json.checks.at(-1)]).toMatchObject([
      1,
      { name: 'app', status: 'failed', output: expect.stringMatching(/status 503.*No database/s) },
    ]);
  });

  test('nothing is left running after Ctrl-C', async () => {
    const marker = `app-${Math.floor(Math.random() * 1e9)}`;
    const model = await fakeModel(turns(call('browser_snapshot', {}), { fault: 'silence' }));
    const { root } = changedApp({
      'sreview.json': JSON.stringify({ app: { start: `node server.js ${marker}`, url: 'http://127.0.0.1:3000' } }),
    });
    const running = () => spawnSync('ps', ['-axo', 'args='], { encoding: 'utf8' }).stdout.includes(marker);
    const { child, done } = startSreview(['review'], { cwd: root, model });
    await vi.waitFor(() => expect(model.requests).toHaveLength(2), { timeout: 150_000 });
    expect(running()).toBe(true);
    child.kill('SIGINT');
    expect((await done).code).toBe(130);
    await vi.waitFor(() => expect(running()).toBe(false), { timeout: 30_000 });
  });
});
