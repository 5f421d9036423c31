import type * as Bedrock from '@anthropic-ai/bedrock-sdk';
import type * as Vertex from '@anthropic-ai/vertex-sdk';
import { UsageError } from '../../core/errors.ts';
import { importOptional } from '../../core/optional.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { clientOptions, messagesProvider } from './provider.ts';

function load<Module>(name: string): Promise<Module> {
  return importOptional(name, `Install it beside sreview: npm install -g ${name} (without -g if sreview is local).`);
}

export async function openBedrock(options: ProviderOptions): Promise<Provider> {
  const { AnthropicBedrock } = await load<typeof Bedrock>('@anthropic-ai/bedrock-sdk');
  return messagesProvider(
    {
      client: new AnthropicBedrock(clientOptions(options.progress)),
      credentialsRemedy: 'Check AWS_REGION, and AWS_BEARER_TOKEN_BEDROCK or your AWS credentials.',
      modelId: (model) => (model.startsWith('claude-') ? `global.anthropic.${model}` : model),
    },
    options,
  );
}

export async function openVertex(options: ProviderOptions): Promise<Provider> {
  const { AnthropicVertex } = await load<typeof Vertex>('@anthropic-ai/vertex-sdk');
  if (!process.env.CLOUD_ML_REGION?.trim()) {
    throw new UsageError(
      'provider-unusable',
      'The vertex provider needs a region.',
      'Set CLOUD_ML_REGION, for example to "global".',
    );
  }
  return messagesProvider(
    {
      client: new AnthropicVertex(clientOptions(options.progress)),
      credentialsRemedy:
        'Check ANTHROPIC_VERTEX_PROJECT_ID, and run `gcloud auth application-default login` or set GOOGLE_APPLICATION_CREDENTIALS.',
    },
    options,
  );
}
