// The SDK's own loader reads only the process's environment. This one follows the same rules for a caller's.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { AnthropicConfig } from '@anthropic-ai/sdk/core/credentials';
import * as z from 'zod';
import { type Env, homeOf } from '../../core/environment.ts';
import { describeIssues } from '../../core/tool.ts';

const Text = z
  .string()
  .nullish()
  .transform((text) => text || undefined);

const Profile = z.object({
  base_url: Text,
  organization_id: Text,
  workspace_id: Text,
  authentication: z.object({
    type: z.enum(['user_oauth', 'oidc_federation']),
    credentials_path: Text,
    client_id: Text,
    federation_rule_id: Text,
    service_account_id: Text,
    identity_token: z.object({ source: z.literal('file'), path: z.string() }).nullish(),
  }),
});

/** The first of: ANTHROPIC_PROFILE, identity federation set up in variables, and the active profile. */
export function loadProfile(env: Env): AnthropicConfig | null {
  const named = env.ANTHROPIC_PROFILE;
  const federated = env.ANTHROPIC_FEDERATION_RULE_ID && env.ANTHROPIC_ORGANIZATION_ID;
  const federation = federated ? withVariables({ authentication: { type: 'oidc_federation' } }, env) : null;
  if (!named && federation && (env.ANTHROPIC_IDENTITY_TOKEN_FILE || env.ANTHROPIC_IDENTITY_TOKEN)) return federation;

  const folder = env.ANTHROPIC_CONFIG_DIR ?? join(env.XDG_CONFIG_HOME ?? join(homeOf(env), '.config'), 'anthropic');
  const name = named ?? (readConfig(join(folder, 'active_config'))?.trim() || 'default');
  if (/[/\\]/.test(name)) throw new Error(`"${name}" is not a profile's name.`);
  const file = join(folder, 'configs', `${name}.json`);
  const text = readConfig(file);
  if (text !== null) return withVariables(JSON.parse(text), env, join(folder, 'credentials', `${name}.json`));
  if (named) throw new Error(`ANTHROPIC_PROFILE names the profile "${name}", but ${file} does not exist.`);
  return federation;
}

/** A profile decides where credentials are sent, so one that another user can change is refused. */
function readConfig(file: string): string | null {
  if (!existsSync(file)) return null;
  const { mode, uid } = statSync(file);
  const user = process.geteuid?.();
  // Root may read a mounted home folder that belongs to another user.
  if (user !== undefined && (mode & 0o022 || (user !== 0 && uid !== 0 && uid !== user))) {
    throw new Error(`another user can change ${file}. It must be your own, and writable only by you (chmod go-w).`);
  }
  return readFileSync(file, 'utf8');
}

/** Variables fill in what the profile leaves out. */
function withVariables(content: unknown, env: Env, credentialsPath?: string): AnthropicConfig {
  const { data: profile, error } = Profile.safeParse(content);
  if (!profile) throw new Error(describeIssues(error).join('; '));
  const { authentication: own } = profile;
  const path = env.ANTHROPIC_IDENTITY_TOKEN_FILE;
  return {
    base_url: profile.base_url ?? env.ANTHROPIC_BASE_URL,
    organization_id: profile.organization_id ?? env.ANTHROPIC_ORGANIZATION_ID,
    workspace_id: profile.workspace_id ?? env.ANTHROPIC_WORKSPACE_ID,
    authentication: {
      ...own,
      credentials_path: own.credentials_path ?? credentialsPath,
      federation_rule_id: own.federation_rule_id ?? env.ANTHROPIC_FEDERATION_RULE_ID ?? '',
      service_account_id: own.service_account_id ?? env.ANTHROPIC_SERVICE_ACCOUNT_ID,
      identity_token: own.identity_token ?? (path ? { source: 'file', path } : undefined),
    },
  };
}
