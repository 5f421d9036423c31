import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { checksOf } from '../checks/commands/check.ts';
import { setupWarnings } from '../checks/commands/setup-warnings.ts';
import { checkApp } from '../checks/probes/app.ts';
import { usesOpenAiSdk } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import { commandFromRoot, describeCost, isGreen } from '../core/report.ts';
import { defineTool } from '../core/tool.ts';
import { Git } from '../git/git.ts';
import { HOW_TO_DEEPEN } from '../git/revisions.ts';
import type { Project, TreeId } from '../git/types.ts';
import { GENERATOR_PREFIX, hasOwnEndpoint } from '../model/generator-endpoint.ts';
import { providerFor } from '../model/models.ts';
import type { ModelRole, Provider, ProviderName } from '../model/types.ts';
import type { Services } from '../review/request.ts';
import { discoverCriteria } from '../rules/discovery.ts';
import { resolveSettings } from '../rules/layers.ts';
import { loadRules, type Rules, repositoryConfigPath, userConfigPath, withHookChecks } from '../rules/load.ts';
import { CONFIG_FILE, type Settings, usesAgent } from '../rules/settings.ts';
import { probeSandbox } from '../sandbox/probe.ts';
import { secretsIn } from '../secrets/environment.ts';
import { createMasker } from '../secrets/masker.ts';
import type { Call } from './call.ts';
import { type CheckTrial, remedyFor, tellingLines, tryCheck } from './check-trial.ts';
import { type Context, chosenBrowser, openContext, openExecution } from './context.ts';
import { prePushStatus } from './hooks/pre-push.ts';

export interface Diagnosis {
  name: string;
  /** Only `fail` decides the exit code. */
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
}

const AGENT_PING_SECONDS = 120;

const ok = (name: string, detail: string): Diagnosis => ({ name, status: 'ok', detail, fix: null });
const skip = (name: string, detail: string): Diagnosis => ({ name, status: 'skip', detail, fix: null });
const warn = (name: string, detail: string, fix: string): Diagnosis => ({ name, status: 'warn', detail, fix });
const fail = (name: string, detail: string, fix: string): Diagnosis => ({ name, status: 'fail', detail, fix });

/** What would stop a review with exit 2 is a failure here, with the same remedy. Anything else is thrown on. */
export function failureFrom(name: string, error: unknown): Diagnosis {
  if (error instanceof UsageError) return fail(name, error.message, error.remedy);
  throw error;
}

/** By name alone: a key is never printed, and nor is the part of an address that can hold one. */
function describeCredentials(provider: ProviderName, role: ModelRole, env: Env): string {
  const origin = (url = ''): string | null => (URL.canParse(url) ? new URL(url).origin : null);
  if (role === 'generator' && hasOwnEndpoint(env))
    return `${GENERATOR_PREFIX}_API_KEY is set, for ${origin(env[`${GENERATOR_PREFIX}_BASE_URL`])}`;
  if (usesOpenAiSdk(provider)) return `OPENAI_API_KEY is set, for ${origin(env.OPENAI_BASE_URL) ?? 'the OpenAI API'}`;
  if (provider !== 'anthropic') return `The ${provider} provider is installed, and uses its own login`;
  const source = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'].find((name) => env[name]) ?? 'A profile or a header';
  return `${source} is set, for ${origin(env.ANTHROPIC_BASE_URL) ?? 'the Claude API'}`;
}

/** The smallest request that shows what a review needs: that the model answers, and calls a tool. */
async function ping(provider: Provider, model: string, fallbackModel?: string): Promise<Diagnosis> {
  let called = false;
  const ready = defineTool('ready', z.object({}), async () => {
    called = true;
    return { text: '', ends: true };
  });
  const {
    fault,
    usage,
    fallbackModel: used = model,
  } = await provider.converse({
    model,
    fallbackModel,
    effort: 'low',
    system: prompt('doctor/system'),
    shared: '',
    opening: prompt('doctor/ping'),
    tools: [ready],
    closingTool: ready.name,
    maxTurns: 1,
    onNoCall: () => null,
  });
  if (fault) return fail('model', `${model} gave no answer.`, fault.message);
  if (called) return ok('model', `${used} answered (${describeCost(usage)})`);
  return fail('model', `${model} answered, but did not call a tool.`, 'Choose a model that can, with --model.');
}

/** Asks the agent for one word, in the sandbox and with the login that a loop would give it. */
async function examineAgent(context: Context): Promise<Diagnosis> {
  const { settings, execution, progress } = context;
  const { findAgent, runAgent } = await import('../generate/agent/agent.ts');
  const agent = findAgent(context);
  const sandbox = settings.useModel ? await execution?.sandbox() : null;
  const found = `${agent.name} gets the network and ${agent.login.description}`;
  if (!execution || !sandbox || sandbox.kind === 'unavailable') return skip('generator', `${found}. It was not run`);
  progress.modelStep(`Asking ${agent.name}`);
  const copy = await sandbox.openCopy(await execution.project.trees.ofWorkingTree(), { online: true, builtFrom: null });
  const seconds = Math.min(settings.generatorTimeout, AGENT_PING_SECONDS);
  const { fault, usage } = await runAgent(agent, copy, { input: prompt('generate/agent#ping'), seconds }, context);
  if (fault?.kind === 'time')
    return fail('generator', `${agent.name} gave no answer in ${seconds} s.`, 'Check that it works with no terminal.');
  if (fault) return fail('generator', `${agent.name} gave no answer.`, fault.message);
  return ok('generator', `${found}. It answered (${describeCost(usage)})`);
}

async function* examineModels(context: Context): AsyncGenerator<Diagnosis> {
  const { provider, model, generatorModel } = context.settings;
  if (usesAgent(context.settings)) {
    yield* examineProvider(context, 'reviewer', [model].flat());
    yield await examineAgent(context).catch((error: unknown) => failureFrom('generator', error));
    return;
  }
  const isShared = providerFor(context.settings, 'generator') === provider && !hasOwnEndpoint(context.env);
  yield* examineProvider(context, 'reviewer', [model, isShared ? generatorModel : []].flat());
  if (!isShared) yield* examineProvider(context, 'generator', [generatorModel]);
}

async function* examineProvider(
  { settings, progress, models, env }: Context,
  role: ModelRole,
  names: string[],
): AsyncGenerator<Diagnosis> {
  const ask = settings.useModel;
  let provider: Provider;
  try {
    provider = await models.provider(role);
  } catch (error) {
    const lacksModel = settings.withoutModel?.includes(role);
    const refused = failureFrom(lacksModel ? 'model' : 'credentials', error);
    yield ask ? refused : { ...refused, status: 'warn' };
    yield lacksModel ? skip('credentials', 'Needs a model') : skip('model', 'Needs credentials');
    return;
  }
  yield ok('credentials', describeCredentials(providerFor(settings, role), role, env));
  if (!ask) {
    yield skip('model', 'Left out by --no-model');
    return;
  }
  for (const model of new Set(names)) {
    progress.modelStep(`Asking ${model}`);
    yield await ping(provider, model, model === settings.model ? settings.fallbackModel : undefined);
  }
}

function diagnose(name: string, trial: Pick<CheckTrial, 'result' | 'cause'>, fix: string): Diagnosis {
  const { status, exitCode, note } = trial.result;
  const command = commandFromRoot(trial.result);
  if (isGreen(trial.result) && !trial.cause) return ok(name, `\`${command}\` works${note ? `. ${note}` : ''}`);
  const ending = `${status === 'not-run' ? 'could not run' : 'failed'}${exitCode === null ? '' : ` (exit ${exitCode})`}`;
  const lines = tellingLines(trial).map((line) => `| ${line}`);
  return fail(name, [`\`${command}\` ${ending}.${note && !trial.cause ? ` ${note}` : ''}`, ...lines].join('\n'), fix);
}

async function* examineChecks({ settings, execution }: Services, tree: TreeId): AsyncGenerator<Diagnosis> {
  const checks = checksOf(settings);
  if (checks.length === 0) {
    yield warn('checks', 'None are configured, so a review runs no tests.', 'Run `sreview init`, or add "checks".');
  }
  for (const check of checks) {
    if (!execution) return;
    const trial = await tryCheck(check, tree, execution);
    yield diagnose(check.kind === 'build' ? 'build' : `check ${check.name}`, trial, remedyFor(trial));
    if (check.kind !== 'build' || isGreen(trial.result)) continue;
    yield skip('checks', 'Need the build');
    return;
  }
}

async function examineApp({ execution, masker, progress }: Services, tree: TreeId): Promise<Diagnosis[]> {
  if (!execution?.app) return [];
  progress.step('Starting the app');
  const { check } = await checkApp(execution.app, tree, masker);
  const fix = 'Check that "app.start" serves "app.url" from a clean copy, within "app.timeout" seconds.';
  return [diagnose('app', { result: check, cause: null }, fix)];
}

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
  const { examineAccess } = await import('../hosts/gitlab/access.ts');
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

async function* examineBrowser(context: Context, settings: Settings): AsyncGenerator<Diagnosis> {
  const { locateBrowser } = await import('../browser/install.ts');
  let subject = 'browser';
  try {
    yield ok(subject, (await locateBrowser(chosenBrowser(context, settings), context.env)).executable);
    subject = 'app';
    const withApp = { ...context, ...(await openExecution({ ...context, settings })) };
    if (context.trees) yield* await examineApp(withApp, await context.trees.ofWorkingTree());
  } catch (error) {
    yield failureFrom(subject, error);
  }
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
