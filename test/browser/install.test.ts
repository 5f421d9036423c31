import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { parseAddress, withinApp } from '../../src/browser/address.ts';
import { locateBrowser } from '../../src/browser/install.ts';
import { UsageError } from '../../src/core/errors.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

afterEach(() => vi.unstubAllEnvs());

function homeWith(...programs) {
  const home = scratchFolder();
  for (const program of programs) {
    writeFiles(home, { [program]: '' });
    chmodSync(join(home, program), 0o755);
  }
  vi.stubEnv('HOME', home);
  vi.stubEnv('PATH', join(home, 'bin'));
  return home;
}

test('a browser on PATH brings no neighbour into the sandbox', async () => {
  const home = homeWith('bin/chromium');
  const { executable, server, paths } = await locateBrowser(null, process.env);
  expect(executable).toBe(join(home, 'bin/chromium'));
  expect(paths).toContain(executable);
  expect(paths).not.toContain(join(home, 'bin'));
  expect(existsSync(server)).toBe(true);
});

test("the newest build in Playwright's cache comes first, with its folder", async () => {
  const build = (version) => `.cache/ms-playwright/chromium-${version}/chrome-linux64`;
  const home = homeWith('bin/chromium', `${build(999)}/chrome`, `${build(1200)}/chrome`, `${build(1200)}/icudtl.dat`);
  expect((await locateBrowser(null, process.env)).paths).toContain(join(home, build(1200)));
});

test('the setting wins, and a wrong one is never passed over', async () => {
  const home = homeWith('bin/chromium', 'bin/mine');
  for (const setting of ['mine', '~/bin/mine', join(home, 'bin/mine')]) {
    expect((await locateBrowser(setting, process.env)).executable).toBe(join(home, 'bin/mine'));
  }
  for (const setting of ['yours', home]) {
    await expect(locateBrowser(setting, process.env)).rejects.toMatchObject({
      remedy: expect.stringContaining('install'),
    });
  }
});

test.each(['', 'localhost:3000', 'http://example.invalid', 'http://127.0.0.1.example.invalid', 'ftp://127.0.0.1'])(
  '%j is no URL for the app',
  (url) => expect(() => parseAddress(url)).toThrow(UsageError),
);

test('paths resolve within the app, and nothing else does', () => {
  const address = parseAddress('https://localhost/shop/');
  expect(address).toMatchObject({ port: 443, hosts: ['127.0.0.1', '::1'] });
  expect(withinApp(address, 'cart')).toBe('https://localhost/shop/cart');
  for (const target of ['//example.invalid', 'https://localhost:1/', 'file:page.html', 'data:,x', 'http://[']) {
    expect(withinApp(address, target)).toBeNull();
  }
});
