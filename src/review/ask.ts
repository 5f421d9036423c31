import { onTimeout } from '../core/errors.ts';
import { withoutDismissals } from '../rules/dismissals.ts';
import { effortOf } from '../rules/settings.ts';
import { Workspace } from '../tools/workspace.ts';
import { ReviewCache } from './cache.ts';
import type { Facts, Plan } from './facts.ts';
import { FollowUp } from './follow-up.ts';
import { importsOf } from './imports.ts';
import type { PacketSource } from './packet.ts';
import { type ReviewedPart, reviewParts } from './parts.ts';
import type { ReviewRequest, Services } from './request.ts';
import type { ReviewerSetup } from './reviewer.ts';

/** Sets the reviewers up for a change, and gives each part's review, new or from the cache. */
export async function askReviewers(
  request: ReviewRequest & { model: string },
  {
    plan,
    facts,
    abilities,
    prove,
  }: { plan: Plan; facts: Facts; abilities: PacketSource['abilities']; prove: ReviewerSetup['prove'] },
  services: Services,
): Promise<ReviewedPart[]> {
  const { settings, trees, execution, surroundings, masker, models, progress } = services;
  const reviewed = request.change.revisions;
  const revisions = trees &&
    reviewed && {
      base: await withoutDismissals(trees, reviewed.base),
      head: await withoutDismissals(trees, reviewed.head),
    };
  const appRuns = facts.checks.some(({ kind, status }) => kind === 'app' && status === 'passed');
  const app = (abilities.appUrl && appRuns && execution?.app) || null;
  const repros = (abilities.prove && (await services.repros())) || null;
  const source: PacketSource = {
    ...plan,
    checks: facts.checks,
    observations: facts.observations,
    isSelfReview: request.isSelfReview,
    reviewers: settings.reviewers,
    abilities: { ...abilities, appUrl: app?.url ?? null },
  };
  const setup: ReviewerSetup = {
    provider: await services.models.provider(),
    model: request.model,
    fallbackModel: settings.fallbackModel,
    effort: effortOf(settings, 'reviewer'),
    code: plan.code,
    access:
      abilities.look && revisions && trees && surroundings
        ? { workspace: new Workspace(trees.files(revisions.head), surroundings), revisions, repros, app, masker }
        : null,
    prove,
  };
  const paths = plan.files.map(({ path }) => path).filter((path) => !plan.skipped.has(path));
  const imports = services.cache && trees && revisions && (await importsOf(paths, trees, revisions.head));
  const cache =
    services.cache && new ReviewCache(services.cache, setup, source, models.endpointId, imports?.outside ?? '');
  const followUp =
    services.cache &&
    cache &&
    revisions &&
    imports &&
    new FollowUp(services.cache, cache, source, setup, { revisions, imports });
  const recalled = request.isWhole ? null : followUp?.recall(request.policy.dismissals);
  const carried = (await recalled?.catch(onTimeout(() => []))) ?? [];
  const parts = await reviewParts({
    source,
    setup,
    cache,
    carried,
    reuse: !request.fresh,
    settings,
    budget: models.budget,
    progress,
  });
  followUp?.keep(parts);
  return parts;
}
