import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { isProven, stands } from '../core/finding.ts';
import { type PatchRun, patchOf, type Run, reportsOf } from '../core/run.ts';
import { applyToWorkingTree, checkBranchName } from '../git/deliver.ts';
import { nextCommands } from '../loop/next.ts';
import { EXIT } from './exit-codes.ts';
import { inert, print, printError } from './io/streams.ts';
import type { Handler } from './program.ts';
import { deliver, findPatchRun, loadPatch } from './wiring/patches.ts';
import { storing } from './wiring/reviewing.ts';
import { requireProject, type Session, withSession } from './wiring/session.ts';

const ApplyFlags = z.object({
  round: z.number().optional(),
  repros: z.boolean().optional(),
  branch: z.string().optional(),
});

async function applyPatch(run: PatchRun, flags: z.infer<typeof ApplyFlags>, session: Session): Promise<string | null> {
  if (flags.branch) await checkBranchName(requireProject(session).repository, flags.branch);
  const clash = await deliver(run, await loadPatch(run, flags.round ?? null, session), flags, session);
  run.result.next = nextCommands(run);
  if (!clash) storing(session, () => session.runs.save(run));
  return clash;
}

/** Adds each proven repro's file. One whose name is taken gets its finding's id, so nothing is overwritten. */
async function addRepros(run: Run, session: Session): Promise<string | null> {
  const { repository, trees } = requireProject(session);
  const findings = reportsOf(run).flatMap((report) => report.findings);
  const fallen = new Set(findings.filter((finding) => finding.dismissed !== null).map(({ id }) => id));
  const proven = findings.filter(
    (finding) => isProven(finding) && stands(finding) && !finding.held && !fallen.has(finding.id),
  );
  if (proven.length === 0)
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has no proven repro.`,
      `See its findings with \`sreview show ${run.id}\`.`,
    );

  const taken = run.kind === 'review' ? run : run.result.rounds.find(({ round }) => round === run.result.bestRound);
  const unmended = new Set(taken?.report.findings.map(({ id }) => id));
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
    lines.push(`${path}: ${title}${unmended.has(id) ? ' (it fails until that is mended)' : ''}`);
  }
  const withRepros = await trees.withFiles(
    now,
    [...files].map(([path, content]) => ({ path, content })),
  );
  const { conflicts } = await applyToWorkingTree(repository, trees, now, withRepros);
  if (conflicts.length > 0) return `No repro was added, because something is in the way of ${conflicts.join(', ')}.`;
  print(`${inert(lines.join('\n'))}\n`);
  return null;
}

export const run: Handler = ([id = ''], options) => {
  const flags = ApplyFlags.parse(options);
  return withSession({}, async (session) => {
    const stored = session.runs.find(id);
    const onlyRepros = flags.repros && (stored.kind === 'review' || stored.result.applied || !patchOf(stored));
    const failure =
      (onlyRepros ? null : await applyPatch(findPatchRun(id, session), flags, session)) ??
      (flags.repros ? await addRepros(stored, session) : null);
    if (failure === null) return EXIT.pass;
    printError(failure, 'The run is kept.');
    return EXIT.incomplete;
  });
};
