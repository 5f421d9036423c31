import { clip, printable } from '../core/text.ts';
import type { Fault } from './types.ts';

/** Text from a server or a client, shortened, escaped and quoted for use in a message. */
export function quoted(text: string): string {
  // The words on both sides of a cut are removed too, because the masker cannot recognise half of a key.
  const short = clip(text.trim(), 600).replace(/[\w+/=-]*\n\[… \d+ characters cut …\]\n[\w+/=-]*/, ' … ');
  return `"${printable(short.replace(/\s+/g, ' '))}"`;
}

export function tooLong(detail: string): Fault {
  return {
    kind: 'too-long',
    message: `The conversation does not fit the model's context window: ${detail}. Give it less to read, or use a model with a larger window (--model, --context-window).`,
  };
}

export function outOfTurns(maxTurns: number, closingTool: string): Fault {
  return {
    kind: 'turns',
    message: `The model used all ${maxTurns} turns without finishing through ${closingTool}. Run again, or with a smaller change or task.`,
  };
}

export function cutAtLimit(limit: number): Fault {
  return {
    kind: 'too-long',
    message: `The reply was cut at its limit of ${limit} tokens, and was not used. Lower --effort, or give the model less to do at once.`,
  };
}
