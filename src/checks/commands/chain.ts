import * as z from 'zod';
import { readDocument } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';

const Manifest = z.object({ scripts: z.record(z.string(), z.string()) });
const RUNS_SCRIPT = /\b(?:npm|pnpm|yarn|bun) (?:-\S+ )*(?:run(?:-script)? )?(?:-\S+ )*([\w:.-]+)/;
const WRITES_REPORT = /junit|\.xml\b/i;
const ONLY_PREPARES = /^\s*(cd|export|source|\.|mkdir|rm)\s/;
const MAX_DEPTH = 4;

async function scriptsOf(files: Files): Promise<Map<string, string>> {
  try {
    const { scripts } = Manifest.parse(JSON.parse(readDocument((await files.read('package.json')) ?? Buffer.alloc(0))));
    return new Map(Object.entries(scripts));
  } catch {
    return new Map();
  }
}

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

/** Whether failing tests may have kept a later step from running, as in `vitest && tsc`. Excusing them would excuse it. */
export async function mayHaveStoppedEarly(command: string, files: Files): Promise<boolean> {
  const steps = stepsOf(command, await scriptsOf(files), 0);
  return (
    Math.max(
      0,
      steps.findIndex((step) => WRITES_REPORT.test(step)),
    ) <
    steps.length - 1
  );
}
