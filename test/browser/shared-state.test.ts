import { join } from 'node:path';
import { expect, test } from 'vitest';
import { locateBrowser } from '../../src/browser/install.ts';
import { PortLock } from '../../src/browser/port-lock.ts';
import { toolDefinitions } from '../../src/browser/tools.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

test('a session that fails to stop does not fail the next user of its port', async () => {
  const lock = new PortLock();
  await lock.run({ releasePort: () => Promise.reject(new Error('cannot stop')) }, async () => {});
  expect(await lock.run({}, async () => 'ran')).toBe('ran');
});

test('a failure to list the tools is not kept for a later run', async () => {
  const folder = scratchFolder();
  const server = join(folder, 'server.cjs');
  await expect(toolDefinitions({ server })).rejects.toThrow('Cannot find module');
  const installed = await locateBrowser(process.execPath, {});
  writeFiles(folder, { 'server.cjs': `require(${JSON.stringify(installed.server)});` });
  expect(await toolDefinitions({ server })).toContainEqual(expect.objectContaining({ name: 'browser_click' }));
});
