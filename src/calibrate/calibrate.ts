import pLimit from 'p-limit';
import { formatUnified } from '../change/format.ts';
import type { ReviewMode } from '../core/choices.ts';
import type { Progress } from '../core/progress.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { Usage } from '../core/report.ts';
import type { Effort, Estimate, Provider, ProviderName } from '../model/types.ts';
import { packetSize } from '../review/parts.ts';
import { previewReview } from '../review/preview.ts';
import { tryCase } from './case-result.ts';
import type { LeftOut } from './cases.ts';
import { type Judgement, type Score, scoreOf } from './score.ts';
import type { StagedCase } from './stage.ts';

/** What is measured, and under which conditions. */
interface Conditions {
  version: 1;
  model: string;
  provider: ProviderName;
  effort: Effort;
  /** The names of the user's criteria files. */
  criteria: string[];
  floor: number;
  leftOut: LeftOut[];
  notes: string[];
  /** Before any look-ups. */
  estimate: Estimate;
  maxCostUsd: number;
}

export interface CalibrationPreview extends Conditions {
  dryRun: true;
  cases: string[];
  ways: ReviewMode[];
}

export interface Calibration extends Conditions, Judgement {
  ways: Score[];
  usage: Usage;
  durationMs: number;
}

/** The only place where author and reviewer share a conversation. It yields a score, and never a verdict. */
function asAuthor(provider: Provider, { source, request }: StagedCase): Provider {
  const diff = fence(formatUnified(request.change.files), 'diff');
  return {
    converse: (conversation) =>
      provider.converse({
        ...conversation,
        history: [
          { role: 'user', text: source.request },
          { role: 'assistant', text: prompt('calibrate/self-change', { diff }) },
        ],
        shared: `${prompt('calibrate/self-ask')}\n\n${conversation.shared}`,
      }),
  };
}

/** Each way differs from the next in one thing, so that a gap between them has one cause. */
function inMode(staged: StagedCase, way: ReviewMode): StagedCase {
  if (way === 'tools') return staged;
  const { request, services } = staged;
  const isSelfReview = way === 'self';
  const provider = async (): Promise<Provider> => asAuthor(await services.models.provider(), staged);
  const models = isSelfReview ? { ...services.models, provider } : services.models;
  return {
    ...staged,
    request: { ...request, useTools: false, isSelfReview },
    services: { ...services, models, repros: async () => null },
  };
}

/** The size in characters of each conversation's first request. Runs nothing and sends nothing. */
export async function promptSizes(cases: StagedCase[], ways: ReviewMode[]): Promise<number[]> {
  const sizes: number[] = [];
  for (const staged of cases) {
    for (const way of ways) {
      const { request, services } = inMode(staged, way);
      const { packets } = await previewReview(request, services);
      // An author's earlier turn holds the whole diff once more.
      const history = way === 'self' ? packets.reduce((sum, { part }) => sum + part.length, 0) : 0;
      sizes.push(...packets.map((packet) => packetSize(packet) + history));
    }
  }
  return sizes;
}

/** Says what this machine's sandbox, or the lack of one, does to the figures. */
export async function sandboxNotes([staged]: StagedCase[]): Promise<string[]> {
  const sandbox = await staged?.services.execution?.sandbox();
  if (sandbox?.kind === 'none') {
    return ["With --sandbox none, the reviewer's commands can read any file here, the cases' answers included."];
  }
  if (sandbox?.kind !== 'unavailable') return [];
  return [
    `No sandbox works here, so the cases' tests run unconfined and nothing that the reviewer writes is run: no finding can be proven or refuted, and only its place makes a catch. ${sandbox.advice}`,
  ];
}

/** Reviews every case in every way. A case's ways go together, so that a run cut short has compared like with like. */
export async function measure(
  cases: StagedCase[],
  ways: ReviewMode[],
  concurrency: number,
  progress: Progress,
): Promise<Score[]> {
  const canProve = Boolean(await cases[0]?.services.repros());
  const planned = cases.flatMap((staged) => ways.map((way) => ({ staged, way })));
  let finished = 0;
  progress.modelStep(`0 of ${planned.length} reviews done`);
  const done = await pLimit(concurrency).map(planned, async ({ staged, way }) => {
    const trial = await tryCase(inMode(staged, way));
    progress.note(`${trial.id}${ways.length > 1 ? ` (${way})` : ''}: ${trial.outcome}`);
    progress.modelStep(`${++finished} of ${planned.length} reviews done`);
    return { way, trial };
  });
  return ways.map((way) => {
    const trials = done.filter((each) => each.way === way).map(({ trial }) => trial);
    return scoreOf(way, trials, canProve && way === 'tools');
  });
}
