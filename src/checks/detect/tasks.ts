// Choosing among a project's own tasks: package scripts and make targets.

/** What projects call each kind of task, best first. */
export const TASK_NAMES = {
  test: ['test', 'test:ci', 'test:run', 'test:unit', 'tests'],
  lint: ['lint', 'lint:check', 'lint:ci', 'check:lint', 'test:lint'],
  types: ['typecheck', 'type-check', 'types', 'check-types', 'check:types', 'check:type', 'test:types', 'mypy', 'tsc'],
  build: ['build', 'compile', 'all'],
};

export type TaskKind = keyof typeof TASK_NAMES;

/** For each kind of task, the commands to try, best first. */
export type Commands = Partial<Record<TaskKind, string[]>> & {
  /** For the project's own tasks, all that each one runs. */
  scripts?: Partial<Record<TaskKind, string>>;
};

export const CHECK_KINDS = ['test', 'lint', 'types'] as const;

const WATCHES = /--watch(All)?(?![\w=-])|--watch(All)?=true|\b(nodemon|watchexec|ptw|cargo watch|cypress open)\b/;
const WATCHES_BY_TOOL = /\b(tsc|mocha|vitest|ava)\b[^&|;]{0,200} (-w|watch|dev|--ui)(?!\S)/;
const REWRITES = /--(fix|write|apply|update-?snapshots?|snapshot-update)(?![\w=-])|--(fix|apply)-(unsafe|only)\b/i;
const REWRITES_BY_TOOL =
  /\b(prettier|gofmt|goimports)\b[^&|;]{0,200} -w\b|\b(jest|vitest|ava)\b[^&|;]{0,200} (-u|--update)\b|\bgo (fmt|mod tidy)\b/;
const FORMATS = /(?:^|[\s@])(black|isort|ruff format|cargo fmt)(?!\S)(?![^&|;\n]{0,200}--(check|diff))/;

export interface Tasks {
  /** Each task's commands, by its name. */
  texts: Map<string, string>;
  /** Words that may name the tasks that this one starts. */
  startedBy(task: string): string[];
  commandFor(task: string): string;
}

/**
 * For each kind, the first task that neither watches nor rewrites files, itself or through the tasks that it starts.
 * A check that the test task runs anyway has no command.
 */
export function pickTasks({ texts, startedBy, commandFor }: Tasks): Commands {
  const textsReachedFrom = (task: string): string[] => {
    const reached = new Set([task]);
    for (const name of reached) for (const next of startedBy(name)) if (texts.has(next)) reached.add(next);
    return [...reached].map((name) => texts.get(name)?.trim() ?? '');
  };
  const pick = (kind: TaskKind): string | undefined => {
    // A build is meant to write files.
    const unsafe = [WATCHES, WATCHES_BY_TOOL, ...(kind === 'build' ? [] : [REWRITES, REWRITES_BY_TOOL, FORMATS])];
    const isSafe = (task: string): boolean => !unsafe.some((pattern) => pattern.test(textsReachedFrom(task).join(';')));
    return TASK_NAMES[kind].find((task) => texts.has(task) && isSafe(task));
  };
  const test = pick('test');
  const stepsOf = (text: string): string[] => text.split(/&&|\n/).map((step) => step.trim());
  const testSteps = new Set((test ? textsReachedFrom(test) : []).flatMap(stepsOf));
  const commands: Commands = {};
  for (const kind of [...CHECK_KINDS, 'build'] as const) {
    const task = pick(kind);
    if (!task) continue;
    const isInTest =
      (kind === 'lint' || kind === 'types') && stepsOf(texts.get(task) ?? '').every((step) => testSteps.has(step));
    commands[kind] = isInTest ? [] : [commandFor(task)];
    commands.scripts = { ...commands.scripts, [kind]: textsReachedFrom(task).join(';') };
  }
  return commands;
}
