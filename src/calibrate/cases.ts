import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { HALVES } from '../core/choices.ts';
import { packagePath } from '../core/package.ts';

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

/** The files to lay over a tree before running the witness command. A clean case has none. */
export function witnessOf(calibrationCase: CalibrationCase): Map<string, Buffer> {
  return layer(calibrationCase, 'witness');
}

function layer({ directory }: CalibrationCase, name: string): Map<string, Buffer> {
  const root = join(directory, name);
  const paths = existsSync(root) ? pathsUnder(root, '').sort() : [];
  return new Map(paths.map((path) => [path, readFileSync(join(root, path))]));
}

function pathsUnder(root: string, folder: string): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    return entry.isDirectory() ? pathsUnder(root, path) : [path];
  });
}
