import { UsageError } from '../core/errors.ts';
import { type Finding, filesOfRepro, isProven, needsFixing } from '../core/finding.ts';
import { patchOf, type Run, reportsOf } from '../core/run.ts';
import { applyToWorkingTree, checkBranchName } from '../git/deliver.ts';
import type { TreeId, Trees } from '../git/types.ts';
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

/** A tree with the repros' files added, and each repro's path. A taken name gets the finding's id, so nothing is overwritten. */
export async function withRepros(
  trees: Trees,
  tree: TreeId,
  findings: Finding[],
): Promise<{ tree: TreeId; paths: (string | undefined)[] }> {
  const files = new Map<string, Buffer>();
  const paths: (string | undefined)[] = [];
  for (const { id, repro } of findings) {
    const own: string[] = [];
    for (const file of repro ? filesOfRepro(repro) : []) {
      const content = Buffer.from(file.content);
      const there = files.get(file.path) ?? (await trees.files(tree).read(file.path));
      const path = there && !there.equals(content) ? file.path.replace(/((_test)?\.[^/]+)?$/, `_${id}$&`) : file.path;
      files.set(path, content);
      own.push(path);
    }
    paths.push(own[0]);
  }
  return {
    tree: await trees.withFiles(
      tree,
      [...files].map(([path, content]) => ({ path, content })),
    ),
    paths,
  };
}

async function addRepros(run: Run, call: Call): Promise<Applied> {
  const { repository, trees } = requireProject(call);
  const findings = reportsOf(run).flatMap((report) => report.findings);
  const dismissed = new Set(findings.filter((finding) => finding.dismissed !== null).map(({ id }) => id));
  const proven = findings.filter(
    (finding) => isProven(finding) && needsFixing(finding) && !finding.held && !dismissed.has(finding.id),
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
  const { tree, paths } = await withRepros(trees, now, proven);
  const lines = proven.map(({ id, title, repro, mutation }, index) =>
    paths[index]
      ? `${paths[index]}: ${title}${unfixed.has(id) && !mutation ? ' (it fails until that is fixed)' : ''}`
      : `${title}: this repro has no file; \`sreview show ${run.id}\` has its ${repro?.steps ? 'steps' : 'command'}.`,
  );
  const { conflicts } = await applyToWorkingTree(repository, trees, now, tree);
  if (conflicts.length > 0)
    return { failure: `No repro was added, because something is in the way of ${conflicts.join(', ')}.` };
  return { repros: lines };
}
