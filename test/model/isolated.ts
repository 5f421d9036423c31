// Runs a provider as it ships, bundled, in namespaces where there is no network but loopback and no other client.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { scratchFolder } from '../support/repository.ts';

const CACHE = packagePath('node_modules', '.cache');
export const CLAUDE_CODE_BIN = join(CACHE, 'claude-code', 'node_modules', '.bin');

/** Gives `run(scenario, options)`. See isolated-driver.ts for the scenario and the result. */
export function isolatedRunner(driver = join(import.meta.dirname, 'isolated-driver.ts')) {
  let folder = '';
  beforeAll(async () => {
    // Inside the project, so that the bundle finds the prompts and the optional packages as an install would.
    mkdirSync(CACHE, { recursive: true });
    folder = mkdtempSync(join(CACHE, 'driver-'));
    await build({
      entryPoints: [driver],
      outfile: join(folder, 'driver.mjs'),
      bundle: true,
      format: 'esm',
      platform: 'node',
      banner: {
        js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
      },
    });
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  return async (scenario, { home = scratchFolder(), cwd = home, env = {}, nests = false } = {}) => {
    const node = realpathSync(process.execPath);
    const readable = ['/usr', '/bin', '/lib', '/lib64', dirname(dirname(node)), packagePath()].filter(existsSync);
    const { stdout } = await promisify(execFile)(
      'bwrap',
      [
        // Bubblewrap covers parts of a /proc that it mounts, and a sandbox inside could then mount none of its own.
        ...(nests
          ? ['--unshare-user', '--unshare-net', '--bind', '/proc', '/proc']
          : ['--unshare-all', '--proc', '/proc']),
        ...['--die-with-parent', '--dev', '/dev', '--tmpfs', '/tmp'],
        ...readable.flatMap((path) => ['--ro-bind', path, path]),
        ...['--bind', home, home, '--chdir', cwd, '--clearenv'],
        ...Object.entries({ HOME: home, PATH: `${CLAUDE_CODE_BIN}:/usr/bin`, ...env }).flatMap((pair) => [
          '--setenv',
          ...pair,
        ]),
        ...[node, join(folder, 'driver.mjs'), JSON.stringify(scenario)],
      ],
      { maxBuffer: 2 ** 26 },
    );
    return JSON.parse(stdout);
  };
}
