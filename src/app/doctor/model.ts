import * as z from 'zod';
import type { Env } from '../../core/environment.ts';
import { prompt } from '../../core/prompts.ts';
import { defineTool } from '../../model/tool.ts';
import type { Provider } from '../../model/types.ts';
import { describeCost } from '../../report/wording.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Context } from '../context.ts';
import { type Diagnosis, fail, failureFrom, ok, skip } from './diagnosis.ts';

/** By name alone: a key is never printed, and nor is the part of an address that can hold one. */
function describeCredentials({ provider }: Settings, env: Env): string {
  if (provider !== 'anthropic') return `The ${provider} provider is installed, and uses its own login`;
  const source = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'].find((name) => env[name]) ?? 'A profile or a header';
  const url = env.ANTHROPIC_BASE_URL ?? '';
  return `${source} is set, for ${URL.canParse(url) ? new URL(url).origin : 'the Claude API'}`;
}

/** The smallest request that shows what a review needs: that the model answers, and calls a tool. */
async function ping(provider: Provider, model: string): Promise<Diagnosis> {
  let called = false;
  const ready = defineTool('ready', z.object({}), async () => {
    called = true;
    return { text: '', ends: true };
  });
  const { fault, usage } = await provider.converse({
    model,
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
  if (called) return ok('model', `${model} answered (${describeCost(usage)})`);
  return fail('model', `${model} answered, but did not call a tool.`, 'Choose a model that can, with --model.');
}

export async function* examineModels({ settings, progress, models, env }: Context): AsyncGenerator<Diagnosis> {
  const ask = settings.useModel;
  let provider: Provider;
  try {
    provider = await models.provider();
  } catch (error) {
    const refused = failureFrom('credentials', error);
    yield ask ? refused : { ...refused, status: 'warn' };
    yield skip('model', 'Needs credentials');
    return;
  }
  yield ok('credentials', describeCredentials(settings, env));
  if (!ask) {
    yield skip('model', 'Left out by --no-model');
    return;
  }
  for (const model of new Set([settings.model, settings.generatorModel].flat())) {
    progress.step(`Asking ${model}`);
    yield await ping(provider, model);
  }
}
