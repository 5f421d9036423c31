import { isAboutTestChange } from '../core/finding.ts';
import { blockedByScoresAlone, INSTALL_PURPOSE, type LoopReport } from '../core/report.ts';
import { type PatchRun, patchOf } from '../core/run.ts';

/** The commands that make sense for a run as it stands. */
export function nextCommands(run: PatchRun, install: string[] = []): LoopReport['next'] {
  const { outcome, applied, bestRound, rounds } = run.result;
  const next = install.map((command) => ({ purpose: INSTALL_PURPOSE, command }));
  if (install.length > 0) return [...next, { purpose: 'Then go on', command: `sreview loop --resume ${run.id}` }];

  if (patchOf(run) && !applied) {
    const isBest = outcome !== 'pass' && bestRound !== null && bestRound > 0;
    // A patch that passed is escalated only where it could not be applied.
    const isStuck =
      outcome === 'escalated' && rounds.find(({ round }) => round === bestRound)?.report.verdict === 'pass';
    const take = isBest ? `Take round ${bestRound}` : 'Take it';
    next.push(
      { purpose: 'Read the patch', command: `sreview show ${run.id} --patch` },
      isStuck
        ? { purpose: 'Take it as a branch', command: `sreview apply ${run.id} --branch sreview-${run.id}` }
        : { purpose: take, command: `sreview apply ${run.id}` },
    );
  }
  if (outcome === 'pass') {
    const keepable = run.held.some((finding) => finding.repro?.content);
    return keepable
      ? [...next, { purpose: 'Keep the repros as tests', command: `sreview apply ${run.id} --repros` }]
      : next;
  }
  const report = outcome === 'escalated' ? rounds.find(({ round }) => round === bestRound)?.report : undefined;
  const blocking = report?.findings.filter((finding) => finding.blocking) ?? [];
  const resume = `sreview loop --resume ${run.id}`;
  if (blocking.some(isAboutTestChange))
    next.push({ purpose: 'If the tests were rightly changed', command: `${resume} --allow-test-changes` });
  if (report && blockedByScoresAlone(report))
    next.push({ purpose: 'If the scores will do', command: `${resume} --min-score 0` });
  const [arguable] = blocking.filter((finding) => !isAboutTestChange(finding));
  if (arguable)
    next.push({
      purpose: 'If a finding is wrong',
      command: `sreview dismiss ${arguable.id} --reason "…" && ${resume}`,
    });
  const guidance = outcome === 'escalated' && rounds.length > 0 ? ' "your guidance"' : '';
  return [...next, { purpose: 'Go on', command: resume + guidance }];
}
