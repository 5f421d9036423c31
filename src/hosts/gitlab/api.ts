import * as z from 'zod';
import { describeHostFault, statusOf } from '../faults.ts';
import type { PostContext } from '../host.ts';
import { retryingFetch } from '../retrying-fetch.ts';
import { createClient, type GitLabClient } from './client.ts';
import type { GitLabProject } from './target.ts';

const Account = z.object({ id: z.number(), username: z.string() });
export type Account = z.infer<typeof Account>;

const MergeRequest = z.object({ sha: z.string(), title: z.string().nullish(), description: z.string().nullish() });
type MergeRequest = z.infer<typeof MergeRequest>;

/** A binary or very large file has an empty diff. */
const ChangedFile = z.object({ old_path: z.string(), new_path: z.string(), diff: z.string().nullish() });
export type ChangedFile = z.infer<typeof ChangedFile>;

const DiffVersion = z.object({
  base_commit_sha: z.string(),
  start_commit_sha: z.string(),
  head_commit_sha: z.string(),
  diffs: z.array(ChangedFile),
});
export type DiffVersion = z.infer<typeof DiffVersion>;

/** An added line has only `new_line`, a removed one only `old_line`, and an unchanged one both. */
const NoteLine = z.object({ old_line: z.number().nullish(), new_line: z.number().nullish() });
const RangeEnd = NoteLine.extend({ line_code: z.string().nullish(), type: z.string().nullish() });

/** A comment on a whole file or on an image has no lines. */
const NotePosition = NoteLine.extend({
  position_type: z.string().nullish(),
  base_sha: z.string().nullish(),
  start_sha: z.string().nullish(),
  head_sha: z.string().nullish(),
  old_path: z.string().nullish(),
  new_path: z.string().nullish(),
  line_range: z.object({ start: RangeEnd.nullish(), end: RangeEnd.nullish() }).nullish(),
});
export type NotePosition = z.infer<typeof NotePosition>;

const Note = z.object({
  id: z.number(),
  body: z.string().nullish(),
  author: z.object({ id: z.number() }).nullish(),
  position: NotePosition.nullish(),
});
export type Note = z.infer<typeof Note>;

const Discussion = z.object({ id: z.string(), notes: z.array(Note) });
export type Discussion = z.infer<typeof Discussion>;

const PAGES = { perPage: 100 };

export function describeFault(error: unknown, { token }: GitLabProject): string {
  const fault = describeHostFault(error, token, 'GitLab', 'CI_API_V4_URL');
  return statusOf(error) === 401 ? `${fault}; GITLAB_TOKEN is wrong, expired or revoked` : fault;
}

/** The calls that sreview makes on one project. `iid` is a merge request's number. */
export class GitLab {
  readonly #client: GitLabClient;
  readonly #project: string;

  constructor({ serverUrl, token, fetch, project }: GitLabProject, { progress, signal }: PostContext) {
    this.#client = createClient(serverUrl, token, retryingFetch(fetch, 'GitLab', progress, signal));
    this.#project = project;
  }

  async account(): Promise<Account> {
    return Account.parse(await this.#client.Users.showCurrentUser());
  }

  async scopes(): Promise<string[]> {
    return z.object({ scopes: z.array(z.string()) }).parse(await this.#client.PersonalAccessTokens.show()).scopes;
  }

  /** The account's role in the project, whether its own or from a group. */
  async accessLevel({ id }: Account): Promise<number> {
    const member = await this.#client.ProjectMembers.show(this.#project, id, { includeInherited: true });
    return z.object({ access_level: z.number() }).parse(member).access_level;
  }

  /** Throws unless the token may read the project. */
  async requireProject(): Promise<void> {
    z.object({ id: z.number() }).parse(await this.#client.Projects.show(this.#project));
  }

  async mergeRequest(iid: number): Promise<MergeRequest> {
    return MergeRequest.parse(await this.#client.MergeRequests.show(this.#project, iid));
  }

  /** The newest version. One answer holds its commits and its files, so a push cannot come between them. */
  async diff(iid: number): Promise<DiffVersion> {
    const { MergeRequests } = this.#client;
    // Gitbeaker's type for this call lacks the paging options that it takes.
    const firstOnly: object = { perPage: 1, maxPages: 1 };
    const versions = await MergeRequests.allDiffVersions(this.#project, iid, firstOnly);
    const [newest] = z.array(z.object({ id: z.number() })).parse(versions);
    if (!newest) throw new Error('GitLab has not yet made the diff');
    return DiffVersion.parse(await MergeRequests.showDiffVersion(this.#project, iid, newest.id));
  }

  async discussions(iid: number): Promise<Discussion[]> {
    return z.array(Discussion).parse(await this.#client.MergeRequestDiscussions.all(this.#project, iid, PAGES));
  }

  /** As JSON. Gitbeaker's `create` sends a form, which cuts a path at `&` and changes the body's line ends. */
  async addDiscussion(iid: number, body: string, position: NotePosition): Promise<void> {
    const path = `${encodeURIComponent(this.#project)}/merge_requests/${iid}/discussions`;
    await this.#client.MergeRequestDiscussions.requester.post(path, { body: { body, position } });
  }

  async resolveDiscussion(iid: number, id: string): Promise<void> {
    await this.#client.MergeRequestDiscussions.resolve(this.#project, iid, id, true);
  }

  /** A plain comment. A thread would keep a project that wants all threads resolved from merging. */
  async addNote(iid: number, body: string): Promise<void> {
    await this.#client.MergeRequestNotes.create(this.#project, iid, body);
  }

  async editNote(iid: number, { id }: Note, body: string): Promise<void> {
    await this.#client.MergeRequestNotes.edit(this.#project, iid, id, { body });
  }
}
