// Reviews that an agent asks for. Unlike a stop, a request is not seen by the person, and the agent chooses its moment.

import { resolve } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { touchedPaths } from '../../core/diff.ts';
import { UsageError } from '../../core/errors.ts';
import { isFolder, isWithin, realPath } from '../../core/paths.ts';
import type { Report } from '../../core/report.ts';
import { findRepository } from '../../git/repository.ts';
import { findCommit } from '../../git/revisions.ts';
import type { TreeId } from '../../git/types.ts';
import { protectedAmong } from '../../rules/protected.ts';
import { OWN_RULES } from '../../rules/rule-files.ts';
import { type Call, type Caller, requireProject, withCall } from '../call.ts';
import { personsDismissals } from './agent-dismissals.ts';
import { AgentMemory } from './agent-memory.ts';
import { notesOnRules, reviewWork } from './agent-review.ts';
import { commitsMade, startAt, takeWork, type Work, type WorkStart } from './agent-work.ts';
import { noteProvenWork, startOfServer } from './server-start.ts';

/** Where the work in one worktree stands. */
interface Worksite {
  /** One review at a time, so that a second request for the same work gets the first one's verdict. */
  queue: LimitFunction;
  began: WorkStart | null;
  /** The last tree that passed and edited no rule. The work begins anew at a commit of exactly this tree. */
  passed: TreeId | null;
  /** The trees that were blocked since the last pass. */
  blocked: Set<TreeId>;
}

export interface RequestedReview {
  /** Null where nothing has changed since the work began. */
  report: Report | null;
  /** How many versions of the work in a row have been blocked. */
  rounds: number;
  aboutRules: string;
}

/** One agent's requests, from when it connects until it leaves. */
export class AgentRequests {
  private readonly sites = new Map<string, Worksite>();

  private constructor(
    private readonly folder: string,
    /** Null outside a repository. */
    private readonly home: { commonDir: string; root: string; began: WorkStart; made: Set<string> } | null,
  ) {}

  /** Notes where the work begins before the agent can commit any. */
  static open(caller: Caller): Promise<AgentRequests> {
    return withCall(caller, async ({ cwd, project, store }) => {
      if (!project) return new AgentRequests(cwd, null);
      const began = await startOfServer(project, new AgentMemory(store), await findCommit(project.repository, 'HEAD'));
      const { commonDir, root } = project.repository;
      return new AgentRequests(cwd, { commonDir, root, began, made: new Set(await commitsMade(project.repository)) });
    });
  }

  /** The root of the worktree that the agent names: one of the home repository, or with none, one below the home folder. */
  async rootOf(named: string | undefined, { env }: Caller): Promise<string> {
    const folder = realPath(resolve(this.folder, named ?? '.'));
    const repository = folder && isFolder(folder) ? await findRepository(folder, env) : null;
    if (!repository) {
      const remedy = "Give the project's folder as `cwd`, or start the server as `sreview mcp FOLDER`.";
      throw new UsageError('no-repository', `${named ?? this.folder} is not a folder in a git repository.`, remedy);
    }
    const { root, commonDir } = repository;
    if (this.home ? commonDir === this.home.commonDir : isWithin(root, this.folder)) return root;
    const remedy = 'Leave `cwd` out, or name a worktree of that project. Another project needs a server of its own.';
    throw new UsageError(
      'invalid-option',
      `${named} is not part of ${this.folder}, which this server reviews.`,
      remedy,
    );
  }

  async review(caller: Caller, named: string | undefined): Promise<RequestedReview> {
    const cwd = await this.rootOf(named, caller);
    const began = this.home?.began ?? null;
    const site = this.sites.get(cwd) ?? { queue: pLimit(1), began, passed: null, blocked: new Set() };
    this.sites.set(cwd, site);
    if (site.queue.activeCount > 0) caller.progress.step('Waiting for the review that is under way');
    return site.queue(() =>
      withCall({ ...caller, cwd }, async (call) => reviewAt(site, call, await this.madeElsewhere(call))),
    );
  }

  /** Another worktree's reflog lacks the commits that the agent made before it went there. */
  private async madeElsewhere(call: Call): Promise<string[]> {
    const { home } = this;
    const { repository } = requireProject(call);
    if (!home || home.root === repository.root) return [];
    return (await commitsMade(repository)).filter((commit) => !home.made.has(commit));
  }
}

/** The notes name the rule files that this review read. Others may govern the next, and `.gitattributes` can have files skipped. */
function editsRules({ files }: Work, { notes }: Report): boolean {
  const edited = protectedAmong(touchedPaths(files), { globs: ['**/.gitattributes'], ruleFiles: [] });
  return edited.length > 0 || notes.some((note) => note.includes(OWN_RULES));
}

async function reviewAt(site: Worksite, call: Call, own: string[]): Promise<RequestedReview> {
  const project = requireProject(call);
  const head = await findCommit(project.repository, 'HEAD');
  const memory = new AgentMemory(call.store);
  const hasPassed = head !== null && site.passed === (await project.trees.ofCommit(head));
  const began = hasPassed ? await startAt(project, head) : (site.began ?? (await startOfServer(project, memory, head)));
  const change = await takeWork(project, head, { ...began, own: [...(began.own ?? []), ...own] });
  site.began = { ...began, own: change.own };
  if (change.files.length === 0) {
    site.blocked.clear();
    return { report: null, rounds: 0, aboutRules: '' };
  }

  const dismissals = personsDismissals(memory, project.repository.root);
  const { report } = await reviewWork(call, change, dismissals);
  if (report.verdict === 'blocked') site.blocked.add(change.revisions.head);
  if (report.verdict === 'pass') site.blocked.clear();
  noteProvenWork(project.repository.root, memory, began, report);
  // Otherwise an agent could have a looser rule pass by itself, and then be judged by it.
  site.passed = report.verdict === 'pass' && !editsRules(change, report) ? change.revisions.head : null;
  return { report, rounds: site.blocked.size, aboutRules: await notesOnRules(project, change, report, 'server') };
}
