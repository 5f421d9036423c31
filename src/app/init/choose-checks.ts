import { type Check, isTestCheck } from '../../checks/commands/check.ts';
import type { CheckRunner } from '../../checks/commands/runner.ts';
import type { Proposal } from '../../checks/detect/propose.ts';
import type { Execution } from '../../checks/probes/probe.ts';
import { isGreen } from '../../core/report.ts';
import type { TreeId } from '../../git/types.ts';
import type { GitView } from '../../sandbox/types.ts';
import { type CheckTrial, tryCheck } from '../check-trial.ts';
import { type Context, openExecution } from '../context.ts';

/** The checks that were run, and what is to be written of them. */
export interface ChosenChecks {
  /** Null where the checks need none. */
  build: CheckTrial | null;
  kept: CheckTrial[];
  /** Those that could not start. */
  dropped: CheckTrial[];
  /** Builds that might have helped, and that failed. */
  failedBuilds: CheckTrial[];
  /** It has the results of those that are kept. */
  runner: CheckRunner;
}

/** The share of a hook's time limit that its checks may take. The model needs the rest. */
const HOOK_SHARE = 1 / 3;

const cannotStart = ({ result, cause }: CheckTrial): boolean =>
  cause ? cause.kind === 'not-installed' : result.status === 'not-run' && result.exitCode !== null;

/** Higher is better. Excused tests may be failing for want of a build, so a plain pass beats them. */
function rank(trial: CheckTrial): number {
  if (isGreen(trial.result) && !trial.cause) return trial.result.status === 'passed' ? 4 : 3;
  return cannotStart(trial) ? 0 : trial.cause ? 1 : 2;
}

/** The first command that starts and lacks nothing, or else the best. */
async function tryProposal(
  { commands, preparations: _, ...scope }: Proposal,
  tree: TreeId,
  execution: Execution,
): Promise<CheckTrial> {
  const trials: CheckTrial[] = [];
  for (const command of commands) {
    const trial = await tryCheck({ ...scope, command }, tree, execution);
    if (rank(trial) >= 2) return trial;
    trials.push(trial);
  }
  // The last is the plainest, and so says best what is missing.
  return trials.find((trial) => !cannotStart(trial)) ?? (trials.at(-1) as CheckTrial);
}

/** Runs each proposed check in the sandbox. Where one is red, it tries what the project has that might prepare for it. */
export async function chooseChecks(
  proposals: Proposal[],
  tree: TreeId,
  context: Context,
  view?: GitView,
): Promise<ChosenChecks> {
  const given = context.settings.build;
  const openWith = async (build: string | undefined): Promise<Execution> =>
    (await openExecution({ ...context, settings: { ...context.settings, build } }, view)).execution as Execution;
  const builds = new Map<string, { build: CheckTrial; execution: Execution }>();
  const buildWith = async (command: string): Promise<{ build: CheckTrial; execution: Execution }> => {
    const known = builds.get(command);
    if (known) return known;
    const execution = await openWith(command);
    const made = { execution, build: await tryCheck({ kind: 'build', name: 'build', command }, tree, execution) };
    builds.set(command, made);
    return made;
  };

  let chosen = given ? await buildWith(given) : { build: null, execution: await openWith(undefined) };
  let steps: string[] = [];
  const trials = new Map<Proposal, { trial: CheckTrial; execution: Execution }>();
  const trialOf = async (proposal: Proposal): Promise<CheckTrial> => {
    const { execution } = chosen;
    const known = trials.get(proposal);
    const trial = known?.execution === execution ? known.trial : await tryProposal(proposal, tree, execution);
    trials.set(proposal, { trial, execution });
    return trial;
  };

  for (const proposal of given ? [] : proposals) {
    const { envFiles, builds: own } = proposal.preparations;
    const options = [envFiles, own, ...(envFiles.length > 0 && own.length > 0 ? [[...envFiles, ...own]] : [])];
    for (const more of options) {
      const before = await trialOf(proposal);
      const wanted = [...new Set([...steps, ...more])];
      if (before.result.status === 'passed' || cannotStart(before) || wanted.length === steps.length) continue;
      const candidate = await buildWith(wanted.join(' && '));
      const trial = isGreen(candidate.build.result) && (await tryProposal(proposal, tree, candidate.execution));
      if (!trial || rank(trial) <= rank(before)) continue;
      [chosen, steps] = [candidate, wanted];
      trials.set(proposal, { trial, execution: candidate.execution });
    }
  }
  // What ran before the last step was added to the build runs again, so that all is proven as it will be written.
  const all: CheckTrial[] = [];
  for (const proposal of proposals) all.push(await trialOf(proposal));
  return {
    build: chosen.build,
    kept: all.filter((trial) => !cannotStart(trial)),
    dropped: all.filter(cannotStart),
    failedBuilds: [...builds.values()].map(({ build }) => build).filter(({ result }) => !isGreen(result)),
    runner: chosen.execution.checks,
  };
}

/** The checks that together leave a hook time for the model: tests before the others, then the quickest. */
export function quickChecks({ build, kept }: ChosenChecks, hookSeconds: number): Check[] {
  let left = hookSeconds * HOOK_SHARE - (build?.seconds ?? 0);
  const isTest = ({ check }: CheckTrial): number => Number(isTestCheck(check));
  const quick = new Set<CheckTrial>();
  for (const trial of kept.toSorted((a, b) => isTest(b) - isTest(a) || a.seconds - b.seconds)) {
    if (trial.seconds > left) continue;
    left -= trial.seconds;
    quick.add(trial);
  }
  return kept.filter((trial) => quick.has(trial)).map(({ check }) => check);
}
