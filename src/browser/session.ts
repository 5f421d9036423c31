import * as z from 'zod';
import type { BrowserStep } from '../core/finding.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { PageProblem } from '../core/report.ts';
import { clip } from '../core/text.ts';
import { refusal } from '../model/tool.ts';
import type { ToolResult } from '../model/types.ts';
import { type Address, withinApp } from './address.ts';
import { describePageEvent } from './events.ts';
import { AppInstance, type AppOptions } from './instance.ts';
import type { PortLock, PortUser } from './port-lock.ts';
import { faultOfRepro, type Replay, replay } from './replay.ts';
import { ALLOWED_TOOLS } from './tools.ts';

export interface Screenshot {
  mediaType: 'image/png';
  bytes: Buffer;
}

export interface AppSession {
  /** Runs one of the allowed browser tools for a model. */
  call(name: string, input: unknown): Promise<ToolResult>;
  /** Does the steps on a newly started app, with no model, and looks for the expected text. */
  replay(steps: BrowserStep[], expect: string): Promise<Replay>;
  /** The uncaught errors and failed requests of the whole session, each once. Still there after `close`. */
  problems(): Promise<PageProblem[]>;
  /** The status and the app's log, where the page that is open came with a 5xx. */
  serverError(): string | null;
  screenshots(): Screenshot[];
  close(): Promise<void>;
}

const TEXT_LIMIT = 16_000;
const MAX_PROBLEMS_OF_A_KIND = 25;
// A larger image, or too many, would have the model's service refuse the whole conversation.
const MAX_SCREENSHOTS = 12;
const MAX_SCREENSHOT_SIDE = 2000;
const MAX_SCREENSHOT_BYTES = 1_500_000;
/** How long after a reviewer's last action other reviewers leave it the port. */
const PATIENCE_MS = 60_000;

const Input = z.record(z.string(), z.unknown());

/** Playwright's text less its links to files, which a model cannot open. */
function withoutLinks(text: string): string {
  return text.replace(/^- New console entries: .*\n?/m, '').replace(/\n?### Events\s*$/, '');
}

export class BrowserSession implements AppSession, PortUser {
  busyUntil = 0;
  /** Every run of the app so far. Only the last can still be running. */
  private readonly runs: AppInstance[] = [];
  /** Something has been done on the last run since its page was loaded. */
  private isUsed = false;
  private sightingsTold = 0;
  private isClosed = false;
  private readonly images: Screenshot[] = [];
  private readonly onAbort = (): void => void this.close().catch(() => {});

  constructor(
    private readonly options: AppOptions,
    private readonly address: Address,
    private readonly turns: PortLock,
  ) {
    options.signal.addEventListener('abort', this.onAbort);
  }

  /** Gives the reason where the app does not start. */
  async open(): Promise<string | null> {
    const started = await this.turns.take(this, () => this.restart());
    return typeof started === 'string' ? started : null;
  }

  async call(name: string, rawInput: unknown): Promise<ToolResult> {
    const input = this.admit(name, rawInput);
    if (typeof input === 'string') return refusal(input);
    await this.turns.waitForHolder(this, this.options.signal);
    return this.turns.take(this, async () => {
      this.busyUntil = Number.POSITIVE_INFINITY;
      try {
        return await this.callInTurn(name, input);
      } finally {
        this.busyUntil = this.isClosed ? 0 : Date.now() + PATIENCE_MS;
      }
    });
  }

  async replay(steps: BrowserStep[], expect: string): Promise<Replay> {
    const fault = faultOfRepro(steps, expect);
    if (fault !== null) return { outcome: 'stuck', output: fault };
    return this.turns.take(this, async () => {
      const app = (!this.isUsed && this.running()) || (await this.restart());
      if (typeof app === 'string') return { outcome: 'stuck', output: app };
      this.isUsed = true;
      return replay(app, steps, expect);
    });
  }

  async problems(): Promise<PageProblem[]> {
    await this.running()?.settle(200);
    const sightings = this.runs.flatMap((run) => run.seen.sightings);
    return (['page-error', 'failed-request'] as const).flatMap((kind) => {
      const texts = new Set(sightings.filter(({ type }) => type === kind).map(({ text }) => text));
      return [...texts].slice(0, MAX_PROBLEMS_OF_A_KIND).map((text) => ({ kind, text: clip(text, 600) }));
    });
  }

  serverError(): string | null {
    const app = this.runs.at(-1);
    const status = app?.seen.pageStatus ?? 0;
    return app && status >= 500 ? app.withLog(`The page answered with status ${status}.`) : null;
  }

  screenshots(): Screenshot[] {
    return [...this.images];
  }

  async giveWay(): Promise<void> {
    this.busyUntil = 0;
    await this.runs.at(-1)?.stop();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.options.signal.removeEventListener('abort', this.onAbort);
    await this.giveWay();
  }

  private running(): AppInstance | undefined {
    const app = this.runs.at(-1);
    return app?.isRunning ? app : undefined;
  }

  /** A new run of the app, or why there is none. */
  private async restart(): Promise<AppInstance | string> {
    await this.runs.at(-1)?.stop();
    this.options.signal.throwIfAborted();
    if (this.isClosed) return 'The browser has been closed.';
    const app = new AppInstance(this.options, this.address);
    this.runs.push(app);
    this.isUsed = false;
    this.sightingsTold = 0;
    return (await app.start()) ?? app;
  }

  /** The input to pass on, or why the call is refused. */
  private admit(name: string, rawInput: unknown): Record<string, unknown> | string {
    const allowed = ALLOWED_TOOLS.get(name)?.parameters;
    if (!allowed) return `There is no tool named ${name}.`;
    const input = Input.safeParse(rawInput ?? {}).data;
    if (!input) return 'The input must be an object.';
    const unknown = Object.keys(input).find((key) => !allowed.includes(key));
    if (unknown !== undefined) return `${name} has no parameter ${unknown}. It takes: ${allowed.join(', ') || 'none'}.`;
    if (name !== 'browser_navigate') return input;
    const url = typeof input.url === 'string' ? withinApp(this.address, input.url) : null;
    return url === null ? `Only the app's own pages can be opened, under ${this.address.url.origin}.` : { url };
  }

  private async callInTurn(name: string, input: Record<string, unknown>): Promise<ToolResult> {
    const hasLostState = this.isUsed && !this.running();
    const app = this.running() ?? (await this.restart());
    if (typeof app === 'string') return refusal(app);
    this.isUsed = true;
    if (hasLostState) return refusal(this.withNews(app, prompt('browser/restarted'), await this.pageOf(app)));
    let reply = await app.call(name, input);
    // Chromium can fail to capture a page that it has not painted yet, and a second try changes nothing on it.
    if (reply.isError && name === 'browser_take_screenshot' && app.isRunning) reply = await app.call(name, input);
    if (reply.png !== null) return this.keep(reply.png);
    const page = ALLOWED_TOOLS.get(name)?.acts && !reply.isError ? await this.pageOf(app) : null;
    return { text: this.withNews(app, page ?? reply.text), isError: reply.isError };
  }

  private async pageOf(app: AppInstance): Promise<string> {
    await app.settle(100, 2000);
    // With a dialog open there is no snapshot, and the refusal says how to go on.
    return (await app.call('browser_snapshot')).text.replace(/^### Error\n.*modal state.*\n/, '');
  }

  /** Adds what has gone wrong since the model last heard. */
  private withNews(app: AppInstance, ...texts: string[]): string {
    const news = app.seen.sightings.slice(this.sightingsTold).filter(({ type }) => type !== 'dialog');
    this.sightingsTold = app.seen.sightings.length;
    const { ending } = app.seen;
    return [
      ...texts.map((text) => clip(withoutLinks(text), TEXT_LIMIT)),
      news.length > 0 &&
        prompt('browser/problems', { problems: fence(clip(news.map(describePageEvent).join('\n'), 3000)) }),
      ending !== null && prompt('browser/stopped', { log: fence(app.withLog(`It ended with ${ending}.`)) }),
    ]
      .filter(Boolean)
      .join('\n');
  }

  private keep(base64: string): ToolResult {
    if (this.images.length >= MAX_SCREENSHOTS) return refusal('No more screenshots can be kept. Use browser_snapshot.');
    const bytes = Buffer.from(base64, 'base64');
    // A PNG's header has its width and height at these offsets.
    const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
    if (Math.max(width, height) > MAX_SCREENSHOT_SIDE || bytes.length > MAX_SCREENSHOT_BYTES) {
      return refusal(
        `The screenshot (${width} by ${height}) is too large. Take one of an element, or of a smaller window.`,
      );
    }
    this.images.push({ mediaType: 'image/png', bytes });
    return { text: `A screenshot of ${width} by ${height} pixels.`, images: [{ mediaType: 'image/png', base64 }] };
  }
}
