import { execFileSync } from 'node:child_process';
import { fakeGitHub } from './fake-github.ts';
import { fakeGitLab } from './fake-gitlab.ts';
import { scratchFolder } from './repository.ts';
import { BUGGY, shop } from './shop.ts';

/** Pull request 7, which breaks the shop's cart, checked out in a clone at `cwd`. `base` is further files on main. */
export async function pullRequest({ base = {}, from = 'acme/shop', readOnly = false, cloneArgs = [] } = {}) {
  const origin = shop(base);
  const baseSha = origin.git('rev-parse', 'HEAD').trim();
  origin.git('switch', '-qc', 'fix');
  const sha = origin.commit({ 'src/cart.js': BUGGY });
  const diff = origin.git('diff', 'main', 'fix');
  const files = [{ filename: 'src/cart.js', patch: diff.slice(diff.indexOf('@@')) }];
  const github = Object.assign(await fakeGitHub({ files, readOnly }), { headSha: sha });
  const cwd = scratchFolder();
  execFileSync('git', ['clone', '-q', ...cloneArgs, `file://${origin.root}`, cwd]);
  const event = { pull_request: { number: 7, head: { sha, repo: { full_name: from } } } };
  return { origin, github, cwd, event, sha, baseSha, env: { ...github.env, CI: 'true', GITHUB_BASE_REF: 'main' } };
}

/** The same change as merge request 7, with the variables of its pipeline. */
export async function mergeRequest(options: Parameters<typeof pullRequest>[0] = {}) {
  const { cwd, github, sha, baseSha } = await pullRequest(options);
  const files = github.files.map(({ filename, patch }) => ({ old_path: filename, new_path: filename, diff: patch }));
  const gitlab = Object.assign(await fakeGitLab({ files }), { headSha: sha });
  return {
    gitlab,
    cwd,
    env: { ...gitlab.env, CI: 'true', CI_COMMIT_SHA: sha, CI_MERGE_REQUEST_DIFF_BASE_SHA: baseSha },
  };
}
