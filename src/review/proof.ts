import type { Finding, Repro } from '../core/finding.ts';
import type { Files, Revisions, TreeId } from '../git/types.ts';
import { projectPath } from '../tools/paths.ts';
import type { ReproRunner } from './repro-runner.ts';

async function isTaken(path: string, files: Files): Promise<boolean> {
  if ((await files.list(path)).length > 0) return true;
  const segments = path.split('/');
  for (let depth = 1; depth < segments.length; depth++) {
    if (await files.read(segments.slice(0, depth).join('/'))) return true;
  }
  return false;
}

/** Why a new repro may not be run at all. */
async function objectionTo(repro: Repro, repros: ReproRunner, revisions: Revisions): Promise<string | null> {
  if (repro.expect.trim() === '') return 'It names no text to expect.';
  if (repro.steps) return null;
  if (!repro.command?.trim()) return 'It has no command.';
  if (!repro.content) return null;
  if (!repro.path) return 'Its file has no path inside the project.';
  for (const tree of [revisions.head, revisions.base]) {
    if (await isTaken(repro.path, repros.parts.trees.files(tree)))
      return `It would replace ${repro.path}; a repro may only add a file.`;
  }
  return null;
}

/** Runs a finding's repro on both sides, and sets `proof` by what happened. */
export async function prove(
  finding: Finding,
  repros: ReproRunner | null,
  revisions: Revisions | null,
): Promise<Finding> {
  if (!finding.repro) return finding;
  const repro = { ...finding.repro, path: projectPath(finding.repro.path ?? '') || null };
  if (!repros || !revisions)
    return { ...finding, repro: { ...repro, note: 'Nothing that the reviewer wrote could be run.' } };
  const objection = await objectionTo(repro, repros, revisions);
  if (objection) return { ...finding, repro: { ...repro, note: objection } };

  repros.parts.progress.step(`Running the repro for ${finding.path}:${finding.line}`);
  const [after, before] = await Promise.all([repros.trial(repro, revisions.head), repros.trial(repro, revisions.base)]);
  const judged = (proof: Finding['proof'], note: string | null = null): Finding => ({
    ...finding,
    proof,
    repro: { ...repro, after: after.outcome, before: before.outcome, note },
  });
  const passedBefore = before.outcome.exitCode === 0;
  const { sighting } = after;
  if (sighting.kind === 'unclear') return judged('unproven', sighting.why);
  if (sighting.kind === 'load-defect' && !passedBefore) return judged('unproven', 'It fails to load on both sides.');
  const again = await repros.trial(repro, revisions.head, 2);
  if (again.sighting.kind !== sighting.kind) return judged('unproven', 'Its result changed on a second run.');
  if (sighting.kind === 'clean') return judged('refuted');
  return judged(passedBefore ? 'regression' : 'reproduced');
}

/** The held findings whose repros fail on `tree`, or cannot run there. */
export async function stillFailing(held: Finding[], repros: ReproRunner, tree: TreeId): Promise<Finding[]> {
  const checked = held.map(async (finding): Promise<Finding[]> => {
    if (!finding.repro) return [];
    repros.parts.progress.step(`Running the held repro ${finding.id}`);
    const { sighting, outcome } = await repros.trial(finding.repro, tree);
    if (outcome.exitCode === 0) return [];
    const note = sighting.kind === 'unclear' ? sighting.why : null;
    return [{ ...finding, held: true, repro: { ...finding.repro, after: outcome, note } }];
  });
  return (await Promise.all(checked)).flat();
}
