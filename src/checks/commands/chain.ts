import type { Files } from '../../git/types.ts';
import { readPackageJson } from '../dependencies/manifests.ts';

const RUNS_SCRIPT = /\b(?:npm|pnpm|yarn|bun) (?:-\S+ )*(?:run(?:-script)? )?(?:-\S+ )*([\w:.-]+)/;
const WRITES_REPORT = /junit|\.xml\b/i;
const ONLY_PREPARES = /^\s*(cd|export|source|\.|mkdir|rm)\s/;
const MAX_DEPTH = 4;

/** The steps of a command, each of which runs only if the one before it passed. Package scripts are looked into. */
function stepsOf(command: string, scripts: Map<string, string>, depth: number): string[] {
  return command.split('&&').flatMap((step) => {
    const [call = '', name = ''] = RUNS_SCRIPT.exec(step) ?? [];
    const script = scripts.get(name);
    if (script === undefined || depth === MAX_DEPTH) return ONLY_PREPARES.test(step) ? [] : step;
    const withArguments = script + step.slice(step.indexOf(call) + call.length);
    return [withArguments, scripts.get(`post${name}`) ?? []]
      .flat()
      .flatMap((part) => stepsOf(part, scripts, depth + 1));
  });
}

/** Whether failing tests may have kept a later step from running, as in `vitest && tsc`. That step must not be excused. */
export async function mayHaveStoppedEarly(command: string, files: Files): Promise<boolean> {
  const scripts = (await readPackageJson(files, '.'))?.scripts ?? {};
  const steps = stepsOf(command, new Map(Object.entries(scripts)), 0);
  const reporting = steps.findIndex((step) => WRITES_REPORT.test(step));
  return Math.max(0, reporting) < steps.length - 1;
}
