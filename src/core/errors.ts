/** What kind of wrong usage an error is. Callers go by this, never by the message. */
export type UsageCode =
  | 'browser-unusable'
  | 'check-unusable'
  | 'empty-change'
  | 'git-unusable'
  | 'input-too-large'
  | 'invalid-ci-environment'
  | 'invalid-config'
  | 'invalid-diff'
  | 'invalid-option'
  | 'missing-package'
  | 'no-credentials'
  | 'no-repository'
  | 'no-sandbox'
  | 'provider-unusable'
  | 'unknown-revision'
  | 'unreadable-file'
  | 'unusable-run'
  | 'unwritable-file';

/** Wrong usage, config or input. `message` is the cause, and `remedy` says what to do about it. */
export class UsageError extends Error {
  override readonly name = 'UsageError';

  constructor(
    readonly code: UsageCode,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as ENOENT. */
export function systemCodeOf(error: unknown): string | undefined {
  const isSystemError = error instanceof Error && !(error instanceof UsageError) && 'code' in error;
  return isSystemError && typeof error.code === 'string' ? error.code : undefined;
}

/** Whether this is the run's time limit, which leaves a report to give, unlike an interruption. */
export function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === 'TimeoutError';
}

export const MAX_INPUT_BYTES = 50 * 2 ** 20;

export function inputTooLarge(name: string): UsageError {
  return new UsageError(
    'input-too-large',
    `${name} is over the limit of 50 MB.`,
    'Give less at a time, or leave generated files out.',
  );
}

/** What `read` returns, or `fallback` if it throws. */
export function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

/** For `catch`: gives a value in place of the time limit's error, and throws any other on. */
export function onTimeout<Value>(value: (error: unknown) => Value): (error: unknown) => Value {
  return (error) => {
    if (!isTimeout(error)) throw error;
    return value(error);
  };
}
