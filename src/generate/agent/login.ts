// What an agent is given of the user's variables and files.

import { readFileSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import * as toml from 'smol-toml';
import { type Env, homeOf } from '../../core/environment.ts';
import { orElse, UsageError } from '../../core/errors.ts';
import { entriesOf, isTaken, isWithin, realPath, textOf } from '../../core/paths.ts';
import { listSome } from '../../core/text.ts';
import type { Repository } from '../../git/types.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Environment } from '../../sandbox/types.ts';
import { secretsIn } from '../../secrets/environment.ts';
import type { AgentClient, ClientFile } from './clients.ts';
import { credentialsIn, LARGEST_LOGIN_BYTES } from './tokens.ts';

const HOST_TOKENS = ['GITHUB_TOKEN', 'GH_TOKEN', 'GITLAB_TOKEN', 'CI_JOB_TOKEN'];
const MOVES_FOLDER = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME'];
/** Variables that name a file which is part of a login. */
const NAMES_FILE = /^(GOOGLE_APPLICATION_CREDENTIALS|CODEX_CA_CERTIFICATE|CLAUDE_CODE_CLIENT_(CERT|KEY)|AWS_\w+_FILE)$/;
const MOST_FILES = 500;

export interface LentFile {
  source: string;
  /** From the agent's HOME. */
  path: string;
  /** Read for each run, since its tokens may have been refreshed. */
  read(): Buffer;
  /** The variables that it names as part of the login. */
  variables?: string[] | undefined;
}

export interface AgentLogin {
  env: Environment;
  /** Copied into the agent's HOME. */
  files: LentFile[];
  /** Read where they are. */
  readable: string[];
  /** The values to mask. */
  secrets: string[];
  /** The names of the variables and files that hold credentials. */
  description: string;
}

const entriesWhere = <Value>(record: Record<string, Value>, keep: (key: string) => boolean): Record<string, Value> =>
  Object.fromEntries(Object.entries(record).filter(([key]) => keep(key)));

/** Only the listed keys of a file, and of the variables that it sets, only the client's own. */
function pickedFrom(source: string, keys: string[], client: AgentClient, env: Env): Record<string, unknown> {
  const parse = source.endsWith('.toml') ? toml.parse : parseJsonc;
  const picked = entriesWhere(Object(orElse(() => parse(textOf(source)), null)), (key) => keys.includes(key));
  if (!picked.env) return picked;
  const own = client.variables({ ...env, ...picked.env });
  return { ...picked, env: entriesWhere(Object(picked.env), (name) => own.test(name)) };
}

function clientFile({ name, usualPlace, keys, variables }: ClientFile, client: AgentClient, env: Env): LentFile {
  const path = usualPlace ?? join(client.folder, name);
  const moved = client.movedFolder(env);
  const source = moved ? join(moved, name) : join(homeOf(env), path);
  const format = name.endsWith('.toml') ? toml.stringify : JSON.stringify;
  return {
    source,
    path,
    read: () => Buffer.from(keys ? format(pickedFrom(source, keys, client, env)) : textOf(source)),
    variables: keys && variables?.safeParse(pickedFrom(source, keys, client, env)).data,
  };
}

/** Each entry at or under a path, or null for one that cannot be copied: a link, or a large or special file. */
function* filesAt(path: string): Generator<string | null> {
  const stats = statSync(path);
  if (!stats.isDirectory()) yield stats.isFile() && stats.size <= LARGEST_LOGIN_BYTES ? path : null;
  for (const entry of entriesOf(path)) yield* entry.isSymbolicLink() ? [null] : filesAt(join(path, entry.name));
}

/** A login under HOME is copied, so that it can be written to. Null for anything else, which is read where it is. */
function copiedFiles(path: string, home: string): LentFile[] | null {
  if (!isWithin(path, home)) return null;
  const files: LentFile[] = [];
  for (const source of filesAt(path)) {
    if (source === null || files.length === MOST_FILES) return null;
    files.push({ source, path: relative(home, source), read: () => readFileSync(source) });
  }
  return files;
}

function checkNamedPath(path: string, repository: Repository | null): void {
  const real = realPath(path);
  if (!real)
    throw new UsageError('unreadable-file', `${path}, given for --generator-path, does not exist.`, 'Check the path.');
  const own = repository ? [repository.root, repository.commonDir] : [];
  if (own.some((folder) => isWithin(folder, real) || isWithin(real, folder))) {
    const cause = `${path}, given for --generator-path, would put your repository within the agent's reach.`;
    throw new UsageError('invalid-option', cause, 'Name only its own files. It has a copy of the project.');
  }
}

function variablesFor(client: AgentClient | null, files: LentFile[], settings: Settings, env: Env): Environment {
  const fromFiles = files.filter(({ path }) => basename(path) === '.env').map((file) => parseEnv(String(file.read())));
  const all: Env = Object.assign({}, ...fromFiles, env);
  const hostTokens = HOST_TOKENS.flatMap((name) => all[name]?.trim() || []);
  const holdsHostToken = (name: string): boolean => hostTokens.some((token) => all[name]?.includes(token));
  for (const name of settings.generatorEnv) {
    // What was given may be a value by mistake, so it is shown only if it looks like a name.
    const shown = /^[A-Z_][A-Z\d_]*$/.test(name) ? name : 'A variable';
    if (!all[name])
      throw new UsageError(
        'invalid-option',
        `${shown}, given for --generator-env, is not set.`,
        'Export it, and give its name alone.',
      );
    if (holdsHostToken(name))
      throw new UsageError(
        'invalid-option',
        `${shown} holds the code host's token, which no agent gets.`,
        'Give the agent a token of its own.',
      );
  }
  // Claude Code prefers this key to the login that it has. With no gateway to need it, it is the reviewer's alone.
  const isSignedIn = files.some((file) => credentialsIn(String(file.read())).length > 0) || all.CLAUDE_CODE_OAUTH_TOKEN;
  const isReviewers = (name: string): boolean =>
    name === 'ANTHROPIC_API_KEY' && settings.provider === 'anthropic' && Boolean(isSignedIn) && !all.ANTHROPIC_BASE_URL;
  const inSettings = files.flatMap(({ variables = [] }) => variables);
  const isOwn = (name: string): boolean =>
    Boolean(all[name] && (client?.variables(all).test(name) || inSettings.includes(name))) &&
    !holdsHostToken(name) &&
    !isReviewers(name);
  return entriesWhere(all, (name) => isOwn(name) || settings.generatorEnv.includes(name)) as Environment;
}

/** Throws a UsageError for a variable or a path that the user named, and that the agent cannot have. */
export function findLogin(
  client: AgentClient | null,
  { settings, env, repository }: { settings: Settings; env: Env; repository: Repository | null },
): AgentLogin {
  const home = homeOf(env);
  const found =
    client?.files.map((file) => clientFile(file, client, env)).filter(({ source }) => isTaken(source)) ?? [];
  const variables = variablesFor(client, found, settings, env);
  for (const path of settings.generatorPaths) checkNamedPath(path, repository);
  const named = settings.generatorPaths.map((path) => ({ path, copied: copiedFiles(path, home) }));
  const files = [
    ...found.filter(({ path }) => basename(path) !== '.env'),
    ...named.flatMap(({ copied }) => copied ?? []),
  ];
  const secretsOf = (file: LentFile): string[] => credentialsIn(String(file.read()));
  const names = [
    ...Object.keys(variables).filter((name) => secretsIn({ [name]: variables[name] }).length > 0),
    ...settings.generatorEnv,
    ...found.filter((file) => secretsOf(file).length > 0).map(({ source }) => source),
    ...settings.generatorPaths,
  ];
  // Unconfined, it has the user's own HOME, and must find its folder as it always does.
  const moved = settings.sandbox.mode === 'none' && entriesWhere(env, (name) => MOVES_FOLDER.includes(name));
  return {
    env: { ...variables, ...(moved as Environment) },
    files: moved ? [] : files,
    readable: [
      ...named.filter(({ copied }) => !copied).map(({ path }) => path),
      ...Object.values(entriesWhere(variables, (name) => NAMES_FILE.test(name))),
    ],
    secrets: [...secretsIn(variables), ...files.flatMap(secretsOf)],
    description: names.length > 0 ? `its login (${listSome([...new Set(names)])})` : 'no login that sreview could find',
  };
}
