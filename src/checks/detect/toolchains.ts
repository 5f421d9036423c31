// How each toolchain marks a project's folder, and how such a project is checked and built.

import { isWithin } from '../../core/paths.ts';
import { packageManagerOf, readPackageJson } from '../dependencies/manifests.ts';
import { scriptCovers } from './node-coverage.ts';
import type { Nested, ProjectFolder } from './project-folder.ts';
import { type Commands, pickTasks } from './tasks.ts';

export interface Toolchain {
  name: string;
  manifests: string[];
  /** The name by which other projects depend on this one, in the first group. */
  declaredName?: RegExp;
  commands(folder: ProjectFolder): Commands | Promise<Commands>;
  /** Whether a task of this folder does the same for a project under it. */
  covers(folder: ProjectFolder, nested: Nested): boolean | Promise<boolean>;
}

const PLACEHOLDER = /no tests? (specified|yet)|^(echo\b[^&|;]*|true|exit \d)?(&& exit \d)?$/i;

const node: Toolchain = {
  name: 'node',
  manifests: ['package.json'],
  declaredName: /"name"\s*:\s*"([^"]+)"/,
  async commands({ path, files, allPaths }) {
    const scripts = Object.entries((await readPackageJson(files, path))?.scripts ?? {});
    const manager = await packageManagerOf(files, allPaths, path);
    const texts = new Map(scripts.filter(([, script]) => !PLACEHOLDER.test(script.trim())));
    return pickTasks({
      texts,
      startedBy(task) {
        const calls = texts.get(task)?.match(/\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently)\b[^&|;]*/g) ?? [];
        const words = calls.flatMap((call) => call.replaceAll('npm:', '').split(/[\s"']+/));
        const prefixes = words.filter((word) => word.endsWith('*')).map((word) => word.slice(0, word.indexOf('*')));
        const matched = [...texts.keys()].filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
        return [`pre${task}`, `post${task}`, ...words, ...matched];
      },
      commandFor(task) {
        // `bun test` is Bun's own runner, and not the script.
        const command = task === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${task}`;
        // These watch by default, unless they believe that they run in CI.
        const watchesByDefault = /\b(vitest(?! (--)?run\b)|(react-scripts|craco) test)\b/.test(texts.get(task) ?? '');
        return watchesByDefault ? `CI=true ${command}` : command;
      },
    });
  },
  covers: scriptCovers,
};

const make: Toolchain = {
  name: 'make',
  manifests: ['GNUmakefile', 'makefile', 'Makefile'],
  commands({ manifest }) {
    const texts = new Map<string, string>();
    for (const [, names = '', rule = ''] of manifest.matchAll(/^(\w[\w .-]*):(?!:?=)(.*(?:\n\t.*)*)/gm)) {
      for (const target of names.trim().split(/ +/)) texts.set(target, `${texts.get(target) ?? ''}${rule}\n`);
    }
    // GNU's name for the tests.
    const isCheckTest = !texts.has('test') && !texts.has('tests') && texts.has('check');
    if (isCheckTest) texts.set('tests', texts.get('check') ?? '');
    return pickTasks({
      texts,
      startedBy: (target) =>
        (texts.get(target)?.match(/^[^\t#\n][^#\n]*|(\bmake|\(MAKE\)) .*/gm) ?? []).flatMap((line) =>
          line.split(/\s+/),
        ),
      commandFor: (target) => `make ${isCheckTest && target === 'tests' ? 'check' : target}`,
    });
  },
  covers: (_, { path, kind, script }) =>
    kind === 'build' ||
    // A variable may stand for any folder, as in a loop over them.
    [...script.matchAll(/(?:\s-C|--directory|\bcd)[ =]*["']?(?:\.\/)?([^\s"';&]+)/g)].some(
      ([, folder = '']) => folder.startsWith('$') || folder.replace(/\/$/, '') === path,
    ),
};

const python: Toolchain = {
  name: 'python',
  manifests: [
    'pyproject.toml',
    'setup.cfg',
    'setup.py',
    'tox.ini',
    'pytest.ini',
    'mypy.ini',
    'requirements.txt',
    'manage.py',
  ],
  declaredName: /(?:^[ \t]*|\bsetup\( *)name *= *["']?([\w.-]+)/m,
  commands({ path, manifest, ownPaths, has, inherits }) {
    const sources = ownPaths.filter((file) => file.endsWith('.py'));
    if (sources.length === 0) return {};
    const interpreters = [
      ...(inherits('uv.lock') ? ['uv run python'] : []),
      ...(inherits('poetry.lock') || /^\[tool\.poetry/m.test(manifest) ? ['poetry run python'] : []),
      // The root's virtual environment is activated anyway.
      ...(path === '.' ? [] : ['.venv/bin/python', 'venv/bin/python']),
      'python3',
    ];
    const run = (args: string): string[] => interpreters.map((interpreter) => `${interpreter} ${args}`);
    const commands: Commands = {};
    const usesPytest = has('pytest.ini') || has('conftest.py') || /^\[(tool[.:])?pytest/m.test(manifest);
    if (has('manage.py') && !usesPytest) commands.test = run('manage.py test');
    else if (
      sources.some((file) => /(^|\/)test_[^/]*$|_test\.py$/.test(file)) ||
      (usesPytest && !manifest.includes('[tool.uv.workspace]'))
    )
      commands.test = run('-m pytest');
    if (has('ruff.toml') || has('.ruff.toml') || /^\[tool\.ruff/m.test(manifest))
      commands.lint = run('-m ruff check --no-fix .');
    else if (has('.flake8') || /^\[flake8\]/m.test(manifest)) commands.lint = run('-m flake8');
    if (/^\[(tool\.)?mypy\]/m.test(manifest)) {
      // A path on the command line would override the files that the project chose.
      const namesFiles = /^\[(tool\.)?mypy\]\n([^[\n].*\n|\n)*?(files|packages|modules) *=/m.test(manifest);
      commands.types = run(namesFiles ? '-m mypy' : '-m mypy .');
    }
    return commands;
  },
  // A folder of tests may have requirements of its own.
  covers: (_, { path }) => /^tests?$/.test(path),
};

const cargo: Toolchain = {
  name: 'cargo',
  manifests: ['Cargo.toml'],
  declaredName: /^name *= *"([^"]+)/m,
  commands: () => ({ test: ['cargo test --offline --workspace'] }),
  covers({ manifest }, { path, folder }) {
    const workspace = /^\[workspace[\].]/m;
    const excluded = /^\[workspace\]\s[\s\S]*?^exclude *= *\[([^\]]*)/m.exec(manifest)?.[1]?.match(/[\w./-]+/g) ?? [];
    return workspace.test(manifest) && !workspace.test(folder.manifest) && !excluded.some((it) => isWithin(path, it));
  },
};

const go: Toolchain = {
  name: 'go',
  manifests: ['go.mod'],
  declaredName: /^module +(\S+)/m,
  commands: () => ({ test: ['go test ./...'], lint: ['go vet ./...'] }),
  // `./...` stops at a nested module.
  covers: () => false,
};

const jvm: Toolchain = {
  name: 'java',
  manifests: ['pom.xml', 'build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'],
  declaredName: /^(?:[\s\S]*<\/parent>)?[\s\S]*?<artifactId>([^<]+)/,
  commands({ has }) {
    const maven = has('pom.xml') ? [...(has('mvnw') ? ['./mvnw'] : []), 'mvn'] : [];
    const hasGradle = jvm.manifests.slice(1).some(has);
    const gradle = hasGradle ? [...(has('gradlew') ? ['./gradlew'] : []), 'gradle'] : [];
    return {
      test: [
        ...maven.map((tool) => `${tool} -B -o test`),
        ...gradle.map((tool) => `${tool} --offline --no-daemon test`),
      ],
    };
  },
  covers: ({ manifest }, { path }) =>
    [...manifest.matchAll(/<module>(?:\.\/)?([^<]*?)(?:\/|\/pom\.xml)?</g)].some(([, module]) => module === path) ||
    /^\s*include\b/m.test(manifest),
};

/** In a folder with several, the first that has a kind of check gives that check its plain name. */
export const TOOLCHAINS = [node, make, python, cargo, go, jvm];
