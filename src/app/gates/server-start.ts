// Where a new MCP server takes the work to begin, so that a restart loses no proven bug.

import { isProven } from '../../core/finding.ts';
import type { Report } from '../../core/report.ts';
import type { Project } from '../../git/types.ts';
import type { AgentMemory } from './agent-memory.ts';
import { firstStart, startAt, type WorkStart } from './agent-work.ts';

/** The commits to the files in which the last server proved a bug, pushed or not, or else the branch's unpushed ones. */
export async function startOfServer(project: Project, memory: AgentMemory, head: string | null): Promise<WorkStart> {
  const { repository } = project;
  const { root, history } = repository;
  for (const { start, paths } of memory.provenWork(root)) {
    if (!head || (await history.mergeBase(start, head).catch(() => null)) !== start) continue;
    const pathspecs = paths.map((path) => `:(literal)${path}`);
    const own = (await repository.probe(['rev-list', head, `^${start}`, '--', ...pathspecs]))?.match(/\w+/g);
    if (own) return { ...(await startAt(project, start)), own };
  }
  return firstStart(project, head, await history.defaultBranch());
}

/** A whole review replaces what was known of the files that it covered. */
export function noteProvenWork(root: string, memory: AgentMemory, { start }: WorkStart, report: Report): void {
  if (report.verdict === 'incomplete') return;
  const reviewed = new Set(report.files.map(({ path }) => path));
  const paths = report.findings.filter((finding) => finding.blocking && isProven(finding)).map(({ path }) => path);
  const others = memory
    .provenWork(root)
    .filter((work) => work.start !== start || !work.paths.every((path) => reviewed.has(path) || paths.includes(path)));
  memory.keepProvenWork(root, start && paths.length > 0 ? [{ start, paths, savedAt: Date.now() }, ...others] : others);
}
