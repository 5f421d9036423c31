// scripts/build.js makes this module a bundle of its own, which is read only by those who use GitLab.
// So it imports no value from the rest of sreview: it would get a second copy.
import { createRequesterFn, type RequestOptions } from '@gitbeaker/requester-utils';
import { Gitlab } from '@gitbeaker/rest';
import type { Fetch } from '../../core/http.ts';

export type GitLabClient = InstanceType<typeof Gitlab<false>>;

/** Gitbeaker's own transport is replaced: it ignores the proxy settings and `Retry-After`, and repeats a POST after a 502. */
export function createClient(serverUrl: string, token: string, fetch: Fetch): GitLabClient {
  const requesterFn = createRequesterFn(
    async (_, options) => options,
    async (endpoint, { prefixUrl = '', searchParams = '', method, headers, body }: RequestOptions = {}) => {
      const url = new URL(`${prefixUrl.replace(/\/$/, '')}/${endpoint}`);
      url.search = searchParams;
      const response = await fetch(url, { method, headers, body });
      const { status } = response;
      const isJson = response.headers.get('content-type')?.includes('json');
      const answer = isJson ? JSON.parse(await response.text()) : await response.text();
      if (response.ok) return { status, body: answer, headers: Object.fromEntries(response.headers) };
      const reason = answer?.message ?? answer?.error_description ?? answer?.error ?? response.statusText;
      const text = typeof reason === 'string' ? reason.replace(`${status} `, '') : JSON.stringify(reason);
      throw Object.assign(new Error(text.replace(/\.$/, '')), { status, response });
    },
  );
  return new Gitlab({ host: serverUrl, token, requesterFn, queryTimeout: null });
}
