import { describe, expect, test } from 'vitest';
import { loginApp, loginRepros } from '../support/login-app.ts';
import { hasBubblewrap, hasChromium } from '../support/programs.ts';
import { onePage, openProject } from './harness.ts';

describe.skipIf(!hasChromium() || !hasBubblewrap())('replay', () => {
  test('both defects of the login appear, and are absent once fixed', async () => {
    const project = await openProject({ ...loginApp.before, ...loginApp.change });
    const { crash, missingRoute } = loginRepros;
    const broken = await project.open({ start: 'npm run dev' });
    expect(await broken.problems()).toEqual([]);
    expect(await broken.replay(missingRoute.steps, missingRoute.expect)).toMatchObject({
      outcome: 'appeared',
      output: expect.stringContaining('The page at /dashboard:\n  Page not found'),
    });
    // This needs the link that only a signed-out visitor sees, so it shows that each replay starts afresh.
    expect(await broken.replay(crash.steps, crash.expect)).toMatchObject({ outcome: 'appeared' });
    await broken.close();
    expect(await broken.problems()).toEqual([
      { kind: 'page-error', text: expect.stringMatching(/^TypeError: Cannot read properties.*login\.js:9/) },
      { kind: 'failed-request', text: 'GET /dashboard: 404 Not Found' },
      { kind: 'failed-request', text: 'POST /api/login: 401 Unauthorized' },
    ]);

    project.write(loginApp.fix);
    const fixed = await project.open();
    expect(await fixed.replay(crash.steps, crash.expect)).toMatchObject({
      outcome: 'absent',
      output: expect.stringContaining('Wrong email or password.'),
    });
    expect(await fixed.replay(missingRoute.steps, missingRoute.expect)).toMatchObject({
      outcome: 'absent',
      output: expect.stringContaining('Welcome, Ada.'),
    });
    await fixed.close();
    expect(project.processes()).toEqual([]);
  });

  test('a step that cannot be done proves nothing, even with the text on the page', async () => {
    const session = await (await openProject(loginApp.before)).open();
    const steps = [{ action: 'navigate', value: '/login' }, ...loginRepros.crash.steps];
    expect(await session.replay(steps, 'Page not found')).toMatchObject({
      outcome: 'stuck',
      output: expect.stringContaining('Step 2 could not be done: the page has no such element'),
    });
    expect(await session.replay([], ' ')).toMatchObject({ outcome: 'stuck' });
  });

  test('every kind of step works, through a dialog, and late text in a shadow tree is seen', async () => {
    const page = `<label>Size <select id="size"><option>Small<option>Large</select></label>
      <input aria-label="Note (optional)" id="note" onkeydown="if (event.key === 'Enter') box.textContent = 'Noted'">
      <p id="box"></p><div id="host" style="text-transform: uppercase"></div>
      <button onclick="if (confirm('Sure?')) setTimeout(order, 400)">Say "go" >> now</button>
      <script>const order = () => {
        host.attachShadow({ mode: 'open' }).innerHTML = '<p>Got ' + size.value + ' ' + note.value;
      };</script>`;
    const session = await (await openProject(onePage(page))).open();
    const steps = [
      { action: 'select', role: 'combobox', name: 'Size', value: 'Large' },
      { action: 'type', role: 'textbox', name: 'Note', value: 'tea' },
      { action: 'press', role: 'textbox', name: 'Note', value: 'Enter' },
      { action: 'wait', value: 'Noted' },
      { action: 'click', role: 'button', name: 'Say "go" >> now' },
    ];
    expect(await session.replay(steps, 'Got Large tea')).toEqual({
      outcome: 'appeared',
      output: expect.stringContaining('GOT LARGE TEA'),
    });
  });

  test("a wait for the defect's own text may run out, and no other may", async () => {
    const session = await (await openProject(onePage('<p>All is well</p>'))).open();
    const waitFor = (value) => session.replay([{ action: 'wait', value }], 'Total: NaN');
    expect(await waitFor('Total: NaN')).toMatchObject({ outcome: 'absent' });
    expect(await waitFor('Checkout')).toMatchObject({ outcome: 'stuck' });
  }, 120_000);

  test('neither hidden text nor what the steps typed counts', async () => {
    const page = `<p hidden>Boom</p><input aria-label="Quiet">
      <input aria-label="Loud" oninput="echo.textContent = this.value"><p id="echo"></p>`;
    const session = await (await openProject(onePage(page))).open();
    const typeIn = (name) => [{ action: 'type', role: 'textbox', name, value: 'Boom!' }];
    expect(await session.replay(typeIn('Quiet'), 'Boom')).toMatchObject({ outcome: 'absent' });
    expect(await session.replay(typeIn('Loud'), 'Boom')).toMatchObject({
      outcome: 'stuck',
      output: expect.stringContaining('the steps put in themselves'),
    });
  });
});
