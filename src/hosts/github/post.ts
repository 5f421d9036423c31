import type { Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import type { HostedPull, PostContext, PostResult, ReviewContext } from '../host.ts';
import { postReport } from '../post.ts';
import { type Comment, type CommentPosition, describeFault, GitHub } from './api.ts';
import { bodyOnceFixed, inlineBody, summaryBody } from './comments.ts';
import { place, spanOf } from './position.ts';
import type { PullRequestTarget } from './target.ts';

export { findPullRequest } from './target.ts';

export function postToGitHub(report: Report, target: PullRequestTarget, context: ReviewContext): Promise<PostResult> {
  const host = {
    noun: 'pull request',
    repository: `${target.owner}/${target.repo}`,
    reviewedSha: target.headSha,
    bodies: { inlineBody, summaryBody, bodyOnceFixed },
    readOnlyAdvice: "A fork's job has a read-only token; any other needs `pull-requests: write`.",
    open: () => openPull(target, context),
    describeFault: (error: unknown) => describeFault(error, target),
  };
  return postReport(report, host, context);
}

async function openPull(
  target: PullRequestTarget,
  { progress, signal }: PostContext,
): Promise<HostedPull<CommentPosition>> {
  const github = new GitHub(target, progress, signal);
  const pull = await github.pull(target);
  const login = await github.login();
  const isOwn = ({ user }: Comment): boolean => user?.login === login;
  return {
    name: `${target.owner}/${target.repo}#${pull.number}`,
    headSha: pull.head.sha,
    spanOf,
    async readDiff() {
      const files = await github.files(pull);
      return (finding) => place(finding, files);
    },
    ownThreads: async () =>
      (await github.inlineComments(pull)).filter(isOwn).map((comment) => ({
        id: comment.id,
        body: comment.body ?? '',
        span: spanOf(comment),
        edit: (body) => github.editInlineComment(comment, body),
      })),
    ownComments: async () =>
      (await github.comments(pull)).filter(isOwn).map((comment) => ({
        id: comment.id,
        body: comment.body ?? '',
        edit: (body) => github.editComment(comment, body),
      })),
    // One review holds them all, so GitHub takes all or none.
    async addThreads(drafts) {
      const text = `sreview has ${count(drafts.length, 'new finding')} on this diff. Its summary comment has the verdict.`;
      const comments = drafts.map(({ position, body }) => ({ ...position, body }));
      await github.review(pull, text, comments);
      return { arrived: drafts.map(({ finding }) => finding) };
    },
    resolveThreads: (threads) => github.resolveThreads(pull, threads),
    addComment: (body) => github.addComment(pull, body),
  };
}
