import * as z from 'zod';
import { messageOf, UsageError } from '../core/errors.ts';
import { transportErrorIn } from '../core/http.ts';
import { oneLine, withoutWorkflowCommands } from '../report/inert.ts';
import { shortened } from '../report/wording.ts';

const FAULT_LENGTH = 300;

export function invalidEnvironment(cause: string, remedy: string): UsageError {
  return new UsageError('invalid-ci-environment', cause, remedy);
}

/** fetch would refuse a header with any other character, in an error that quotes it. */
export function checkedToken(token: string, host: string): string {
  if (/^[!-~]+$/.test(token)) return token;
  throw invalidEnvironment(`The ${host} token has a character that no token has.`, 'Set it again, on one line.');
}

/** The HTTP status of a failed call. Octokit gives 500 to one that had no answer. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof Error && 'status' in error && typeof error.status === 'number' ? error.status : undefined;
}

/** Why a call failed, as a clause that is safe in a log. `variable` is the one that gave the host's address. */
export function describeHostFault(error: unknown, token: string, host: string, variable: string): string {
  if (error instanceof z.ZodError) return `the answer is not ${host}'s; check ${variable}`;
  const transport = transportErrorIn(error);
  if (transport) return `${transport.message}. ${transport.remedy.replace(/\.$/, '')}`;
  const answered = error instanceof Error && 'response' in error && error.response !== undefined;
  const text = oneLine(messageOf(error).replaceAll(token, '[token]'));
  return withoutWorkflowCommands(shortened(answered ? `HTTP ${statusOf(error)}, ${text}` : text, FAULT_LENGTH));
}

/** The error for a pull request that could not be read. Where the host refused, the user can put it right. */
export function unreadDescription(what: string, error: unknown, fault: string): Error {
  const cause = `Could not read ${what}: ${fault}.`;
  return [401, 403, 404].includes(statusOf(error) ?? 0)
    ? invalidEnvironment(cause, 'Check its number, and that the token may read it.')
    : new Error(cause);
}
