import type { Files } from '../../git/types.ts';
import { packageManagerOf, readPackageJson, readText } from '../dependencies/manifests.ts';

type CheckName = keyof typeof TASK_NAMES;
type Checks = Partial<Record<CheckName, string>>;

/** What projects call each check, in scripts and make targets, best first. */
const TASK_NAMES = {
  test: ['test', 'test:ci', 'test:run', 'test:unit', 'tests'],
  lint: ['lint', 'lint:check', 'lint:ci'],
  types: ['typecheck', 'type-check', 'types', 'check-types', 'check:types', 'test:types', 'mypy', 'tsc'],
};
const CHECK_NAMES = Object.keys(TASK_NAMES) as CheckName[];

const PLACEHOLDER = /no tests? (specified|yet)|^(echo\b[^&|;]*|true|exit \d)?(&& exit \d)?$/i;
const WATCHES = /--watch(All)?(?![\w=-])|--watch(All)?=true|\b(nodemon|watchexec|ptw|cargo watch|cypress open)\b/;
const WATCHES_BY_TOOL = /\b(tsc|mocha|vitest|ava)\b[^&|;]{0,200} (-w|watch|dev|--ui)(?!\S)/;
const REWRITES = /--(fix|write|apply|update-?snapshots?|snapshot-update)(?![\w=-])|--(fix|apply)-(unsafe|only)\b/i;
const REWRITES_BY_TOOL =
  /\b(prettier|gofmt|goimports)\b[^&|;]{0,200} -w\b|\b(jest|vitest|ava)\b[^&|;]{0,200} (-u|--update)\b|\bgo (fmt|mod tidy)\b/;
const FORMATS = /(?:^|[\s@])(black|isort|ruff format|cargo fmt)(?!\S)(?![^&|;\n]{0,200}--(check|diff))/;

/**
 * The commands that check a project, by name, from the files at its root. The project's own scripts and make targets
 * come before a toolchain's usual command, and a project in several languages gets the checks of each.
 */
export async function detectChecks(files: Files): Promise<Record<string, string>> {
  const paths = new Set(await files.list());
  const [node, make, python] = await Promise.all([
    nodeChecks(files, paths),
    makeChecks(files, paths),
    pythonChecks(files, paths),
  ]);
  const rust: Checks = paths.has('Cargo.toml') ? { test: 'cargo test --offline --workspace' } : {};
  const go: Checks = paths.has('go.mod') ? { test: 'go test ./...', lint: 'go vet ./...' } : {};
  const checks: Record<string, string> = {};
  for (const name of CHECK_NAMES) {
    const usual = [python[name], rust[name], go[name]].filter((command) => command !== undefined);
    const own = node[name];
    const commands = own ? [own, ...usual] : make[name] ? [make[name]] : usual;
    if (commands.length > 0) checks[name] = commands.join(' && ');
  }
  return checks;
}

/** For each check, the first task that neither watches nor rewrites files, itself or through the tasks that it starts. */
function pickTasks(
  tasks: Map<string, string>,
  startedBy: (task: string) => string[],
  commandFor: (task: string) => string,
): Checks {
  const isSafe = (task: string): boolean => {
    const reached = new Set([task]);
    for (const name of reached) for (const next of startedBy(name)) if (tasks.has(next)) reached.add(next);
    const text = [...reached].map((name) => tasks.get(name)).join(';');
    return ![WATCHES, WATCHES_BY_TOOL, REWRITES, REWRITES_BY_TOOL, FORMATS].some((pattern) => pattern.test(text));
  };
  const checks: Checks = {};
  for (const name of CHECK_NAMES) {
    const task = TASK_NAMES[name].find((candidate) => tasks.has(candidate) && isSafe(candidate));
    if (task) checks[name] = commandFor(task);
  }
  return checks;
}

async function nodeChecks(files: Files, paths: Set<string>): Promise<Checks> {
  const manifest = await readPackageJson(files, '.');
  if (!manifest) return {};
  const manager = await packageManagerOf(files, paths, '.');
  const scripts = new Map(Object.entries(manifest.scripts).filter(([, script]) => !PLACEHOLDER.test(script.trim())));
  const startedBy = (task: string): string[] => {
    const calls = scripts.get(task)?.match(/\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently)\b[^&|;]*/g) ?? [];
    const words = calls.flatMap((call) => call.replaceAll('npm:', '').split(/[\s"']+/));
    const prefixes = words.filter((word) => word.endsWith('*')).map((word) => word.slice(0, word.indexOf('*')));
    const matched = [...scripts.keys()].filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
    return [`pre${task}`, `post${task}`, ...words, ...matched];
  };
  return pickTasks(scripts, startedBy, (task) => {
    // `bun test` is Bun's own runner, and not the script.
    const command = task === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${task}`;
    // These watch by default, unless they believe that they run in CI.
    const watchesByDefault = /\b(vitest(?! (--)?run\b)|(react-scripts|craco) test)\b/.test(scripts.get(task) ?? '');
    return watchesByDefault ? `CI=true ${command}` : command;
  });
}

async function makeChecks(files: Files, paths: Set<string>): Promise<Checks> {
  const name = ['GNUmakefile', 'makefile', 'Makefile'].find((candidate) => paths.has(candidate));
  const text = (name && (await readText(files, name))) ?? '';
  const targets = new Map<string, string>();
  for (const [, names = '', rule = ''] of text.matchAll(/^(\w[\w .-]*):(?!:?=)(.*(?:\n\t.*)*)/gm)) {
    for (const target of names.trim().split(/ +/)) targets.set(target, `${targets.get(target) ?? ''}${rule}\n`);
  }
  const startedBy = (target: string): string[] =>
    (targets.get(target)?.match(/^[^\t#\n][^#\n]*|(\bmake|\(MAKE\)) .*/gm) ?? []).flatMap((line) => line.split(/\s+/));
  return pickTasks(targets, startedBy, (target) => `make ${target}`);
}

async function pythonChecks(files: Files, paths: Set<string>): Promise<Checks> {
  const sources = [...paths].filter((path) => path.endsWith('.py'));
  if (sources.length === 0) return {};
  const configs = ['pyproject.toml', 'setup.cfg', 'tox.ini'].filter((name) => paths.has(name));
  const config = (await Promise.all(configs.map((name) => readText(files, name)))).join('\n');
  const isPythonProject =
    configs.length > 0 ||
    ['pytest.ini', 'setup.py', 'requirements.txt'].some((name) => paths.has(name)) ||
    !['package.json', 'Cargo.toml', 'go.mod'].some((name) => paths.has(name));
  if (!isPythonProject) return {};

  const checks: Checks = {};
  const usesPytest = paths.has('pytest.ini') || paths.has('conftest.py') || /^\[(tool[.:])?pytest/m.test(config);
  if (paths.has('manage.py') && !usesPytest) checks.test = 'python3 manage.py test';
  else if (usesPytest || sources.some((path) => /(^|\/)test_[^/]*$|_test\.py$/.test(path))) {
    checks.test = 'python3 -m pytest';
  }
  if (paths.has('ruff.toml') || paths.has('.ruff.toml') || /^\[tool\.ruff/m.test(config)) {
    checks.lint = 'python3 -m ruff check --no-fix .';
  } else if (paths.has('.flake8') || /^\[flake8\]/m.test(config)) checks.lint = 'python3 -m flake8';
  if (paths.has('mypy.ini') || /^\[(tool\.)?mypy\]/m.test(config)) {
    // A path on the command line would override the files that the project chose.
    const settings = `${config}\n${await readText(files, 'mypy.ini')}`;
    const namesFiles = /^\[(tool\.)?mypy\]\n([^[\n].*\n|\n)*?(files|packages|modules) *=/m.test(settings);
    checks.types = namesFiles ? 'python3 -m mypy' : 'python3 -m mypy .';
  }
  return checks;
}
