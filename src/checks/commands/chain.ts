// For a runner that has no recorder, only the text of the command can show whether a failure cut it short.
import { posix } from 'node:path';
import type { Files } from '../../git/types.ts';
import { readPackageJson } from '../dependencies/manifests.ts';
import type { Check } from './check.ts';
import type { RunGap } from './test-results.ts';

const RUNS_SCRIPT = /\b(?:npm|pnpm|yarn|bun) (?:-\S+ )*(?:run(?:-script)? )?(?:-\S+ )*([\w:.-]+)/;
const RUNS_FILE = /^(?:\w+=\S* )*(?:(?:ba|da|z)?sh (?:-\w+ )*([\w./-]+)|([\w.-]*\/[\w./-]+))/;
const SHELL_SCRIPT = /^#!.*\b(ba|da|z)?sh\b/;
const STEP = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\[\s\S]|[<>]&|[^;&|\n]|(?<!\|)\|(?!\|))+/g;
const WRITES_REPORT = /junit|\.xml\b/i;
const CHECKS_NOTHING = /^((cd|export|source|\.|mkdir|rm|set|exit)(\s|$)|echo [^>]*$|\w+=\S*$|$)/;
const FAILS_FAST = /(?<=\s)(-x|-b|--(bail|exitfirst|maxfail|fail-?fast|stop-on-\w+))\b(?!=(0|false))/;
/** These start several tasks, and leave the rest once one fails. */
const RUNS_TASKS =
  /(^|[\s/])(make|just|task|rake|tox|nox|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently|mvnw?|gradlew?(?!.* --continue))(\s|$)|\b(npm|pnpm|yarn|bun)\b.* (-r|--recursive|-ws|--workspaces|workspaces|--filter)\b/;
const MAX_DEPTH = 4;

/** The steps of a command, in order. Package scripts and shell scripts are looked into. */
async function stepsOf(command: string, start: string, files: Files, depth: number): Promise<string[]> {
  const steps: string[] = [];
  let folder = start;
  for (const step of (command.replace(/^\s*#.*/gm, '').match(STEP) ?? []).map((text) => text.trim())) {
    folder = posix.join(folder, /^cd ([\w./-]+)$/.exec(step)?.[1] ?? '');
    if (CHECKS_NOTHING.test(step)) continue;
    const parts = depth < MAX_DEPTH && !RUNS_TASKS.test(step) ? await partsOf(step, folder, files) : [];
    if (parts.length === 0) steps.push(step);
    for (const part of parts) steps.push(...(await stepsOf(part, folder, files, depth + 1)));
  }
  return steps;
}

/** The scripts that a step runs. */
async function partsOf(step: string, folder: string, files: Files): Promise<string[]> {
  const [call = '', name = ''] = RUNS_SCRIPT.exec(step) ?? [];
  const scripts = new Map(Object.entries((call && (await readPackageJson(files, folder))?.scripts) || {}));
  const script = scripts.get(name);
  if (script !== undefined)
    return [script + step.slice(step.indexOf(call) + call.length), scripts.get(`post${name}`) ?? []].flat();
  const inline = /^(?:ba|da|z)?sh -\w*c (['"])([\s\S]*)\1$/.exec(step)?.[2];
  if (inline) return [inline];
  const [start = '', given, program] = RUNS_FILE.exec(step) ?? [];
  const path = given ?? program;
  const text = path ? ((await files.read(posix.join(folder, path)))?.toString() ?? '') : '';
  return text && (given || SHELL_SCRIPT.test(text))
    ? [text.replace(/"?\$[@*]"?/g, () => step.slice(start.length))]
    : [];
}

/** A fail-fast option, or a step that failing tests may have kept from running, as in `mocha && tsc`. */
export async function gapInCommand(
  { command, cwd = '.' }: Pick<Check, 'command' | 'cwd'>,
  files: Files,
): Promise<RunGap | null> {
  const steps = await stepsOf(command, cwd, files, 0);
  const reporting = Math.max(
    0,
    steps.findIndex((step) => WRITES_REPORT.test(step)),
  );
  const option = FAILS_FAST.exec(steps[reporting] ?? '')?.[0];
  if (option) return { kind: 'fail-fast', where: option };
  const later = steps[reporting + 1] ?? steps.slice(reporting).find((step) => RUNS_TASKS.test(step));
  return later ? { kind: 'later-step', where: later } : null;
}
