import { expect, it } from 'vitest';
import { findMergeRequest } from '../../../src/hosts/gitlab/target.ts';

const env = { GITLAB_TOKEN: 'secret\n', CI_API_V4_URL: 'http://127.0.0.1/git/api/v4/', CI_PROJECT_ID: 'a/b/c' };
const inFork = {
  CI_PROJECT_ID: '1',
  CI_MERGE_REQUEST_PROJECT_ID: '2',
  CI_MERGE_REQUEST_IID: '7',
  CI_COMMIT_SHA: 'abc',
};

it.each([
  [{}, 3, { serverUrl: 'http://127.0.0.1/git', token: 'secret', project: 'a/b/c', iid: 3, headSha: null }],
  [inFork, null, { project: '2', iid: 7, headSha: 'abc' }],
  [inFork, 8, { iid: 8, headSha: null }],
])('finds the merge request from %j and --pr %s', (more, number, expected) => {
  expect(findMergeRequest({ ...env, ...more }, number)).toMatchObject(expected);
});

it.each([
  [{ GITLAB_TOKEN: ' ' }, 1, 'GITLAB_TOKEN is not set'],
  [{ GITLAB_TOKEN: 'secret\nmore' }, 1, 'a character that no token has'],
  [{ CI_API_V4_URL: '' }, 1, 'CI_API_V4_URL is not set'],
  [{ CI_API_V4_URL: 'http://127.0.0.1' }, 1, 'ends in /api/v4'],
  [{ CI_API_V4_URL: 'http://me:secret@127.0.0.1/api/v4' }, 1, 'has no login'],
  [{ CI_PROJECT_ID: '' }, 1, 'CI_PROJECT_ID is not set'],
  [{ CI_PROJECT_ID: '..' }, 1, 'neither the number nor the path'],
  [{}, null, 'No merge request is named'],
  [{}, 0, "not a merge request's number"],
])('refuses %j with --pr %s', (more, number, cause) => {
  const find = () => findMergeRequest({ ...env, ...more }, number);
  expect(find).toThrow(cause);
  expect(find).not.toThrow('secret');
});
