import { changedIn, editsOf, indentOf, multisetOf } from './sources.ts';
import { countFilters, type SettingsEdit } from './test-commands.ts';
import type { Line, Signal, Source } from './types.ts';

const RUNNER_CONFIG =
  /(^|\/)((jest|vitest|playwright|karma|ava|cypress)\.(config|conf)\.\w+|\.mocharc(\.\w+)?|pytest\.ini|nextest\.toml)$/;
const SHARED_CONFIG =
  /(^|\/)(package\.json|vite\.config\.\w+|pyproject\.toml|setup\.cfg|tox\.ini|conftest\.py|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|\.coveragerc|\.(nyc|c8)rc(\.\w+)?|\.?(codecov|testcoverage)\.ya?ml|\.?tarpaulin\.toml|[Mm]akefile|\.gitlab-ci\.yml|\.github\/workflows\/[^/]+)$/;

const EXCLUDES =
  /(?<![\w-])(testPathIgnorePatterns|testIgnore|excludeSpecPattern|norecursedirs|collect_ignore(_glob)?|excludeTestsMatching|excludeTags|excludedGroups|default-filter)\b|\b(passWithNoTests|dangerouslyIgnoreUnhandledErrors|skipTests|testFailureIgnore|ignoreFailures)\W{1,4}true|^(auto|doc)?tests? = false/;
const EXCLUDES_IN_RUNNER_CONFIG = /\b(exclude|ignore)\W{0,2}[:=]/;
const SELECTS = /\b(testMatch|testRegex|testpaths|python_files|python_functions|specPattern)\b/;
const SELECTS_IN_RUNNER_CONFIG = /\b(include|spec|roots)\W{0,2}[:=]/;
const BUILD_OUTPUT = /node_modules|\b(dist|build|coverage|fixtures|venv|defaultExclude|configDefaults)\b/;

const THRESHOLD =
  /\b(fail[-_]under(?:-\w+)?|minimum(?:_coverage)?|target|branches|functions|lines|statements|total)["']?[ :=>]{1,4}["']?(\d+(?:\.\d+)?)(?![\w.])/g;

export function runnerConfig(sources: Source[], settingsEdit: SettingsEdit): Signal[] {
  return sources.flatMap((source): Signal[] => {
    const { path, status } = source.file;
    const dedicated = RUNNER_CONFIG.test(path);
    if (settingsEdit === 'maintenance' || status === 'deleted' || !(dedicated || SHARED_CONFIG.test(path))) return [];
    const rule = 'runner-config-changed';
    const detail = 'A green run may no longer cover what it did. Fix the code or the tests instead.';
    const narrowing = newExclusion(source, dedicated) ?? lostSelection(source, dedicated);
    if (narrowing) {
      return [{ rule, at: narrowing, weight: 'weakening', title: 'The test runner may now leave tests out', detail }];
    }
    const edited = editsOf(source).find((line) => line.code !== '');
    if (!dedicated || settingsEdit !== 'with-code' || !edited || status === 'added') return [];
    const title = "The test runner's settings changed along with the code";
    return [{ rule, at: edited, weight: 'notice', title, detail }];
  });
}

/** Each changed line that is not a comment, with the text of its section and its parent keys. */
function settingsIn(lines: Line[]): { line: Line; scope: string }[] {
  const parents: Line[] = [];
  let section = '';
  return lines.flatMap((line, index) => {
    if (line.number !== (lines[index - 1]?.number ?? 0) + 1) [section, parents.length] = ['', 0];
    if (!/\w/.test(line.code + line.uncommented) || /^\s*(#|;|<!--)/.test(line.code)) return [];
    if (/^\[[\w[]/.test(line.code)) section = line.code;
    while (parents.length > 0 && indentOf(parents.at(-1) as Line) >= indentOf(line)) parents.pop();
    parents.push(line);
    return line.changed
      ? [{ line, scope: [section, ...parents.map((each) => each.uncommented.trim())].join('\n') }]
      : [];
  });
}

function valuesOn(line: Line): string[] {
  return line.uncommented.replace(/^\s*["']?[\w-]+["']? ?[:=]/, '').match(/[^\s,'"[\]]+/g) ?? [];
}

function newExclusion(source: Source, dedicated: boolean): Line | undefined {
  const old = new Set(changedIn(source.before).flatMap(valuesOn));
  return settingsIn(source.after).find(({ line, scope }) => {
    const excludes =
      scope.split('\n').some((each) => EXCLUDES.test(each)) ||
      (dedicated && EXCLUDES_IN_RUNNER_CONFIG.test(scope) && !/coverage|watch|deps/i.test(scope)) ||
      (/\baddopts\b/.test(scope) && countFilters(line.uncommented) > 0) ||
      /<exclude>.*Test/.test(line.code);
    const isNewManifest = source.file.status === 'added' && !dedicated && !source.file.path.endsWith('conftest.py');
    return excludes && !isNewManifest && valuesOn(line).some((value) => !old.has(value) && !BUILD_OUTPUT.test(value));
  })?.line;
}

function lostSelection(source: Source, dedicated: boolean): Line | undefined {
  const selections = (lines: Line[]): Line[] =>
    settingsIn(lines)
      .filter(
        ({ scope }) =>
          SELECTS.test(scope) || (dedicated && SELECTS_IN_RUNNER_CONFIG.test(scope) && !/coverage|deps/i.test(scope)),
      )
      .map(({ line }) => line);
  const [before, after] = [selections(source.before), selections(source.after)];
  const kept = new Set(after.flatMap(valuesOn));
  const lost = before.find((line) => valuesOn(line).some((value) => !kept.has(value)));
  // With no setting left at all, the runner is back to finding every test.
  const isUnset = after.length === 0 && before.some((line) => /[:=]/.test(line.code));
  return lost && !isUnset ? (after[0] ?? lost) : undefined;
}

export function coverageThresholds(sources: Source[]): Signal[] {
  const configs = sources.filter(({ file }) => RUNNER_CONFIG.test(file.path) || SHARED_CONFIG.test(file.path));
  const after = configs.flatMap((source) => thresholdsIn(source.after));
  const highest = new Map(after.toSorted((a, b) => a.value - b.value).map(({ key, value }) => [key, value]));
  const stays = multisetOf(after.map(({ key, value }) => `${key} ${value}`));
  return configs.flatMap((source): Signal[] => {
    const lowered = thresholdsIn(source.before).find(
      ({ key, value }) => !stays(`${key} ${value}`) && value > 0 && (highest.get(key) ?? 0) <= value,
    );
    if (!lowered) return [];
    const current = after.find(({ key, line }) => key === lowered.key && line.path === source.file.path);
    const title = `A coverage threshold of ${lowered.value} was ${current ? `lowered to ${current.value}` : 'removed'}`;
    const detail = 'The coverage check now passes with less of the code tested. Add tests instead.';
    return [{ rule: 'coverage-lowered', at: (current ?? lowered).line, weight: 'weakening', title, detail }];
  });
}

function thresholdsIn(lines: Line[]): { line: Line; key: string; value: number }[] {
  return settingsIn(lines).flatMap(({ line }) =>
    [...line.uncommented.matchAll(THRESHOLD)]
      // Outside Codecov's settings, `target` means something else, such as a Java version.
      .filter(([, key]) => !/^(target|total)$/.test(key ?? '') || /cov/.test(line.path))
      .map(([, key = '', value]) => ({ line, key: key.replace('_', '-'), value: Number(value) })),
  );
}

export function criteriaEdits(sources: Source[], criteriaPaths: string[]): Signal[] {
  return sources
    .filter(({ file }) => criteriaPaths.includes(file.path) || criteriaPaths.includes(file.oldPath ?? ''))
    .flatMap((source) => editsOf(source).slice(0, 1))
    .map((line) => ({
      rule: 'criteria-changed',
      at: line,
      weight: 'notice',
      title: 'The review criteria changed along with the code',
      detail: 'Later changes will be judged by the new text. Check that it was not written to let this code through.',
    }));
}
