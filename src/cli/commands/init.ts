import { once } from 'node:events';
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { requireProject } from '../../app/call.ts';
import { installPrePush, prePushStatus } from '../../app/hooks/pre-push.ts';
import { detectChecks } from '../../checks/commands/detect.ts';
import { readNamedFile, replaceFile } from '../../core/files.ts';
import type { Project } from '../../git/types.ts';
import {
  type Addition,
  locateConfig,
  refreshSchemaCopy,
  SCHEMA_COPY,
  schemaLinkFor,
  withAdditions,
} from '../../rules/config-file.ts';
import { ProjectConfig } from '../../rules/layers.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { CONFIG_FILE, type SettingsLayer } from '../../rules/settings.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';

const InitFlags = z.object({ yes: z.boolean().default(false), hook: z.boolean().default(true) });
type InitFlags = z.infer<typeof InitFlags>;

/** Null where nobody is to be asked. */
type Ask = ((question: string) => Promise<boolean>) | null;

const say = (text: string): void => print(`${inert(text)}\n`);

function askerFor({ progress: terminal, signal }: TerminalCall, { yes }: InitFlags): Ask {
  if (yes || !terminal.canAsk) return null;
  return async (question) => {
    const answer = await Promise.race([terminal.confirm(question, true), once(signal, 'abort')]);
    signal.throwIfAborted();
    return answer === true;
  };
}

async function chooseChecks({ trees }: Project, config: SettingsLayer, ask: Ask): Promise<Addition[]> {
  if (config.checks && Object.keys(config.checks).length > 0) {
    say(`Keeping the checks in ${CONFIG_FILE}: ${Object.keys(config.checks).join(', ')}.`);
    return [];
  }
  const checks = await detectChecks(trees.files(await trees.ofWorkingTree()));
  const found = Object.entries(checks);
  if (found.length === 0) {
    say(`No checks were found. Add yours to ${CONFIG_FILE}, such as "checks": { "test": "make test" }.`);
    return [];
  }
  say(['Found these checks:', ...found.map(([name, command]) => `  ${name}: ${command}`)].join('\n'));
  if (ask && !(await ask('Run them in every review?'))) return [];
  return found.map(([name, command]) => [['checks', name], command]);
}

async function chooseOnIncomplete(config: SettingsLayer, ask: Ask): Promise<Addition[]> {
  if (!ask || config.hook?.onIncomplete) return [];
  const blocks = await ask('Should a push stop when the review cannot be finished, or there is no key?');
  return [[['hook', 'onIncomplete'], blocks ? 'block' : 'warn']];
}

/** Every question comes before the first write, so that Ctrl-C leaves nothing half done. */
async function initialise(call: TerminalCall, flags: InitFlags): Promise<number> {
  const project = requireProject(call);
  const { repository } = project;
  const ask = askerFor(call, flags);
  const file = locateConfig(repository.root);
  const original = existsSync(file) ? readNamedFile(file, 'the config') : null;
  const config = original ? parseJsonFile(original, CONFIG_FILE, ProjectConfig) : {};
  const link = config.$schema ?? schemaLinkFor(repository.root);

  const additions: Addition[] = config.$schema === undefined ? [[['$schema'], link]] : [];
  additions.push(...(await chooseChecks(project, config, ask)));
  const hook = await prePushStatus(repository);
  const installs = flags.hook && !hook.installed && (ask ? await ask('Review each push, with a git hook?') : flags.yes);
  if (installs || hook.installed) additions.push(...(await chooseOnIncomplete(config, ask)));

  if (link === SCHEMA_COPY && refreshSchemaCopy(repository.root)) {
    say(`Wrote ${SCHEMA_COPY.slice(2)}, from which editors complete and check ${CONFIG_FILE}. Commit both.`);
  }
  if (additions.length > 0) {
    replaceFile(file, withAdditions(original ?? Buffer.alloc(0), additions));
    const keys = new Set(additions.map(([[key]]) => `"${key}"`));
    say(original ? `Added ${[...keys].join(', ')} to ${CONFIG_FILE}.` : `Wrote ${CONFIG_FILE}.`);
  } else say(`${CONFIG_FILE} is left as it is.`);

  if (installs) say(await installPrePush(repository));
  else say(hook.installed ? hook.detail : 'To review each push, run `sreview hook install`.');
  say('Next, `sreview doctor` tries it all.');
  return EXIT.pass;
}

export const run: Handler = (_args, options) => withTerminal({}, (call) => initialise(call, InitFlags.parse(options)));
