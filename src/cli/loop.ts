import * as z from 'zod';
import { maskChange } from '../change/mask.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { isGreen } from '../core/report.ts';
import { patchOf } from '../core/run.ts';
import type { GeneratorSetup } from '../generate/generator.ts';
import { checkBranchName } from '../git/deliver.ts';
import type { TreeId } from '../git/types.ts';
import { endingOf, type LoopEnding, type LoopPosition, reviewRound, runRounds, type Steps } from '../loop/loop.ts';
import { resumePosition } from '../loop/resume.ts';
import { previewReview } from '../review/preview.ts';
import { LOOP_DEFAULTS } from '../rules/settings.ts';
import { exitCodeOf, unlessUndelivered } from './exit-codes.ts';
import { destinationsOf, emit } from './io/output.ts';
import { emitPreview } from './io/preview.ts';
import { LoopFlags, type Opening, openNew, openStored } from './loop/opening.ts';
import { loopSteps, roundRequest } from './loop/steps.ts';
import type { Handler } from './program.ts';
import { configure, defaultCaller } from './wiring/configure.ts';
import {
  assignmentFor,
  briefFor,
  detectChecksIfNone,
  openGenerator,
  preflight,
  previewBrief,
  refuseReviewOnlyFlags,
} from './wiring/generating.ts';
import { deliver, Journal } from './wiring/patches.ts';
import { openServices } from './wiring/services.ts';
import { acceptAsFault, requireProject, type Session, withSession } from './wiring/session.ts';

async function play({ run, flags, patch, guidance }: Opening, steps: Steps): Promise<LoopEnding> {
  let position: LoopPosition = await resumePosition(run, patch, guidance !== null, steps);
  if (run.base && run.result.rounds.length === 0 && !run.draft) {
    position = { ...position, review: await reviewRound(run, { round: 0, patch, attempt: null, fresh: false }, steps) };
  }
  const ending = position.review && guidance === null && !run.draft ? endingOf(position.review) : null;
  // A reviewer who was not told the task cannot say that the existing change has done it.
  const taskUnseen = run.task !== null && run.result.bestRound === 0 && (flags.blind || flags.requirements.length > 0);
  return ending && !(ending.outcome === 'pass' && taskUnseen)
    ? ending
    : runRounds(run, position, flags.maxRounds, steps);
}

async function land(
  { run, flags }: Opening,
  ending: LoopEnding,
  setup: GeneratorSetup,
  session: Session,
): Promise<LoopEnding> {
  const patch = patchOf(run);
  if (ending.outcome !== 'pass' || !patch || !(flags.apply || flags.branch)) return ending;
  const passesChecks = async (tree: TreeId): Promise<boolean> => {
    const results = await setup.checkRunner.judge(setup.checks, { base: patch.start, head: tree });
    return results.every(isGreen);
  };
  const clash = await deliver(run, patch, { branch: flags.branch, passesChecks }, session);
  return clash ? { outcome: 'escalated', reasons: ['The review passed.', clash] } : ending;
}

export const run: Handler = ([argument], options) => {
  const raw = z.record(z.string(), z.unknown()).parse(options);
  const given = LoopFlags.parse(raw);
  const destinations = destinationsOf(given);
  refuseReviewOnlyFlags(given);
  if (given.resume && given.fix)
    throw new UsageError('invalid-option', '--resume and --fix each say where to start.', 'Give only one.');

  return withSession(given, async (session) => {
    const { terminal } = session;
    const opening = given.resume
      ? await openStored(given.resume, argument, raw, session)
      : await openNew(argument, raw, session);
    const { run, flags, patch, existing, guidance } = opening;
    if (flags.branch) await checkBranchName(requireProject(session).repository, flags.branch);
    const configuration = await configure(session, flags, {
      change: existing,
      caller: defaultCaller(),
      defaults: LOOP_DEFAULTS,
    });
    const services = await openServices(session, flags, configuration.settings);
    const reviewing = { session, flags, configuration, services };
    // The task and the first checks' output may repeat a secret that only the change shows to be one.
    if (existing) await maskChange(existing.files, services.masker);
    await detectChecksIfNone(run.start, reviewing);
    const assignment = await assignmentFor(run, flags.taskFile, reviewing);
    const taskPath = flags.blind && flags.taskFile ? configuration.rules.pathInRepository(flags.taskFile) : null;
    if (taskPath && (await requireProject(session).trees.files(run.start).read(taskPath))) {
      throw new UsageError(
        'invalid-option',
        `--blind cannot withhold ${taskPath}, which the reviewer can read in the project.`,
        'Move it out of the repository, or have git ignore it.',
      );
    }
    if (flags.dryRun) {
      const situation = { base: run.base ?? patch.start, from: patch, red: [], review: null, guidance };
      const preview = flags.fix
        ? await previewReview(await roundRequest(run, patch, flags, reviewing), services)
        : previewBrief(await briefFor(assignment, situation, reviewing), reviewing);
      return emitPreview(preview, destinations, session);
    }

    const setup = await openGenerator(run, assignment.contracts, reviewing);
    const journal = new Journal(run, session, () => services.budget.usage());
    let ending: LoopEnding;
    try {
      const red = await preflight(run.start, setup, session);
      const mustAsk = red.length > 0 && terminal.canAsk && !flags.fix && !flags.resume;
      if (mustAsk && !(await terminal.confirm('Is making it pass part of the task?', false))) {
        throw new UsageError(
          'check-unusable',
          'Stopped, with nothing spent.',
          'Mend the check first, name its tests in "knownFailing", or choose another with --test.',
        );
      }
      await journal.save();
      terminal.note(`Run ${run.id}. If it is stopped, \`sreview loop --resume ${run.id}\` goes on.`);
      const steps = loopSteps(
        run,
        { reviewing, setup, assignment, red, save: () => journal.save() },
        { ...flags, guidance },
      );
      ending = await land(opening, await play(opening, steps), setup, session);
    } catch (error) {
      acceptAsFault(error, session);
      ending = { outcome: 'incomplete', reasons: [`The loop could not be finished: ${messageOf(error)}`] };
    }
    await journal.close(ending);
    return unlessUndelivered(exitCodeOf(run.result), await emit(run, destinations, session, flags.verbose));
  });
};
