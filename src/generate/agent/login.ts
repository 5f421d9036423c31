// What an agent is given of the user's variables and files.

import { lstatSync, readFileSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import * as toml from 'smol-toml';
import { type Env, homeOf } from '../../core/environment.ts';
import { orElse, UsageError } from '../../core/errors.ts';
import { isTaken, isWithin, pathsIn, realPath, textOf } from '../../core/paths.ts';
import { listSome } from '../../core/text.ts';
import type { Repository } from '../../git/types.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Environment } from '../../sandbox/types.ts';
import { secretsIn } from '../../secrets/environment.ts';
import type { AgentClient, ClientFile } from './clients.ts';
import { credentialsIn } from './tokens.ts';

const HOST_TOKENS = ['GITHUB_TOKEN', 'GH_TOKEN', 'GITLAB_TOKEN', 'CI_JOB_TOKEN'];
const MOVES_FOLDER = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME'];
/** Variables that name a file which is part of a login. */
const NAMES_FILE = /^(GOOGLE_APPLICATION_CREDENTIALS|CODEX_CA_CERTIFICATE|CLAUDE_CODE_CLIENT_(CERT|KEY)|AWS_\w+_FILE)$/;
const MOST_FILES = 500;
const MOST_BYTES = 20e6;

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

interface NamedPath {
  path: string;
  /** Its first files, of which those nearest the top come first. */
  files: LentFile[];
  /** A login under HOME is copied, so that it can be written to. Anything else is read where it is. */
  isCopied: boolean;
}

function namedPath(path: string, home: string): NamedPath {
  const files: LentFile[] = [];
  let [isCopied, bytes] = [isWithin(path, home), 0];
  const queue = [path];
  for (const source of queue) {
    if (files.length === MOST_FILES) return { path, files, isCopied: false };
    // A link within it could lead anywhere.
    const stats = source === path ? statSync(source) : lstatSync(source);
    if (stats.isDirectory()) queue.push(...pathsIn(source));
    else if (stats.isFile() && bytes + stats.size <= MOST_BYTES) {
      bytes += stats.size;
      files.push({ source, path: relative(home, source), read: () => readFileSync(source) });
    } else isCopied = false;
  }
  return { path, files, isCopied };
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
  const named = settings.generatorPaths.map((path) => namedPath(path, home));
  const files = [
    ...found.filter(({ path }) => basename(path) !== '.env'),
    ...named.flatMap(({ files, isCopied }) => (isCopied ? files : [])),
  ];
  const secretsOf = (file: LentFile): string[] => orElse(() => credentialsIn(String(file.read())), []);
  const inSettings = entriesWhere(variables, (name) => found.some((file) => file.variables?.includes(name)));
  const names = [
    ...Object.keys(inSettings),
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
      ...named.filter(({ isCopied }) => !isCopied).map(({ path }) => path),
      ...Object.values(entriesWhere(variables, (name) => NAMES_FILE.test(name))),
    ],
    secrets: [
      ...new Set([...secretsIn(variables), ...Object.values(inSettings)]),
      ...[...found, ...named.flatMap(({ files }) => files)].flatMap(secretsOf),
    ],
    description: names.length > 0 ? `its login (${listSome([...new Set(names)])})` : 'no login that sreview could find',
  };
}
