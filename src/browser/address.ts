import { isIPv4 } from 'node:net';
import { UsageError } from '../core/errors.ts';

/** The loopback address on which the app listens. */
export interface Address {
  url: URL;
  /** The IP addresses that the URL's host may resolve to. */
  hosts: string[];
  port: number;
}

function loopbackAddresses(hostname: string): string[] {
  if (hostname === 'localhost') return ['127.0.0.1', '::1'];
  if (hostname === '[::1]') return ['::1'];
  return isIPv4(hostname) && hostname.startsWith('127.') ? [hostname] : [];
}

export function parseAddress(text: string): Address {
  const url = URL.canParse(text) ? new URL(text) : null;
  const hosts = url && /^https?:$/.test(url.protocol) ? loopbackAddresses(url.hostname) : [];
  if (!url || hosts.length === 0 || url.port === '0') {
    throw new UsageError(
      'invalid-config',
      `The app's URL must be an http or https address on this machine, and ${JSON.stringify(text)} is not.`,
      'Set app.url or --app-url to where the start command listens, such as http://127.0.0.1:3000.',
    );
  }
  return { url, hosts, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) };
}

/** Resolves a path or URL against the app's URL. Null if the result has another origin. */
export function withinApp(address: Address, target: string): string | null {
  if (!URL.canParse(target, address.url.href)) return null;
  const url = new URL(target, address.url);
  return url.protocol === address.url.protocol && url.host === address.url.host ? url.href : null;
}
