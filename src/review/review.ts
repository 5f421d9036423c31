import { allEnded, once } from '../core/async.ts';
import { isTimeout, messageOf, onTimeout } from '../core/errors.ts';
import type { Finding } from '../core/finding.ts';
import { addUsage, type CheckResult, NO_USAGE, type Report } from '../core/report.ts';
import { count } from '../core/text.ts';
import { fallbackNotice } from '../model/fallback.ts';
import { askReviewers } from './ask.ts';
import { abilitiesFor, type Facts, findingsWithoutModel, gatherFacts, planReview } from './facts.ts';
import { notesOnFilesRead } from './files-read.ts';
import { distinct, withHeld } from './findings.ts';
import { judgeIntent } from './intent.ts';
import {
  coverageOf,
  distinctProblems,
  gapsIn,
  lowestScores,
  requirementsOf,
  screenshotsOf,
  summaryOf,
} from './merge.ts';
import { OpenFindings } from './open-findings.ts';
import type { ReviewedPart } from './parts.ts';
import { withoutFiles } from './proof/edits.ts';
import type { Prover } from './proof/prover.ts';
import { mergeTwins } from './proof/twins.ts';
import { openProver, type Review, type ReviewRequest, type Services } from './request.ts';
import { decide } from './verdict.ts';

/** A report in which nothing has happened yet. */
export function blankReport(id: string, change: string): Omit<Report, 'verdict' | 'reasons'> {
  const lists = { gaps: [], notes: [], files: [], findings: [], fixed: [], checks: [], requirements: [], commands: [] };
  return {
    version: 1,
    id,
    change,
    model: null,
    summary: '',
    scores: {},
    browser: null,
    usage: NO_USAGE,
    durationMs: 0,
    ...lists,
  };
}

/** Checks and probes, then the reviewers with the guards and earlier repros beside them, then the verdict. */
export async function reviewChange(request: ReviewRequest, services: Services): Promise<Review> {
  const started = Date.now();
  const { id, change, policy } = request;
  const blank = { ...blankReport(id, change.description), ...(change.selection && { paths: change.selection.paths }) };
  if (change.files.length === 0) {
    const plan = change.hasMerge ? await planReview(request, services) : null;
    const facts = plan && (await gatherFacts(request, plan, services));
    const findings = plan && facts ? await findingsWithoutModel(request, plan, facts, services) : [];
    const checks = facts?.checks ?? request.supplied;
    const notes = facts
      ? ['The merge has no edits of its own for a model to read.', ...request.notes]
      : ['The change is empty, so nothing was reviewed.'];
    notes.push(...change.notes, ...(facts ? await notesOnRunning([], facts, request, services) : []));
    const durationMs = Date.now() - started;
    const report = decide({ ...blank, notes, checks, findings, gaps: checkGaps(checks), durationMs }, policy);
    return { report, packets: [], files: [], screenshots: new Map() };
  }

  // The sandbox is tried while git works. If that fails, `abilitiesFor` says so.
  const opening = request.model && change.revisions && services.repros();
  const [plan] = await Promise.all([planReview(request, services), Promise.allSettled([opening])]);
  const readable = plan.files.length > plan.skipped.size;
  const model = readable ? request.model : null;
  // A missing key is reported before any check has taken the user's time.
  const [abilities] = model ? await Promise.all([abilitiesFor(request, services), services.models.provider()]) : [];

  const facts = await gatherFacts(request, plan, services);
  const { revisions } = change;
  const proverHere = once(async () => revisions && openProver(services, request, revisions.base));
  const prover = model || request.held?.length ? await proverHere() : null;
  const earlier = new OpenFindings(request, services);
  const rechecking = allEnded([earlier.recheck(proverHere, plan.code), heldFailures(request, prover, services)]);
  // The reviewer's app stays up between its turns, outside the queue, and may hold a port that a repro needs.
  if (abilities?.appUrl) await rechecking;
  const prove = async (finding: Finding): Promise<Finding> =>
    prover && revisions ? prover.prove(finding, revisions.head) : withoutFiles(finding);
  const [[rechecked, held], guarded, parts] = await allEnded([
    rechecking,
    findingsWithoutModel(request, plan, facts, services),
    model && abilities ? askReviewers({ ...request, model }, { plan, facts, abilities, prove }, services) : [],
  ]);
  const open = [...held.failing, ...rechecked.open];

  const files = coverageOf(plan, parts);
  const screenshots = screenshotsOf(parts);
  const problems =
    facts.problems && distinctProblems([...facts.problems, ...parts.flatMap((part) => part.activity.problems)]);
  const requirements = requirementsOf(plan, parts);
  // At the time limit, two findings stay two.
  const cures = async (fixed: Finding, other: Finding): Promise<boolean> =>
    Boolean(revisions && (await prover?.cures(fixed, other, revisions.head).catch(onTimeout(() => false))));
  const merged = await mergeTwins([open, ...parts.map((part) => part.findings)], cures);
  const intentFacts = { request, requirements, documents: plan.requirements, guardFindings: guarded };
  const fresh = merged.filter((finding) => !finding.held).map((finding) => judgeIntent(finding, intentFacts));
  const cannotProve = policy.requireProof && abilities?.prove === false;
  const fallbackModel = parts.find((part) => part.fallbackModel)?.fallbackModel;
  const report = decide(
    {
      ...blank,
      model: parts.some((part) => part.submission || part.findings.length > 0) ? (fallbackModel ?? model) : null,
      gaps: [
        ...gapsIn(files, parts),
        ...checkGaps(facts.checks),
        ...(cannotProve
          ? ['--require-proof was given, but no repro can run here. It needs a repository and a sandbox.']
          : []),
        ...held.gaps,
        ...rechecked.gaps,
      ],
      notes: [
        ...(readable ? [] : ['Every changed file was skipped, so nothing was reviewed.']),
        ...change.notes,
        ...request.notes,
        ...(await notesOnFilesRead(parts, revisions && services.trees?.files(revisions.head))),
        ...(model && fallbackModel ? [fallbackNotice(model, fallbackModel)] : []),
        ...(await notesOnRunning(parts, facts, request, services)),
      ],
      summary: summaryOf(parts),
      files,
      findings: withHeld(
        distinct([...guarded, ...fresh]),
        merged.filter((finding) => finding.held),
      ),
      fixed: rechecked.fixed,
      checks: facts.checks,
      requirements,
      scores: lowestScores(parts),
      commands: parts.flatMap((part) => part.activity.commands),
      browser: problems && { problems, screenshots: [...screenshots.keys()] },
      usage: parts.map((part) => part.usage).reduce(addUsage, NO_USAGE),
      durationMs: Date.now() - started,
    },
    policy,
  );
  await earlier.keep(report);
  return { report, packets: parts.flatMap((part) => part.packet ?? []), files: plan.files, screenshots };
}

export function checkGaps(checks: CheckResult[]): string[] {
  return checks
    .filter(({ status }) => status === 'not-run')
    .map(({ name, command, note }) => `The check "${name}" (${command}) could not run. ${note ?? ''}`.trimEnd());
}

async function heldFailures(
  request: ReviewRequest,
  prover: Prover | null,
  services: Services,
): Promise<{ failing: Finding[]; gaps: string[] }> {
  const held = request.held ?? [];
  if (held.length === 0) return { failing: [], gaps: [] };
  const head = request.change.revisions?.head;
  if (!prover || !head || !(await services.repros()))
    return { failing: [], gaps: ['The held repros cannot run here.'] };
  try {
    return { failing: await prover.stillOpen(held, head), gaps: [] };
  } catch (error) {
    if (!isTimeout(error)) throw error;
    return { failing: [], gaps: [`The held repros were not run. ${messageOf(error)}`] };
  }
}

async function notesOnRunning(
  parts: ReviewedPart[],
  facts: Facts,
  request: ReviewRequest,
  { execution }: Services,
): Promise<string[]> {
  const notes = [...facts.notes];
  const cached = parts.filter((part) => part.cached).length;
  const carried = new Set(parts.flatMap(({ isCarried, files }) => (isCarried ? files.map(({ path }) => path) : [])))
    .size;
  if (carried > 0 && cached < parts.length) {
    notes.push(`${count(carried, 'file is', 'files are')} covered by an earlier review; --no-cache asks about all.`);
  } else if (cached > 0) {
    notes.push(
      `${cached === parts.length ? 'The review' : count(cached, 'part')} came from the cache; --no-cache asks again.`,
    );
  }
  const ranChecks = facts.checks.length > request.supplied.length;
  const sandbox = request.change.revisions && (ranChecks || parts.length > 0) ? await execution?.sandbox() : null;
  if (sandbox?.kind === 'unavailable') {
    const checks = ranChecks ? 'your checks ran unconfined, without credentials, and ' : '';
    notes.push(`No sandbox works here, so ${checks}nothing that the reviewer wrote was run. ${sandbox.advice}`);
  }
  return notes;
}
