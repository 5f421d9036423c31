import { expect, onTestFinished, test } from 'vitest';
import { silentProgress } from '../../../src/core/progress.ts';
import { findPullRequest, postToGitHub } from '../../../src/hosts/github/post.ts';
import { startProxy } from '../../model/proxy-server.ts';
import { fakeGitHub } from '../../support/fake-github.ts';
import { aReport } from '../../support/reports.ts';

async function post(login, env = {}) {
  const [github, proxy] = [await fakeGitHub(), await startProxy({ login: 'me:right' })];
  onTestFinished(proxy.close);
  const target = findPullRequest({ ...github.env, HTTP_PROXY: proxy.url.replace('//', `//${login}@`), ...env }, 7);
  const options = { progress: silentProgress, signal: new AbortController().signal };
  return { github, proxy, ...(await postToGitHub(aReport({ findings: [] }), target, options)) };
}

test('every request goes through the proxy', async () => {
  const { outcome, github, proxy } = await post('me:right');
  expect([outcome, proxy.seen.length]).toEqual(['posted', github.requests.length]);
});

test('NO_PROXY exempts the host', async () => {
  const { outcome, proxy } = await post('me:right', { NO_PROXY: '127.0.0.1' });
  expect([outcome, proxy.seen]).toEqual(['posted', []]);
});

test('a proxy that refuses is named, without the login', async () => {
  const { outcome, message, github, proxy } = await post('me:secret');
  expect([outcome, github.requests]).toEqual(['failed', []]);
  expect(message).toContain(`the proxy ${proxy.url} wants a valid login (407). Set HTTP_PROXY`);
  expect(message).not.toContain('secret');
});
