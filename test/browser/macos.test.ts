// The real browser under bubblewrap, started as it is in the macOS sandbox.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hasBubblewrap, hasChromium } from '../support/programs.ts';
import { onePage, openProject } from './harness.ts';

const PAGE = onePage(`<button onclick="this.textContent = 'Bought'">Buy</button>`);
const kind = 'sandbox-runtime';

describe.skipIf(!hasChromium() || !hasBubblewrap())('in the macOS sandbox', () => {
  test('the browser works as a single process', async () => {
    const project = await openProject(PAGE, { kind });
    const session = await project.open();
    const clicked = await session.call('browser_click', { target: "getByRole('button')" });
    expect(clicked.text).toContain('button "Bought"');
    expect((await session.call('browser_take_screenshot', {})).images).toHaveLength(1);
    expect(
      project
        .processes()
        .map((id) => readFileSync(`/proc/${id}/cmdline`, 'utf8'))
        .join(),
    ).toContain('--single-process');
    await session.close();
  });

  test('a browser that does not start, or an app with no port, is refused with the remedy', async () => {
    const project = await openProject(PAGE, { kind });
    await expect(project.start({}, '/bin/false')).rejects.toMatchObject({
      remedy: expect.stringContaining('--sandbox none'),
    });
    const closed = await openProject(PAGE, { kind, hasLoopback: false });
    await expect(closed.start()).rejects.toMatchObject({ remedy: expect.stringContaining('--allow-port') });
  });
});
