import * as z from 'zod';
import { clip, plainText } from '../core/text.ts';

const PageEvent = z.object({
  type: z.enum(['page-error', 'failed-request', 'console-error', 'dialog']),
  text: z.string(),
});
export type PageEvent = z.infer<typeof PageEvent>;

/** What the scripts in inside/ report. */
const AppEvent = z.discriminatedUnion('type', [
  PageEvent,
  z.object({ type: z.literal('log'), text: z.string() }),
  z.object({ type: z.literal('requests'), pending: z.number() }),
  z.object({ type: z.literal('page'), status: z.number() }),
  z.object({ type: z.literal('listening') }),
  z.object({ type: z.literal('port-taken') }),
  z.object({ type: z.literal('ended'), how: z.string() }),
]);

const LOG_HEAD = 2000;
const LOG_TAIL = 4000;
const MAX_EVENTS_OF_A_TYPE = 500;

export function describePageEvent({ type, text }: PageEvent): string {
  return `${type.replace('-', ' ')}: ${clip(text, 600)}`;
}

/** What one app process and its browser have reported, with limits on size. */
export class Observations {
  /** In order, without duplicates. */
  readonly pageEvents: PageEvent[] = [];
  isListening = false;
  isPortTaken = false;
  /** How the start command ended, once it has. */
  ending: string | null = null;
  /** The HTTP status of the page that was opened last. */
  pageStatus: number | null = null;
  private pendingRequests = 0;
  private lastRequestAt = 0;
  private logHead = '';
  private logTail = '';
  private isLogCut = false;

  constructor(private readonly origin: string) {}

  record(message: unknown): void {
    const event = AppEvent.safeParse(message).data;
    if (!event) return;
    if (event.type === 'log') this.addToLog(event.text);
    else if (event.type === 'listening') this.isListening = true;
    else if (event.type === 'port-taken') this.isPortTaken = true;
    else if (event.type === 'page') this.pageStatus = event.status;
    else if (event.type === 'ended') this.ending ??= event.how;
    else if (event.type === 'requests') {
      this.pendingRequests = event.pending;
      this.lastRequestAt = Date.now();
    } else this.addPageEvent(event);
  }

  /** Whether no request has been under way for this long. */
  isQuietFor(milliseconds: number): boolean {
    return this.pendingRequests === 0 && Date.now() - this.lastRequestAt >= milliseconds;
  }

  log(): string {
    return plainText(`${this.logHead}${this.isLogCut ? '\n[… cut …]\n' : ''}${this.logTail}`).trim();
  }

  private addToLog(text: string): void {
    const room = LOG_HEAD - this.logHead.length;
    this.logHead += text.slice(0, room);
    const tail = this.logTail + text.slice(room);
    this.isLogCut ||= tail.length > LOG_TAIL;
    this.logTail = tail.slice(-LOG_TAIL);
  }

  private addPageEvent({ type, text: fullText }: PageEvent): void {
    const text = type === 'failed-request' ? fullText.replace(` ${this.origin}/`, ' /') : fullText;
    // The limit is per type, so that a flood of one type cannot hide another.
    const others = this.pageEvents.filter((event) => event.type === type);
    if (others.length < MAX_EVENTS_OF_A_TYPE && !others.some((other) => other.text === text)) {
      this.pageEvents.push({ type, text });
    }
  }
}
