import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { UsageError } from '../../../src/core/errors.ts';
import { findPullRequest } from '../../../src/hosts/github/target.ts';

const env = { GITHUB_TOKEN: 'secret', GITHUB_REPOSITORY: 'acme/shop', GITHUB_API_URL: 'http://127.0.0.1/api/v3/' };

function event(content: object | string) {
  const path = join(mkdtempSync(join(tmpdir(), 'event-')), 'event.json');
  writeFileSync(path, typeof content === 'string' ? content : `\ufeff${JSON.stringify(content)}`);
  return { GITHUB_EVENT_PATH: path };
}

it('takes the number that it is given, and GH_TOKEN where GITHUB_TOKEN is empty', () => {
  expect(findPullRequest({ ...env, ...event('broken'), GITHUB_TOKEN: '', GH_TOKEN: 'other\n' }, 3)).toEqual({
    apiUrl: 'http://127.0.0.1/api/v3',
    fetch: expect.any(Function),
    token: 'other',
    owner: 'acme',
    repo: 'shop',
    pull: 3,
    headSha: null,
  });
});

const run = { head_sha: 'abc', head_branch: 'fix', head_repository: { owner: { login: 'forker' } } };
const into = (id: number, number: number) => ({ number, base: { repo: { id } } });

it.each([
  [{ pull_request: { number: 4, head: { sha: 'abc' } } }, 4, 'abc'],
  [{ issue: { number: 5, pull_request: { url: 'x' } } }, 5, null],
  [{ repository: { id: 1 }, workflow_run: { ...run, pull_requests: [into(2, 99), into(1, 6)] } }, 6, 'abc'],
  [{ repository: { id: 1 }, workflow_run: { ...run, pull_requests: [] } }, { head: 'forker:fix' }, 'abc'],
])('reads the event %j', (content, pull, headSha) => {
  expect(findPullRequest({ ...env, ...event(content) }, null)).toMatchObject({ pull, headSha });
});

it.each([
  [{ GITHUB_TOKEN: ' ' }, 1, 'neither GITHUB_TOKEN nor GH_TOKEN'],
  [{ GITHUB_TOKEN: 'secret\nmore' }, 1, 'a character that no token has'],
  [{ GITHUB_REPOSITORY: undefined }, 1, 'GITHUB_REPOSITORY is not set'],
  [{ GITHUB_REPOSITORY: 'shop' }, 1, 'GITHUB_REPOSITORY is "shop"'],
  [{ GITHUB_API_URL: '127.0.0.1' }, 1, 'GITHUB_API_URL'],
  [{ GITHUB_API_URL: 'http://me:secret@127.0.0.1' }, 1, 'GITHUB_API_URL'],
  [{ GITHUB_API_URL: 'https://127.0.0.1', HTTPS_PROXY: 'socks5://me:secret@127.0.0.1:1080' }, 1, 'HTTPS_PROXY is not'],
  [{}, 0, "0 is not a pull request's number"],
  [{}, null, 'GITHUB_EVENT_PATH is not set'],
  [{ GITHUB_EVENT_PATH: 'missing.json' }, null, 'Cannot read the event'],
  [event('[]'), null, 'not a GitHub event'],
  [{ ...event({ ref: 'main' }), GITHUB_EVENT_NAME: 'push' }, null, 'push event names no pull request'],
  [event({ issue: { number: 5 } }), null, 'names no pull request'],
])('says what is missing, and never the token (%#)', (overrides, number, cause) => {
  const find = () => findPullRequest({ ...env, ...overrides }, number);
  expect(find).toThrow(UsageError);
  expect(find).toThrow(cause);
  expect(find).not.toThrow('secret');
});
