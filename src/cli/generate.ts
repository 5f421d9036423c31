import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import type { PatchRun } from '../core/run.ts';
import { failuresOf, type GeneratorSetup, generate, type Handover } from '../generate/generator.ts';
import { askForInstall, type LoopEnding } from '../loop/loop.ts';
import { inertJson } from '../report/inert.ts';
import { describeCost } from '../report/wording.ts';
import { LOOP_DEFAULTS } from '../rules/settings.ts';
import { EXIT, unlessUndelivered } from './exit-codes.ts';
import { destinationsOf, put } from './io/output.ts';
import { emitPreview } from './io/preview.ts';
import type { Handler } from './program.ts';
import { configure, defaultCaller } from './wiring/configure.ts';
import { Flags } from './wiring/flags.ts';
import {
  assignmentFor,
  briefFor,
  detectChecksIfNone,
  newPatchRun,
  openGenerator,
  preflight,
  previewBrief,
  readTask,
  refuseReviewOnlyFlags,
} from './wiring/generating.ts';
import { deliver, Journal } from './wiring/patches.ts';
import { lastingFlags } from './wiring/resume-flags.ts';
import { openServices } from './wiring/services.ts';
import { requireProject, withSession } from './wiring/session.ts';

const GenerateFlags = Flags.extend({ taskFile: z.string().optional(), apply: z.boolean().optional() });

async function judge(
  run: PatchRun,
  handover: Handover,
  setup: GeneratorSetup,
): Promise<LoopEnding & { exitCode: number }> {
  const incomplete = (reason: string): LoopEnding & { exitCode: number } => ({
    outcome: 'incomplete',
    reasons: [reason],
    exitCode: EXIT.incomplete,
  });
  if (handover.fault) return incomplete(`The generator could not finish. ${handover.fault.message}`);
  if (handover.missing.length > 0) return { ...askForInstall(run, handover), exitCode: EXIT.escalated };
  if (run.draft === null) return incomplete(`The generator changed nothing. It said: ${handover.attempt.summary}`);
  const failures = await failuresOf(handover.patch, setup);
  if (failures.length === 0)
    return { outcome: 'pass', reasons: ['The patch has not been reviewed.'], exitCode: EXIT.pass };
  const reasons = failures.map(({ name, status, note }) =>
    `The check "${name}" ${status === 'failed' ? 'failed' : 'could not run'}. ${note ?? ''}`.trimEnd(),
  );
  const failed = failures.some(({ status }) => status === 'failed');
  return failed
    ? { outcome: 'escalated', reasons, exitCode: EXIT.blocked }
    : { outcome: 'incomplete', reasons, exitCode: EXIT.incomplete };
}

export const run: Handler = ([argument], options) => {
  const flags = GenerateFlags.parse(options);
  const destinations = destinationsOf(flags);
  refuseReviewOnlyFlags(flags);
  if (destinations.some(({ format }) => format !== 'text' && format !== 'json')) {
    throw new UsageError(
      'invalid-option',
      '`generate` prints a patch, or JSON that holds one.',
      'For a report, pipe it into `sreview review`.',
    );
  }

  return withSession(flags, async (session) => {
    const { terminal } = session;
    const project = requireProject(session);
    const task = await readTask(argument, flags.taskFile, session);
    if (task === null)
      throw new UsageError('invalid-option', 'There is no task.', 'Give one: sreview generate "what to do"');
    const configuration = await configure(session, flags, {
      change: null,
      caller: defaultCaller(),
      defaults: LOOP_DEFAULTS,
    });
    const services = await openServices(session, flags, configuration.settings);
    const reviewing = { session, flags, configuration, services };
    const run = await newPatchRun('generate', task, lastingFlags({ ...flags, apply: undefined }), project);
    await detectChecksIfNone(run.start, reviewing);
    const assignment = await assignmentFor(run, flags.taskFile, reviewing);
    const from = { start: run.start, tree: run.start };
    const situation = { base: run.start, from, red: [], review: null, guidance: null };
    if (flags.dryRun)
      return emitPreview(
        previewBrief(await briefFor(assignment, situation, reviewing), reviewing),
        destinations,
        session,
      );

    const setup = await openGenerator(run, assignment.contracts, reviewing);
    const red = await preflight(run.start, setup, session);
    const journal = new Journal(run, session, () => services.budget.usage());
    const handover = await generate(await briefFor(assignment, { ...situation, red }, reviewing), from, setup);
    const { patch, attempt, fault, missing } = handover;
    if (patch.tree !== patch.start) run.draft = { ...patch, attempt: fault || missing.length > 0 ? null : attempt };
    await journal.save();

    let { exitCode, ...ending } = await judge(run, handover, setup);
    const clash = flags.apply && exitCode === EXIT.pass ? await deliver(run, patch, {}, session) : null;
    if (clash) [ending, exitCode] = [{ outcome: 'escalated', reasons: [clash] }, EXIT.escalated];
    await journal.close(ending);

    terminal.stop();
    // Unfinished work must not flow down a pipe as if it were the change.
    const bytes = fault || missing.length > 0 ? Buffer.alloc(0) : await project.trees.diff(patch.start, patch.tree);
    const written = destinations.map((destination) => {
      const content =
        destination.format === 'json'
          ? inertJson({ ...run.result, summary: attempt.summary, patch: bytes.toString() })
          : bytes;
      return put(content, destination, session);
    });
    if (exitCode === EXIT.pass) terminal.note(attempt.summary);
    else terminal.warn(ending.reasons.join(' '));
    for (const { purpose, command } of run.result.next) terminal.note(`${purpose}: ${command}`);
    terminal.note(`${describeCost(run.result.usage)} · run ${run.id}`);
    return unlessUndelivered(exitCode, written.every(Boolean));
  });
};
