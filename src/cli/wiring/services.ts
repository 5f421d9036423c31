import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { type Check, CheckRunner } from '../../checks/commands/runner.ts';
import type { App } from '../../checks/probes/app.ts';
import { once } from '../../core/async.ts';
import { UsageError } from '../../core/errors.ts';
import { readNamedFile } from '../../core/files.ts';
import { silentProgress } from '../../core/progress.ts';
import { readDocument } from '../../core/text.ts';
import { createBudget } from '../../model/budget.ts';
import { openMaskedProvider } from '../../model/provider.ts';
import { ReproRunner } from '../../review/repro-runner.ts';
import type { Execution, Services } from '../../review/types.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Sandbox, SandboxSettings } from '../../sandbox/types.ts';
import { secretsIn } from '../../secrets/environment.ts';
import { createMasker } from '../../secrets/masker.ts';
import { openCache } from '../../store/cache.ts';
import type { Flags } from './flags.ts';
import type { Project, Session } from './session.ts';

const APP_START_SECONDS = 60;

export function checksOf(commands: Record<string, string>): Check[] {
  return Object.entries(commands).map(([name, command]) => ({ name, command }));
}

function sandboxSettings({ sandbox }: Settings): SandboxSettings {
  const { mode = 'auto', network = false, ports = [], paths = [], envFile } = sandbox;
  const missing = paths.find((path) => !existsSync(path));
  if (missing)
    throw new UsageError('unreadable-file', `${missing}, given for --allow-path, does not exist.`, 'Check the path.');
  const env = envFile ? (parseEnv(readDocument(readNamedFile(envFile, '--pass-env'))) as Record<string, string>) : {};
  return { mode, network, ports, paths, env };
}

async function openApp(settings: Settings, runner: () => Promise<Sandbox>, signal: AbortSignal): Promise<App | null> {
  const { start, url, timeout = APP_START_SECONDS } = settings.app;
  if (!start && !url) return null;
  if (!start || !url) {
    throw new UsageError(
      'invalid-config',
      `The app has ${start ? 'a start command but no URL' : 'a URL but no start command'}.`,
      'Give both: "app": { "start", "url" } in sreview.json, or --app-start and --app-url.',
    );
  }
  const { browserTools, locateBrowser, startApp } = await import('../../browser/app.ts');
  const install = await locateBrowser(settings.browser ?? null, process.env);
  const app = { start, url, timeoutMs: timeout * 1000 };
  return {
    command: start,
    url,
    start: async (tree) => startApp({ runner: await runner(), tree, app, install, signal }),
    tools: (session) => browserTools(install, session),
  };
}

async function openWorkshop(
  session: Session,
  { repository, trees, folder }: Project,
  sandbox: SandboxSettings,
  { settings, masker, progress }: Pick<Services, 'settings' | 'masker' | 'progress'>,
): Promise<Execution> {
  const { signal } = session;
  const runner = once(async () => {
    const { openSandbox } = await import('../../sandbox/open.ts');
    const opened = await openSandbox({ repository, trees, folder, settings: sandbox, signal });
    session.onClose(() => opened.dispose());
    return opened;
  });
  const app = await openApp(settings, runner, signal);
  const { checkTimeout, knownFailing } = settings;
  return {
    runner,
    app,
    checks: new CheckRunner({ trees, runner, masker, progress, timeoutSeconds: checkTimeout, knownFailing }),
    repros: once(async () => {
      const opened = await runner();
      return opened.sandbox === 'unavailable'
        ? null
        : new ReproRunner({ trees, runner: opened, app, masker, progress }, checkTimeout);
    }),
  };
}

/** Wires the lower layers together for one run. The costly ones open on first use. */
export async function openServices(session: Session, flags: Flags, settings: Settings): Promise<Services> {
  const { terminal: progress, signal, project } = session;
  const sandbox = sandboxSettings(settings);
  const masker = createMasker([...secretsIn(process.env), ...secretsIn(sandbox.env)]);
  const budget = createBudget({ maxCostUsd: settings.maxCost, prices: settings.prices });
  const { provider, contextWindow = null } = settings;
  const cacheFolder = resolve(process.env.SREVIEW_CACHE_DIR || join(session.stateFolder, 'cache'));
  return {
    settings,
    trees: project?.trees ?? null,
    execution:
      project && flags.exec ? await openWorkshop(session, project, sandbox, { settings, masker, progress }) : null,
    provider: once(() =>
      openMaskedProvider({ provider, budget, progress, signal, contextWindow, env: process.env }, masker),
    ),
    endpoint: `${provider} ${process.env.ANTHROPIC_BASE_URL ?? ''}`,
    budget,
    cache: flags.cache ? openCache(cacheFolder, progress) : null,
    masker,
    progress,
  };
}

/** The same provider and budget, at work in a project that is not the user's: with no cache, and quietly. */
export async function servicesIn(project: Project, session: Session, flags: Flags, own: Services): Promise<Services> {
  const { mode, paths } = own.settings.sandbox;
  // What the user said of their own files, tests and app, or let through the sandbox for them, does not apply.
  const settings = { ...own.settings, ignore: [], knownFailing: [], guards: {}, app: {}, sandbox: { mode, paths } };
  const services = { ...own, settings, trees: project.trees, cache: null, progress: silentProgress };
  const execution = flags.exec ? await openWorkshop(session, project, sandboxSettings(settings), services) : null;
  return { ...services, execution };
}
