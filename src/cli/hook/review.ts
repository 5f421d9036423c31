import type { Change } from '../../change/change.ts';
import { UsageError } from '../../core/errors.ts';
import type { Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import type { Settings } from '../../rules/settings.ts';
import { newRunId } from '../../store/runs.ts';
import { type Configuration, configure, type Occasion } from '../wiring/configure.ts';
import type { Flags } from '../wiring/flags.ts';
import { keepReviewRun, type Reviewing, reportOfFault, requestFor, reviewAndKeep } from '../wiring/reviewing.ts';
import { openServices } from '../wiring/services.ts';
import type { Session } from '../wiring/session.ts';
import { findEarlierPass } from './earlier-pass.ts';

const DEFAULT_SECONDS = 180;
/** The name by which `hook.checks` asks for the web app to be started. */
const APP = 'app';

/** Throws where `hook.checks` names something that is no check. */
export function withHookChecks(settings: Settings): Settings {
  const names = settings.hook.checks;
  if (!names) return settings;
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
  return { ...settings, checks, app: names.includes(APP) ? settings.app : {} };
}

/** The settings that govern a change, narrowed for a hook. Starts the hook's time limit. */
export async function configureHook(session: Session, flags: Flags, occasion: Occasion): Promise<Configuration> {
  const configuration = await configure(session, flags, occasion);
  if (flags.timeout === undefined)
    session.limitTime(
      configuration.settings.hook.timeout ?? DEFAULT_SECONDS,
      'SREVIEW_TIMEOUT, or "hook.timeout" in sreview.json',
    );
  return flags.test.length > 0 ? configuration : { ...configuration, settings: withHookChecks(configuration.settings) };
}

/** Reviews the change and stores the run, unless a stored pass stands for it. */
export async function reviewForHook(
  change: Change,
  { session, flags, configuration }: Omit<Reviewing, 'services'>,
): Promise<{ report: Report; reused: boolean }> {
  const id = newRunId();
  let report: Report;
  try {
    const services = await openServices(session, flags, configuration.settings);
    const reviewing = { session, flags, configuration, services };
    const request = await requestFor(id, change, reviewing);
    const earlier = await findEarlierPass(request, reviewing);
    if (earlier) return { report: earlier, reused: true };
    session.terminal.note(`sreview is reviewing ${change.description} (${count(change.files.length, 'file')}).`);
    ({ report } = await reviewAndKeep(request, 1, reviewing));
  } catch (error) {
    report = reportOfFault(id, change, error, session);
  }
  return { report: keepReviewRun(report, change, session).report, reused: false };
}
