import { StringDecoder } from 'node:string_decoder';
import type * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import type { Usage } from '../../core/report.ts';
import type { AgentEvent } from './clients.ts';

/** A longer line is a tool's output, and is skipped. */
const LONGEST_LINE = 1_000_000;

/** Follows an agent's output of any length, and keeps what its lines of JSON say. */
export class AgentTranscript {
  message: string | null = null;
  error: string | null = null;
  /** Set while the last thing that it said is that it is asking its model again. */
  retry: string | null = null;
  isOverBudget = false;
  /** Until it says otherwise, an agent has made a request of unknown cost. */
  usage: Usage = { requests: 1, inputTokens: 0, outputTokens: 0, costUsd: null };
  private readonly decoder = new StringDecoder('utf8');
  /** Null within a line that is too long. */
  private line: string | null = '';

  constructor(
    private readonly events: z.ZodType<AgentEvent>,
    private readonly onAction: (action: string) => void,
  ) {}

  add(bytes: Buffer): void {
    for (const [index, piece] of this.decoder.write(bytes).split('\n').entries()) {
      if (index > 0) this.endLine();
      if (this.line !== null) this.line = this.line.length + piece.length > LONGEST_LINE ? null : this.line + piece;
    }
  }

  endLine(): void {
    const { line } = this;
    this.line = '';
    const event = line?.startsWith('{') && orElse(() => this.events.parse(JSON.parse(line)), null);
    if (!event) return;
    this.retry = event.retry ?? null;
    const action = event.retry ? `retrying after ${event.retry}` : event.action;
    if (action) this.onAction(action);
    this.message = event.message ?? this.message;
    if (event.addition) this.message = ((this.message ?? '') + event.addition).slice(-LONGEST_LINE);
    this.error = event.error ?? this.error;
    this.isOverBudget ||= event.isOverBudget ?? false;
    this.usage = { ...this.usage, ...event.usage };
  }
}
