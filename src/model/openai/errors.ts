import * as z from 'zod';
import { messageOf, systemCodeOf } from '../../core/errors.ts';
import { causesOf, transportErrorIn } from '../../core/http.ts';
import { NotAStream } from '../connection.ts';
import { diagnoseError, type ServiceError } from '../diagnosis.ts';
import { quoted, type RetryableError, refused } from '../faults.ts';
import { waitIn } from '../rejections.ts';

const Words = z.string().nullable().catch(null);

/** An error that the SDK threw, or one that a stream reported. */
const OpenAiError = z.object({
  status: z.number().nullable().catch(null),
  // llama.cpp, vLLM and OpenRouter give a status here.
  code: z.union([z.string(), z.number()]).nullable().catch(null),
  type: Words,
  param: Words,
  message: Words,
  requestID: Words,
  // The body. Gemini gives its wait among the details.
  error: z.object({ details: z.array(z.object({ retryDelay: Words })) }).catch({ details: [] }),
});

/** An error inside a stream has a code or a type, and no status. */
const STATUS_OF_CODE = new Map([
  ['invalid_request_error', 400],
  ['invalid_api_key', 401],
  ['model_not_found', 404],
  ['context_length_exceeded', 413],
  ['rate_limit_exceeded', 429],
  ['server_error', 500],
  ['server_is_overloaded', 529],
]);

/** Errors that come with a misleading status: the status, the words, and the status that is meant. */
const MEANINGS: [number, RegExp, number][] = [
  // Gemini.
  [400, /API key (not valid|expired)|valid API key/i, 401],
  // One request is over OpenAI's limit for a whole minute, so waiting cannot help.
  [429, /request too large/i, 413],
  // llama.cpp.
  [500, /is not supported|--jinja/i, 400],
];

const POLICY = /^(invalid_prompt|content_filter|\w+_policy(_violation)?)$/;

/** The SDK reads only `{ error }`. Gemini wraps that in a list, and other servers leave the wrapper out. */
export function errorBody(body: unknown): unknown {
  const first: unknown = Array.isArray(body) ? body[0] : body;
  return Object(first).error ?? first;
}

export function readOpenAiError(error: unknown): ServiceError {
  const transport = transportErrorIn(error);
  if (transport instanceof NotAStream) {
    const body = errorBody(transport.json);
    const reported = readOpenAiError({ ...Object(body), error: body });
    if (reported.status !== null && reported.status >= 400) return reported;
  }
  const { code, type, param, message, requestID, ...fields } = OpenAiError.parse(Object(error));
  const status =
    fields.status ??
    (typeof code === 'number' ? code : (STATUS_OF_CODE.get(code ?? '') ?? STATUS_OF_CODE.get(type ?? '') ?? null));
  const cause = causesOf(error).slice(1).at(-1);
  const said = (message ?? 'no reason given').replace(`${status} `, '');
  const delay = fields.error.details.find(({ retryDelay }) => retryDelay)?.retryDelay;
  const wait = delay && waitIn(said) === 0 ? `retry in ${delay}` : null;
  // The parameter at fault is often named only in its own field, and a network failure only in the cause.
  const detail = cause ? (systemCodeOf(cause) ?? messageOf(cause)) : (param ?? wait);
  const text = detail && !said.includes(detail) ? `${said} (${detail})` : said;
  return {
    name: status === null && /Request timed out|_TIMEOUT/.test(text) ? 'APIConnectionTimeoutError' : '',
    status,
    meaning: MEANINGS.find(([sent, words]) => sent === status && words.test(text))?.[2],
    text,
    errorCode: typeof code === 'string' ? code : type,
    requestID,
    transport,
  };
}

export function diagnoseOpenAi(error: ServiceError, model: string, api: string, prefix: string): RetryableError {
  const { errorCode, text } = error;
  if (POLICY.test(errorCode ?? '')) {
    const fault = refused(errorCode);
    const message = `${fault.message} The service said ${quoted(text)}.`;
    return { cause: 'The request was declined', fault: { ...fault, message }, tries: 1 };
  }
  return diagnoseError(error, model, {
    api,
    baseUrl: `${prefix}_BASE_URL includes the version, such as /v1, and serves ${api}`,
    credentialsRemedy: `Check ${prefix}_API_KEY, and that it is for the server at ${prefix}_BASE_URL.`,
  });
}
