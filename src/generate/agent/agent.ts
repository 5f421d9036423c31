// Runs the user's own agent once: a shell command in a copy, with its brief on stdin.

import { join } from 'node:path';
import { type Env, INSIDE_GENERATOR } from '../../core/environment.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { findProgram } from '../../core/paths.ts';
import type { Progress } from '../../core/progress.ts';
import { describeCost, NO_USAGE, type Usage } from '../../core/report.ts';
import { clip, plainText, printable, shellQuote, squeeze } from '../../core/text.ts';
import type { Project } from '../../git/types.ts';
import type { Models } from '../../model/models.ts';
import type { Fault } from '../../model/types.ts';
import type { Settings, SettingsLayer } from '../../rules/settings.ts';
import type { CommandResult, Copy } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { writePrivately } from '../../store/files.ts';
import { type AgentClient, CLIENTS, ResultLine } from './clients.ts';
import { type AgentLogin, findLogin } from './login.ts';
import { credentialsIn, readLentFile, saveRefreshedTokens } from './tokens.ts';
import { AgentTranscript } from './transcript.ts';

/** With less than this left, in USD, an agent could not make one request. */
const LEAST_BUDGET = 0.01;
const TOKEN_POLL_MS = 1000;
const ERROR_LINES = 12;
const ERROR_CHARACTERS = 1500;
const ACTION_CHARACTERS = 200;

/** What running an agent needs of a use case's context. */
export interface AgentContext {
  readonly settings: Settings;
  readonly given: SettingsLayer;
  readonly env: Env;
  readonly project: Project | null;
  readonly models: Models;
  readonly masker: Masker;
  readonly progress: Progress;
}

export interface OwnAgent {
  name: string;
  /** Null for the user's own command. */
  client: AgentClient | null;
  /** A shell command, to which a client's arguments are added. */
  command: string;
  login: AgentLogin;
}

export interface AgentOutcome {
  /** Its last message, masked and fit to print. */
  message: string;
  usage: Usage;
  fault: Fault | null;
}

/** The agent that the settings name. Throws a UsageError if it cannot be started. */
export function findAgent({ settings, given, env, project, masker, progress }: AgentContext): OwnAgent {
  const { generator, generatorCommand } = settings;
  if (generatorCommand && generator !== 'builtin')
    throw new UsageError('invalid-option', '--generator and --generator-command each name an agent.', 'Give only one.');
  const client = generator === 'builtin' ? null : CLIENTS[generator];
  const program = client && findProgram(generator, env);
  if (client && !program) {
    throw new UsageError(
      'provider-unusable',
      `There is no \`${generator}\` on PATH, so it cannot be the generator.`,
      `Install it with \`npm install -g ${client.install}\`. ${client.signIn}`,
    );
  }
  if (given.generatorProvider) progress.warn('--generator-provider does nothing here: an agent has its own login.');
  if (given.generatorModel && !client)
    progress.warn('--generator-model does nothing here. Name the model in --generator-command.');
  const login = findLogin(client, { settings, env, repository: project?.repository ?? null });
  masker.addKnown(login.secrets);
  return {
    name: program ? generator : 'The agent',
    client,
    command: program ? shellQuote(program) : (generatorCommand ?? ''),
    login,
  };
}

/** Copies the login into the agent's HOME. Gives a function that saves the tokens which have been refreshed since. */
function lendLogin({ files }: AgentLogin, home: string, { masker, progress }: AgentContext): () => void {
  const lent = files.map(({ source, path, read }) => {
    const bytes = read();
    writePrivately(join(home, path), bytes, 0o700);
    return { source, path, text: String(bytes), seen: String(bytes) };
  });
  const logins = lent.filter(({ text }) => credentialsIn(text).length > 0);
  for (const { text } of logins) masker.addKnown(credentialsIn(text));
  return () => {
    for (const file of logins) {
      const now = readLentFile(home, file.path);
      if (now === file.seen) continue;
      file.seen = now;
      masker.addKnown(credentialsIn(now));
      try {
        file.text = saveRefreshedTokens(file.source, file.text, now);
      } catch (error) {
        progress.warn(`A refreshed token could not be saved, so you may have to sign in again: ${messageOf(error)}`);
      }
    }
  };
}

const overBudget = ({ maxCost }: Settings): Fault => ({
  kind: 'budget',
  message: `The cap of $${maxCost.toFixed(2)} leaves the agent too little. Raise --max-cost, or work on a smaller change.`,
});

interface AgentFailure {
  result: CommandResult;
  said: string;
  /** Why it was still asking its model again. */
  retry: string | null;
  seconds: number;
}

function faultOf(agent: OwnAgent, { result, said, retry, seconds }: AgentFailure): Fault {
  const { name, client, login } = agent;
  const quoted = said ? ` It said: ${said}\n` : ' ';
  if (result.obstacle) return { kind: 'service', message: `${name} did not end. ${result.obstacle}` };
  const lend = 'Name any variable or file that its login needs with --generator-env or --generator-path.';
  const aboutLogin = [`It had ${login.description}. If that is the fault:`, client?.signIn ?? [], lend]
    .flat()
    .join(' ');
  if (result.timedOut && retry)
    return { kind: 'service', message: `${name} was still retrying after ${seconds} s, on ${retry}. ${aboutLogin}` };
  if (result.timedOut)
    return {
      kind: 'time',
      message: `${name} was stopped after ${seconds} s.${quoted}If it needs longer, raise --generator-timeout.`,
    };
  const ending = result.exitCode
    ? `exited with ${result.exitCode}`
    : result.exitCode === 0
      ? 'failed'
      : 'was killed, or could not start';
  const remedy =
    result.exitCode === 126 || result.exitCode === 127
      ? 'A program is missing: the sandbox has only the project, the folders on PATH, and any --generator-path.'
      : aboutLogin;
  return { kind: 'service', message: `${name} ${ending}.${quoted}${remedy}` };
}

/** `copy` must be new, since its HOME is written to. Rejects only if the run is interrupted or out of time. */
export async function runAgent(
  agent: OwnAgent,
  copy: Copy,
  { input, seconds }: { input: string; seconds: number },
  context: AgentContext,
): Promise<AgentOutcome> {
  const { settings, given, models, masker, progress } = context;
  const { client, login } = agent;
  const dollars = models.budget.left();
  if (dollars < LEAST_BUDGET) return { message: '', usage: NO_USAGE, fault: overBudget(settings) };
  const isConfined = settings.sandbox.mode !== 'none';
  const { args = [], env } = client?.start({ isConfined, dollars, env: context.env }) ?? {};
  // A config's `generatorModel` is for the built-in generator, and may be another vendor's.
  if (client && given.generatorModel) args.push(`--model=${given.generatorModel}`);
  // Masked before it is cut, since a part of a secret would not be recognised.
  const shown = async (text: string): Promise<string> => (await masker.mask(printable(plainText(text)))).trim();
  const saveTokens = lendLogin(login, copy.home, context);
  let reported = Promise.resolve();
  const transcript = new AgentTranscript(client?.events ?? ResultLine, (action) => {
    reported = reported.then(async () => progress.activity(squeeze(await shown(action)).slice(0, ACTION_CHARACTERS)));
  });
  // Polled, so that a kill loses no token, and the user's other sessions get it in time.
  const poll = setInterval(saveTokens, TOKEN_POLL_MS);
  let result: CommandResult;
  try {
    result = await copy.run([agent.command, ...args.map(shellQuote)].join(' '), {
      timeoutMs: seconds * 1000,
      input,
      env: { ...env, ...login.env, [INSIDE_GENERATOR]: '1' },
      readable: login.readable,
      onOutput: (bytes) => transcript.add(bytes),
    });
  } finally {
    clearInterval(poll);
    saveTokens();
    transcript.endLine();
    models.budget.record(transcript.usage);
    progress.cost(describeCost(models.budget.usage()));
    await reported;
  }

  const { usage, error, isOverBudget } = transcript;
  const printed = client ? result.output.replace(/^\{".*\n?/gm, '') : result.output;
  const message = await shown(transcript.message ?? (client ? '' : printed));
  if (isOverBudget) return { message, usage, fault: overBudget(settings) };
  if (result.exitCode === 0 && error === null) return { message, usage, fault: null };
  const said = clip((await shown(error ?? printed)).split('\n').slice(-ERROR_LINES).join('\n'), ERROR_CHARACTERS);
  const retry = transcript.retry && (await shown(transcript.retry));
  return { message, usage, fault: faultOf(agent, { result, said, retry, seconds }) };
}
