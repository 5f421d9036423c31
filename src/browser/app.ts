import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import type { BrowserStep } from '../core/finding.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { PageProblem } from '../core/report.ts';
import { clip } from '../core/text.ts';
import { refusal, type Tool, type ToolResult } from '../core/tool.ts';
import { type Address, parseAddress, withinApp } from './address.ts';
import { type AppOptions, AppProcess } from './app-process.ts';
import { describePageEvent } from './events.ts';
import type { BrowserInstall } from './install.ts';
import { type PortLock, type PortUser, portLockFor } from './port-lock.ts';
import { type Replay, replay, validateRepro } from './replay.ts';
import { ALLOWED_TOOLS, toolDefinitions } from './tools.ts';

export { locateBrowser } from './install.ts';

export interface Screenshot {
  mediaType: 'image/png';
  bytes: Buffer;
}

const TEXT_LIMIT = 16_000;
const MAX_PROBLEMS_OF_A_KIND = 25;
// A larger image, or too many, would have the model's service refuse the whole conversation.
const MAX_SCREENSHOTS = 12;
const MAX_SCREENSHOT_SIDE = 2000;
const MAX_SCREENSHOT_BYTES = 1_500_000;
/** How long the port stays reserved for a reviewer after its last action. */
const PORT_RESERVATION_MS = 60_000;

const Input = z.record(z.string(), z.unknown());

/** Removes Playwright's links to files, which a model cannot open. */
function withoutLinks(text: string): string {
  return text.replace(/^- New console entries: .*\n?/m, '').replace(/\n?### Events\s*$/, '');
}

/**
 * Starts the app from a copy of `tree` and loads it once. An app that does not start is a `failure`, with its log.
 * A URL that is not a loopback one, or a browser that does not start, is a UsageError.
 */
export async function startApp(options: AppOptions): Promise<{ session: AppSession } | { failure: string }> {
  const address = parseAddress(options.app.url);
  if (options.sandbox.kind === 'sandbox-runtime' && !options.hasLoopback) {
    throw new UsageError(
      'browser-unusable',
      'The macOS sandbox has no loopback of its own, so the app could not listen there.',
      `Pass --allow-port ${address.port}. On macOS that lets commands reach every port of your loopback.`,
    );
  }
  options.signal.throwIfAborted();
  const session = new AppSession(options, address, await portLockFor(options.sandbox, options.tree, address.port));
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

/** The app and its browser, as one reviewer or probe uses them. The app is restarted when needed. */
export class AppSession implements PortUser {
  busyUntil = 0;
  /** One for each start of the app. Only the last can still be running. */
  private readonly processes: AppProcess[] = [];
  /** Whether any action has changed the last process's state since it loaded its page. */
  private isUsed = false;
  private reportedEvents = 0;
  private isClosed = false;
  private readonly images: Screenshot[] = [];
  private readonly onAbort = (): void => void this.close().catch(() => {});

  constructor(
    private readonly options: AppOptions,
    private readonly address: Address,
    private readonly portLock: PortLock,
  ) {
    options.signal.addEventListener('abort', this.onAbort);
  }

  /** Returns the reason if the app does not start. */
  async open(): Promise<string | null> {
    const started = await this.portLock.run(this, () => this.restart());
    return typeof started === 'string' ? started : null;
  }

  /** Runs one of the allowed browser tools for a model. */
  async call(name: string, rawInput: unknown): Promise<ToolResult> {
    const input = this.validateCall(name, rawInput);
    if (typeof input === 'string') return refusal(input);
    await this.portLock.waitForHolder(this, this.options.signal);
    return this.portLock.run(this, async () => {
      this.busyUntil = Number.POSITIVE_INFINITY;
      try {
        return await this.callWithPort(name, input);
      } finally {
        this.busyUntil = this.isClosed ? 0 : Date.now() + PORT_RESERVATION_MS;
      }
    });
  }

  /** Does the steps on a newly started app, with no model, and looks for the expected text. */
  async replay(steps: BrowserStep[], expect: string): Promise<Replay> {
    const fault = validateRepro(steps, expect);
    if (fault !== null) return { outcome: 'stuck', output: fault };
    return this.portLock.run(this, async () => {
      const app = (!this.isUsed && this.running()) || (await this.restart());
      if (typeof app === 'string') return { outcome: 'stuck', output: app };
      this.isUsed = true;
      return replay(app, steps, expect);
    });
  }

  /** The uncaught errors and failed requests of the whole session, without duplicates. Works after `close` too. */
  async problems(): Promise<PageProblem[]> {
    await this.running()?.settle(200);
    const pageEvents = this.processes.flatMap((app) => app.observed.pageEvents);
    return (['page-error', 'failed-request'] as const).flatMap((kind) => {
      const texts = new Set(pageEvents.filter(({ type }) => type === kind).map(({ text }) => text));
      return [...texts].slice(0, MAX_PROBLEMS_OF_A_KIND).map((text) => ({ kind, text: clip(text, 600) }));
    });
  }

  /** The status and the app's log if the open page came with a 5xx, else null. */
  serverError(): string | null {
    const app = this.processes.at(-1);
    const status = app?.observed.pageStatus ?? 0;
    return app && status >= 500 ? app.withLog(prompt('browser/app#server-error', { status })) : null;
  }

  screenshots(): Screenshot[] {
    return [...this.images];
  }

  async releasePort(): Promise<void> {
    this.busyUntil = 0;
    await this.processes.at(-1)?.stop();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.options.signal.removeEventListener('abort', this.onAbort);
    await this.releasePort();
  }

  private running(): AppProcess | undefined {
    const app = this.processes.at(-1);
    return app?.isRunning ? app : undefined;
  }

  /** Returns the new process, or the reason why it did not start. */
  private async restart(): Promise<AppProcess | string> {
    await this.processes.at(-1)?.stop();
    this.options.signal.throwIfAborted();
    if (this.isClosed) return prompt('browser/replies#closed');
    const app = new AppProcess(this.options, this.address);
    this.processes.push(app);
    this.isUsed = false;
    this.reportedEvents = 0;
    return (await app.start()) ?? app;
  }

  /** The input to pass on, or why the call is refused. */
  private validateCall(name: string, rawInput: unknown): Record<string, unknown> | string {
    const allowed = ALLOWED_TOOLS.get(name)?.parameters;
    if (!allowed) return prompt('browser/replies#unknown-tool', { name });
    const input = Input.safeParse(rawInput ?? {}).data;
    if (!input) return prompt('browser/replies#not-an-object');
    const unknown = Object.keys(input).find((key) => !allowed.includes(key));
    if (unknown !== undefined) {
      return prompt('browser/replies#unknown-parameter', { name, unknown, allowed: allowed.join(', ') || 'none' });
    }
    if (name !== 'browser_navigate') return input;
    const url = typeof input.url === 'string' ? withinApp(this.address, input.url) : null;
    return url === null ? prompt('browser/replies#outside-app', { origin: this.address.url.origin }) : { url };
  }

  private async callWithPort(name: string, input: Record<string, unknown>): Promise<ToolResult> {
    const hasLostState = this.isUsed && !this.running();
    const app = this.running() ?? (await this.restart());
    if (typeof app === 'string') return refusal(app);
    this.isUsed = true;
    if (hasLostState)
      return refusal(this.withNewEvents(app, prompt('browser/replies#restarted'), await this.pageOf(app)));
    let reply = await app.call(name, input);
    // Chromium can fail to capture a page that it has not painted yet. A retry has no side effects.
    if (reply.isError && name === 'browser_take_screenshot' && app.isRunning) reply = await app.call(name, input);
    if (reply.png !== null) return this.saveScreenshot(reply.png);
    const page = ALLOWED_TOOLS.get(name)?.acts && !reply.isError ? await this.pageOf(app) : null;
    return { text: this.withNewEvents(app, page ?? reply.text), isError: reply.isError };
  }

  private async pageOf(app: AppProcess): Promise<string> {
    await app.settle(100, 2000);
    // With a dialog open the snapshot fails, and the rest of its error says how to handle the dialog.
    return (await app.call('browser_snapshot')).text.replace(/^### Error\n.*modal state.*\n/, '');
  }

  /** Appends the errors and failed requests that the model has not been told of yet. */
  private withNewEvents(app: AppProcess, ...texts: string[]): string {
    const unreported = app.observed.pageEvents.slice(this.reportedEvents).filter(({ type }) => type !== 'dialog');
    this.reportedEvents = app.observed.pageEvents.length;
    const { ending } = app.observed;
    return [
      ...texts.map((text) => clip(withoutLinks(text), TEXT_LIMIT)),
      unreported.length > 0 &&
        prompt('browser/replies#problems', {
          problems: fence(clip(unreported.map(describePageEvent).join('\n'), 3000)),
        }),
      ending !== null &&
        prompt('browser/replies#stopped', { log: fence(app.withLog(prompt('browser/replies#ended', { ending }))) }),
    ]
      .filter(Boolean)
      .join('\n');
  }

  private saveScreenshot(base64: string): ToolResult {
    if (this.images.length >= MAX_SCREENSHOTS) return refusal(prompt('browser/replies#too-many-screenshots'));
    const bytes = Buffer.from(base64, 'base64');
    // A PNG's header has its width and height at these offsets.
    const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
    if (Math.max(width, height) > MAX_SCREENSHOT_SIDE || bytes.length > MAX_SCREENSHOT_BYTES) {
      return refusal(prompt('browser/replies#screenshot-too-large', { width, height }));
    }
    this.images.push({ mediaType: 'image/png', bytes });
    return {
      text: prompt('browser/replies#screenshot', { width, height }),
      images: [{ mediaType: 'image/png', base64 }],
    };
  }
}
