import pLimit from 'p-limit';
import { halve, type Part, splitChange } from '../change/split.ts';
import { messageOf, onTimeout, UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import { NO_USAGE } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { count } from '../core/text.ts';
import { LEAST_ROOM, promptCharacterLimit, tokensFor } from '../model/size.ts';
import type { Budget, Fault } from '../model/types.ts';
import type { Settings } from '../rules/settings.ts';
import type { ReviewCache } from './cache.ts';
import type { Coverage } from './evidence.ts';
import { buildPacket, type PacketSource, type PartAssignment } from './packet.ts';
import { likeliestPart, mergeRequirements, unsettled } from './requirements.ts';
import { type PartReview, type ReviewerSetup, reviewPacket } from './reviewer.ts';
import { noActivity } from './reviewer-tools.ts';

/** Halving cannot help when the criteria alone are too long, so it stops at a sixteenth. */
const MAX_HALVINGS = 4;
/** The tools' definitions, which every request carries beside the packet. */
export const TOOL_CHARACTERS = 7000;

/** Below this, a part could not hold one function. The model then says that the packet is too long. */
const MIN_PART_CHARACTERS = 2000;

/** A thousand lines of ordinary code take a quarter of this. */
const MAX_PART_CHARACTERS = 240_000;

export interface ReviewedPart extends PartReview {
  /** The files that this review covers. */
  files: Part;
  /** Null where nothing was sent, now or earlier. */
  packet: Packet | null;
  cached: boolean;
  /** It is the review of an earlier state of the change. */
  isCarried?: boolean;
  /** Some of its files have been reviewed again, so its scores and summary are out of date. */
  isPartial?: boolean;
}

export interface PartsContext {
  source: PacketSource;
  setup: ReviewerSetup;
  budget: Budget;
  cache: ReviewCache | null;
  /** False where every reviewer must be new. What they say is still kept. */
  reuse: boolean;
  /** Earlier reviews of the files that need no new one. */
  carried: ReviewedPart[];
  settings: Settings;
  progress: Progress;
}

export function packetSize({ system, shared, part }: Packet): number {
  return system.length + shared.length + part.length + TOOL_CHARACTERS;
}

/** The change, less the files that are covered already, split into parts that fit. */
export function jobsFor(source: PacketSource, settings: Settings, covered = new Set<string>()): PartJob[] {
  const overhead = packetSize(buildPacket(source, { kind: 'part', files: [] }));
  refuseIfCrowded(source, overhead);
  const room = promptCharacterLimit(settings.contextWindow ?? null) - overhead;
  const characters = Math.min(MAX_PART_CHARACTERS, Math.max(MIN_PART_CHARACTERS, room));
  const shown = source.files.filter((file) => !source.skipped.has(file.path) && !covered.has(file.path));
  const parts = shown.length > 0 ? splitChange(shown, { lines: settings.partLines, characters }) : [];
  return assign(parts, source, parts.length > 1 || covered.size > 0 ? 'part' : 'whole');
}

/** No split can help where what every part carries already fills the window. */
function refuseIfCrowded({ contextWindow, criteria, requirements, checks }: PacketSource, overhead: number): void {
  if (!contextWindow || tokensFor(overhead + MIN_PART_CHARACTERS) + LEAST_ROOM <= contextWindow) return;
  const outputs = checks.map(({ name, output }) => ({ name: `the output of ${name}`, text: output }));
  const [largest] = [...criteria, ...requirements, ...outputs].sort(
    (one, other) => other.text.length - one.text.length,
  );
  const cause = `The instructions, criteria, requirements and test output take about ${tokensFor(overhead)} tokens, which leaves no room for the diff in a window of ${contextWindow}.`;
  throw largest
    ? new UsageError(
        'input-too-large',
        `${cause} The largest is ${largest.name}, at about ${tokensFor(largest.text.length)}.`,
        'Shorten it, or raise --context-window if the model allows.',
      )
    : new UsageError('input-too-large', cause, 'Raise --context-window, or choose a model with a larger one.');
}

/** An assignment with its packet, which the cache, the estimate and the request all need. */
type PartJob = PartAssignment & { packet: Packet };

const jobFor = (assignment: PartAssignment, source: PacketSource): PartJob => ({
  ...assignment,
  packet: buildPacket(source, assignment),
});

/** A job for each part and each of these reviewers, by default all. */
function assign(
  parts: Part[],
  source: PacketSource,
  kind: 'part' | 'whole',
  reviewers = [...Array(source.reviewers).keys()],
): PartJob[] {
  return parts.flatMap((files) => reviewers.map((reviewer) => jobFor({ kind, files, reviewer }, source)));
}

const reviewerOf = (job: PartJob): number => (job.kind === 'settle' ? 0 : (job.reviewer ?? 0));

const coverageOf = ({ kind, files }: PartAssignment): Coverage => (kind === 'settle' ? 'any' : { each: files });
const filesOf = ({ kind, files }: PartAssignment): Part => (kind === 'settle' ? [] : files);

function unreviewed(assignment: PartAssignment, failure: Fault): ReviewedPart {
  const nothing = { submission: null, findings: [], activity: noActivity(), usage: NO_USAGE };
  return { ...nothing, failure, files: filesOf(assignment), packet: null, cached: false };
}

function outOfTime(assignment: PartAssignment): (error: unknown) => ReviewedPart {
  return onTimeout((error) => unreviewed(assignment, { kind: 'time', message: messageOf(error) }));
}

/** Reviews the parts side by side, then any requirement that no part could settle alone. */
export async function reviewParts(context: PartsContext): Promise<ReviewedPart[]> {
  const covered = new Set(context.carried.flatMap(({ files }) => files.map(({ path }) => path)));
  const reviewed = [
    ...context.carried,
    ...(await reviewAll(jobsFor(context.source, context.settings, covered), context)),
  ];
  // What the given paths leave open may be met in the other files, which nobody is to judge.
  if (context.source.paths) return reviewed;
  if (
    new Set(reviewed.filter((part) => part.submission).map((part) => part.files)).size < 2 ||
    reviewed.some((part) => part.failure)
  )
    return reviewed;
  const merged = mergeRequirements(reviewed.flatMap((part) => part.submission?.requirements ?? []));
  const open = unsettled(context.source.requirements, merged);
  if (open.length === 0) return reviewed;
  context.progress.note(
    `${count(open.length, 'requirement')} fell between the parts, so one more reviewer settles them.`,
  );
  const fitting = reviewed.filter((part) => part.submission).map((part) => part.files);
  const settling = jobFor({ kind: 'settle', files: likeliestPart(fitting, open), open }, context.source);
  return [...reviewed, ...(await reviewAll([settling], context))];
}

async function reviewAll(jobs: PartJob[], context: PartsContext): Promise<ReviewedPart[]> {
  const { setup, progress } = context;
  const limit = pLimit(context.settings.concurrency);
  const recalled = await limit.map(jobs, (job) => recall(job, context));
  const due = jobs.filter((_, index) => !recalled[index]);
  const sizes = due.map((job) => packetSize(job.packet));
  // A fault that every later part would have too, so that none is sent.
  let fatal = due.length > 0 ? context.budget.refuse(setup.model, sizes) : null;

  let hasSplit = false;
  let done = jobs.length - due.length;
  const showProgress = (): void => {
    const share =
      jobs.length > 1 ? `: ${done} of ${jobs.length} ${context.source.reviewers > 1 ? 'reviews' : 'parts'} done` : '';
    if (!fatal && done < jobs.length) progress.modelStep(`Reviewing with ${setup.model}${share}`);
  };

  async function send(job: PartJob): Promise<ReviewedPart> {
    if (fatal) return unreviewed(job, fatal);
    const { packet } = job;
    const review = await reviewPacket(packet, coverageOf(job), setup);
    const paths = job.files.map(({ path }) => path);
    context.cache?.keep(packet, reviewerOf(job), paths, review);
    if (review.failure?.kind === 'credentials') fatal = review.failure;
    return { ...review, files: filesOf(job), packet, cached: false };
  }

  async function review(job: PartJob, halvings: number): Promise<ReviewedPart[]> {
    const canHalve = job.kind !== 'settle' && halvings < MAX_HALVINGS;
    const reviewEach = async (halves: Part[]): Promise<ReviewedPart[]> => {
      const smaller = assign(halves, context.source, 'part', [reviewerOf(job)]).map(
        async (half) => (await recall(half, context)) ?? review(half, halvings + 1),
      );
      return (await Promise.all(smaller)).flat();
    };
    const known = canHalve && context.cache?.wasTooLong(job.packet) && halve(job.files);
    if (known) return reviewEach(known);

    const whole = await limit(() => send(job).catch(outOfTime(job)));
    const halves = canHalve && whole.failure?.kind === 'too-long' && halve(job.files);
    if (!halves) return [whole];
    if (!hasSplit) progress.note('A part was too long for the model, so it is split again.');
    hasSplit = true;
    // If this try found anything, a rerun must make it again, or it would lose those findings.
    if (whole.packet && whole.findings.length === 0) context.cache?.keepTooLong(whole.packet);
    // The failed try covers no file, but what it cost and found still counts.
    return [{ ...whole, failure: null, files: [], packet: null }, ...(await reviewEach(halves))];
  }

  showProgress();
  const results = jobs.map(async (job, index) => {
    const cached = recalled[index];
    if (cached) return [cached];
    const result = await review(job, 0);
    done++;
    showProgress();
    return result;
  });
  return (await Promise.all(results)).flat();
}

async function recall(job: PartJob, { cache, reuse }: PartsContext): Promise<ReviewedPart | null> {
  if (!cache || !reuse) return null;
  const { packet } = job;
  return cache
    .recall(packet, reviewerOf(job), coverageOf(job))
    .then((review) => review && { ...review, files: filesOf(job), packet, cached: true }, outOfTime(job));
}
