import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Bedrock from '@anthropic-ai/bedrock-sdk';
import type * as Vertex from '@anthropic-ai/vertex-sdk';
import type * as AwsProviders from '@aws-sdk/credential-providers';
import type * as AwsFetch from '@smithy/fetch-http-handler';
import type * as Google from 'google-auth-library';
import { type Env, homeOf } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { createFetch, type Fetch } from '../../core/http.ts';
import { locateOptional } from '../../core/package.ts';
import { sdkVariables } from '../connection.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { bedrockHeaders, bedrockId } from './bedrock-models.ts';
import { messagesProvider } from './channel.ts';
import { clientOptions, withCustomHeaders } from './client.ts';

type AwsProvider = ReturnType<typeof AwsProviders.fromNodeProviderChain>;

const REFRESH_MARGIN_MS = 300_000;

/** Loads an optional SDK, and the credential libraries that it depends on. */
function loaderFor(name: string): NodeJS.Require {
  const hint = `Install it beside sreview: npm install -g ${name} (without -g if sreview is local).`;
  return createRequire(join(realpathSync(locateOptional(name, hint)), 'package.json'));
}

export async function openBedrock(options: ProviderOptions): Promise<Provider> {
  const load = loaderFor('@anthropic-ai/bedrock-sdk');
  const { AnthropicBedrock }: typeof Bedrock = load('@anthropic-ai/bedrock-sdk');
  const env = sdkVariables(options.env);
  const fetch = createFetch(env, env.ANTHROPIC_BEDROCK_BASE_URL);
  const common = clientOptions(options, fetch);
  const awsRegion = env.AWS_REGION ?? 'us-east-1';
  const credentials = awsCredentials(load, env, fetch, common.logger);
  const client = new AnthropicBedrock({
    ...common,
    awsRegion,
    baseURL: env.ANTHROPIC_BEDROCK_BASE_URL ?? `https://bedrock-runtime.${awsRegion}.amazonaws.com`,
    apiKey: env.AWS_BEARER_TOKEN_BEDROCK ?? null,
    providerChainResolver: async () => credentials,
  });
  const credentialsRemedy = 'Check AWS_REGION, and AWS_BEARER_TOKEN_BEDROCK or your AWS credentials.';
  return messagesProvider(
    { client: withCustomHeaders(client, env), credentialsRemedy, modelId: bedrockId, headersFor: bedrockHeaders },
    options,
  );
}

function awsCredentials(
  load: NodeJS.Require,
  env: Env,
  fetch: Fetch,
  logger: Bedrock.ClientOptions['logger'],
): AwsProvider {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
  if (accessKeyId && secretAccessKey) {
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN });
  }
  let cached: Awaited<ReturnType<AwsProvider>> | undefined;
  return async () => {
    if (cached?.expiration && cached.expiration.getTime() > Date.now() + REFRESH_MARGIN_MS) return cached;
    const { fromNodeProviderChain }: typeof AwsProviders = load('@aws-sdk/credential-providers');
    const { FetchHttpHandler }: typeof AwsFetch = load('@smithy/fetch-http-handler');
    // A new chain each time: one that is kept refreshes in the background, and can leave a rejection unhandled.
    cached = await fromNodeProviderChain({
      // Naming a profile makes the chain skip the keys in the process's environment. So do the empty strings below.
      profile: env.AWS_PROFILE ?? 'default',
      filepath: env.AWS_SHARED_CREDENTIALS_FILE ?? join(homeOf(env), '.aws', 'credentials'),
      configFilepath: env.AWS_CONFIG_FILE ?? join(homeOf(env), '.aws', 'config'),
      webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE ?? '',
      roleArn: env.AWS_ROLE_ARN ?? '',
      roleSessionName: env.AWS_ROLE_SESSION_NAME ?? 'sreview',
      logger,
      clientConfig: { logger, requestHandler: new FetchHttpHandler({ customFetch: fetch }) },
    })();
    return cached;
  };
}

export async function openVertex(options: ProviderOptions): Promise<Provider> {
  const load = loaderFor('@anthropic-ai/vertex-sdk');
  const { AnthropicVertex }: typeof Vertex = load('@anthropic-ai/vertex-sdk');
  const env = sdkVariables(options.env);
  if (!env.CLOUD_ML_REGION) {
    throw new UsageError(
      'provider-unusable',
      'The vertex provider needs a region.',
      'Set CLOUD_ML_REGION, for example to "global".',
    );
  }
  const fetch = createFetch(env, env.ANTHROPIC_VERTEX_BASE_URL);
  const client = new AnthropicVertex({
    ...clientOptions(options, fetch),
    region: env.CLOUD_ML_REGION,
    baseURL: env.ANTHROPIC_VERTEX_BASE_URL ?? null,
    projectId: env.ANTHROPIC_VERTEX_PROJECT_ID ?? null,
    googleAuth: googleAuth(load('google-auth-library'), env, fetch),
  });
  const credentialsRemedy =
    'Check ANTHROPIC_VERTEX_PROJECT_ID, and run `gcloud auth application-default login` or set GOOGLE_APPLICATION_CREDENTIALS.';
  return messagesProvider({ client: withCustomHeaders(client, env), credentialsRemedy }, options);
}

/** Application Default Credentials, with the two steps that look for a file reading `env`. */
function googleAuth({ GoogleAuth }: typeof Google, env: Env, fetch: Fetch): Google.GoogleAuth {
  const named = env.GOOGLE_APPLICATION_CREDENTIALS ?? env.google_application_credentials;
  const gcloud = env.CLOUDSDK_CONFIG ?? join(homeOf(env), '.config', 'gcloud');
  const wellKnown = join(gcloud, 'application_default_credentials.json');
  const auth = new GoogleAuth({
    scopes: 'https://www.googleapis.com/auth/cloud-platform',
    projectId: env.GCLOUD_PROJECT ?? env.GOOGLE_CLOUD_PROJECT ?? env.ANTHROPIC_VERTEX_PROJECT_ID,
  });
  const fromFile = async (path: string): ReturnType<typeof auth._getApplicationCredentialsFromFilePath> => {
    const client = await auth._getApplicationCredentialsFromFilePath(path);
    setGoogleFetch(client, fetch);
    return client;
  };
  auth._tryGetApplicationCredentialsFromEnvironmentVariable = async () => (named ? fromFile(named) : null);
  auth._tryGetApplicationCredentialsFromWellKnownFile = async () =>
    existsSync(wellKnown) ? fromFile(wellKnown) : null;
  return auth;
}

/** The library's `transporterOptions` do not reach the inner clients that do token exchange and impersonation. */
function setGoogleFetch(client: Google.AuthClient | undefined, fetch: Fetch): void {
  if (!client) return;
  // `noProxy` turns off the library's own proxy handling, which reads the process's environment.
  Object.assign(client.transporter.defaults, { fetchImplementation: fetch, noProxy: [/./] });
  for (const inner of ['stsCredential', 'sourceClient']) setGoogleFetch(Reflect.get(client, inner), fetch);
}
