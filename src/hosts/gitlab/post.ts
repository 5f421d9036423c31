import type { Finding } from '../../core/finding.ts';
import type { Report } from '../../core/report.ts';
import { statusOf } from '../faults.ts';
import type { HostedPull, OwnComment, PostContext, PostResult, ReviewContext } from '../host.ts';
import { postReport } from '../post.ts';
import { describeFault, GitLab, type Note, type NotePosition } from './api.ts';
import { bodies, NOUN } from './comments.ts';
import { place, spanOf } from './position.ts';
import { JOB_TOKEN_FAULT, type MergeRequestTarget, TOKEN_REMEDY } from './target.ts';

export { findMergeRequest } from './target.ts';

/** What GitLab may answer to one position or body that it cannot take. Any other fault would meet the next comment too. */
const REFUSALS = [400, 422, 500];

export async function postToGitLab(
  report: Report,
  target: MergeRequestTarget,
  context: ReviewContext,
): Promise<PostResult> {
  if (target.isJobToken) {
    return { outcome: 'read-only', message: `Nothing was posted: ${JOB_TOKEN_FAULT} ${TOKEN_REMEDY}` };
  }
  const host = {
    noun: NOUN,
    repository: target.projectName,
    reviewedSha: target.headSha,
    bodies,
    readOnlyAdvice: TOKEN_REMEDY,
    open: () => openMergeRequest(target, context),
    describeFault: (error: unknown) => describeFault(error, target),
  };
  return postReport(report, host, context);
}

async function openMergeRequest(target: MergeRequestTarget, context: PostContext): Promise<HostedPull<NotePosition>> {
  const { iid } = target;
  const gitlab = new GitLab(target, context);
  const { sha: headSha } = await gitlab.mergeRequest(iid);
  const account = await gitlab.account();

  /** By the id of the note that began each. */
  const discussionIds = new Map<number, string>();
  const ownFirstNotes = async (): Promise<Note[]> =>
    (await gitlab.discussions(iid)).flatMap(({ id, notes: [first] }) => {
      if (first?.author?.id !== account.id) return [];
      discussionIds.set(first.id, id);
      return [first];
    });
  const commentOf = (note: Note): OwnComment => ({
    id: note.id,
    body: note.body ?? '',
    edit: (body) => gitlab.editNote(iid, note, body),
  });

  return {
    name: `${target.projectName}!${iid}`,
    headSha,
    spanOf,
    async readDiff() {
      const version = await gitlab.diff(iid);
      return (finding) => place(finding, version);
    },
    // GitLab moves a position on to each new commit, until its line changes.
    ownThreads: async () =>
      (await ownFirstNotes()).flatMap((note) =>
        note.position
          ? { ...commentOf(note), span: note.position.head_sha === headSha ? spanOf(note.position) : null }
          : [],
      ),
    ownComments: async () => (await ownFirstNotes()).filter(({ position }) => !position).map(commentOf),
    async addThreads(drafts) {
      const arrived: Finding[] = [];
      let fault: unknown;
      for (const { finding, position, body } of drafts) {
        try {
          await gitlab.addDiscussion(iid, body, position);
          arrived.push(finding);
        } catch (error) {
          fault = error;
          if (!REFUSALS.includes(statusOf(error) ?? 0)) break;
        }
      }
      return { arrived, fault };
    },
    async resolveThreads(threads) {
      for (const id of threads.flatMap((thread) => discussionIds.get(thread.id) ?? []))
        await gitlab.resolveDiscussion(iid, id);
    },
    addComment: (body) => gitlab.addNote(iid, body),
  };
}
