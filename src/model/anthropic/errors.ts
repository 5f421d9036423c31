import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { transportErrorIn } from '../../core/http.ts';
import { NotAStream } from '../connection.ts';
import { diagnoseError, type ServiceError } from '../diagnosis.ts';
import type { RetryableError } from '../faults.ts';

/** Read by shape and not by class, because the Bedrock and Vertex packages bring their own copy of the SDK. */
const SdkError = z.object({
  name: z.string().catch(''),
  status: z.number().nullable().catch(null),
  type: z.string().nullable().catch(null),
  errorCode: z.string().nullable().catch(null),
  apiMessage: z.string().nullable().catch(null),
  requestID: z.string().nullable().catch(null),
});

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

/** The Claude API and Bedrock answer 400 and speak of retention. Vertex answers 403 and speaks of data sharing. */
const RETENTION = /retention|data[ _-]sharing/i;

export function readError(error: unknown): ServiceError {
  const transport = transportErrorIn(error);
  if (transport instanceof NotAStream) {
    const { type, message } = Object(Object(transport.json).error);
    const reported = readError({ type, apiMessage: message ?? transport.body });
    if (reported.status !== null) return reported;
  }
  const { apiMessage, type, ...fields } = SdkError.parse(Object(error));
  const status = fields.status ?? STATUS_OF_TYPE[type ?? ''] ?? null;
  return { ...fields, status, text: apiMessage ?? messageOf(error), transport };
}

export function diagnose(error: ServiceError, model: string, credentialsRemedy: string): RetryableError {
  const { status, text } = error;
  return diagnoseError(error, model, {
    api: 'the Messages API',
    baseUrl: 'any base URL stops before /v1',
    credentialsRemedy,
    ownCause(because): RetryableError | null {
      if ((status !== 400 && status !== 403) || !RETENTION.test(text)) return null;
      return because(
        `${model} needs 30-day data retention, which this account does not have`,
        'Turn that on (on Vertex, data sharing with Anthropic), or use a model that does without it, such as --model claude-opus-5-5.',
        1,
        'retention',
      );
    },
  });
}
