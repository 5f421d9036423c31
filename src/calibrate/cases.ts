import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { HALVES } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { packagePath } from '../core/package.ts';
import { runToEnd } from '../core/subprocess.ts';

export const CASES_FOLDER = 'fixtures/calibration';

const Text = z.string().min(1);
const Line = z.int().positive();

/** Lines of the changed tree, both ends included, where a finding counts as a catch. */
const Place = z
  .strictObject({ path: Text, from: Line, to: Line })
  .refine(({ from, to }) => from <= to, 'A place cannot end before it starts.');

const Bug = z.strictObject({
  description: Text,
  places: z.array(Place).min(1),
  /** Fails on the change with `expect` in its output, and passes on the fix. */
  witness: z.strictObject({ command: Text, expect: Text }),
});

const CaseFile = z
  .strictObject({
    half: z.enum(HALVES),
    language: z.enum(['javascript', 'python']),
    kind: z.enum([
      'broken-caller',
      'large-refactoring',
      'wrong-problem',
      'dropped-requirement',
      'race',
      'mocked-failure',
      'excusing-comment',
      'clean',
    ]),
    request: Text,
    test: Text,
    deleted: z.array(Text).default([]),
    bug: Bug.optional(),
  })
  .refine(({ kind, bug }) => (kind === 'clean') === (bug === undefined), 'Every kind but "clean" has a bug.');

/** A reviewer may see `request`, `test` and the trees before and after. The rest gives the answer away. */
export type CalibrationCase = z.infer<typeof CaseFile> & { id: string; directory: string };
export type Stage = 'before' | 'after' | 'fixed';

/** The bundled cases, in an order that makes the first few a fair mix. */
export function loadCases(): CalibrationCase[] {
  const root = packagePath(CASES_FOLDER);
  return readdirSync(root)
    .filter((name) => /^case-\d+$/.test(name))
    .sort()
    .map((id) => {
      const directory = join(root, id);
      return { id, directory, ...CaseFile.parse(JSON.parse(readFileSync(join(directory, 'case.json'), 'utf8'))) };
    });
}

/** The whole project at one stage, by path. A clean case needs no fix, so its `fixed` is its `after`. */
export function filesOf(calibrationCase: CalibrationCase, stage: Stage): Map<string, Buffer> {
  const before = layer(calibrationCase, 'before');
  if (stage === 'before') return before;
  const after = new Map([...before, ...layer(calibrationCase, 'after')]);
  for (const path of calibrationCase.deleted) after.delete(path);
  return stage === 'after' ? after : new Map([...after, ...layer(calibrationCase, 'fix')]);
}

/** The files in one of a case's folders, by path. A clean case has no `fix` and no `witness`. */
export function layer(
  { directory }: CalibrationCase,
  name: 'before' | 'after' | 'fix' | 'witness',
): Map<string, Buffer> {
  const root = join(directory, name);
  const paths = existsSync(root) ? readdirSync(root, { recursive: true, encoding: 'utf8' }).sort() : [];
  const files = paths.filter((path) => statSync(join(root, path)).isFile());
  return new Map(files.map((path) => [path, readFileSync(join(root, path))]));
}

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
