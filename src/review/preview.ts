import type { FileReport } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import type { Estimate } from '../model/types.ts';
import { abilitiesFor, planReview } from './facts.ts';
import { fileReport } from './merge.ts';
import { jobsFor, packetSize } from './parts.ts';
import type { ReviewRequest, Services } from './request.ts';

/** What a run would send. It has no verdict. */
export interface Preview {
  version: 1;
  dryRun: true;
  model: string | null;
  files: FileReport[];
  packets: Packet[];
  estimate: Estimate;
  notes: string[];
}

/** Runs nothing and sends nothing. */
export async function previewReview(request: ReviewRequest, services: Services): Promise<Preview> {
  const { model, checks, supplied, change } = request;
  if (model) services.models.requireModel('reviewer');
  const plan = await planReview(request, services);
  const source = {
    ...plan,
    checks: supplied,
    observations: [],
    reviewers: services.settings.reviewers,
    abilities: await abilitiesFor(request, services),
  };
  const packets = model ? jobsFor(source, services.settings).map(({ packet }) => packet) : [];
  const names = checks.map(({ name }) => name).join(', ');
  return {
    version: 1,
    dryRun: true,
    model,
    files: plan.files.map((file) => {
      const reason = plan.skipped.get(file.path) ?? null;
      return fileReport(file, reason ? 'skipped' : 'reviewed', reason);
    }),
    packets,
    estimate: services.models.budget.estimate(model ?? '', packets.map(packetSize)),
    notes: [
      ...change.notes,
      ...request.notes,
      ...(names ? [`A real run adds the output of these checks: ${names}.`] : []),
    ],
  };
}
