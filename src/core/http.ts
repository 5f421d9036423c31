import { BlockList, isIP } from 'node:net';
import type * as Undici from 'undici';
import { once } from './async.ts';
import type { Env } from './environment.ts';
import { messageOf, systemCodeOf, UsageError } from './errors.ts';

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** A request stopped by a proxy, a certificate or a redirect. `message` is a clause, and never holds a login. */
export class TransportError extends Error {
  constructor(
    message: string,
    readonly remedy: string,
    readonly isTransient = false,
  ) {
    super(message);
  }
}

interface ProxySetting {
  variable: string;
  origin: string;
  authorization: string | undefined;
}

const TUNNEL_TIMEOUT_MS = 30_000;
export const CERTIFICATE_REMEDY =
  'If your organisation has its own certificate authority, set NODE_EXTRA_CA_CERTS to its PEM file before Node starts.';

export function loadUndici(): Promise<typeof Undici> {
  // undici makes its own agent the global dispatcher unless there is one. This makes Node install its own first.
  new Headers();
  return import('undici');
}

/** A fetch that uses the proxy variables in `env`, and no others. Throws a UsageError if the one for `endpoint` is malformed. */
export function createFetch(env: Env, endpoint = 'https://unknown.invalid'): Fetch {
  const exemptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  const proxyFor = (url: URL): ProxySetting | null =>
    exemptions.some((rule) => exempts(rule, url)) ? null : readProxy(env, url.protocol.replace(':', '_proxy'));
  if (URL.canParse(endpoint)) proxyFor(new URL(endpoint));

  // EnvHttpProxyAgent is not used: it prints a warning, and its NO_PROXY matches neither subdomains nor address ranges.
  const load = once(async () => {
    const undici = await loadUndici();
    const factory = (origin: string | URL): Undici.Dispatcher => {
      const proxy = proxyFor(new URL(origin));
      return proxy ? proxyAgent(undici, proxy) : new undici.Pool(origin);
    };
    return { undici, dispatcher: new undici.Agent({ factory }) };
  });

  return async (input, init) => {
    const { undici, dispatcher } = await load();
    // undici does not recognise Node's Request class.
    const { url, method, headers, body, signal }: Partial<Request> = input instanceof Request ? input : {};
    const options = { method, headers, body, signal, ...init, duplex: 'half', dispatcher } as Undici.RequestInit;
    try {
      const response = (await undici.fetch(url ?? String(input), options)) as Response;
      const proxy = isBlockPage(response) && proxyFor(new URL(response.url));
      if (!proxy) return response;
      await response.body?.cancel();
      throw new TransportError(
        `the proxy ${proxy.origin}, or a server behind it, refused the request to ${new URL(response.url).host} (403)`,
        `Have the proxy allow that host, check ${proxy.variable}, or list the host in NO_PROXY.`,
      );
    } catch (error) {
      const cause = causesOf(error).at(-1);
      const known = transportErrorIn(error);
      const refusing = !known && /\(407\)/.test(messageOf(cause)) && proxyFor(new URL(url ?? String(input)));
      if (refusing) throw proxyError(refusing, cause);
      throw known ?? certificateError(cause) ?? error;
    }
  };
}

/** A proxy that forwards http, or inspects TLS, answers in the service's place. The services refuse in JSON or XML. */
function isBlockPage({ status, headers }: Response): boolean {
  return status === 403 && !/json|\/xml/i.test(headers.get('content-type') ?? '');
}

/** For requests whose body and credentials must go only to the address that the user gave. */
export function withoutRedirects(fetch: Fetch): Fetch {
  return async (input, init) => {
    const response = await fetch(input, { ...init, redirect: 'manual' });
    const location = response.headers.get('location');
    if (location === null || response.status < 300 || response.status > 399) return response;
    await response.body?.cancel();
    const target = URL.canParse(location, response.url) ? new URL(location, response.url) : null;
    throw new TransportError(
      `the endpoint redirects to ${target ? target.origin + target.pathname : 'an invalid address'}`,
      'Redirects are not followed. If you trust that address, change the base URL to match.',
    );
  };
}

/** SDKs wrap what fetch throws in errors of their own. */
export function transportErrorIn(error: unknown): TransportError | undefined {
  return causesOf(error).find((cause) => cause instanceof TransportError);
}

function causesOf(error: unknown): unknown[] {
  const causes = new Set([error]);
  for (const cause of causes) if (cause instanceof Error && cause.cause) causes.add(cause.cause);
  return [...causes];
}

/** As in curl, the lower-case name wins and the scheme may be left out. */
function readProxy(env: Env, name: string): ProxySetting | null {
  const variable = env[name]?.trim() ? name : name.toUpperCase();
  const value = env[variable]?.trim();
  if (!value) return null;
  try {
    const { protocol, origin, username, password, pathname, search, hash } = new URL(
      value.includes('://') ? value : `http://${value}`,
    );
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    // An @ after the host means an unescaped login, part of which was parsed as the host.
    if (/^https?:$/.test(protocol) && !`${pathname}${search}${hash}`.includes('@')) {
      return { variable, origin, authorization: username || password ? `Basic ${login}` : undefined };
    }
  } catch {
    // The parser's error quotes the value, which may hold a password.
  }
  throw new UsageError(
    'invalid-option',
    `${variable} is not the address of an http or https proxy.`,
    'Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with the login percent-encoded, or unset it.',
  );
}

/** A NO_PROXY rule is `*`, an address range, or a domain or address with an optional port. */
function exempts(rule: string, url: URL): boolean {
  const bare = (name: string): string => name.replace(/^\*?\.|\.$|[[\]]/g, '');
  const host = bare(url.hostname);
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (bits) {
    const [family, size] = isIP(host) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
    if (!isIP(host) || isIP(network) !== isIP(host) || Number(bits) > size) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, name = rule, port] = (!isIP(rule) && /^(.+):(\d+)$/.exec(rule)) || [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  return rule === '*' || host === bare(name) || (!isIP(host) && host.endsWith(`.${bare(name)}`));
}

function proxyAgent({ ProxyAgent, Pool, buildConnector }: typeof Undici, proxy: ProxySetting): Undici.Dispatcher {
  const connectToProxy = buildConnector({});
  return new ProxyAgent({
    uri: proxy.origin,
    token: proxy.authorization,
    // Many proxies allow CONNECT to port 443 only, so plain http is forwarded instead.
    proxyTunnel: false,
    clientFactory: (origin) =>
      new Pool(origin, {
        headersTimeout: TUNNEL_TIMEOUT_MS,
        // ProxyAgent would give an IP address as the TLS server name, for which Node prints a warning.
        connect: (target, done) => connectToProxy({ ...target, servername: undefined }, done),
      }),
    // Replacing the error names the proxy. It also stops undici reconnecting for ever to a proxy that hangs up.
    factory: (origin, options) => {
      const { connect } = options as { connect: Undici.buildConnector.connector };
      return new Pool(origin, {
        connect: (target, done) =>
          connect(target, (...result) => (result[0] ? done(proxyError(proxy, result[0]), null) : done(...result))),
      });
    },
  });
}

function proxyError({ origin, variable }: ProxySetting, error: unknown): TransportError {
  const cause = causesOf(error).at(-1);
  const proxy = `the proxy ${origin}`;
  const status = /^Proxy .*\((\d{3})\)/.exec(messageOf(cause))?.[1];
  if (status === '407') {
    return new TransportError(
      `${proxy} wants a valid login (407)`,
      `Set ${variable} to http://USER:PASSWORD@HOST:PORT.`,
    );
  }
  // The Anthropic SDK discards an error whose text mentions a timeout.
  const code = (systemCodeOf(cause) ?? 'no reason given').replace(/.*TIMED?OUT.*/, 'no answer');
  return (
    certificateError(cause, ` on the way through ${proxy}`) ??
    new TransportError(
      status ? `${proxy} refused the connection (${status})` : `no connection was made through ${proxy} (${code})`,
      `Check ${variable}, or list the host in NO_PROXY.`,
      true,
    )
  );
}

function certificateError(cause: unknown, where = ''): TransportError | undefined {
  const code = systemCodeOf(cause) ?? '';
  if (!/CERT|UNABLE_TO_VERIFY/.test(code)) return undefined;
  return new TransportError(`a certificate was refused${where} (${code})`, CERTIFICATE_REMEDY);
}
