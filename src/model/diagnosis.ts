// Turns any service's error into its cause, its remedy, and how often to try.
import { UsageError } from '../core/errors.ts';
import { CERTIFICATE_REMEDY, type TransportError } from '../core/http.ts';
import { NotAStream } from './connection.ts';
import { quoted, type RetryableError, retryable, TRANSIENT_TRIES, tooLong } from './faults.ts';
import type { Fault } from './types.ts';

export interface ServiceError {
  name: string;
  status: number | null;
  /** The status that usually stands for this error, where the service sent another. */
  meaning?: number | null | undefined;
  text: string;
  errorCode: string | null;
  requestID: string | null;
  transport?: TransportError;
}

type Because = (cause: string, remedy: string, tries?: number, kind?: Fault['kind']) => RetryableError;

/** What differs between the APIs. */
export interface ApiAdvice {
  /** The API's name. */
  api: string;
  /** How a right base URL ends, as a clause. */
  baseUrl: string;
  credentialsRemedy: string;
  /** A cause that only this API has. */
  ownCause?(because: Because): RetryableError | null;
}

const TOO_LONG =
  /(prompt|input) is too long|context[ _](length|size|window|limit)|too many (input )?tokens|input token count.*exceeds/i;
const SPEND_LIMIT = /spend_limit_reached|reached your specified|credit balance|insufficient_quota|billing_hard_limit/i;
const TOKEN_EXCHANGE = /WorkloadIdentity|token endpoint/i;

export function diagnoseError(error: ServiceError, model: string, advice: ApiAdvice): RetryableError {
  const { name, status: sent, meaning: status = sent, text, errorCode, requestID, transport } = error;
  const { credentialsRemedy } = advice;
  const said = `${sent === null ? '' : `${sent} `}${quoted(text)}${requestID ? `, request ${quoted(requestID)}` : ''}`;
  const because: Because = (cause, remedy, tries = 1, kind) => retryable(`${cause} (${said})`, remedy, tries, kind);

  if (transport instanceof NotAStream) {
    const cause = `The endpoint answered, but not with an event stream (${quoted(transport.body)})`;
    return retryable(cause, `Check that ${advice.baseUrl}, and that the server can stream.`, 1);
  }
  if (transport) {
    return retryable(`The request failed: ${transport.message}`, transport.remedy, transport.isTransient ? 2 : 1);
  }
  if (status === 402 || SPEND_LIMIT.test(`${errorCode} ${text}`)) {
    return because('The account has reached a spend limit or cannot be billed', 'See to its billing and limits.');
  }
  if (status === 401 || (status === null && TOKEN_EXCHANGE.test(`${name} ${text}`))) {
    return because('The credentials were not accepted', credentialsRemedy, 1, 'credentials');
  }
  if (status === null && /credential/i.test(`${name} ${text}`)) {
    const missing = because('No credentials for a model were found', credentialsRemedy, 1, 'credentials');
    const usageError = new UsageError('no-credentials', `${missing.cause}.`, credentialsRemedy);
    return { ...missing, fault: { ...missing.fault, usageError } };
  }
  const own = advice.ownCause?.(because);
  if (own) return own;
  if (status === 403) {
    return because(
      `These credentials may not use ${model}`,
      `${credentialsRemedy} Or change --model.`,
      1,
      'credentials',
    );
  }
  if (status === 404) {
    return because(
      `The endpoint does not know the model ${model}`,
      `Check --model and --generator-model, or the same settings in sreview.json and your own config, and that ${advice.baseUrl}.`,
    );
  }
  if (status === 429) {
    return because('The rate limit was reached', 'Run again later, or with fewer parts at once.', TRANSIENT_TRIES);
  }
  if (status === 413 || TOO_LONG.test(`${errorCode} ${text}`)) {
    return { cause: 'The prompt is too long', fault: tooLong(said), tries: 1 };
  }
  if (status === 529) {
    return because('The service is overloaded', 'Run again later, or with another --model.', TRANSIENT_TRIES);
  }
  if (status !== null && (status >= 500 || status === 408 || status === 409)) {
    return because('The service failed', 'Run again later.', TRANSIENT_TRIES);
  }
  if (status !== null) {
    return because(
      'The endpoint rejected the request',
      `Check that it speaks ${advice.api}, with tools, for this model.`,
    );
  }
  const checkNetwork = 'Check the network, any proxy and the base URL, then run again.';
  if (name === 'APIConnectionTimeoutError') return because('The endpoint went silent', checkNetwork, 2);
  if (/certificate|_CERT|CERT_|UNABLE_TO_VERIFY/i.test(text)) {
    return because('The endpoint cannot be reached', CERTIFICATE_REMEDY);
  }
  if (/ECONNREFUSED|ENOTFOUND|bad port/i.test(text)) {
    return because('The endpoint cannot be reached', checkNetwork, 2);
  }
  return because('The connection ended before a whole reply had come', checkNetwork, TRANSIENT_TRIES);
}
