import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { runToEnd } from '../core/subprocess.ts';
import { type CalibrationCase, loadCases } from './cases.ts';

const PROGRAMS: Record<CalibrationCase['language'], string> = { javascript: 'node', python: 'python3' };

export interface Selection {
  ids?: string[] | undefined;
  half?: CalibrationCase['half'] | undefined;
  limit?: number | undefined;
}

export interface LeftOut {
  id: string;
  reason: string;
}

async function missingPrograms(cases: CalibrationCase[], env: Env): Promise<Set<string>> {
  const missing = new Set<string>();
  for (const program of new Set(cases.map(({ language }) => PROGRAMS[language]))) {
    if ((await runToEnd(program, ['--version'], { env })).exit !== 0) missing.add(program);
  }
  return missing;
}

/** The chosen cases, less those whose tests cannot run here. */
export async function selectCases(
  { ids = [], half, limit }: Selection,
  env: Env,
): Promise<{ cases: CalibrationCase[]; leftOut: LeftOut[] }> {
  const all = loadCases();
  const unknown = ids.find((id) => !all.some((known) => known.id === id));
  if (unknown !== undefined) {
    throw new UsageError(
      'invalid-option',
      `There is no case "${unknown}".`,
      `The cases are ${all[0]?.id} to ${all.at(-1)?.id}.`,
    );
  }
  const chosen = all
    .filter((each) => (ids.length === 0 || ids.includes(each.id)) && (!half || each.half === half))
    .slice(0, limit);
  if (chosen.length === 0)
    throw new UsageError('invalid-option', `No named case is in the ${half} half.`, 'Leave out --half.');
  const missing = await missingPrograms(chosen, env);
  const runs = ({ language }: CalibrationCase): boolean => !missing.has(PROGRAMS[language]);
  return {
    cases: chosen.filter(runs),
    leftOut: chosen
      .filter((each) => !runs(each))
      .map(({ id, language }) => ({ id, reason: `${PROGRAMS[language]} is not installed` })),
  };
}
