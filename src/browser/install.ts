import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { peerDependencies } from '../../package.json';
import { type Env, homeOf } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { locateOptional } from '../core/package.ts';
import { findProgram, isExecutable, pathsIn } from '../core/paths.ts';

export interface BrowserInstall {
  /** Chromium or Chrome. */
  executable: string;
  /** The script that starts Playwright's MCP server. */
  server: string;
  /** What the sandbox must show for the two to run. */
  paths: string[];
}

const PACKAGE = '@playwright/mcp';
export const INSTALL_PACKAGE = `Install it beside sreview: npm install -g ${PACKAGE}@${peerDependencies[PACKAGE]} (without -g where sreview is a project's dependency).`;
const INSTALL_BROWSER = `Install one with \`npx ${PACKAGE}@${peerDependencies[PACKAGE]} install-browser chromium\` or your system's packages (on Debian, \`sudo apt-get install chromium\`), or name it with --browser PATH.`;

const NAMES = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'chrome'];
const MAC_APPS = ['Google Chrome.app/Contents/MacOS/Google Chrome', 'Chromium.app/Contents/MacOS/Chromium'];
const IN_PLAYWRIGHT_BUILD = [
  'chrome',
  'Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing',
  ...MAC_APPS,
];

/** The folder's entries that start with `prefix`, newest version first. */
function versionsIn(folder: string, prefix: string): string[] {
  return pathsIn(folder)
    .filter((path) => basename(path).startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

function inPlaywrightCache(env: Env): string[] {
  const { PLAYWRIGHT_BROWSERS_PATH = '', XDG_CACHE_HOME } = env;
  const caches = [
    PLAYWRIGHT_BROWSERS_PATH,
    join(XDG_CACHE_HOME || join(homeOf(env), '.cache'), 'ms-playwright'),
    join(homeOf(env), 'Library/Caches/ms-playwright'),
  ];
  return caches
    .filter((cache) => isAbsolute(cache))
    .flatMap((cache) => versionsIn(cache, 'chromium-'))
    .flatMap((version) => versionsIn(version, 'chrome-'))
    .flatMap((build) => IN_PLAYWRIGHT_BUILD.map((program) => join(build, program)));
}

function findBrowser(setting: string | null, env: Env): string {
  if (setting !== null) {
    const path = setting.replace(/^~(?=\/)/, homeOf(env));
    const named = setting.includes('/') ? path : findProgram(setting, env);
    if (named && isExecutable(named)) return named;
    throw new UsageError(
      'browser-unusable',
      `The browser ${JSON.stringify(setting)} is not a program that can be run.`,
      INSTALL_BROWSER,
    );
  }
  // Playwright's own build comes before the system's, which on Ubuntu is a snap that cannot run in the sandbox.
  const found = [
    ...inPlaywrightCache(env),
    ...NAMES.flatMap((name) => findProgram(name, env) ?? []),
    '/opt/google/chrome/chrome',
    ...['/Applications', join(homeOf(env), 'Applications')].flatMap((folder) =>
      MAC_APPS.map((app) => join(folder, app)),
    ),
  ].find(isExecutable);
  if (found) return found;
  throw new UsageError(
    'browser-unusable',
    'Using the app needs Chromium or Chrome, and neither was found.',
    INSTALL_BROWSER,
  );
}

/** The browser's install folder, or only the executable if it is in a shared folder such as /usr/bin. */
function browserFiles(executable: string): string {
  const folder = dirname(executable);
  return /^.*?\.app(?=\/)/.exec(executable)?.[0] ?? (existsSync(join(folder, 'icudtl.dat')) ? folder : executable);
}

/** `setting` is the user's choice of browser: an absolute path, or a name on PATH. */
export async function locateBrowser(setting: string | null, env: Env): Promise<BrowserInstall> {
  const folder = realpathSync(locateOptional(PACKAGE, INSTALL_PACKAGE));
  const server = join(folder, 'cli.js');
  const moduleFolders = createRequire(server).resolve.paths('playwright-core') ?? [];
  const core = moduleFolders.map((modules) => join(modules, 'playwright-core')).find((path) => existsSync(path));
  if (!core)
    throw new UsageError('missing-package', `${PACKAGE} is installed without playwright-core.`, INSTALL_PACKAGE);
  const executable = realpathSync(findBrowser(setting, env));
  return { executable, server, paths: [...new Set([folder, core, realpathSync(core), browserFiles(executable)])] };
}
