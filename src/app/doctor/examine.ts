import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setupWarnings } from '../../checks/commands/setup-warnings.ts';
import type { Env } from '../../core/environment.ts';
import { Git } from '../../git/git.ts';
import { HOW_TO_DEEPEN } from '../../git/revisions.ts';
import type { Project } from '../../git/types.ts';
import { discoverCriteria } from '../../rules/discovery.ts';
import { resolveSettings } from '../../rules/layers.ts';
import { loadRules, type Rules, repositoryConfigPath, userConfigPath, withHookChecks } from '../../rules/load.ts';
import { CONFIG_FILE, type Settings } from '../../rules/settings.ts';
import { probeSandbox } from '../../sandbox/probe.ts';
import { secretsIn } from '../../secrets/environment.ts';
import { createMasker } from '../../secrets/masker.ts';
import type { Call } from '../call.ts';
import { type Context, openContext } from '../context.ts';
import { prePushStatus } from '../hooks/pre-push.ts';
import { examineBrowser, examineChecks } from './checks.ts';
import { type Diagnosis, fail, failureFrom, ok, skip, warn } from './diagnosis.ts';
import { examineModels } from './models.ts';

const OLDEST_GIT = '2.39';

async function examineGit({ project, cwd, env }: Call): Promise<Diagnosis> {
  const version = /\d+(\.\d+)+/.exec(await new Git({ cwd, inherited: env }).text(['version']))?.[0] ?? '0';
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0) {
    return fail('git', `Version ${version} is too old.`, `Install git ${OLDEST_GIT} or later.`);
  }
  if (!project) {
    return warn('git', 'This is no repository, so only a diff can be reviewed.', 'Go to one, or run `git init`.');
  }
  if (await project.repository.history.isShallow()) {
    return warn('git', "This clone is shallow, and may lack a branch's base.", HOW_TO_DEEPEN);
  }
  return ok('git', `Version ${version}`);
}

async function examineSandbox(mode: string | undefined, env: Env): Promise<Diagnosis> {
  if (mode === 'none') {
    return warn('sandbox', "Turned off, so a model's commands run with your rights.", 'Pass --sandbox auto.');
  }
  const { kind, advice } = await probeSandbox(env);
  if (advice === null) return ok('sandbox', `${kind} works`);
  return fail('sandbox', 'None works, so checks run unconfined, findings stay unproven and `loop` stops.', advice);
}

async function examineHook({ repository }: Project): Promise<Diagnosis> {
  const { installed, detail } = await prePushStatus(repository);
  return installed ? ok('hook', detail) : warn('hook', detail, 'Run `sreview hook install`, if you want one.');
}

/** A job may have a token for other uses, so a fault is a failure only where posting is asked for. */
async function examineGitLab(call: Call): Promise<Diagnosis[]> {
  const isAskedFor = call.env.SREVIEW_POST === 'gitlab';
  if (!isAskedFor && !call.env.CI_API_V4_URL && !call.env.GITLAB_TOKEN) return [];
  const { examineAccess } = await import('../../hosts/gitlab/access.ts');
  const { canPost, detail, fix } = await examineAccess(call.env, call);
  if (fix === null) return [ok('gitlab', detail)];
  return [(isAskedFor && !canPost ? fail : warn)('gitlab', detail, fix)];
}

/** A line for each agent whose settings list the MCP server. */
async function* examineMcp(call: Call, settings: Settings): AsyncGenerator<Diagnosis> {
  const { findMcpListings } = await import('./mcp-clients.ts');
  const { problemWith } = await import('./mcp-trial.ts');
  const root = call.project?.repository.root ?? call.cwd;
  for (const listing of findMcpListings(root, call.env)) {
    const place = `${listing.client}, in ${listing.file}`;
    const found = await problemWith(listing, root, settings, call);
    if (found) yield (found.isDoubtful ? warn : fail)('mcp', `${place}: ${found.problem}`, found.remedy);
    else yield ok('mcp', `${place}: the server starts`);
  }
}

async function examineConfig(context: Context): Promise<Diagnosis> {
  const { project, cwd, env, given, ruleFiles, settings } = context;
  const hasOwn = existsSync(join(project?.repository.root ?? cwd, CONFIG_FILE));
  const own = given.config ? relative(cwd, given.config) : hasOwn ? CONFIG_FILE : [];
  const files = [
    own,
    [userConfigPath(env), ...(project ? [repositoryConfigPath(project.repository)] : [])].filter(existsSync),
  ].flat();
  const criteria = [...(await discoverCriteria(ruleFiles, [])), ...context.criteria].map(({ name }) => name);
  withHookChecks(settings, given);
  return ok('config', `${files.join(', ') || 'Defaults'}; criteria: ${['built in', ...criteria].join(', ')}`);
}

async function* examineAll(call: Call, onOpen: (context: Context) => void): AsyncGenerator<Diagnosis> {
  yield await examineGit(call);
  let rules: Rules | undefined;
  let context: Context | undefined;
  try {
    rules = await loadRules(call, { change: null, trust: 'person' });
    // Without the app, so that a missing browser does not keep the checks from being tried.
    const settings = { ...rules.settings, app: resolveSettings([]).app };
    context = await openContext(call, { ...rules, settings }, null);
    onOpen(context);
    yield await examineConfig({ ...context, ...rules });
    for (const { problem, remedy } of setupWarnings(rules.settings, call.project))
      yield warn('config', problem, remedy);
  } catch (error) {
    yield failureFrom('config', error);
  }
  yield await examineSandbox(rules?.settings.sandbox.mode ?? call.given.sandbox?.mode, call.env);
  if (call.project) yield await examineHook(call.project);
  yield* await examineGitLab(call);
  if (!rules || !context) {
    // The config says where requests go, so none is sent without it.
    yield* ['credentials', 'model', 'checks'].map((name) => skip(name, 'Needs a valid config'));
    return;
  }

  const { settings } = rules;
  yield* examineMcp(call, settings);
  yield* examineModels(context);
  if (!context.trees) yield skip('checks', 'Needs a repository');
  else if (!settings.exec) yield skip('checks', 'Left out by --no-exec');
  else yield* examineChecks(context, await context.trees.ofWorkingTree());
  if (settings.app.start || settings.app.url) yield* examineBrowser(context, settings);
}

/** Tries each part of the set-up, and gives each result as it comes, with secrets masked. */
export async function* examineSetup(call: Call): AsyncGenerator<Diagnosis> {
  let masker = createMasker(secretsIn(call.env));
  const diagnoses = examineAll(call, (context) => {
    masker = context.masker;
  });
  for await (const { name, status, detail, fix } of diagnoses) {
    yield { name, status, detail: await masker.mask(detail), fix: fix && (await masker.mask(fix)) };
  }
}
