// How an agent's work is judged, whether it has stopped or has asked for a review.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { marksAsGenerated } from '../../change/skip.ts';
import type { Report } from '../../core/report.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project } from '../../git/types.ts';
import { DISMISSALS_FILE, type Dismissal } from '../../rules/dismissals.ts';
import { loadRules } from '../../rules/load.ts';
import { OWN_RULES } from '../../rules/rule-files.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { type Call, requireProject } from '../call.ts';
import { openFindingsFor } from '../context.ts';
import { runReview, type Subject } from '../review.ts';
import { AgentMemory } from './agent-memory.ts';
import type { Work } from './agent-work.ts';

/** By the rules from before the work, and the person's dismissals. Unchanged work keeps its verdict, and `isKnown`. */
export async function reviewWork(
  call: Call,
  change: Work,
  accepted: Dismissal[],
): Promise<{ report: Report; isKnown: boolean }> {
  const memory = new AgentMemory(call.store);
  const { base, head } = change.revisions;
  // The hook and an MCP server may have been given different flags.
  const key = [base, head, await gitStateOf(change, requireProject(call)), JSON.stringify([accepted, call.given])];
  const stored = memory.reportOn(key);
  const isOutdated =
    stored && (await (await openFindingsFor(call, change))?.all())?.some(({ runId }) => runId > stored.id);
  if (stored && !isOutdated) return { report: stored, isKnown: true };
  const choose = async (): Promise<Subject> => {
    const rules = await loadRules(call, { change, trust: 'agent' });
    const policy = { ...rules.policy, dismissals: [...rules.policy.dismissals, ...accepted] };
    return { change, rules: { ...rules, policy } };
  };
  const { report } = (await runReview(call, choose)).run;
  if (report.verdict !== 'incomplete') memory.keepReport(key, report);
  return { report, isKnown: false };
}

/** The edits to the rules that did not govern an agent's work, and the dismissals that did. */
export async function notesOnRules(
  { repository, trees }: Project,
  { revisions, files }: Work,
  { notes, findings }: Report,
  reader: 'hook' | 'server',
): Promise<string> {
  const isNew =
    !(await trees.files(revisions.base).read(CONFIG_FILE)) && existsSync(join(repository.root, CONFIG_FILE));
  const config = `${CONFIG_FILE} is not committed, or is in the commits under review, so this ${reader} does not read it, or run its checks. It counts once it is pushed, or merged into the default branch.`;
  const dismissed = findings.filter((finding) => finding.dismissed !== null).map(({ id }) => id);
  const toldApart = [...(isNew ? [CONFIG_FILE] : []), ...(dismissed.length > 0 ? [DISMISSALS_FILE] : [])];
  const edits = notes.filter(
    (note) => note.includes(OWN_RULES) && !toldApart.some((name) => note.includes(` ${name}.`)),
  );
  const used = dismissed.length > 0 ? [`Dismissed: ${dismissed.join(', ')}.`] : [];
  const marks = files
    .filter(marksAsGenerated)
    .map(
      ({ path }) => `The change edits ${path} to mark files as generated or vendored, which later reviews will skip.`,
    );
  return [...(isNew ? [config] : []), ...edits, ...marks, ...used].join(' ');
}

/** What a check can learn from git that the change's two trees do not say: HEAD, and the base commit or the index. */
async function gitStateOf({ commits }: Work, project: Project): Promise<string> {
  const head = await findCommit(project.repository, commits?.head ?? 'HEAD');
  return `${head} ${commits ? commits.base : await project.trees.ofIndex()}`;
}
