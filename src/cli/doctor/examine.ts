import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../../git/git.ts';
import { HOW_TO_DEEPEN } from '../../git/revisions.ts';
import type { Services } from '../../review/types.ts';
import { discoverCriteria } from '../../rules/criteria.ts';
import { CONFIG_FILE } from '../../rules/schema.ts';
import type { Settings } from '../../rules/settings.ts';
import { probeSandbox } from '../../sandbox/probe.ts';
import { prePushStatus } from '../hook/install.ts';
import { withHookChecks } from '../hook/review.ts';
import { type Configuration, userConfigPath } from '../wiring/configure.ts';
import type { Flags } from '../wiring/flags.ts';
import { openServices } from '../wiring/services.ts';
import type { Project, Session } from '../wiring/session.ts';
import { examineApp, examineChecks } from './checks.ts';
import { type Diagnosis, fail, failureFrom, ok, skip, warn } from './diagnosis.ts';

const OLDEST_GIT = '2.39';

export async function examineGit({ project }: Session): Promise<Diagnosis> {
  const version =
    /\d+(\.\d+)+/.exec(await new Git({ cwd: process.cwd(), inherited: process.env }).text(['version']))?.[0] ?? '0';
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0) {
    return fail('git', `Version ${version} is too old.`, `Install git ${OLDEST_GIT} or later.`);
  }
  if (!project) {
    return warn('git', 'This is no repository, so only a diff can be reviewed.', 'Go to one, or run `git init`.');
  }
  if (await project.repository.history.isShallow()) {
    return warn('git', "This clone is shallow, and may lack a branch's base.", HOW_TO_DEEPEN);
  }
  return ok('git', `Version ${version}`);
}

export async function examineConfig({ project }: Session, flags: Flags, found: Configuration): Promise<Diagnosis> {
  const hasOwn = existsSync(join(project?.repository.root ?? '.', CONFIG_FILE));
  const files = [flags.config ?? (hasOwn ? CONFIG_FILE : []), [userConfigPath()].filter(existsSync)].flat();
  const criteria = [...(await discoverCriteria(found.rules, [])), ...found.criteria].map(({ name }) => name);
  try {
    // --test stands in for the configured checks.
    if (flags.test.length === 0) withHookChecks(found.settings);
  } catch (error) {
    return failureFrom('config', error);
  }
  return ok('config', `${files.join(', ') || 'Defaults'}; criteria: ${['built in', ...criteria].join(', ')}`);
}

export async function examineSandbox(mode: Settings['sandbox']['mode']): Promise<Diagnosis> {
  if (mode === 'none') {
    return warn('sandbox', "Turned off, so a model's commands run with your rights.", 'Pass --sandbox auto.');
  }
  const { sandbox, advice } = await probeSandbox(process.env);
  if (advice === null) return ok('sandbox', `${sandbox} works`);
  return fail('sandbox', 'None works, so checks run unconfined, findings stay unproven and `loop` stops.', advice);
}

export async function examineHook({ repository }: Project): Promise<Diagnosis> {
  const { installed, detail } = await prePushStatus(repository);
  return installed ? ok('hook', detail) : warn('hook', detail, 'Run `sreview hook install`, if you want one.');
}

async function* examineBrowser(session: Session, flags: Flags, settings: Settings): AsyncGenerator<Diagnosis> {
  const { locateBrowser } = await import('../../browser/install.ts');
  let subject = 'browser';
  try {
    yield ok(subject, (await locateBrowser(settings.browser ?? null, process.env)).executable);
    subject = 'app';
    const services = await openServices(session, flags, settings);
    if (services.trees) yield* await examineApp(services, await services.trees.ofWorkingTree());
  } catch (error) {
    yield failureFrom(subject, error);
  }
}

/** `services` has no app, so that a missing browser does not keep the checks from being tried. */
export async function* examineProject(
  session: Session,
  flags: Flags,
  settings: Settings,
  services: Services,
): AsyncGenerator<Diagnosis> {
  if (!services.trees) yield skip('checks', 'Needs a repository');
  else if (!flags.exec) yield skip('checks', 'Left out by --no-exec');
  else yield* examineChecks(services, await services.trees.ofWorkingTree());
  if (settings.app.start || settings.app.url) yield* examineBrowser(session, flags, settings);
}
