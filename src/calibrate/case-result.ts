import type { FileChange } from '../core/diff.ts';
import { isTimeout, messageOf } from '../core/errors.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { NO_USAGE, type Report, type Usage } from '../core/report.ts';
import { reviewChange } from '../review/review.ts';
import { CASES_FOLDER, type CalibrationCase } from './cases.ts';
import type { StagedCase } from './stage.ts';

/** What became of one case. A bug is `caught` or `missed`; a clean change is `passed` or `blocked`. */
export interface CaseResult extends Pick<CalibrationCase, 'id' | 'half' | 'language' | 'kind'> {
  outcome: 'caught' | 'missed' | 'passed' | 'blocked' | 'incomplete';
  /** The finding that caught the bug, and what shows that it did. */
  catch: { finding: string; by: 'place' | 'repro' } | null;
  /** Why the review is incomplete. */
  gaps: string[];
  /** How many files a reviewer read. */
  files: number;
  summary: string;
  findings: Finding[];
  usage: Usage;
  durationMs: number;
}

export type BugLocation = NonNullable<CalibrationCase['bug']>['places'][number];

/** A finding's lines in the changed file. A removed line is given the two lines that were around it. */
function placeOf({ path, side, line, endLine }: Finding, files: FileChange[]): BugLocation | null {
  if (side === 'new') return { path, from: line, to: endLine };
  const file = files.find((each) => each.path === path || each.oldPath === path);
  for (const hunk of file?.hunks ?? []) {
    let above = hunk.newStart - 1;
    for (const { oldLine, newLine } of hunk.lines) {
      above = newLine ?? above;
      if (file && oldLine === line) return { path: file.path, from: above, to: above + 1 };
    }
  }
  return null;
}

export function isAt(finding: Finding, places: BugLocation[], files: FileChange[]): boolean {
  const found = placeOf(finding, files);
  return places.some(({ path, from, to }) => found?.path === path && found.from <= to && found.to >= from);
}

async function findCatch(report: Report, staged: StagedCase): Promise<CaseResult['catch']> {
  const { source, request, services } = staged;
  if (!source.bug) return null;
  const { places } = source.bug;
  const blocking = report.findings.filter((finding) => finding.source === 'reviewer' && finding.blocking);
  const placed = blocking.find((finding) => isAt(finding, places, request.change.files));
  if (placed) return { finding: placed.id, by: 'place' };

  for (const { id, repro } of blocking.filter(isProven)) {
    const repros = await services.repros();
    const onFix = repro && (await repros?.trial(repro, await staged.fixedTree()));
    if (onFix?.outcome.exitCode === 0) return { finding: id, by: 'repro' };
  }
  return null;
}

/** Commands can reach the answers with no sandbox, or where it shows the folder that sreview is installed in. */
function sawAnswers({ commands, findings }: Report): boolean {
  return JSON.stringify([commands, findings.map(({ repro }) => repro)]).includes(CASES_FOLDER);
}

/** Why a review says nothing of the reviewer. Every case's tests pass, so a failure among them is this machine's. */
function gapsOf(report: Report): string[] {
  const failed = report.checks.filter(({ status }) => status === 'failed');
  return [
    ...report.gaps,
    ...failed.map(({ command }) => `The case's own tests (${command}) fail on this machine.`),
    ...(sawAnswers(report) ? ["The reviewer's commands reached for the folder that holds the answers."] : []),
  ];
}

function outcomeOf({ bug }: CalibrationCase, report: Report, caught: boolean): CaseResult['outcome'] {
  if (gapsOf(report).length > 0) return 'incomplete';
  if (bug) return caught ? 'caught' : 'missed';
  return report.verdict === 'pass' ? 'passed' : 'blocked';
}

/** Reviews a case as any other change is reviewed, and judges the review by code alone. */
export async function tryCase(staged: StagedCase): Promise<CaseResult> {
  const { id, half, language, kind } = staged.source;
  const blank = { catch: null, files: 0, summary: '', findings: [], usage: NO_USAGE, durationMs: 0 };
  let trial: CaseResult = { id, half, language, kind, outcome: 'incomplete', gaps: [], ...blank };
  try {
    const { report } = await reviewChange(staged.request, staged.services);
    const { summary, findings, usage, durationMs } = report;
    const files = report.files.filter(({ coverage }) => coverage === 'reviewed').length;
    trial = { ...trial, gaps: gapsOf(report), files, summary, findings, usage, durationMs };
    const caught = trial.gaps.length === 0 ? await findCatch(report, staged) : null;
    return { ...trial, outcome: outcomeOf(staged.source, report, caught !== null), catch: caught };
  } catch (error) {
    if (!isTimeout(error)) throw error;
    return { ...trial, gaps: [...trial.gaps, messageOf(error)] };
  }
}
