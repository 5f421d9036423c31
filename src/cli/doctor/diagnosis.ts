import { Chalk } from 'chalk';
import { UsageError } from '../../core/errors.ts';
import { count } from '../../core/text.ts';
import { flagAdvice } from '../hook/advice.ts';
import { inert, usesColour } from '../io/streams.ts';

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

const NAME_WIDTH = 13;
const INDENT = ' '.repeat('warn  '.length + NAME_WIDTH);

export function formatDiagnosis({ name, status, detail, fix }: Diagnosis): string {
  const chalk = new Chalk({ level: usesColour(process.stdout) ? 1 : 0 });
  const paint = { ok: chalk.green, warn: chalk.yellow, fail: chalk.red, skip: chalk.dim }[status];
  const text = inert(`${`${name} `.padEnd(NAME_WIDTH)}${detail}${fix ? `\nFix: ${fix}` : ''}`);
  return `${paint(status.padEnd(4))}  ${text.replaceAll('\n', `\n${INDENT}`)}\n`;
}

export function formatTally(diagnoses: Diagnosis[]): string {
  const among = (wanted: Diagnosis['status']): number => diagnoses.filter(({ status }) => status === wanted).length;
  const tally = `${count(among('fail'), 'problem')}, ${count(among('warn'), 'warning')}, ${among('skip')} not tried.`;
  return inert(['', ...flagAdvice(diagnoses.map(({ fix }) => fix).join('\n')), tally, ''].join('\n'));
}
