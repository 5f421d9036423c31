import type { EFFORTS, PROVIDERS } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import type { UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import type { Usage } from '../core/report.ts';
import type { Tool } from '../core/tool.ts';
import type { Tokens } from './prices.ts';

export type ProviderName = (typeof PROVIDERS)[number];

export type ModelRole = 'reviewer' | 'generator';

export type Effort = (typeof EFFORTS)[number];

export interface Conversation {
  model: string;
  /** Used in its place if the account lacks the data retention that `model` needs. */
  fallbackModel?: string | undefined;
  effort: Effort;
  system: string;
  /** Earlier turns to put before the opening. Only calibration's self-review has any. */
  history?: { role: 'user' | 'assistant'; text: string }[];
  /** The start of the first message, which concurrent conversations have in common. */
  shared: string;
  /** The rest of the first message. */
  opening: string;
  tools: Tool[];
  /** The tool whose call should end the conversation. The model is told to call it on the last turn. */
  closingTool: string;
  /** The most replies, plus one more if the closing call in the last reply was rejected. */
  maxTurns: number;
  /** Called for a reply with no tool call: what to tell the model, or null to end the conversation. */
  onNoCall(): string | null;
}

export interface Fault {
  /**
   * `too-long`: a smaller input may fit. `credentials`: none were found, or they were rejected. `retention`: the model
   * needs data retention, which the account lacks.
   */
  kind: 'too-long' | 'credentials' | 'retention' | 'budget' | 'time' | 'turns' | 'refusal' | 'service';
  /** What happened and what to do about it, for a person. */
  message: string;
  /** Set when there were no credentials to send. It is thrown if the provider has not yet had any reply. */
  usageError?: UsageError;
}

export interface ConversationResult {
  /** Null when a tool or `onNoCall` ended the conversation. */
  fault: Fault | null;
  usage: Usage;
  /** Set where the conversation was held with the fallback model. */
  fallbackModel?: string | undefined;
}

export interface Provider {
  /** Throws only when the run is interrupted, when a tool throws, or when there never were any credentials. */
  converse(conversation: Conversation): Promise<ConversationResult>;
}

export interface Estimate {
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
}

/** Money set aside for one request. */
export interface Reservation {
  /** The reply limit that is reserved. It is lower than requested when the budget is nearly spent. */
  outputTokens: number;
  /** Replaces the reservation with what the request used, or with nothing if none was made. */
  settle(used: Tokens | null): Usage;
}

export interface Budget {
  /** Totals so far. */
  usage(): Usage;
  /** What the cap still allows, in USD. */
  left(): number;
  /** Counts what another program has spent. An unknown cost makes the total unknown, and uses none of the cap. */
  record(usage: Usage): void;
  /** For one conversation with each of these prompts, before any tool calls. */
  estimate(model: string, promptCharacters: number[]): Estimate;
  /** A fault if the estimate is already more than is left. */
  refuse(model: string, promptCharacters: number[], isLowerBound?: boolean): Fault | null;
  /** Reserves a request's highest possible cost. Waits while other reservations leave too little for it. */
  reserve(model: string, worstCase: Tokens, signal: AbortSignal): Promise<Reservation | Fault>;
  /** The fault for a cap that has been reached. */
  exhausted(model: string): Fault;
}

export interface ProviderOptions {
  /** The credentials, the endpoint and any proxy come from here. */
  env: Env;
  /** What the user's variables begin with, where `env` has them renamed to the vendor's. Messages name the user's. */
  variablePrefix?: string;
  budget: Budget;
  progress: Progress;
  /** Aborts with a DOMException named TimeoutError when the run's time is up, and with anything else for Ctrl-C. */
  signal: AbortSignal;
  /** In tokens, or null unless the user has stated it. */
  contextWindow: number | null;
}
