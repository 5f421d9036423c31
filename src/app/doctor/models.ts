// Whether each model and agent can be reached, and answers.

import * as z from 'zod';
import { usesOpenAiSdk } from '../../core/choices.ts';
import type { Env } from '../../core/environment.ts';
import { prompt } from '../../core/prompts.ts';
import { describeCost } from '../../core/report.ts';
import { defineTool } from '../../core/tool.ts';
import { GENERATOR_PREFIX, hasOwnEndpoint } from '../../model/generator-endpoint.ts';
import { providerFor } from '../../model/models.ts';
import type { ModelRole, Provider, ProviderName } from '../../model/types.ts';
import { usesAgent } from '../../rules/settings.ts';
import type { Context } from '../context.ts';
import { type Diagnosis, fail, failureFrom, ok, skip } from './diagnosis.ts';

const AGENT_PING_SECONDS = 120;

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
  const { findAgent, runAgent } = await import('../../generate/agent/agent.ts');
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

export async function* examineModels(context: Context): AsyncGenerator<Diagnosis> {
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
