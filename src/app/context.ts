import { existsSync, statSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { CalibrationSetup } from '../calibrate/stage.ts';
import type { Change } from '../change/change.ts';
import { scanChange } from '../change/mask.ts';
import { CheckMemory } from '../checks/commands/memory.ts';
import { CheckRunner } from '../checks/commands/runner.ts';
import type { App, Execution } from '../checks/probes/probe.ts';
import { once } from '../core/async.ts';
import { readDocument } from '../core/encoding.ts';
import { UsageError } from '../core/errors.ts';
import { readNamedFile } from '../core/files.ts';
import { findProgram } from '../core/paths.ts';
import { progressTo, silentProgress } from '../core/progress.ts';
import { reportsOf } from '../core/run.ts';
import { openModels } from '../model/models.ts';
import { ReproRunner } from '../review/proof/runner.ts';
import type { Services } from '../review/request.ts';
import { discoverCriteria } from '../rules/discovery.ts';
import { DISMISSALS_FILE } from '../rules/dismissals.ts';
import { resolveSettings } from '../rules/layers.ts';
import { isHook, type Rules } from '../rules/load.ts';
import type { Settings } from '../rules/settings.ts';
import type { GitView, Sandbox, SandboxSettings } from '../sandbox/types.ts';
import { secretsIn } from '../secrets/environment.ts';
import { createMasker } from '../secrets/masker.ts';
import { openCache } from '../store/cache.ts';
import { CheckResultStore } from '../store/check-results.ts';
import { OpenFindingStore } from '../store/open-findings.ts';
import { openScratch } from '../store/scratch.ts';
import { Snapshots } from '../store/snapshots.ts';
import { projectPath } from '../tools/paths.ts';
import { type Call, signalWithin } from './call.ts';
import { surroundingsOf } from './surroundings.ts';

/** All that a use case works with: the call, the rules that govern its change, and the services that they configure. */
export interface Context extends Call, Rules, Services {}

/**
 * The costly services open on first use. `change` is required, so that the masker knows its secrets before any text
 * that may repeat one is read. `withheld` names files that a copy's git history must not have.
 */
export async function openContext(
  call: Call,
  rules: Rules,
  change: Change | null,
  withheld: string[] = [],
): Promise<Context> {
  const { env, project, store, given } = call;
  const { settings } = rules;
  const masker = createMasker([
    ...secretsIn(env),
    ...secretsIn(sandboxSettings(settings).env),
    ...secretsInLentFiles(settings),
  ]);
  if (change) await scanChange(change.files, masker);
  const progress = progressTo((kind, text) => call.progress[kind](masker.hideKnown(text)));
  const signal =
    isHook(rules.trust) && given.timeout === undefined
      ? signalWithin(call, settings.hook.timeout, 'SREVIEW_TIMEOUT, or "hook.timeout" in sreview.json')
      : signalWithin(call, settings.timeout);
  const cacheFolder = resolve(call.cwd, env.SREVIEW_CACHE_DIR || join(store.folder, 'cache'));
  const base = { ...call, ...rules, masker, progress, signal };
  return Object.freeze({
    ...base,
    ...(await openExecution(base, { change, withheld })),
    trees: project?.trees ?? null,
    models: openModels(settings, base),
    cache: settings.cache ? openCache(cacheFolder, progress) : null,
    openFindings: await openFindingsFor(base, change),
    pastFindings: () => [...store.runs.all()].flatMap(reportsOf).flatMap((report) => report.findings),
  });
}

/** They are kept with the repository, and also in a named cache folder, with which they travel in CI. */
export async function openFindingsFor(
  { cwd, env, project, store, progress }: Call,
  change: Change | null,
): Promise<OpenFindingStore | null> {
  if (!project) return null;
  const { repository, trees } = project;
  const named = env.SREVIEW_CACHE_DIR ? resolve(cwd, env.SREVIEW_CACHE_DIR) : null;
  const inside = named && projectPath(relative(repository.root, named));
  const cameWithChange =
    inside && change?.revisions && (await trees.files(change.revisions.head).list(inside)).length > 0;
  const place = once(async () => ({
    repository: basename((await repository.probe(['config', 'remote.origin.url'])) ?? '', '.git') || null,
    // CI checks a branch out as a detached HEAD.
    branch: (await repository.history.currentBranch()) ?? (env.GITHUB_HEAD_REF || env.CI_COMMIT_REF_NAME || null),
  }));
  return new OpenFindingStore([store.folder, ...(named && !cameWithChange ? [named] : [])], place, progress);
}

/** The means to run a project's code. There are none outside a repository, or with --no-exec. */
export async function openExecution(
  context: Call & Pick<Services, 'settings' | 'masker'> & Pick<Rules, 'trust'>,
  { change, withheld }: GitView = { change: null, withheld: [] },
): Promise<Pick<Services, 'execution' | 'repros' | 'surroundings'>> {
  const { project, settings, masker, progress, signal, store, trust } = context;
  const around = (sandbox: (() => Promise<Sandbox>) | null): Services['surroundings'] =>
    project && surroundingsOf(project.repository, sandbox, [DISMISSALS_FILE]);
  if (!project || !settings.exec) return { execution: null, repros: async () => null, surroundings: around(null) };
  const { trees } = project;
  const sandbox = once(async () => {
    const { openSandbox } = await import('../sandbox/open.ts');
    const view = { change, withheld: [DISMISSALS_FILE, ...withheld] };
    const snapshots = new Snapshots(join(store.folder, 'builds-v1'));
    const buildCaches = { snapshots, isByAgent: trust === 'agent', startsEmpty: !settings.cache };
    const opened = await openSandbox({ ...project, settings: sandboxSettings(settings), view, signal, buildCaches });
    context.onClose(() => opened.dispose());
    if (!settings.build) return opened;
    const { withBuild } = await import('../checks/commands/build.ts');
    return withBuild(opened, {
      ...project,
      command: settings.build,
      timeoutMs: settings.checkTimeout * 1000,
    });
  });
  const app = await openApp(context, settings, sandbox);
  const causeOf: Execution['causeOf'] = async (result, tree) => {
    const { causeOfResult } = await import('../checks/commands/cause.ts');
    const given = { hasBuild: Boolean(settings.build), lent: settings.sandbox.paths };
    return causeOfResult(result, { ...project, ...given, tree, cwd: result.cwd });
  };
  const { checkTimeout, knownFailing, oldFailures } = settings;
  const checkSandbox = once(async () =>
    (await import('../sandbox/for-checks.ts')).forChecks(await sandbox(), project.repository),
  );
  const memory = new CheckMemory(new CheckResultStore(join(store.folder, 'checks-v1')), {
    sandbox: checkSandbox,
    timeoutSeconds: checkTimeout,
    isOn: settings.cache,
  });
  const checks = new CheckRunner({
    memory,
    trees,
    sandbox: checkSandbox,
    masker,
    progress,
    timeoutSeconds: checkTimeout,
    knownFailing,
    oldFailures,
  });
  const repros = once(async () => {
    const opened = await sandbox();
    if (opened.kind === 'unavailable') return null;
    return new ReproRunner({ trees, sandbox: opened, checks, app, masker, progress }, checkTimeout);
  });
  return { execution: { project, sandbox, app, checks, causeOf }, repros, surroundings: around(sandbox) };
}

function sandboxSettings({ sandbox: { envFile, ...sandbox } }: Settings): SandboxSettings {
  const missing = sandbox.paths.find((path) => !existsSync(path));
  if (missing)
    throw new UsageError('unreadable-file', `${missing}, given for --allow-path, does not exist.`, 'Check the path.');
  return { ...sandbox, env: envFile ? readEnvFile(envFile, '--pass-env') : {} };
}

function readEnvFile(file: string, flag: string): Record<string, string> {
  return parseEnv(readDocument(readNamedFile(file, flag))) as Record<string, string>;
}

/** A model's commands can print an env file that is lent to them. */
function secretsInLentFiles({ sandbox }: Settings): string[] {
  const files = sandbox.paths.filter((path) => /^\.env\b|\.env$/.test(basename(path)) && statSync(path).isFile());
  return files.flatMap((file) => secretsIn(readEnvFile(file, '--allow-path')));
}

/** The browser that the user chose, as a name on PATH or else a path from their folder. */
export function chosenBrowser({ cwd, env }: Call, { browser }: Settings): string | null {
  if (!browser) return null;
  const isOnPath = !browser.includes('/') && findProgram(browser, env);
  return !isOnPath && existsSync(resolve(cwd, browser)) ? resolve(cwd, browser) : browser;
}

async function openApp(call: Call, settings: Settings, sandbox: () => Promise<Sandbox>): Promise<App | null> {
  const { start, url, timeout } = settings.app;
  if (!start && !url) return null;
  if (!start || !url) {
    throw new UsageError(
      'invalid-config',
      `The app has ${start ? 'a start command but no URL' : 'a URL but no start command'}.`,
      'Give both: "app": { "start", "url" } in sreview.json, or --app-start and --app-url.',
    );
  }
  const { browserTools, locateBrowser, startApp } = await import('../browser/app.ts');
  const install = await locateBrowser(chosenBrowser(call, settings), call.env);
  const app = { start, url, timeoutMs: timeout * 1000 };
  const hasLoopback = settings.sandbox.network || settings.sandbox.ports.length > 0;
  return {
    command: start,
    url,
    start: async (tree) => startApp({ sandbox: await sandbox(), tree, app, hasLoopback, install, signal: call.signal }),
    tools: (session) => browserTools(install, session),
  };
}

/** The user's reviewer, budget and root criteria, ready to be tried on the bundled cases. */
export async function openCalibration(context: Context, model: string, exec: boolean): Promise<CalibrationSetup> {
  const { env, ruleFiles, criteria, models, masker } = context;
  const { folder, dispose } = await openScratch(env);
  context.onClose(dispose);
  // What the user said of their own files, tests and app, or let through the sandbox for them, does not apply.
  const { ignore, knownFailing, oldFailures, guards, app, sandbox } = resolveSettings([]);
  const { mode, paths, maxMemory, maxProcesses, jobs } = context.settings.sandbox;
  const settings = {
    ...context.settings,
    exec,
    // The cases' code is not the project's.
    cache: false,
    // The figures are for the model that they name.
    fallbackModel: undefined,
    ignore,
    knownFailing,
    oldFailures,
    guards,
    app,
    sandbox: { ...sandbox, mode, paths, maxMemory, maxProcesses, jobs },
  };
  const quiet = {
    settings,
    models,
    masker,
    cache: null,
    openFindings: null,
    pastFindings: () => [],
    progress: silentProgress,
  };
  return {
    model,
    env,
    folder,
    criteria: [...(await discoverCriteria(ruleFiles, [])), ...criteria],
    servicesIn: async (project) => ({
      ...quiet,
      trees: project.trees,
      ...(await openExecution({ ...context, ...quiet, project })),
    }),
  };
}
