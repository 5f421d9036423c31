// --requirements-from: the one way by which commit messages or a pull request's text reach a reviewer.

import type { Change } from '../change/change.ts';
import { pullRequestForm } from '../change/misplaced.ts';
import { UsageError } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import type { AuthorsWords } from '../core/run.ts';
import { clip, plainText } from '../core/text.ts';
import { findCommit, HOW_TO_DEEPEN } from '../git/revisions.ts';
import type { Repository } from '../git/types.ts';
import { readDescription } from '../hosts/index.ts';
import { isHook } from '../rules/load.ts';
import type { Call } from './call.ts';
import type { Context } from './context.ts';

/** They are sent whole with every request. */
const MAX_CHARACTERS = 20_000;
/** These name people and tools, and ask for nothing. */
const TRAILER = /^([\w-]+-by|Change-Id): .*$/gim;
/** A reader of the pull request does not see these, so they are no part of what it promises. */
const HIDDEN_COMMENT = /^[ \t]*<!--.*?(?:-->|$(?![\s\S]))|<!--[^\n`]*?-->/;
/** A fenced block or a span, in which a comment is shown. */
const CODE =
  /^[ \t]*(?<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:^[ \t]*\k<fence>|$(?![\s\S]))|(?<!`)(?<ticks>`+)[^`\n]+\k<ticks>/;
const CODE_OR_COMMENT = new RegExp(`(?<code>${CODE.source})|${HIDDEN_COMMENT.source}`, 'gms');

interface FoundWords {
  text: string;
  /** Why they may not be the right words, or all of them. */
  doubt: string | null;
}

async function fromCommits(change: Change | null, { project }: Context): Promise<FoundWords> {
  if (!change?.commits || !project) {
    throw new UsageError(
      'invalid-option',
      `--requirements-from commits needs commits, and ${change?.description ?? 'this change'} has none.`,
      `Name the commits, as with ${change ? '' : '--fix '}--base main, or write the requirements to a file for --requirements.`,
    );
  }
  const { history } = project.repository;
  const { base, head, merged = [] } = change.commits;
  const earlier = [...(base ? [base] : []), ...merged];
  const messages = (await history.messagesBeyond(head, earlier)).map((text) => text.replace(TRAILER, '').trim());
  const mayBeCut =
    (await history.isShallow()) &&
    [...(await history.commitsBeyond(head, earlier)).values()].some((parents) => parents.length === 0);
  return {
    text: [...new Set(messages)].join('\n\n'),
    doubt: mayBeCut ? `This clone is shallow, so older commit messages may be missing. ${HOW_TO_DEEPEN}` : null,
  };
}

async function hasCommit(repository: Repository, head: string, wanted: string): Promise<boolean> {
  const commit = await findCommit(repository, wanted);
  return commit !== null && (await repository.history.mergeBase(head, commit)) === commit;
}

async function fromPullRequest(change: Change | null, context: Context): Promise<FoundWords> {
  const { env, settings, project } = context;
  const { title, body, headSha, isCut } = await readDescription(env, settings.pr ?? null, context);
  // A given diff comes from no known commit.
  const head = change?.uncommitted ? 'HEAD' : change?.commits?.head;
  const isOtherCode = headSha && project && head && !(await hasCommit(project.repository, head, headSha));
  const text = `${title}\n\n${body}`.replace(CODE_OR_COMMENT, '$<code>');
  if (isCut) return { text, doubt: "GitLab gave only the start of the merge request's description." };
  return {
    text,
    doubt: isOtherCode ? `The reviewed code lacks the pull request's newest commit, ${headSha.slice(0, 7)}.` : null,
  };
}

async function read(from: AuthorsWords['from'], change: Change | null, context: Context): Promise<AuthorsWords> {
  const found = await (from === 'commits' ? fromCommits : fromPullRequest)(change, context);
  // Masked before it is cut, since part of a secret would not be recognised.
  const text = (await context.masker.mask(plainText(found.text))).replace(/\n{3,}/g, '\n\n').trim();
  const notes = [
    found.doubt,
    text === '' && '--requirements-from found no words, so the reviewer was given none.',
    text.length > MAX_CHARACTERS && `The author's words were cut to ${MAX_CHARACTERS} characters.`,
  ];
  return { from, text: clip(text, MAX_CHARACTERS), note: notes.filter(Boolean).join(' ') || undefined };
}

/**
 * The context with the author's words among its requirements, where the user asks for them. `known` are those of the
 * stored run that this one goes on from, whose change may no longer be commits.
 */
export async function withAuthorsWords(
  context: Context,
  change: Change | null,
  known?: AuthorsWords,
): Promise<Context & { authorsWords?: AuthorsWords }> {
  const { requirementsFrom: from, useModel, pr } = context.settings;
  const isEmptyBranch = change?.commits && change.files.length === 0 && !isHook(context.trust);
  if (from === 'pr' && pr !== undefined && isEmptyBranch) {
    const cause = `There is nothing to review in ${change.description}, and --pr does not choose the change.`;
    throw new UsageError('empty-change', cause, pullRequestForm(pr));
  }
  if (!from || !useModel || change?.files.length === 0) return context;
  const words =
    known?.from === from
      ? known
      : await read(from, change, context).catch((error: unknown): AuthorsWords => {
          // A hook has the variable for every change, and must still review one that has no such words.
          if (!isHook(context.trust) || !(error instanceof UsageError)) throw error;
          return { from, text: '', note: `The reviewer was given none of the author's words. ${error.message}` };
        });
  const { text, note } = words;
  const document = { name: prompt(`review/aim#${from}`), text, note, isByAuthor: true };
  return Object.freeze({ ...context, authorsWords: words, requirements: [...context.requirements, document] });
}

/** --pr does not choose the change, so alone it would review other code than was meant. A variable may be a whole job's. */
export function refuseUnusedPr({ given, env }: Call, isPosted = false): void {
  const { pr, requirementsFrom } = given;
  if (pr === undefined || isPosted || requirementsFrom === 'pr' || Number(env.SREVIEW_PR) === pr) return;
  const cause = `--pr ${pr} does not choose the change. It only names the pull request for --post or --requirements-from pr.`;
  throw new UsageError('invalid-option', cause, pullRequestForm(pr));
}
