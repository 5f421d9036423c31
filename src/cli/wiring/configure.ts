import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { Change } from '../../change/change.ts';
import { checkResult } from '../../checks/commands/runner.ts';
import { messageOf } from '../../core/errors.ts';
import { readNamedFile } from '../../core/files.ts';
import type { CheckResult } from '../../core/report.ts';
import { readDocument } from '../../core/text.ts';
import type { Policy } from '../../review/verdict.ts';
import { type Document, readListedDocuments, readNamedDocuments } from '../../rules/criteria.ts';
import { DISMISSALS_FILE, parseDismissals } from '../../rules/dismissals.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { RuleFiles } from '../../rules/rule-files.ts';
import { CONFIG_FILE, ProjectConfig, UserConfig } from '../../rules/schema.ts';
import { resolveSettings, type Settings } from '../../rules/settings.ts';
import type { Masker } from '../../secrets/masker.ts';
import { presentOutput } from '../../tools/command-output.ts';
import { configOf, type Flags } from './flags.ts';
import type { Session } from './session.ts';

/** Who started the command, which decides whose edits to the rules count. */
export type Caller = 'person' | 'ci' | 'push' | 'agent';

export interface Occasion {
  change: Change | null;
  caller: Caller;
  /** The change is on another branch, whose own rule files govern it instead of the working tree's. */
  elsewhere?: boolean | undefined;
}

export interface Configuration {
  rules: RuleFiles;
  settings: Settings;
  policy: Policy;
  /** Those that the user named. The ones that govern the changed files are found later. */
  criteria: Document[];
  requirements: Document[];
}

export function defaultCaller(): Caller {
  return /^(|0|false)$/i.test(process.env.CI ?? '') ? 'person' : 'ci';
}

export function userConfigPath(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'sreview', 'config.json');
}

function readUserConfig(): UserConfig {
  const file = userConfigPath();
  if (!existsSync(file)) return {};
  const config = parseJsonFile(readNamedFile(file, 'your own config'), file, UserConfig);
  const absolute = (path: string): string => resolve(dirname(file), path.replace(/^~(?=\/|$)/, homedir()));
  const { paths, envFile } = config.sandbox ?? {};
  const sandbox = { ...config.sandbox, paths: paths?.map(absolute), envFile: envFile && absolute(envFile) };
  return { ...config, criteria: config.criteria?.map(absolute), sandbox };
}

async function rulesFor({ project }: Session, { change, caller, elsewhere }: Occasion): Promise<RuleFiles> {
  const changed = !change || (change.uncommitted && caller === 'person') ? [] : change.files;
  // A diff that fits nowhere has no known "before", and HEAD is the nearest thing.
  const before = change?.revisions?.base ?? (change && (await project?.trees.ofCommit('HEAD').catch(() => null)));
  return new RuleFiles({
    root: project?.repository.root ?? process.cwd(),
    changed,
    before: before && project ? project.trees.files(before) : null,
    after: change?.revisions && project ? project.trees.files(change.revisions.head) : null,
    workingTree: caller === 'agent' || elsewhere ? 'ignored' : caller === 'push' ? 'fills-gaps' : 'governs',
  });
}

/** Whoever pushes may use their newest dismissals, since the report names each one that is used. */
async function readDismissals(
  session: Session,
  rules: RuleFiles,
  { change, caller, elsewhere }: Occasion,
): Promise<Buffer | null> {
  if (caller !== 'push') return rules.read(DISMISSALS_FILE);
  const pushed = elsewhere && change?.revisions && session.project?.trees.files(change.revisions.head);
  return (pushed || (await rulesFor(session, { change: null, caller }))).read(DISMISSALS_FILE);
}

/**
 * The checks of a config that the change adds, beside the user's own, which only tightens the review. For a push alone:
 * in CI they would be a stranger's commands, and in an agent's hook a model's.
 */
async function addedChecks(session: Session, rules: RuleFiles, caller: Caller, user: UserConfig): Promise<UserConfig> {
  const bytes = caller === 'push' ? await rules.readAdded(CONFIG_FILE) : null;
  if (!bytes) return {};
  try {
    const { checks = {}, hook } = parseJsonFile(bytes, CONFIG_FILE, ProjectConfig);
    const chosen = Object.entries(checks).filter(([name]) => hook?.checks?.includes(name) ?? true);
    return { checks: { ...Object.fromEntries(chosen), ...user.checks } };
  } catch (error) {
    // Adding a broken file must not be a way to call the review off.
    session.terminal.warn(`${messageOf(error)} Its checks are not run.`);
    return {};
  }
}

/** Reads the settings and rules that govern a change. `defaults` are the command's own. */
export async function configure(
  session: Session,
  flags: Flags,
  { defaults = {}, ...occasion }: Occasion & { defaults?: UserConfig },
): Promise<Configuration> {
  const rules = await rulesFor(session, occasion);
  const bytes = flags.config ? await rules.readNamed(flags.config, '--config') : await rules.read(CONFIG_FILE);
  const project = bytes ? parseJsonFile(bytes, flags.config ?? CONFIG_FILE, ProjectConfig) : {};
  const user = readUserConfig();
  const added = bytes ? {} : await addedChecks(session, rules, occasion.caller, user);
  const settings = resolveSettings([defaults, user, project, added, configOf(flags)]);
  session.limitTime(settings.timeout);

  const dismissals = [
    ...parseDismissals(await readDismissals(session, rules, occasion)),
    ...flags.dismiss.flatMap((ids) => ids.split(/[\s,]+/)).map((id) => ({ id, reason: 'Dismissed with --dismiss.' })),
  ];
  const { failOn, requireProof, minScore = 0 } = settings;
  return {
    rules,
    settings,
    policy: { failOn, requireProof, minScore, dismissals },
    criteria: [
      ...(await readNamedDocuments(rules, user.criteria ?? [], '"criteria" in your own config')),
      ...(await readListedDocuments(rules, project.criteria ?? [], flags.config ?? CONFIG_FILE)),
      ...(await readNamedDocuments(rules, flags.criteria, '--criteria')),
    ],
    requirements: await readNamedDocuments(rules, flags.requirements, '--requirements'),
  };
}

export function readTestOutput(files: string[], masker: Masker): Promise<CheckResult[]> {
  const results = files.map(async (file) => {
    const output = readDocument(readNamedFile(file, '--test-output'));
    const shown = await presentOutput({ exitCode: null, output, timedOut: false }, 0, masker);
    return checkResult({ name: basename(file), command: '', status: 'supplied', output: shown });
  });
  return Promise.all(results);
}
