import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Change } from '../change/change.ts';
import { type Env, homeOf } from '../core/environment.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { readNamedFile } from '../core/files.ts';
import type { Progress } from '../core/progress.ts';
import { prompt } from '../core/prompts.ts';
import { plainText } from '../core/text.ts';
import { decryptedPaths } from '../git/filters.ts';
import type { Project, Repository } from '../git/types.ts';
import { type Document, readListedDocuments, readNamedDocuments } from './criteria.ts';
import { DISMISSALS_FILE, type Dismissal, parseDismissals } from './dismissals.ts';
import { mergeLayers, ProjectConfig, resolveSettings, UserConfig, withAbsolutePaths } from './layers.ts';
import { parseJsonFile } from './parse.ts';
import { withoutForeignModels } from './repository-models.ts';
import { RuleFiles } from './rule-files.ts';
import { CONFIG_FILE, Settings, type SettingsLayer } from './settings.ts';

/** Who asked for the review, which decides whose edits to the rules count. */
export type Trust = 'person' | 'ci' | 'push' | 'agent';

export const isHook = (trust: Trust): boolean => trust === 'push' || trust === 'agent';

export interface RuleContext {
  change: Change | null;
  trust: Trust;
  /** The change is on another branch, whose own rule files govern it instead of the working tree's. */
  elsewhere?: boolean;
  /** A command's own defaults. */
  defaults?: SettingsLayer;
}

interface RuleReader {
  cwd: string;
  env: Env;
  project: Project | null;
  progress: Progress;
  /** From flags, variables or a library's caller, with absolute paths. */
  given: SettingsLayer;
}

export interface Policy extends Pick<Settings, 'failOn' | 'requireProof' | 'minScore'> {
  dismissals: Dismissal[];
}

/** All that governs one change. */
export interface Rules {
  readonly trust: Trust;
  readonly ruleFiles: RuleFiles;
  readonly settings: Settings;
  readonly policy: Policy;
  /** Those that the user named. The ones that govern the changed files are found later. */
  readonly criteria: Document[];
  readonly requirements: Document[];
}

/** The name by which `hook.checks` asks for the web app to be started. */
const APP = 'app';

export function userConfigPath(env: Env): string {
  return join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'sreview', 'config.json');
}

/** The user's own settings for one repository, which git never commits. */
export const repositoryConfigPath = ({ commonDir }: Repository): string => join(commonDir, 'sreview', 'config.json');

/** The user's global settings, and over them those for this repository, whose paths start from its root. */
function readUserConfig({ env, project }: RuleReader): SettingsLayer {
  const read = (file: string, folder: string): SettingsLayer =>
    existsSync(file)
      ? withAbsolutePaths(parseJsonFile(readNamedFile(file, 'your own config'), file, UserConfig), folder, env)
      : {};
  const global = read(userConfigPath(env), dirname(userConfigPath(env)));
  return project
    ? mergeLayers(global, read(repositoryConfigPath(project.repository), project.repository.root))
    : global;
}

/** A repository may not choose the provider, so it is known before the change is. */
export const chosenProvider = (reader: RuleReader): Settings['provider'] =>
  reader.given.provider ?? readUserConfig(reader).provider ?? Settings.shape.provider.parse(undefined);

async function ruleFilesFor(
  { project, cwd }: RuleReader,
  { change, trust, elsewhere }: RuleContext,
): Promise<RuleFiles> {
  const changed = !change || (change.uncommitted && trust === 'person') ? [] : change.files;
  // A diff that fits nowhere in the repository has no base, so HEAD is used instead.
  const before = change?.revisions?.base ?? (change && (await project?.trees.ofCommit('HEAD').catch(() => null)));
  return new RuleFiles({
    root: project?.repository.root ?? cwd,
    changed,
    encrypted: project ? await decryptedPaths(project.repository) : [],
    before: before && project ? project.trees.files(before) : null,
    after: change?.revisions && project ? project.trees.files(change.revisions.head) : null,
    current: project ? async () => project.trees.files(await project.trees.ofWorkingTree()) : undefined,
    workingTree: trust === 'agent' || elsewhere ? 'ignored' : trust === 'push' ? 'fills-gaps' : 'governs',
  });
}

/** Whoever pushes may use their newest dismissals, since the report names each one that is used. */
async function readDismissals(reader: RuleReader, ruleFiles: RuleFiles, context: RuleContext): Promise<Buffer | null> {
  const { change, trust, elsewhere } = context;
  if (trust !== 'push') return ruleFiles.read(DISMISSALS_FILE);
  const pushed = elsewhere && change?.revisions && reader.project?.trees.files(change.revisions.head);
  return (pushed || (await ruleFilesFor(reader, { change: null, trust }))).read(DISMISSALS_FILE);
}

/**
 * The checks of a config that a push adds, which can only make its review stricter. Other callers do not run them: in
 * CI they would be a stranger's commands, and in an agent's hook a model's.
 */
async function addedChecks(ruleFiles: RuleFiles, user: SettingsLayer, progress: Progress): Promise<SettingsLayer> {
  const bytes = await ruleFiles.readAdded(CONFIG_FILE);
  if (!bytes) return {};
  try {
    const { checks = {}, build, oldFailures, hook } = parseJsonFile(bytes, CONFIG_FILE, ProjectConfig);
    const chosen = Object.entries(checks).filter(([name]) => hook?.checks?.includes(name) ?? true);
    return { build, oldFailures, checks: { ...Object.fromEntries(chosen), ...user.checks } };
  } catch (error) {
    // Adding a broken file must not be a way to cancel the review.
    progress.warn(`${messageOf(error)} Its checks are not run.`);
    return {};
  }
}

/** The settings with only the checks that `hook.checks` names. Checks given for this run are all kept. */
export function withHookChecks(settings: Settings, given: SettingsLayer): Settings {
  const names = settings.hook.checks;
  if (!names || given.checks) return settings;
  const known = [...Object.keys(settings.checks), ...(settings.app.start ? [APP] : [])];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) {
    throw new UsageError(
      'invalid-config',
      `"hook.checks" names "${unknown}", which is not a check.`,
      known.length > 0 ? `The checks are: ${known.join(', ')}.` : 'Add it to "checks" in sreview.json.',
    );
  }
  const checks = Object.fromEntries(Object.entries(settings.checks).filter(([name]) => names.includes(name)));
  return { ...settings, checks, app: names.includes(APP) ? settings.app : { timeout: settings.app.timeout } };
}

export async function loadRules(reader: RuleReader, context: RuleContext): Promise<Rules> {
  const { given, progress } = reader;
  const { trust, defaults = {} } = context;
  const ruleFiles = await ruleFilesFor(reader, context);
  const name = given.config ? (ruleFiles.pathInRepository(given.config) ?? given.config) : CONFIG_FILE;
  const bytes = given.config ? await ruleFiles.readNamed(given.config, '--config') : await ruleFiles.read(name);
  const project = bytes ? parseJsonFile(bytes, name, ProjectConfig) : {};
  const user = readUserConfig(reader);
  const added = !bytes && trust === 'push' ? await addedChecks(ruleFiles, user, progress) : {};
  const settings = resolveSettings([defaults, user, withoutForeignModels(project, user, given), added, given]);

  const dismissals = [
    ...parseDismissals(await readDismissals(reader, ruleFiles, context)),
    ...settings.dismiss
      .flatMap((ids) => ids.split(/[\s,]+/))
      .map((id) => ({ id, reason: 'Dismissed with --dismiss.' })),
  ];
  const { failOn, requireProof, minScore } = settings;
  const focus = plainText(settings.focus.join('\n'));
  return {
    trust,
    ruleFiles,
    settings: isHook(trust) ? withHookChecks(settings, given) : settings,
    policy: { failOn, requireProof, minScore, dismissals },
    criteria: [
      ...(await readNamedDocuments(ruleFiles, user.criteria ?? [], '"criteria" in your own config')),
      ...(await readListedDocuments(ruleFiles, project.criteria ?? [], name)),
      ...(await readNamedDocuments(ruleFiles, given.criteria ?? [], '--criteria')),
      ...(focus ? [{ name: prompt('review/aim#focus'), text: focus }] : []),
    ],
    requirements: await readNamedDocuments(ruleFiles, settings.requirements, '--requirements'),
  };
}
