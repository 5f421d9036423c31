import { UsageError } from '../core/errors.ts';
import { isProven, stands } from '../core/report.ts';
import { patchOf, type Run, reportsOf } from '../core/run.ts';
import { applyToWorkingTree, checkBranchName } from '../git/deliver.ts';
import { deliver } from '../loop/delivery.ts';
import { findPatchRun, loadPatch } from '../loop/journal.ts';
import { nextCommands } from '../loop/next.ts';
import { type Call, requireProject } from './call.ts';

export interface ApplyOptions {
  round?: number | undefined;
  repros?: boolean | undefined;
  branch?: string | undefined;
}

/** Why nothing was written, or else a line about each repro. */
export type Applied = { failure: string } | { repros: string[] };

/** Applies a stored run's patch, and with `repros` its proven repros. */
export async function applyRun(call: Call, id: string, { round, repros, branch }: ApplyOptions): Promise<Applied> {
  const place = { ...call, project: requireProject(call) };
  const stored = call.store.runs.find(id);
  const onlyRepros = repros && (stored.kind === 'review' || stored.result.applied || !patchOf(stored));
  if (!onlyRepros) {
    const run = findPatchRun(id, call.store);
    if (branch) await checkBranchName(place.project.repository, branch);
    const failure = await deliver(run, await loadPatch(run, round ?? null, place), { branch }, place);
    if (failure) return { failure };
    run.result.next = nextCommands(run);
    call.store.tryWrite((runs) => runs.save(run));
  }
  return repros ? addRepros(stored, call) : { repros: [] };
}

/** Adds each proven repro's file. One whose name is taken gets its finding's id, so nothing is overwritten. */
async function addRepros(run: Run, call: Call): Promise<Applied> {
  const { repository, trees } = requireProject(call);
  const findings = reportsOf(run).flatMap((report) => report.findings);
  const dismissed = new Set(findings.filter((finding) => finding.dismissed !== null).map(({ id }) => id));
  const proven = findings.filter(
    (finding) => isProven(finding) && stands(finding) && !finding.held && !dismissed.has(finding.id),
  );
  if (proven.length === 0)
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has no proven repro.`,
      `See its findings with \`sreview show ${run.id}\`.`,
    );

  const taken = run.kind === 'review' ? run : run.result.rounds.find(({ round }) => round === run.result.bestRound);
  const unfixed = new Set(taken?.report.findings.map(({ id }) => id));
  const now = await trees.ofWorkingTree();
  const files = new Map<string, Buffer>();
  const lines: string[] = [];
  for (const { id, title, repro } of proven) {
    if (!repro?.path || !repro.content) {
      lines.push(
        `${title}: this repro has no file; \`sreview show ${run.id}\` has its ${repro?.steps ? 'steps' : 'command'}.`,
      );
      continue;
    }
    const content = Buffer.from(repro.content);
    const there = files.get(repro.path) ?? (await trees.files(now).read(repro.path));
    const path = there && !there.equals(content) ? repro.path.replace(/((_test)?\.[^/]+)?$/, `_${id}$&`) : repro.path;
    files.set(path, content);
    lines.push(`${path}: ${title}${unfixed.has(id) ? ' (it fails until that is fixed)' : ''}`);
  }
  const withRepros = await trees.withFiles(
    now,
    [...files].map(([path, content]) => ({ path, content })),
  );
  const { conflicts } = await applyToWorkingTree(repository, trees, now, withRepros);
  if (conflicts.length > 0)
    return { failure: `No repro was added, because something is in the way of ${conflicts.join(', ')}.` };
  return { repros: lines };
}
