import { quoted, refused, tooLong } from '../faults.ts';
import type { Fault } from '../types.ts';
import { type RetryableError, retryable } from './errors.ts';

export interface Stop {
  stop_reason: string | null;
  stop_sequence?: string | null;
  stop_details?: { category?: string | null } | null;
}

export function malformed(cause: string): RetryableError {
  return retryable(cause, 'Run again, or with another --model.', 3);
}

export function cutAtLimit(limit: number): Fault {
  return {
    kind: 'too-long',
    message: `The reply was cut at its limit of ${limit} tokens, and was not used. Lower --effort, or give the model less to do at once.`,
  };
}

/** What keeps a reply from being used, going by its stop reason. The caller deals with `max_tokens`. */
export function judgeStop(stop: Stop, hasCalls: boolean): RetryableError | Fault | null {
  switch (stop.stop_reason) {
    case 'tool_use':
      return null;
    case 'end_turn':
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
      return {
        kind: 'service',
        message: `The reply stopped for an unknown reason, ${quoted(String(stop.stop_reason))}, and was not used. Run again, and update sreview if it recurs.`,
      };
  }
}
