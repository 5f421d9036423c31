import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { createServer as createTlsServer } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen, relay, startProxy } from '../model/proxy-server.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { available } from '../support/programs.ts';
import { pullRequest } from '../support/pull-request.ts';
import { approve } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';

const REVIEW = ['review', '--no-exec', '--format', 'json'];

function selfSigned() {
  const cwd = scratchFolder();
  const args = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 -subj /CN=test';
  execFileSync('openssl', [...args.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], { cwd, stdio: 'ignore' });
  return {
    file: `${cwd}/cert.pem`,
    tls: { key: readFileSync(`${cwd}/key.pem`), cert: readFileSync(`${cwd}/cert.pem`) },
  };
}

/** A pull request, with the model and GitHub behind https, and a proxy that wants a login. */
async function setUp(scheme = 'http') {
  const { file, tls } = selfSigned();
  const behindTls = async ({ url }) => {
    const { port, close } = await listen(createTlsServer(tls, (socket) => relay(socket, Number(new URL(url).port))));
    onTestFinished(close);
    return `127.0.0.1:${port}`;
  };
  const { cwd, env: job, github } = await pullRequest();
  const model = await fakeModel(approve);
  const proxy = await startProxy({
    login: 'me:hunter2',
    ...(scheme === 'https' && { server: createHttpsServer(tls) }),
  });
  onTestFinished(proxy.close);
  const hosts = [await behindTls(model), await behindTls(github)];
  const env = {
    ...job,
    ANTHROPIC_BASE_URL: `https://${hosts[0]}`,
    GITHUB_API_URL: `https://${hosts[1]}`,
    HTTPS_PROXY: `${scheme}://me:hunter2@127.0.0.1:${proxy.port}`,
    NODE_EXTRA_CA_CERTS: file,
  };
  const review = (changes, ...args) => sreview([...REVIEW, ...args], { cwd, model, env: { ...env, ...changes } });
  return { review, model, github, proxy, hosts };
}

describe.skipIf(!available('openssl', 'openssl', ['version']))('behind a proxy', () => {
  test.each(['http', 'https'])('the model and GitHub are reached through an %s proxy, quietly', async (scheme) => {
    const { review, github, proxy, hosts } = await setUp(scheme);
    const { code, stdout, stderr } = await review({}, '--post', 'github', '--pr', '7', '--verbose');
    expect([code, github.comments.length]).toEqual([0, 1]);
    expect([...new Set(proxy.seen)]).toEqual(hosts.map((host) => `CONNECT ${host}`));
    expect(stdout + stderr).not.toMatch(/hunter2|experimental|\(node:\d+\)/i);
  });

  test('NO_PROXY exempts a host', async () => {
    const { review, proxy } = await setUp();
    expect([(await review({ NO_PROXY: '127.0.0.1' })).code, proxy.seen]).toEqual([0, []]);
  });

  test.each([{}, { HTTPS_PROXY: '' }])('an unknown certificate is refused, with the remedy (%j)', async (changes) => {
    const { review, model } = await setUp();
    const { code, stdout, stderr } = await review({ ...changes, NODE_EXTRA_CA_CERTS: undefined });
    expect([code, model.requests]).toEqual([3, []]);
    expect(stdout + stderr).toMatch(/certificate was refused.*NODE_EXTRA_CA_CERTS/s);
  });

  test('a malformed variable is wrong usage', async () => {
    const { review, model } = await setUp();
    const { code, stdout, stderr } = await review({ HTTPS_PROXY: 'http://me:hunter2@127.0.0.1:port' });
    expect([code, model.requests]).toEqual([2, []]);
    expect(stderr).toContain('HTTPS_PROXY is not the address of an http or https proxy');
    expect(stdout + stderr).not.toContain('hunter2');
  });

  test('a proxy that no request would use is not read', async () => {
    const { review } = await setUp();
    const socks = 'socks5://127.0.0.1:9';
    expect((await review({ HTTP_PROXY: socks })).code).toBe(0);
    expect((await review({ HTTPS_PROXY: socks, NO_PROXY: '*' })).code).toBe(0);
  });
});
