import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import * as z from 'zod';
import { messageOf, UsageError } from '../core/errors.ts';
import { packagePath } from '../core/package.ts';
import { prompt } from '../core/prompts.ts';
import { clip, plainText } from '../core/text.ts';
import type { TreeId } from '../git/types.ts';
import { type Copy, CopyError, type Sandbox } from '../sandbox/types.ts';
import type { Address } from './address.ts';
import { Observations } from './events.ts';
import type { BrowserInstall } from './install.ts';

export interface AppOptions {
  sandbox: Sandbox;
  tree: TreeId;
  app: { start: string; url: string; timeoutMs: number };
  /** The user has let a port or the network through the sandbox. */
  hasLoopback: boolean;
  install: BrowserInstall;
  signal: AbortSignal;
}

export interface BrowserReply {
  text: string;
  /** In base64. */
  png: string | null;
  isError: boolean;
}

const RawReply = z.object({
  content: z.array(z.object({ text: z.string().optional(), data: z.string().optional() })),
  isError: z.boolean().default(false),
});

const POLL_MS = 50;
/** Longer than Playwright's own limits, so that only a page that hangs reaches it. */
const CALL_LIMIT_MS = 90_000;
const SETTLE_LIMIT_MS = 10_000;
const EXIT_GRACE_MS = 3000;

const FLAGS = [
  '--headless',
  '--isolated',
  // Chromium's own sandbox fails for root and in containers, and the app's code already runs beside it.
  '--no-sandbox',
  // A page may not offer tools of its own.
  '--no-webmcp',
  // Dev servers sign their own certificates.
  '--ignore-https-errors',
  '--snapshot-mode=none',
  '--codegen=none',
  '--timeout-action=10000',
  '--timeout-settle=200',
];

/** One start of the app and its browser, in a fresh copy of the tree. */
export class AppProcess {
  readonly observed: Observations;
  private copy: Promise<Copy> | undefined;
  private host: ChildProcessWithoutNullStreams | undefined;
  private client: Client | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    private readonly options: AppOptions,
    readonly address: Address,
  ) {
    this.observed = new Observations(address.url.origin);
  }

  get isRunning(): boolean {
    return this.client?.transport !== undefined && this.observed.ending === null && !this.stopping;
  }

  /** Starts the app and loads its page. On failure, stops the app and returns the reason. */
  async start(): Promise<string | null> {
    try {
      const failure = await this.load().finally(async () => {
        const breach = (await this.copy)?.breach();
        if (breach) throw new CopyError(breach);
      });
      if (failure !== null) await this.stop();
      return failure;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Calls any of Playwright's tools. Throws only when the run is interrupted. */
  async call(name: string, input: Record<string, unknown> = {}): Promise<BrowserReply> {
    try {
      const raw = await this.client?.callTool({ name, arguments: input }, undefined, { timeout: CALL_LIMIT_MS });
      const { content, isError } = RawReply.parse(raw);
      const text = plainText(content.map((part) => part.text ?? '').join('\n')).trim();
      // An open file chooser blocks every other tool, and there is no file to give it.
      if (/^- \[File chooser\]/m.test(text) && name !== 'browser_file_upload') {
        return await this.call('browser_file_upload');
      }
      return { text, png: content.find((part) => part.data)?.data ?? null, isError };
    } catch (error) {
      await this.stop();
      this.options.signal.throwIfAborted();
      return { text: prompt('browser/replies#no-answer', { reason: messageOf(error) }), png: null, isError: true };
    }
  }

  /** Waits until the page has made no request for `quietMs`, or until `limitMs` has passed. */
  async settle(quietMs: number, limitMs = SETTLE_LIMIT_MS): Promise<void> {
    await this.until(() => this.observed.isQuietFor(quietMs), limitMs);
  }

  withLog(reason: string): string {
    const log = this.observed.log();
    return `${reason}\n${prompt(log === '' ? 'browser/app#no-log' : 'browser/app#log', { log })}`;
  }

  stop(): Promise<void> {
    this.stopping ??= this.shutDown();
    return this.stopping;
  }

  private async until(isDone: () => boolean, limitMs: number): Promise<void> {
    const deadline = Date.now() + limitMs;
    while (!isDone() && this.isRunning && Date.now() < deadline) await sleep(POLL_MS);
    this.options.signal.throwIfAborted();
  }

  private async load(): Promise<string | null> {
    const { url, port } = this.address;
    const { timeoutMs } = this.options.app;
    await this.launch();
    await this.until(() => this.observed.isListening || this.observed.isPortTaken, timeoutMs);
    if (this.observed.isPortTaken) return prompt('browser/app#port-taken', { port });
    const loaded = this.observed.isListening ? await this.call('browser_navigate', { url: url.href }) : null;
    if (loaded && !loaded.isError) await this.settle(200);
    const { ending } = this.observed;
    if (ending !== null) return this.withLog(prompt('browser/app#start-ended', { ending }));
    if (!loaded) return this.withLog(prompt('browser/app#timed-out', { url: url.href, seconds: timeoutMs / 1000 }));
    if (!loaded.isError) return null;
    return this.withLog(prompt('browser/app#not-loaded', { url: url.href, reason: errorOf(loaded) }));
  }

  private async launch(): Promise<void> {
    const { sandbox, tree, app, install, signal } = this.options;
    const { connect } = await import('./connection.ts');
    signal.throwIfAborted();
    this.copy = sandbox.openCopy(tree);
    const copy = await this.copy;
    signal.throwIfAborted();
    const scripts = packagePath('src', 'browser', 'inside');
    const { hosts, port } = this.address;
    const flags = [...FLAGS, `--executable-path=${install.executable}`];
    // Chromium's processes find each other through a Mach service, which the macOS sandbox lets nothing register.
    const isMacSandbox = sandbox.kind === 'sandbox-runtime';
    const browserArgs = isMacSandbox ? ['--single-process'] : [];
    const settings = JSON.stringify({ start: app.start, hosts, port, server: install.server, flags, browserArgs });
    this.host = await copy.spawn([process.execPath, `${scripts}/host.cjs`, settings], {
      readable: [scripts, process.execPath, ...install.paths],
      writable: [],
    });
    let fault: string | null;
    try {
      this.client = await connect(this.host, (event) => this.observed.record(event));
      // The first call launches the browser, while the app is still starting.
      const blank = await this.call('browser_snapshot');
      fault = blank.isError ? blank.text : null;
    } catch (error) {
      fault = messageOf(error);
    }
    signal.throwIfAborted();
    if (fault !== null) {
      throw new UsageError(
        'browser-unusable',
        `The browser at ${install.executable} did not start.\n${clip(fault, 1500)}`,
        isMacSandbox
          ? 'In the macOS sandbox it must run as a single process, which not every build can. Name another with --browser PATH, such as chrome-headless-shell, or run everything unconfined with --sandbox none.'
          : 'Name a Chromium or Chrome that works with --browser PATH. One installed as a snap cannot run in the sandbox.',
      );
    }
  }

  private async shutDown(): Promise<void> {
    await this.client?.close();
    // Under bubblewrap, /tmp is deleted with the copy. Otherwise the server needs time to delete its own files.
    if (this.options.sandbox.kind !== 'bubblewrap' && this.host?.exitCode === null && !this.host.signalCode) {
      this.host.stdout.resume();
      this.host.stdin.end();
      await once(this.host, 'exit', { signal: AbortSignal.timeout(EXIT_GRACE_MS) }).catch(() => {});
    }
    await (await this.copy?.catch(() => undefined))?.dispose();
  }
}

/** The first line of a failed call, without Playwright's headings. */
export function errorOf(reply: BrowserReply): string {
  return reply.text.replace(/^### Error\n(Error: )?/, '').split('\n')[0] ?? '';
}
