import type { Tool } from '../core/tool.ts';
import { parseAddress } from './address.ts';
import type { AppOptions } from './app-process.ts';
import type { BrowserInstall } from './install.ts';
import { portLockFor } from './port-lock.ts';
import { type AppSession, BrowserSession } from './session.ts';
import { toolDefinitions } from './tools.ts';

export { type BrowserInstall, locateBrowser } from './install.ts';
export type { Replay } from './replay.ts';
export type { AppSession, Screenshot } from './session.ts';

/**
 * Starts the app from a copy of `tree` and loads it once. An app that does not start is a `failure`, with its log.
 * A URL that is not a loopback one, or a browser that does not start, is a UsageError.
 */
export async function startApp(options: AppOptions): Promise<{ session: AppSession } | { failure: string }> {
  const address = parseAddress(options.app.url);
  options.signal.throwIfAborted();
  const session = new BrowserSession(options, address, await portLockFor(options.sandbox, options.tree, address.port));
  try {
    const failure = await session.open();
    if (failure === null) return { session };
    await session.close();
    return { failure };
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** The reviewer's browser tools. `session` is called on each tool call, so the app need not start before the first. */
export async function browserTools(install: BrowserInstall, session: () => Promise<AppSession>): Promise<Tool[]> {
  return (await toolDefinitions(install)).map((definition) => ({
    ...definition,
    run: async (input) => (await session()).call(definition.name, input),
  }));
}
