import { UsageError } from '../../core/errors.ts';

export interface Diagnosis {
  name: string;
  /** Only `fail` decides the exit code. */
  status: 'ok' | 'warn' | 'fail' | 'skip';
  detail: string;
  fix: string | null;
}

export const ok = (name: string, detail: string): Diagnosis => ({ name, status: 'ok', detail, fix: null });
export const skip = (name: string, detail: string): Diagnosis => ({ name, status: 'skip', detail, fix: null });
export const warn = (name: string, detail: string, fix: string): Diagnosis => ({ name, status: 'warn', detail, fix });
export const fail = (name: string, detail: string, fix: string): Diagnosis => ({ name, status: 'fail', detail, fix });

/** What would stop a review with exit 2 is a failure here, with the same remedy. Anything else is thrown on. */
export function failureFrom(name: string, error: unknown): Diagnosis {
  if (error instanceof UsageError) return fail(name, error.message, error.remedy);
  throw error;
}
