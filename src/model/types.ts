import type { EFFORTS, PROVIDERS } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import type { UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import type { Usage } from '../core/report.ts';
import type { Budget } from './budget.ts';

export type ProviderName = (typeof PROVIDERS)[number];

export type Effort = (typeof EFFORTS)[number];

export interface ToolResult {
  text: string;
  images?: { mediaType: 'image/png' | 'image/jpeg'; base64: string }[];
  isError?: boolean;
  /** The conversation is over: no later call runs, and no further request is made. */
  ends?: boolean;
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema, for an object. */
  inputSchema: Record<string, unknown>;
  run(input: unknown): Promise<ToolResult>;
}

export interface Conversation {
  model: string;
  effort: Effort;
  system: string;
  /** Earlier turns to put before the opening. Only calibration's self-review has any. */
  history?: { role: 'user' | 'assistant'; text: string }[];
  /** The start of the first message, which concurrent conversations have in common. */
  shared: string;
  /** The rest of the first message. */
  opening: string;
  tools: Tool[];
  /** The tool whose call should end the conversation. It is asked for in words when the turns run out. */
  closingTool: string;
  /** The most replies, plus one to mend a closing call that was turned down on the last. */
  maxTurns: number;
  /** Called for a reply with no tool call: what to tell the model, or null to end the conversation. */
  onNoCall(): string | null;
}

export interface Fault {
  /** `too-long`: a smaller input may fit. `credentials`: none were found, or they were rejected. */
  kind: 'too-long' | 'credentials' | 'budget' | 'time' | 'turns' | 'refusal' | 'service';
  /** What happened and what to do about it, for a person. */
  message: string;
  /** Set where there were no credentials to send. Until a reply has come, that is wrong usage. */
  usageError?: UsageError;
}

export interface ConversationResult {
  /** Null when a tool or `onNoCall` ended the conversation. */
  fault: Fault | null;
  usage: Usage;
}

export interface Provider {
  /** Throws only when the run is interrupted, when a tool throws, or when there never were any credentials. */
  converse(conversation: Conversation): Promise<ConversationResult>;
}

export interface ProviderOptions {
  /** The credentials, the endpoint and any proxy come from here. */
  env: Env;
  budget: Budget;
  progress: Progress;
  /** Aborts with a DOMException named TimeoutError when the run's time is up, and with anything else for Ctrl-C. */
  signal: AbortSignal;
  /** In tokens, where the user has stated it. */
  contextWindow: number | null;
}
