import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { browserTools, locateBrowser } from '../../src/browser/app.ts';
import { UsageError } from '../../src/core/errors.ts';
import { hasBubblewrap, hasChromium } from '../support/programs.ts';
import { listenAnywhere, onePage, openProject } from './harness.ts';

const PAGE = onePage(`<link rel="icon" href="/favicon.ico"><h1>Shop</h1>
  <button onclick="this.textContent = 'Bought'; missing()">Buy</button>
  <button onclick="alert('Hello')">Greet</button><button onclick="fetch('/quit')">Quit</button>`);
const button = (name) => ({ target: `getByRole('button', { name: '${name}' })` });

describe.skipIf(!hasChromium() || !hasBubblewrap())('an app in the browser', () => {
  test('the tools come without starting the app, and none takes code or a file', async () => {
    const session = vi.fn(async () => ({ call: async (name) => ({ text: name }) }));
    const tools = await browserTools(await locateBrowser(null, process.env), session);
    expect(session).not.toHaveBeenCalled();
    const parameters = tools.flatMap((tool) => Object.keys(tool.inputSchema.properties));
    expect(parameters).toContain('target');
    expect(parameters.filter((name) => /file|path|code|function/.test(name))).toEqual([]);
    expect(await tools.find(({ name }) => name === 'browser_click').run({})).toEqual({ text: 'browser_click' });
  });

  test('a model sees each new page, its errors, dialogs, screenshots and a crash of the app', async () => {
    const project = await openProject(PAGE);
    const session = await project.open();
    const { text } = await session.call('browser_navigate', { url: '/' });
    const clicked = await session.call('browser_click', { target: /button "Buy" \[ref=(\w+)/.exec(text)[1] });
    expect(clicked.text).toContain('button "Bought"');
    expect(clicked.text).toContain('page error: ReferenceError: missing is not defined');
    expect(clicked.text).not.toMatch(/\.log|\.yml/);

    expect((await session.call('browser_click', button('Greet'))).text).toMatch(/^### Modal state\n.*"Hello"/);
    expect((await session.call('browser_handle_dialog', { accept: true })).text).toContain('heading "Shop"');

    const { images } = await session.call('browser_take_screenshot', {});
    await session.call('browser_resize', { width: 400, height: 2500 });
    expect((await session.call('browser_take_screenshot', {})).text).toContain('too large');
    expect(session.screenshots()).toEqual([{ mediaType: 'image/png', bytes: Buffer.from(images[0].base64, 'base64') }]);

    for (const [name, input, reason] of [
      ['browser_evaluate', { function: '() => 1' }, 'no tool named'],
      ['browser_snapshot', { filename: 'page.yml' }, 'no parameter filename'],
      ['browser_navigate', { url: 'file:page.html' }, "Only the app's own pages"],
      ['browser_click', 'Buy', 'must be an object'],
    ]) {
      expect(await session.call(name, input)).toEqual({ isError: true, text: expect.stringContaining(reason) });
    }

    await session.call('browser_navigate', { url: '/gone' });
    expect(await session.problems()).toEqual([
      { kind: 'page-error', text: expect.stringContaining('missing is not defined') },
      { kind: 'failed-request', text: 'GET /gone: 404 Not Found' },
    ]);
    await session.call('browser_navigate_back', {});
    expect((await session.call('browser_click', button('Quit'))).text).toMatch(/exit code 7.*out of luck/s);
    expect((await session.call('browser_snapshot', {})).text).toMatch(/restarted.*button "Buy"/s);
  });

  test('an app that does not start is a failure with its log, and leaves nothing running', async () => {
    const project = await openProject(PAGE);
    expect((await project.start({ start: 'echo no database; exit 3' })).failure).toMatch(/exit code 3.*no database/s);
    const { failure } = await project.start({ start: 'echo warming up; sleep 600', timeoutMs: 200 });
    expect(failure).toMatch(/Nothing answered.*warming up/s);
    expect(project.processes()).toEqual([]);
  });

  test('a browser that does not work is a usage error, and no fault of the app', async () => {
    await expect((await openProject(PAGE)).start({}, 'false')).rejects.toThrow(UsageError);
  });

  test('sandboxed sessions use one port at once, and an interruption ends them', async () => {
    const project = await openProject(PAGE);
    const [first, second] = await Promise.all([project.open(), project.open()]);
    await first.call('browser_click', button('Buy'));
    expect((await second.call('browser_snapshot', {})).text).toContain('button "Buy"');
    expect((await first.call('browser_snapshot', {})).text).toContain('button "Bought"');
    expect(project.processes()).not.toEqual([]);
    const waiting = expect(first.call('browser_wait_for', { time: 30 })).rejects.toThrow('interrupted');
    project.interruption.abort(new Error('interrupted'));
    await waiting;
    await expect.poll(project.processes, { timeout: 30_000 }).toEqual([]);
  });

  test('unconfined, a session releases its port for a replay of other code, and restarts', async () => {
    const project = await openProject(PAGE, { mode: 'none' });
    const reviewer = await project.open();
    await reviewer.call('browser_click', button('Buy'));
    project.write(onePage('<h1>Another shop</h1>'));
    const prover = await project.open();
    expect(await prover.replay([], 'Another shop')).toMatchObject({ outcome: 'appeared' });
    expect((await reviewer.call('browser_snapshot', {})).text).toMatch(/restarted.*heading "Shop"/s);
    await Promise.all([reviewer.close(), prover.close()]);
    expect(project.processes()).toEqual([]);
  });

  test('unconfined, another server on the port is not taken for the app', async () => {
    const other = await listenAnywhere();
    onTestFinished(other.close);
    const project = await openProject(PAGE, { mode: 'none', port: other.port });
    expect((await project.start()).failure).toContain(`Another program is listening on port ${other.port}`);
  });
});
