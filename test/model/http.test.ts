import dns from 'node:dns';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { createFetch } from '../../src/core/http.ts';
import { submit } from './conversation.ts';
import { listen, startProxy } from './proxy-server.ts';
import { setEnvironment, setUp } from './support.ts';

async function started(starting) {
  const server = await starting;
  onTestFinished(server.close);
  return server;
}
const serve = (listener = (_, response) => response.end('hi')) => started(listen(createServer(listener)));
const withLogin = (url, login) => url.replace('//', `//${login}@`);
const viaProxy = (url) => ({ env: ({ env }) => ({ ...env, HTTP_PROXY: url }) });

describe('the proxy variables', () => {
  test.each([
    ['HTTP_PROXY', (url) => ({ HTTP_PROXY: url }), 1],
    ['http_proxy, which wins', (url) => ({ http_proxy: url, HTTP_PROXY: 'not a proxy' }), 1],
    ['an address with no scheme', (url) => ({ http_proxy: '', HTTP_PROXY: url.replace('http://', '') }), 1],
    ['HTTPS_PROXY, which is not for http', (url) => ({ HTTPS_PROXY: url }), 0],
    ['no_proxy', (url) => ({ HTTP_PROXY: url, no_proxy: '127.0.0.1', NO_PROXY: 'other.test' }), 0],
  ])('%s', async (_, variables, proxied) => {
    const [target, proxy] = [await serve(), await started(startProxy())];
    expect(await (await createFetch(variables(proxy.url))(target.url)).text()).toBe('hi');
    expect(proxy.seen).toEqual(Array(proxied).fill(`GET ${target.url}/`));
  });

  test("the process's own are not read", async () => {
    const [target, own, given] = [await serve(), await started(startProxy()), await started(startProxy())];
    setEnvironment({ HTTP_PROXY: own.url, http_proxy: own.url });
    await createFetch({})(target.url);
    setEnvironment({ NO_PROXY: '*', no_proxy: '*' });
    await createFetch({ HTTP_PROXY: given.url })(target.url);
    expect([own.seen.length, given.seen.length]).toEqual([0, 1]);
  });

  test.each([
    ['*', 'a.corp.test', false],
    ['other.test, CORP.test', 'a.corp.test', false],
    ['.corp.test', 'corp.test', false],
    ['*.corp.test', 'a.b.corp.test', false],
    ['corp.test:PORT', 'corp.test', false],
    ['::1,127.0.0.0/8', '127.0.0.1', false],
    ['corp.test', 'notcorp.test', true],
    ['corp.test:1', 'corp.test', true],
    ['0.0.1,10.0.0.0/8,::/0,127.0.0.1/99,x/8', '127.0.0.1', true],
  ])('NO_PROXY=%s and %s: proxied is %s', async (rules, host, proxied) => {
    const [target, proxy] = [await serve(), await started(startProxy())];
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_, { all }, done) => {
      setImmediate(() => (all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4)));
    });
    onTestFinished(() => lookup.mockRestore());
    const fetch = createFetch({ HTTP_PROXY: proxy.url, NO_PROXY: rules.replace('PORT', target.port) });
    expect(await (await fetch(`http://${host}:${target.port}`)).text()).toBe('hi');
    expect(proxy.seen.length > 0).toBe(proxied);
  });

  test('each address in a chain of redirects is routed by itself', async () => {
    const [target, proxy] = [await serve(), await started(startProxy())];
    const moved = await serve((_, response) => response.writeHead(301, { location: target.url }).end());
    await createFetch({ HTTP_PROXY: proxy.url, NO_PROXY: `127.0.0.1:${moved.port}` })(moved.url);
    expect(proxy.seen).toEqual([`GET ${target.url}/`]);
  });

  test.each(['socks5://me:secret@host:1080', 'http://me:secret@', 'http://me:secret%@host', 'http://secret:1/x@host'])(
    '%s is wrong usage, and is not quoted',
    (value) => {
      const create = () => createFetch({ https_proxy: value });
      expect(create).toThrow(UsageError);
      expect(create).toThrow(/^https_proxy is not the address of an http or https proxy\.$/);
    },
  );

  test('any value is either accepted or wrong usage', () => {
    const value = fc.tuple(fc.constantFrom('', 'http://', 'https://a:'), fc.string()).map((parts) => parts.join(''));
    const isHandled = (HTTP_PROXY) => {
      try {
        return typeof createFetch({ HTTP_PROXY }) === 'function';
      } catch (error) {
        return error instanceof UsageError;
      }
    };
    fc.assert(fc.property(value, isHandled), { seed: 1, numRuns: 300 });
  });
});

describe('a tunnel', () => {
  test.each([
    ['HTTP/1.1 407 No\r\n\r\n', 'wants a valid login (407)'],
    ['HTTP/1.1 403 No\r\n\r\n', 'refused the connection (403)'],
    ['', 'no connection was made'],
  ])('answered with %j fails at the first try, and names the proxy', async (answer, words) => {
    const onConnect = vi.fn((_, socket) => socket.end(answer));
    const proxy = await started(listen(createServer().on('connect', onConnect)));
    const fetch = createFetch({ HTTPS_PROXY: withLogin(proxy.url, 'me:secret') });
    const { message } = await fetch(`https://127.0.0.1:${(await serve()).port}`).catch((error) => error);
    expect(message).toContain(words);
    expect(message).toContain(`the proxy ${proxy.url}`);
    expect(onConnect).toHaveBeenCalledOnce();
  });
});

describe('a model request', () => {
  test('goes through a forward proxy with a login, without CONNECT', async () => {
    const proxy = await started(startProxy({ login: 'me:p@ss' }));
    const { converse, model } = await setUp([submit()], viaProxy(withLogin(proxy.url, 'me:p%40ss')));
    expect((await converse()).fault).toBeNull();
    expect(proxy.seen).toEqual([`POST ${model.url}/v1/messages`]);
  });

  test.each([
    ['refuses the login', 'wants a valid login (407). Set HTTP_PROXY', 1],
    ['is not listening', '(ECONNREFUSED). Check HTTP_PROXY', 2],
  ])('names a proxy that %s, and never the login', async (state, words, requests) => {
    const proxy = await started(startProxy({ login: 'me:right' }));
    const env = ({ env }) => ({ ...env, HTTP_PROXY: withLogin(proxy.url, 'me:secret'), ANTHROPIC_LOG: 'debug' });
    const { converse, model, said } = await setUp([], { env });
    if (state === 'is not listening') await proxy.close();
    const { fault, usage } = await converse();
    expect(fault.message).toContain(`the proxy ${proxy.url} ${words}`);
    expect([fault.message, ...said].join()).not.toMatch(new RegExp(`secret|${btoa('me:secret')}`));
    expect([usage.requests, model.requests]).toEqual([requests, []]);
  });

  test.each([
    ['text/html', '<h1>Access denied</h1>', 'service', /the proxy http:\S+ or a server behind it, refused .*NO_PROXY/],
    ['text/plain', 'Forbidden', 'service', /the proxy/],
    ['application/json', '{"error":{"type":"permission_error","message":"No."}}', 'credentials', /ANTHROPIC_API_KEY/],
  ])('that gets a 403 in %s through a proxy blames the right party', async (type, body, kind, words) => {
    const proxy = await serve((_, response) => response.writeHead(403, { 'content-type': type }).end(body));
    const { converse } = await setUp([], viaProxy(proxy.url));
    expect(await converse()).toMatchObject({
      fault: { kind, message: expect.stringMatching(words) },
      usage: { requests: 1 },
    });
  });

  test.each([301, 307])('is not sent on after a %i', async (status) => {
    const elsewhere = vi.fn();
    const { url } = await serve(elsewhere);
    const { converse, model } = await setUp([{ status, headers: { location: `${url}/v1/messages?key=secret` } }]);
    expect((await converse()).fault.message).toContain(`redirects to ${url}/v1/messages. `);
    expect([model.requests.length, elsewhere.mock.calls]).toEqual([1, []]);
  });
});

test('a compressed reply is decoded', async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('hi')),
  );
  expect(await (await createFetch({})(url)).text()).toBe('hi');
});

test.each([
  ['anthropic', /stops before \/v1/],
  ['openai', /OPENAI_BASE_URL includes the version/],
])("%s: a web page in a stream's place is quoted once, with a hint about the address", async (provider, hint) => {
  const page = '<html>Open WebUI<script>setTimeout(start)</script></html>';
  const { url } = await serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end(page));
  const env = () => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'none',
    OPENAI_BASE_URL: url,
    OPENAI_API_KEY: 'none',
  });
  const { fault, usage } = await (await setUp([], { provider, env })).converse();
  expect([fault.message.includes(page), hint.test(fault.message), usage.requests]).toEqual([true, true, 1]);
});

test('a stream that has the wrong content type is still read', async () => {
  const call = { id: 'a', function: { name: 'submit', arguments: '{}' } };
  const event = JSON.stringify({ choices: [{ delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }] });
  const { url } = await serve((_, response) =>
    response.setHeader('content-type', 'application/json').end(`data: ${event}\n\n`),
  );
  const env = () => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: 'none' });
  expect((await (await setUp([], { provider: 'openai-compatible', env })).converse()).fault).toBeNull();
});
