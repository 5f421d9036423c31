import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { entryOf } from '../../checks/commands/check.ts';
import { setupWarnings } from '../../checks/commands/setup-warnings.ts';
import { proposeChecks } from '../../checks/detect/propose.ts';
import { readNamedFile, replaceFile } from '../../core/files.ts';
import { commandFromRoot } from '../../core/report.ts';
import type { TreeId } from '../../git/types.ts';
import {
  type Addition,
  indentOf,
  locateConfig,
  SCHEMA_COPY,
  schemaLinkFor,
  staleSchemaCopy,
  withAdditions,
} from '../../rules/config-file.ts';
import { ProjectConfig } from '../../rules/layers.ts';
import { loadRules } from '../../rules/load.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { CONFIG_FILE, type Settings, type SettingsLayer } from '../../rules/settings.ts';
import { type Call, requireProject } from '../call.ts';
import { type CheckTrial, remedyFor, tellingLines } from '../check-trial.ts';
import { type Context, openContext } from '../context.ts';
import { installPrePush, prePushStatus } from '../hooks/pre-push.ts';
import { type ChosenChecks, chooseChecks, quickChecks } from './choose-checks.ts';
import { formatted, type NewFile } from './format.ts';

export interface InitRequest {
  yes: boolean;
  hook: boolean;
  /** Null where nobody is to be asked. */
  ask: ((question: string) => Promise<boolean>) | null;
  say(text: string): void;
}

function describeTrial(trial: CheckTrial, ending: string): string {
  const { check, result, seconds } = trial;
  const head = `  ${check.name}: ${commandFromRoot(check)} (${ending}, ${seconds.toFixed(seconds < 10 ? 1 : 0)} s)`;
  if (result.status === 'passed') return head;
  const note = trial.cause ? [] : [result.note ?? []].flat();
  const details =
    result.status === 'excused' && !trial.cause
      ? note
      : [...tellingLines(trial).map((line) => `| ${line}`), ...note, ...remedyFor(trial).split('\n')];
  return [head, ...details.map((line) => `    ${line}`)].join('\n');
}

function describeChoice({ build, kept, dropped, failedBuilds }: ChosenChecks): string {
  const ending = ({ result: { status }, cause }: CheckTrial): string =>
    status === 'passed' ? 'passes' : status === 'excused' && !cause ? 'has old failures, which are excused' : 'FAILS';
  const isAnyRed = kept.some(({ result }) => result.status !== 'passed');
  return [
    ...[build ?? [], kept].flat().map((trial) => describeTrial(trial, ending(trial))),
    ...failedBuilds
      .filter((trial) => isAnyRed && trial !== build)
      .slice(0, 1)
      .map((trial) => describeTrial(trial, 'left out: it fails')),
    ...dropped.map((trial) => describeTrial(trial, 'left out: it cannot start')),
  ].join('\n');
}

async function addChecks(
  context: Context,
  config: SettingsLayer,
  tree: TreeId,
  { ask, say }: InitRequest,
): Promise<Addition[]> {
  if (config.checks && Object.keys(config.checks).length > 0) {
    say(`Keeping the checks in ${CONFIG_FILE}: ${Object.keys(config.checks).join(', ')}.`);
    return [];
  }
  const proposals = await proposeChecks(requireProject(context).trees.files(tree));
  if (proposals.length === 0) {
    say(`No checks were found. Add yours to ${CONFIG_FILE}, such as "checks": { "test": "make test" }.`);
    return [];
  }
  say(`Found these checks: ${proposals.map(({ name }) => name).join(', ')}.`);
  if (ask && !(await ask('Try them now, and run them in every review?'))) return [];

  const settings: Settings = { ...context.settings, oldFailures: config.oldFailures ?? 'excuse' };
  const choice = await chooseChecks(proposals, tree, { ...context, settings });
  say(await context.masker.mask(describeChoice(choice)));
  const { build, kept } = choice;
  if (kept.length === 0) {
    say('No check can start, so reviews will run no tests. Install what they need, and run `sreview init` again.');
    return [];
  }
  const additions = kept.map(({ check }): Addition => [['checks', check.name], entryOf(check)]);
  if (build && !settings.build) additions.unshift([['build'], build.check.command]);
  if (!config.oldFailures) additions.push([['oldFailures'], 'excuse']);
  const quick = quickChecks(choice, settings.hook.timeout).map(({ name }) => name);
  if (quick.length < kept.length && !config.hook?.checks) {
    say(
      quick.length > 0
        ? `Hooks will run only the quick ones: ${quick.join(', ')}.`
        : 'None is quick enough for a hook to run.',
    );
    additions.push([['hook', 'checks'], quick]);
  }
  return additions;
}

/** Writes the config, and installs the hook. Every question comes before the first write, so that Ctrl-C leaves nothing half done. */
export async function initialise(call: Call, request: InitRequest): Promise<void> {
  const { ask, say } = request;
  const project = requireProject(call);
  const { repository, trees } = project;
  const file = locateConfig(repository.root);
  const original = existsSync(file) ? readNamedFile(file, 'the config') : null;
  const config = original ? parseJsonFile(original, CONFIG_FILE, ProjectConfig) : {};
  const rules = await loadRules(call, { change: null, trust: 'person' });
  const context = await openContext(call, { ...rules, settings: { ...rules.settings, app: { timeout: 1 } } }, null);
  const tree = await trees.ofWorkingTree();
  for (const { problem, remedy } of setupWarnings(rules.settings, project)) say(`${problem} ${remedy}`);

  const link = config.$schema ?? schemaLinkFor(repository.root);
  const additions: Addition[] = config.$schema === undefined ? [[['$schema'], link]] : [];
  additions.push(...(await addChecks(context, config, tree, request)));
  const hook = await prePushStatus(repository);
  const installs =
    request.hook && !hook.installed && (ask ? await ask('Review each push, with a git hook?') : request.yes);
  if (ask && (installs || hook.installed) && !config.hook?.onIncomplete) {
    const blocks = await ask('Should a push stop when the review cannot be finished, or there is no key?');
    additions.push([['hook', 'onIncomplete'], blocks ? 'block' : 'warn']);
  }

  const indent = indentOf(original ?? (await trees.files(tree).read('package.json')));
  const schema = link === SCHEMA_COPY ? staleSchemaCopy(repository.root, indent) : null;
  const files: NewFile[] = [
    ...(schema ? [{ path: SCHEMA_COPY.slice(2), content: schema }] : []),
    ...(additions.length > 0 ? [{ path: CONFIG_FILE, content: withAdditions(original, additions, indent) }] : []),
  ];
  const written = context.execution ? await formatted(files, tree, context.execution) : files;
  call.signal.throwIfAborted();
  for (const { path, content } of written)
    replaceFile(path === CONFIG_FILE ? file : join(repository.root, path), content);

  const where = repository.prefix ? " at the repository's root" : '';
  const keys = [...new Set(additions.map(([[key]]) => `"${key}"`))].join(', ');
  if (additions.length === 0) say(`${CONFIG_FILE} is left as it is.`);
  else say(original ? `Added ${keys} to ${CONFIG_FILE}${where}.` : `Wrote ${CONFIG_FILE}${where}.`);
  if (schema) say(`Wrote ${SCHEMA_COPY.slice(2)}, from which editors complete and check ${CONFIG_FILE}. Commit both.`);
  if (installs) say(await installPrePush(repository));
  else say(hook.installed ? hook.detail : 'To review each push, run `sreview hook install`.');
  say('Next, `sreview doctor` tries it all.');
}
