import * as z from 'zod';
import { messageOf, UsageError } from '../../core/errors.ts';
import { CERTIFICATE_REMEDY, type TransportError, transportErrorIn } from '../../core/http.ts';
import { quoted, type RetryableError, retryable, TRANSIENT_TRIES, tooLong } from '../faults.ts';
import type { Fault } from '../types.ts';

/** Read by shape and not by class, because the Bedrock and Vertex packages bring their own copy of the SDK. */
const SdkError = z.object({
  name: z.string().catch(''),
  status: z.number().nullable().catch(null),
  type: z.string().nullable().catch(null),
  errorCode: z.string().nullable().catch(null),
  apiMessage: z.string().nullable().catch(null),
  requestID: z.string().nullable().catch(null),
});

export interface ServiceError {
  name: string;
  status: number | null;
  text: string;
  errorCode: string | null;
  requestID: string | null;
  transport?: TransportError;
}

/** An error inside a stream has a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  api_error: 500,
  timeout_error: 504,
  overloaded_error: 529,
  // Bedrock's names.
  validationException: 400,
  throttlingException: 429,
};

const TOO_LONG = /(prompt|input) is too long|context[ _](length|size|window|limit)|too many (input )?tokens/i;
const SPEND_LIMIT = /spend_limit_reached|reached your specified|credit balance/i;
/** The Claude API and Bedrock answer 400 and speak of retention. Vertex answers 403 and speaks of data sharing. */
const RETENTION = /retention|data[ _-]sharing/i;
const TOKEN_EXCHANGE = /WorkloadIdentity|token endpoint/i;

export function readError(error: unknown): ServiceError {
  const { apiMessage, type, ...fields } = SdkError.parse(Object(error));
  const status = fields.status ?? STATUS_OF_TYPE[type ?? ''] ?? null;
  return { ...fields, status, text: apiMessage ?? messageOf(error), transport: transportErrorIn(error) };
}

export function diagnose(error: ServiceError, model: string, credentialsRemedy: string): RetryableError {
  const { name, status, text, errorCode, requestID, transport } = error;
  const said = `${status === null ? '' : `${status} `}${quoted(text)}${requestID ? `, request ${quoted(requestID)}` : ''}`;
  const because = (cause: string, remedy: string, tries = 1, kind?: Fault['kind']): RetryableError =>
    retryable(`${cause} (${said})`, remedy, tries, kind);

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
  if ((status === 400 || status === 403) && RETENTION.test(text)) {
    return because(
      `${model} needs 30-day data retention, which this account does not have`,
      'Turn that on (on Vertex, data sharing with Anthropic), or use a model that does without it, such as --model claude-opus-5-5.',
      1,
      'retention',
    );
  }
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
      'Check --model and --generator-model, and that any base URL stops before /v1.',
    );
  }
  if (status === 429) {
    return because('The rate limit was reached', 'Run again later, or with fewer parts at once.', TRANSIENT_TRIES);
  }
  if (status === 413 || TOO_LONG.test(text)) {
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
      'Check that it speaks the Messages API, with tools, for this model.',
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
