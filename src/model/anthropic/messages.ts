// Content blocks, token counts and stop reasons of the Messages API, which Claude Code also uses.
import { orElse } from '../../core/errors.ts';
import { brokenCall, malformed, quoted, type RetryableError, refused, tooLong, unknownStop } from '../faults.ts';
import type { Tokens } from '../prices.ts';
import type { Fault } from '../types.ts';

/** The service rejects a text block that is blank. */
export function textBlocks(...texts: string[]): { type: 'text'; text: string }[] {
  return texts.filter((text) => text.trim() !== '').map((text) => ({ type: 'text', text }));
}

/** Reads the service's `usage`. Other servers leave fields out, and those count as zero. */
export function tokensUsed(usage: unknown): Tokens {
  const counted = (field: string): number => {
    const value: unknown = Object(usage)[field];
    return typeof value === 'number' && value > 0 ? value : 0;
  };
  return {
    input: counted('input_tokens'),
    output: counted('output_tokens'),
    cacheRead: counted('cache_read_input_tokens'),
    cacheWrite: counted('cache_creation_input_tokens'),
  };
}

export interface Stop {
  stop_reason: string | null;
  stop_sequence?: string | null;
  stop_details?: { category?: string | null } | null;
}

/** Whether the streamed input of each tool call is whole JSON. A call with no input streams none. */
export function areWhole(inputs: Iterable<string>): boolean {
  return [...inputs].every((input) => input === '' || orElse(() => JSON.parse(input), undefined) !== undefined);
}

/** Why a reply with this stop reason cannot be used, or null if it can. The caller handles `max_tokens`. */
export function judgeStop(stop: Stop, hasCalls: boolean, callsAreWhole: boolean): RetryableError | Fault | null {
  switch (stop.stop_reason) {
    case 'tool_use':
    // Some gateways end a tool call this way.
    case 'end_turn':
      return callsAreWhole ? null : brokenCall();
    case 'pause_turn':
      return hasCalls ? malformed(`A reply had a tool call, yet stopped with ${stop.stop_reason}`) : null;
    case 'schema_enforcement_failed':
      return malformed("The model's output did not match its schema");
    case 'refusal':
      return refused(stop.stop_details?.category);
    case 'model_context_window_exceeded':
      return tooLong('the reply was cut at its end');
    case 'stop_sequence':
      return {
        kind: 'service',
        message: `The reply was cut at the stop sequence ${quoted(String(stop.stop_sequence))}, which sreview did not set. Remove it from the server's or the gateway's settings.`,
      };
    default:
      return unknownStop(String(stop.stop_reason));
  }
}
